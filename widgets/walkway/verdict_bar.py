"""Under the photo: going from one to another, help with its label, and the verdict on it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.service.training import STEERING_KINDS
from lobula.controllers.walkway.store.models import kind_of
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, label, menu_button, row
from lobula.widgets.walkway.label_actions import LabelActions
from lobula.widgets.walkway.model_menu import list_models

_SORTS = {
    "left": ("arrow-left", "Left"),
    "straight": ("arrow-up", "Up"),
    "right": ("arrow-right", "Right"),
}
_EMPTY = "The label is empty. If this photo shows nothing to label, press N."


def _unchanged(labeller: Labeller) -> Callable[[], bool]:
    """Whether the same photo still shows the same label."""
    editor = labeller.editor
    label = editor and editor.label
    return lambda: labeller.editor is editor and (editor and editor.label) is label


class VerdictBar(QWidget):
    """Steps through the photos, and accepts their labels."""

    def __init__(self, actions: LabelActions, *aids: QWidget) -> None:
        """`aids` are further ways to get labels, which stand beside Pre-label."""
        super().__init__()
        self._actions, self._controller = actions, actions.controller
        self._label, self._models = Latest(), Latest()
        button = actions.button
        back = button("", "chevron-left", "The photo before", "A", partial(self._step, -1))
        on = button("", "chevron-right", "The next photo", "D", partial(self._step, 1))
        self.least_certain = button(
            "Least certain",
            "help-circle",
            "Go to the photo with most to teach",
            "U",
            partial(actions.move, self._go_to_least_certain),
        )
        self.prelabel, self._prelabel_menu = menu_button(
            "Pre-label", "auto-fix", "Let a trained model suggest labels. It replaces none of yours"
        )
        self.prelabel.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.sorts = {action: self._sort_button(action) for action in _SORTS}
        self.nothing = button(
            "Nothing here", "cancel", "Accept as having no objects, and go on", "N", self._nothing
        )
        self.accept = button(
            "Accept", "check", "Accept this label, and go on", "Return Enter", self._accept
        )
        self.accept.setDefault(True)
        going = back, on, self.least_certain, STRETCH, *aids, self.prelabel, STRETCH, label("Steer")
        self.setLayout(
            layout := row(*going, *self.sorts.values(), STRETCH, self.nothing, self.accept)
        )
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, labeller: Labeller) -> None:
        if self._models.changed(models := self._controller.state.models):
            self._list_models(self._prelabel_menu, models)
        shown, classes = labeller.editor and labeller.editor.shown, labeller.palette.classes
        if self._label.changed(shown, classes):
            chosen, suggested = shown.action if shown else "", ""
            if shown and not chosen:
                suggested = self._controller.suggested_action(shown, classes)
            for action, control in self.sorts.items():
                control.setChecked(action == chosen)
                control.setText("?" if action == suggested else "")

    def _sort_button(self, action: str) -> QPushButton:
        def sort() -> None:
            self._label = Latest()  # the button has ticked itself, even if there is no photo
            self._actions.edit(lambda editor: editor.sort(action))

        icon, key = _SORTS[action]
        tip = f"Sort as: steer {action}. A ? marks the suggestion"
        control = self._actions.button("", icon, tip, key, sort)
        control.setCheckable(True)
        control.setFixedWidth(self.fontMetrics().horizontalAdvance("nnnnnn"))
        return control

    def _list_models(self, menu: QMenu, models: tuple[Path, ...]) -> None:
        segmenters = [path for path in models if kind_of(path) not in STEERING_KINDS]
        list_models(menu, segmenters, self._controller.prelabel)

    def _step(self, direction: int) -> None:
        self._actions.move(lambda labeller: labeller.step(direction))

    def _go_to_least_certain(self, labeller: Labeller) -> None:
        if not labeller.go_to_least_certain():
            advice = "Accept a label first, and give it a moment to look ahead."
            self._controller.tell(advice, as_long_as=_unchanged(labeller))

    def _accept(self) -> None:
        if self._actions.canvas.close_outline():
            return
        if accepted := self._actions.edit(MaskEditor.accept):
            self._step(1)
        elif accepted is not None and (labeller := self._controller.state.labeller):
            self._controller.tell(_EMPTY, is_error=True, as_long_as=_unchanged(labeller))

    def _nothing(self) -> None:
        def mark(editor: MaskEditor) -> bool:
            editor.mark_no_walkway()
            return True

        if self._actions.edit(mark):
            self._step(1)
