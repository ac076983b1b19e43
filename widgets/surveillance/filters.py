"""The filters over the list of alarms. The timeline follows them too."""

from collections.abc import Iterable
from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from lobula.controllers.surveillance.controller import AlarmPage
from lobula.controllers.surveillance.store.alarms import LABELS, AlarmFilter, AlarmKind
from lobula.widgets.views.controls import check_box


class _Choice(QComboBox):
    def __init__(self, everything: str, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.addItem(everything)
        self.offered: list[str] = []

    @property
    def wanted(self) -> str | None:
        return self.currentText() if self.currentIndex() > 0 else None

    def offer(self, texts: Iterable[str]) -> None:
        """What is chosen stays on offer, since the list still goes by it."""
        wanted, texts = self.wanted, list(texts)
        if wanted is not None and wanted not in texts:
            texts.append(wanted)
        if texts != self.offered:
            self.offered = texts
            self.setMaxCount(1)
            self.setMaxCount(len(texts) + 1)
            self.addItems(texts)
            self.setCurrentIndex(0 if wanted is None else texts.index(wanted) + 1)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)


_KINDS = {kind.words: kind for kind in AlarmKind}
# What has no name may be anything, so it is left out only by a choice that says so.
_LABELS = {
    **{f"{words} or unnamed": (label, "") for label, words in LABELS.items() if label},
    **{f"{words} only": (label,) for label, words in LABELS.items()},
}


class AlarmFilters(QWidget):
    """Two rows of choices."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._days: dict[str, date] = {}
        self.day, self.camera = (
            _Choice("Any day", "Show one day"),
            _Choice("All cameras", "Show one camera's"),
        )
        self.kind, self.label = (
            _Choice("All kinds", "Show one kind"),
            _Choice("All labels", "Show one kind of intruder"),
        )
        self.zone = _Choice("All zones", "Show the intruders that were in one zone")
        self.only_new = check_box(
            "New", "Show only those not acknowledged", lambda _: self.changed.emit()
        )
        self.kind.offer(_KINDS)
        self.label.offer(_LABELS)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for place, choice in enumerate((self.day, self.label, self.zone, self.camera, self.kind)):
            choice.activated.connect(lambda: self.changed.emit())
            layout.addWidget(choice, *divmod(place, 3))
            layout.setColumnStretch(place % 3, 1)
        layout.addWidget(self.only_new, 1, 2)

    @property
    def wanted(self) -> AlarmFilter:
        return AlarmFilter(
            kind=_KINDS.get(self.kind.currentText()),
            camera_name=self.camera.wanted,
            only_new=self.only_new.isChecked(),
            day=self._days.get(self.day.currentText()),
            labels=_LABELS.get(self.label.currentText(), ()),
            zone=self.zone.wanted,
        )

    def offer(self, listing: AlarmPage) -> None:
        days = {f"{day:%a %d %b %y}": day for day in listing.days}
        self._days |= days
        self.day.offer(days)
        self.camera.offer(listing.camera_names)
        self.zone.offer(listing.zone_names)
