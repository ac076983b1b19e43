"""The Alarms panel: the list, its filters, and the chosen alarm's clip."""

from collections.abc import Callable
from functools import lru_cache, partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QComboBox

from lobula.controllers.controller import Notice
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.store.alarms import (
    PAGE,
    Alarm,
    AlarmFilter,
    AlarmKind,
    AlarmTable,
)
from lobula.controllers.surveillance.store.settings import LONGEST_SNOOZE_S
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.clip_view import ClipView
from lobula.widgets.views.controls import (
    NoticeLabel,
    button,
    check_box,
    choose_path,
    column,
    menu_button,
    readout,
    relabel,
    row,
    tipped,
)
from lobula.widgets.views.table import Cell, Table

_THUMBNAIL = QSize(48, 36)
_SNOOZES_S = {
    "For 10 minutes": 600,
    "For an hour": 3600,
    "For 8 hours": LONGEST_SNOOZE_S,
    "End the snooze": 0,
}


def _state(alarm: Alarm) -> str:
    words = ["false" if alarm.is_false else "" if alarm.acknowledged else "new"]
    if alarm.kept:
        words.append("kept")
    if alarm.is_ongoing and alarm.kind != AlarmKind.LIGHT:
        words.append("ongoing")
    elif alarm.seconds >= 1:
        words.append(f"{alarm.seconds:.0f} s")
    return ", ".join(filter(None, words)).capitalize()


class AlarmsPanel(Panel):
    """Lists the alarms, and lets the user review them."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._alarms: tuple[Alarm, ...] = ()
        self._chosen_key = ""
        self._thumbnail = lru_cache(PAGE)(self._decode)
        self.kind = tipped(QComboBox(), "Show one kind")
        self.kind.addItems(["All kinds", *(kind.words for kind in AlarmKind)])
        self.camera = tipped(QComboBox(placeholderText="All cameras"), "Show one camera's")
        self.camera.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.only_new = check_box("New", "Show only those not acknowledged", lambda _: self._show())
        for box in (self.kind, self.camera):
            box.activated.connect(lambda: self._show())
        self.table = Table(
            {
                "": "The picture",
                "Time": "When it began",
                "Kind": "What happened, and where",
                "State": "With its length",
            },
            ["0" * 6, "00 Mmm 00", "Simulated room", "Ongoing"],
            picture_size=_THUMBNAIL,
        )
        self.table.chosen.connect(self._choose)
        self.count = readout()
        self.newer = button("", "chevron-left", "Newer alarms", lambda: self._turn_page(-1))
        self.older = button("", "chevron-right", "Older alarms", lambda: self._turn_page(1))
        self.more, menu = menu_button(
            "More", "dots-horizontal", "Acknowledge or export all that the filters show"
        )
        menu.addAction("Acknowledge all", self._acknowledge_all)
        menu.addAction("Export as CSV…", self._export)
        self.snooze, menu = menu_button(
            "Snooze", "sleep", "Alarms are still listed as new, but only a lost stream tells you"
        )
        for text, seconds in _SNOOZES_S.items():
            menu.addAction(text, partial(controller.snooze, seconds))
        self.clip = ClipView("Choose an alarm to play its clip.")
        self.acknowledge = button(
            "Acknowledge", "check", "Mark it as seen", lambda: self._mark(AlarmTable.acknowledge)
        )
        self.false = button(
            "False alarm",
            "close",
            "Mark it as false, and expect more noise in that place",
            lambda: self._mark(AlarmTable.mark_false),
        )
        self.keep = check_box(
            "Keep",
            "Never delete this alarm or its clip",
            lambda kept: self._mark(AlarmTable.keep, kept),
        )
        self.track = button(
            "Track", "target", "Follow this intruder with the gimbal tracker", self._hand_over
        )
        self.notice = NoticeLabel()
        self.actions_row = row(self.acknowledge, self.false, self.track, self.keep)

        filters = row(self.kind, self.camera, self.only_new)
        paging = row(self.count, self.newer, self.older, self.snooze, self.more)
        filters.setStretch(1, 1)
        paging.setStretch(0, 1)
        self.setLayout(
            layout := column(filters, self.table, paging, self.clip, self.actions_row, self.notice)
        )
        layout.setStretch(1, 1)
        layout.setStretch(3, 1)
        self._show()

    @property
    def chosen(self) -> Alarm | None:
        return next((alarm for alarm in self._alarms if alarm.key == self._chosen_key), None)

    def refresh(self) -> None:
        state = self._controller.state
        listing, unsaved = state.listing, state.unsaved
        fault = Notice(state.store_error, is_error=True) if state.store_error else None
        self.notice.display(fault or state.export_notice)
        if state.settings.is_snoozed:
            relabel(self.snooze, "Snoozed", "bell-off")
        else:
            relabel(self.snooze, "Snooze", "sleep")
        self.clip.refresh()
        self.track.setEnabled(bool(self.chosen and self._controller.session_of(self.chosen)))
        if not self._latest.changed(listing, unsaved, self._chosen_key):
            return
        waiting = dict(reversed(list((unsaved or {}).items())))
        self._alarms = (
            *waiting.values(),
            *(each for each in listing.alarms if each.key not in waiting),
        )
        chosen = self.chosen
        self.table.fill(
            len(self._alarms), self._cells, self._alarms.index(chosen) if chosen else None
        )
        first = listing.page * PAGE
        self.count.setText(
            f"{first + 1:,}–{first + len(listing.alarms):,} of {listing.total:,}"
            if listing.total > PAGE
            else f"{len(self._alarms)} listed"
        )
        for control, allowed in (
            (self.newer, first > 0),
            (self.older, first + PAGE < listing.total),
        ):
            control.setEnabled(allowed)
            control.setVisible(listing.total > PAGE)
        self.acknowledge.setEnabled(bool(chosen and not chosen.acknowledged))
        self.false.setEnabled(
            bool(chosen and not chosen.is_false and chosen.kind != AlarmKind.LIGHT)
        )
        self.keep.setEnabled(chosen is not None)
        self.keep.setChecked(bool(chosen and chosen.kept))
        has_clip = chosen and chosen.clip_bytes
        self.clip.play(
            chosen.clip(self._controller.station.workspace) if chosen and has_clip else None,
            "This one has no clip." if chosen else "",
            chosen and chosen.is_ongoing,
        )
        names = ["All cameras", *listing.camera_names]
        if names != [self.camera.itemText(place) for place in range(self.camera.count())]:
            current = self.camera.currentText()
            self.camera.clear()
            self.camera.addItems(names)
            self.camera.setCurrentIndex(max(self.camera.findText(current), 0))

    def _filter(self) -> AlarmFilter:
        kind = (None, *AlarmKind)[self.kind.currentIndex()]
        camera = self.camera.currentText() if self.camera.currentIndex() > 0 else None
        return AlarmFilter(kind, camera, self.only_new.isChecked())

    def _show(self, page: int = 0) -> None:
        self._controller.show(self._filter(), page)

    def _turn_page(self, pages: int) -> None:
        self._show(self._controller.state.listing.page + pages)

    def _cells(self, place: int) -> list[Cell]:
        alarm = self._alarms[place]
        when = alarm.started.strftime("%H:%M:%S\n%d %b %y")
        return [
            self._thumbnail(alarm.thumbnail),
            when,
            f"{alarm.kind.words}\n{alarm.camera_name}",
            _state(alarm),
        ]

    @staticmethod
    def _decode(jpeg: bytes) -> QPixmap:
        (picture := QPixmap()).loadFromData(jpeg)
        return picture

    def _choose(self, place: int) -> None:
        self._chosen_key = self._alarms[place].key

    def _mark(self, how: Callable[..., None], *more: object) -> None:
        key = self._chosen_key
        self._controller.edit_alarms(lambda table: how(table, key, *more))

    def _hand_over(self) -> None:
        if self.chosen and (intruder := self._controller.hand_over(self.chosen)):
            self.hands_over.emit(intruder)

    def _acknowledge_all(self) -> None:
        wanted = self._filter()
        self._controller.edit_alarms(lambda table: table.acknowledge_all(wanted))

    def _export(self) -> None:
        choose_path(
            self,
            "Export alarms",
            lambda path: self._controller.export(self._filter(), path),
            "CSV (*.csv)",
            "alarms.csv",
        )
