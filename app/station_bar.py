"""The parts of the window that show in every layout: the device, the stop, and the banner."""

import contextlib
import queue
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QPushButton, QSizePolicy, QWidget

from lobula.controllers.devices.connection import STOP_OWED, Connection
from lobula.controllers.station import Event, Station
from lobula.drivers.device import BATTERY, LINK_QUALITY, LOW_BATTERY_PERCENT
from lobula.widgets.connection.panel import link_state
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    button,
    keep_room_for,
    label,
    row,
    tipped,
)
from lobula.widgets.views.theme import RED, icon

_STOP_STYLE = """
    QPushButton { background: #c43d00; color: white; font-weight: bold; border: none;
                  border-radius: 4px; padding: 6px 16px }
    QPushButton:hover { background: #a33300 }
    QPushButton:disabled { background: #5c2a14 }"""

_WARNING_STYLE = f"QLabel {{ color: {RED.name()}; font-weight: bold }}"
_POOR_LINK_PERCENT = 90
_STOPPED = "Emergency stop: every motor is cut. Releasing it restarts nothing."


class StationBar(QWidget):
    """For the toolbar."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._listed: list[tuple[Connection, str]] = []
        self.device = tipped(QComboBox(), "The device that the panels show and that jobs start on")
        self.device.setPlaceholderText("None")
        self.device.setFixedWidth(self.fontMetrics().horizontalAdvance("n") * 34)
        self.device.activated.connect(self._choose)
        self.stop = QPushButton(icon("octagon", "white"), "Emergency stop")
        self.stop.setStyleSheet(_STOP_STYLE)
        self.stop.setToolTip("Cut every motor. While one is under command, so do Space and Esc")
        self.stop.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.stop.pressed.connect(station.stop.press)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setLayout(layout := row(STRETCH, label("Device"), self.device, self.stop))
        layout.setContentsMargins(0, 0, 4, 0)

    def refresh(self) -> None:
        connections, current = self._station.connections, self._station.current
        listed = [(each, f"{each.name}: {link_state(each).lower()}") for each in connections]
        if listed != self._listed:
            self._listed = listed
            self.device.clear()
            self.device.addItems([text for _, text in listed])
        if not self.device.view().isVisible():
            self.device.setCurrentIndex(
                connections.index(current) if current in connections else -1
            )

    def _choose(self, place: int) -> None:
        self._station.current = self._listed[place][0]


class Vitals(QWidget):
    """The current device's battery and link quality, for the status bar."""

    def __init__(self) -> None:
        super().__init__()
        self.battery = tipped(label(), "The charge left in the robot's battery")
        self.link = tipped(label(), "The share of the last 100 requests that the robot answered")
        self.setLayout(layout := row(self.battery, self.link))
        layout.setContentsMargins(6, 0, 6, 0)

    def display(self, connection: Connection | None) -> None:
        live = connection.snapshot if connection and not connection.is_stale else None
        sensors = live.reading.sensors if live else {}
        for field, name, sensor, poor in (
            (self.battery, "Battery", BATTERY, LOW_BATTERY_PERCENT),
            (self.link, "Link", LINK_QUALITY, _POOR_LINK_PERCENT),
        ):
            percent = sensors.get(sensor.name)
            field.setText("" if percent is None else f"{name} {percent:.0f}%")
            style = _WARNING_STYLE if percent is not None and percent <= poor else ""
            if style != field.styleSheet():
                field.setStyleSheet(style)


class Banner(QWidget):
    """The latched stop and the station's events, until each is dealt with or no longer true."""

    alarmed = Signal(str, bool)

    def __init__(self, station: Station, go_to: Callable[[str], None]) -> None:
        super().__init__()
        self._station, self._go_to = station, go_to
        self._unread: list[Event] = []
        self.look = button("Show", "cctv", "Go to the alarms", self._look)
        self.notice = NoticeLabel(reserved_lines=2)
        self.release = button("Release", "lock-open", "Allow motion again", station.stop.release)
        self.dismiss = button("Dismiss", "check", "Hide this message", self._dismiss)
        buttons = self.release, self.look, self.dismiss
        # Each keeps its place, or Release might appear where Dismiss was about to be clicked.
        for control in buttons:
            keep_room_for(control)
        self.setLayout(layout := row(self.notice, *buttons))
        layout.setContentsMargins(0, 0, 4, 0)
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                if (event := self._station.events.get_nowait()) in self._unread:
                    self._unread.remove(event)
                self._unread.insert(0 if event.alarm_panel else len(self._unread), event)
                if event.alarm_panel:
                    self.alarmed.emit(event.message, event.with_sound)
        still_true = (each for each in self._unread if not each.is_true or each.is_true())
        self._unread = sorted(still_true, key=lambda each: not each.is_urgent)
        latched = self._station.stop.latched
        stopped = [_STOPPED] if latched else []
        adrift = [
            f"{each.name} is out of reach. {STOP_OWED} Lobula keeps trying to stop it."
            for each in self._station.connections
            if each.owes_stop
        ]
        first = [each.message for each in self._unread[:1]]
        more = [f"({len(self._unread) - 1} more)"] if self._unread[1:] else []
        self.notice.display_error(" ".join(adrift + stopped + first + more))
        self.look.setVisible(any(each.alarm_panel for each in self._unread[:1]))
        self.release.setVisible(latched)
        self.dismiss.setVisible(bool(self._unread))

    def _look(self) -> None:
        title = self._unread[0].alarm_panel
        self._unread = [each for each in self._unread if each.alarm_panel != title]
        self._go_to(title)

    def _dismiss(self) -> None:
        del self._unread[:1]
