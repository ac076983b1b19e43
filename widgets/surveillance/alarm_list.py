"""The Alarms panel: the list, its filters, and the chosen alarm's clip."""

from collections.abc import Callable
from functools import lru_cache, partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QKeySequence, QPainter, QPixmap
from PySide6.QtWidgets import QMenu, QPushButton

from lobula.controllers.controller import Notice
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.store.alarm_table import PAGE, AlarmTable
from lobula.controllers.surveillance.store.alarms import (
    Alarm,
    AlarmFilter,
    AlarmKind,
    box_at,
)
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.surveillance.filters import AlarmFilters
from lobula.widgets.surveillance.snooze import show_snooze, snooze_button
from lobula.widgets.views import file_kinds
from lobula.widgets.views.clip_view import ClipView
from lobula.widgets.views.controls import (
    NoticeLabel,
    button,
    check_box,
    choose_path,
    column,
    menu_button,
    readout,
    row,
)
from lobula.widgets.views.table import Cell, Table
from lobula.widgets.views.tags import draw_tagged_box
from lobula.widgets.views.theme import RED

_THUMBNAIL = QSize(64, 48)
_SKIP_S = 2.0


def _state(alarm: Alarm) -> str:
    words = ["false" if alarm.is_false else "" if alarm.acknowledged else "new"]
    if alarm.kept:
        words.append("kept")
    if not (alarm.told or alarm.acknowledged):
        words.append("quiet")
    length = f"{alarm.seconds:.0f} s" if alarm.seconds >= 1 else ""
    if alarm.is_ongoing and alarm.kind != AlarmKind.LIGHT:
        length = "Ongoing"
    return "\n".join(filter(None, [", ".join(filter(None, words)).capitalize(), length]))


class AlarmsPanel(Panel):
    """Lists the alarms, and lets the user review them."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._alarms: tuple[Alarm, ...] = ()
        self._step_after_paging = 0
        self._thumbnail = lru_cache(PAGE)(self._decode)
        self.filters = AlarmFilters()
        self.filters.changed.connect(self._show)
        self.table = Table(
            {
                "": "The picture",
                "Time": "When it began",
                "Kind": "What happened, and where",
                "State": "With its length. A quiet one told nobody",
            },
            ["0" * 8, "00 Mmm 00", "Simulated room", "Ongoing"],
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
        menu.addAction("Export all clips…", self._export_clips)
        self._add_keys(menu)
        self.snooze = snooze_button("any camera", controller.snooze)
        self.clip = ClipView("Choose an alarm to play its clip.")
        self.acknowledge = button(
            "Acknowledge",
            "check",
            "Mark it as seen (A)",
            lambda: self._mark(AlarmTable.acknowledge),
        )
        self.false = button(
            "False alarm",
            "close",
            "Mark it as false, and expect more noise in that place (F)",
            lambda: self._mark(AlarmTable.mark_false),
        )
        self.keep = check_box(
            "Keep",
            "Never delete this alarm or its clip (K)",
            lambda kept: self._mark(AlarmTable.keep, kept),
        )
        self.track = button(
            "Track", "target", "Follow this intruder with the gimbal tracker", self._hand_over
        )
        self.notice = NoticeLabel(reserved_lines=2)
        self.actions_row = row(self.acknowledge, self.false, self.track, self.keep)

        paging = row(self.count, self.newer, self.older, self.snooze, self.more)
        paging.setStretch(0, 1)
        self.setLayout(
            layout := column(
                self.filters, self.table, paging, self.clip, self.actions_row, self.notice
            )
        )
        layout.setStretch(1, 1)
        layout.setStretch(3, 1)
        self.clip.picture.decorate = self._draw_box
        self.setFocusProxy(self.table)
        self._show()

    @property
    def chosen(self) -> Alarm | None:
        return self._controller.state.chosen

    def refresh(self) -> None:
        state = self._controller.state
        listing, unsaved = state.listing, state.unsaved
        fault = Notice(state.store_error, is_error=True) if state.store_error else None
        self.notice.display(fault or state.export_notice)
        show_snooze(self.snooze, state.settings.is_snoozed)
        self.clip.refresh()
        self.track.setEnabled(bool(self.chosen and self._controller.target_of(self.chosen)))
        if not self._latest.changed(listing, unsaved, chosen := state.chosen, state.chosen_boxes):
            return
        waiting = dict(reversed(list((unsaved or {}).items())))
        self._alarms = (
            *waiting.values(),
            *(each for each in listing.alarms if each.key not in waiting),
        )
        if self._step_after_paging and self._alarms and self._place is None:
            self._choose(0 if self._step_after_paging > 0 else -1)
            self._step_after_paging = 0
        self.table.fill(len(self._alarms), self._cells, self._place)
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
            chosen and (chosen.is_ongoing or chosen.clip_bytes),
            state.chosen_boxes[0].time_s - _SKIP_S if state.chosen_boxes else 0.0,
        )
        self.filters.offer(listing)

    @property
    def _place(self) -> int | None:
        """Of the chosen alarm in the list."""
        keys = [alarm.key for alarm in self._alarms]
        return keys.index(chosen.key) if (chosen := self.chosen) and chosen.key in keys else None

    def _add_keys(self, menu: QMenu) -> None:
        """They act while the list has the focus, and the menu shows what they are."""
        keys: dict[str, tuple[str, Callable[[], None]]] = {
            "E": ("Export this clip…", self._export_clip),
            "A": ("Acknowledge, and go on", lambda: self._mark_and_go_on(self.acknowledge)),
            "F": ("False alarm, and go on", lambda: self._mark_and_go_on(self.false)),
            "K": ("Keep, or let go", lambda: self.keep.click()),
            "Down": ("Older alarm", lambda: self._step(1)),
            "Up": ("Newer alarm", lambda: self._step(-1)),
            "P": ("Pause, or play on", lambda: self.clip.transport.pause.click()),
            "Left": ("Skip back", lambda: self.clip.skip(-_SKIP_S)),
            "Right": ("Skip forward", lambda: self.clip.skip(_SKIP_S)),
        }
        menu.addSeparator()
        for key, (text, act) in keys.items():
            action = menu.addAction(text, act)
            action.setShortcut(QKeySequence(key))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self.table.addAction(action)

    def _show(self, page: int = 0) -> None:
        self._controller.show(self.filters.wanted, page)

    def _turn_page(self, pages: int) -> None:
        self._show(self._controller.state.listing.page + pages)

    def _cells(self, place: int) -> list[Cell]:
        alarm = self._alarms[place]
        when = alarm.started.strftime("%H:%M:%S\n%d %b %y")
        if alarm.position:
            when = f"At {alarm.position}\n{alarm.started:%d %b %y}"
        return [
            self._thumbnail(alarm.thumbnail),
            when,
            f"{', '.join([alarm.title, *alarm.zones])}\n{alarm.camera_name}",
            _state(alarm),
        ]

    @staticmethod
    def _decode(jpeg: bytes) -> QPixmap:
        (picture := QPixmap()).loadFromData(jpeg)
        if picture.isNull():
            return picture
        keeping, smooth = (
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        return picture.scaled(_THUMBNAIL * 2, keeping, smooth)

    def _choose(self, place: int) -> None:
        self._controller.choose(self._alarms[place].key)

    def _step(self, rows: int) -> None:
        """To the next alarm or the one before, on another page if need be."""
        listing, place = self._controller.state.listing, self._place
        place = 0 if place is None else place + rows
        if 0 <= place < len(self._alarms):
            self._choose(place)
        elif 0 <= (listing.page + rows) * PAGE < listing.total:
            self._step_after_paging = rows
            self._turn_page(rows)

    def _mark_and_go_on(self, button: QPushButton) -> None:
        if self.chosen:
            button.click()
            self._step(1)

    def _draw_box(self, painter: QPainter, frame: QRectF) -> None:
        state = self._controller.state
        if state.chosen and (shares := box_at(state.chosen_boxes, self.clip.time_s)):
            draw_tagged_box(painter, frame, shares, state.chosen.title, RED)

    def _mark(self, how: Callable[..., None], *more: object) -> None:
        if chosen := self.chosen:
            self._controller.edit_alarms(lambda table: how(table, chosen.key, *more))

    def _hand_over(self) -> None:
        if self.chosen and (intruder := self._controller.hand_over(self.chosen)):
            self.hands_over.emit(intruder)

    def _acknowledge_all(self) -> None:
        wanted = self.filters.wanted
        self._controller.edit_alarms(lambda table: table.acknowledge_all(wanted))

    def _export(self) -> None:
        choose_path(
            self,
            "Export alarms",
            lambda path: self._controller.export(self.filters.wanted, path),
            file_kinds.TABLES,
            "alarms.csv",
        )

    def _export_clip(self) -> None:
        if chosen := self.chosen:
            export = partial(self._controller.export_clips, AlarmFilter(key=chosen.key))
            choose_path(self, "Export the clip", export, "Video (*.mp4)", f"{chosen.key}.mp4")

    def _export_clips(self) -> None:
        export = partial(self._controller.export_clips, self.filters.wanted)
        choose_path(self, "Export the clips to a folder", export)
