"""A document's sections as a form: each field with its unit, its reason and its mistake."""

import re
import typing
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from pydantic.fields import FieldInfo
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QGroupBox, QLineEdit, QWidget

from lobula.controllers.evolution.store.edited_files import Fields
from lobula.controllers.evolution.store.field_notes import note_on
from lobula.drivers.documents import Document, Section
from lobula.drivers.errors import LobulaError
from lobula.widgets.views.controls import NoticeLabel, column, label, tipped

_RIVALS = ({"genetic", "strategy"}, {"motion", "looming"}, {"stripes", "texture"})
_UNIT_SUFFIX = re.compile(r"_m?s$")


def mistake_in(kind: type[Document], fields: Fields) -> str:
    """It starts with the name of the field, where it lies in one."""
    try:
        kind.checked(fields, "")
    except LobulaError as error:
        return str(error).removeprefix(": ")
    return ""


def _section_in(field: FieldInfo) -> type[Section] | None:
    kinds = (field.annotation, *typing.get_args(field.annotation))
    sections = (kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section))
    return next(sections, None)


def _title(name: str) -> str:
    return _UNIT_SUFFIX.sub("", name).replace("_", " ").capitalize()


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value))
    return "" if value is None else str(value).removesuffix(".0" * isinstance(value, float))


class Form(QWidget):
    """It shows those of a document's fields that lie in sections, and leaves the rest alone."""

    edited = Signal(object, object)
    """All the fields, and the place of the one that is being typed in."""

    def __init__(
        self, kind: type[Document], hidden: Collection[str] = (), is_narrow: bool = False
    ) -> None:
        """In a narrow one the fields' reasons are tips."""
        super().__init__()
        self._hidden, self._is_narrow = hidden, is_narrow
        self._fields: Fields = {}
        self.inputs: dict[str, QLineEdit | QCheckBox] = {}
        self.sections: dict[str, QGroupBox] = {}
        self.mistakes: dict[str, NoticeLabel] = {}
        self._lists: set[str] = set()
        self._bodies: dict[str, QWidget] = {}
        self.setLayout(layout := column(*self._make_sections(kind, "")))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, fields: Fields) -> None:
        """A section that is off keeps what it last held, for when it is turned on again."""
        if fields is self._fields:
            return
        self._fields = fields
        for place, box in self.sections.items():
            box.setChecked(is_on := self._at(place) is not None)
            self._bodies[place].setVisible(is_on)
        for place, field in self.inputs.items():
            section, _, name = place.rpartition(".")
            if (values := self._at(section)) is None:
                continue
            if isinstance(field, QCheckBox):
                field.setChecked(bool(values.get(name)))
            elif field.text() != (text := _as_text(values.get(name))):
                field.setText(text)

    def point_out(self, mistake: str) -> bool:
        """Show it beside its field, and tell whether the form has that field."""
        places = (place for place in self.mistakes if re.match(rf"{place}\b", mistake))
        found = max(places, key=len, default="")
        for place, notice in self.mistakes.items():
            text = mistake.removeprefix(f"{place}: ") if place == found else ""
            notice.display_error(text[:1].upper() + text[1:])
        return bool(found)

    def _make_sections(self, kind: type[Section], prefix: str) -> Iterator[QGroupBox]:
        for name, field in kind.model_fields.items():
            if section := _section_in(field):
                place = prefix + name
                self.sections[place] = box = QGroupBox(
                    _title(name), checkable=field.default is None
                )
                box.clicked.connect(partial(self._switch, place))
                self.mistakes[place], self._bodies[place] = NoticeLabel(), QWidget()
                rows = self._make_rows(section, place)
                layout = column(rows, *self._make_sections(section, f"{place}."))
                self._bodies[place].setLayout(layout)
                layout.setContentsMargins(0, 0, 0, 0)
                why = label(note_on(place).why, wrap=True)
                box.setLayout(column(why, self.mistakes[place], self._bodies[place]))
                yield box

    def _make_rows(self, section: type[Section], prefix: str) -> QGridLayout:
        grid, metrics = QGridLayout(), self.fontMetrics()
        grid.setVerticalSpacing(2)
        for name, field in section.model_fields.items():
            if _section_in(field) or (place := f"{prefix}.{name}") in self._hidden:
                continue
            note, line = note_on(place), grid.rowCount()
            self.inputs[place] = entry = tipped(self._make_input(place, field), note.why)
            entry.setAccessibleName(_title(name))
            self.mistakes[place] = NoticeLabel()
            cells = (label(_title(name)), entry, label(note.unit), label(note.why, wrap=True))
            for number, cell in enumerate(cells[: 3 if self._is_narrow else None]):
                grid.addWidget(cell, line, number, Qt.AlignmentFlag.AlignVCenter)
            grid.addWidget(self.mistakes[place], line + 1, 0, 1, len(cells))
        if not self._is_narrow:
            for number, sample in enumerate(("Contact penalty ", "0" * 14, "0 to 1 ")):
                grid.setColumnMinimumWidth(number, metrics.horizontalAdvance(sample))
            grid.setColumnStretch(3, 1)
        return grid

    def _make_input(self, place: str, field: FieldInfo) -> QLineEdit | QCheckBox:
        if field.annotation is bool:
            (box := QCheckBox()).clicked.connect(partial(self._change, place))
            return box
        if typing.get_origin(field.annotation) is tuple:
            self._lists.add(place)
        entry = QLineEdit(
            _as_text(note_on(place).example if field.is_required() else field.default)
        )
        entry.setPlaceholderText("" if field.is_required() else _as_text(field.default))
        entry.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 14))
        entry.textEdited.connect(partial(self._change, place))
        return entry

    def _at(self, place: str) -> Any:
        found: Any = self._fields
        for name in place.split("."):
            found = found.get(name) if found else None
        return found

    def _value(self, place: str) -> object:
        """Of a field or a whole section, as the form has it. An empty field has None."""
        if isinstance(entry := self.inputs.get(place), QCheckBox):
            return entry.isChecked()
        if entry:
            text = entry.text().strip()
            return (re.findall(r"[^\s,;]+", text) if place in self._lists else text) or None
        within = (each for each in self.mistakes if each.rpartition(".")[0] == place)
        values = {each.rpartition(".")[2]: self._value(each) for each in within}
        return {name: value for name, value in values.items() if value is not None}

    def _change(self, place: str, *_: object) -> None:
        self._fields = _replaced(self._fields, place, self._value(place))
        self.edited.emit(self._fields, place)

    def _switch(self, place: str, *_: object) -> None:
        is_on = self.sections[place].isChecked()
        fields = _replaced(self._fields, place, self._value(place) if is_on else None)
        for rivals in _RIVALS:
            if is_on and place in rivals:
                fields = _replaced(fields, (rivals - {place}).pop(), None)
        self.edited.emit(fields, None)


def _replaced(fields: Fields, place: str, value: object) -> Fields:
    """A copy with that value at the dotted place, or for None, with nothing there."""
    name, _, rest = place.partition(".")
    changed = {**fields, name: _replaced(fields[name], rest, value) if rest else value}
    return {name: value for name, value in changed.items() if value is not None}
