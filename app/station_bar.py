"""The parts of the window that show in every layout: the device, the stop, and the banner."""

import contextlib
import queue

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QSizePolicy, QWidget

from controllers.connection import Connection
from controllers.station import Station
from widgets.connection.panel import link_state
from widgets.views.controls import STRETCH, NoticeLabel, button, label, row, tipped
from widgets.views.theme import icon

_STOP_STYLE = """
    QPushButton { background: #c43d00; color: white; font-weight: bold; border: none;
                  border-radius: 4px; padding: 6px 16px }
    QPushButton:hover { background: #a33300 }
    QPushButton:disabled { background: #5c2a14 }"""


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


class Banner(QWidget):
    """The latched stop and the station's events, until the user has dealt with each."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._unread: list[str] = []
        self.notice = NoticeLabel()
        self.release = button("Release", "lock-open", "Allow motion again", station.stop.release)
        self.dismiss = button("Dismiss", "check", "Hide this message", self._dismiss)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setLayout(layout := row(self.notice, self.release, self.dismiss))
        layout.setContentsMargins(0, 0, 4, 0)
        layout.setStretch(0, 1)
        self.setFixedHeight(2 * self.fontMetrics().height() + 10)

    def refresh(self) -> bool:
        """Whether it has anything to show."""
        with contextlib.suppress(queue.Empty):
            while True:
                if (message := self._station.events.get_nowait().message) not in self._unread:
                    self._unread.append(message)
        latched = self._station.stop.latched
        stopped = ["Emergency stop: every motor is cut. Releasing it restarts nothing."] * latched
        self.notice.display_error(" ".join(stopped + self._unread[:1]))
        self.release.setVisible(latched)
        self.dismiss.setVisible(bool(self._unread))
        return latched or bool(self._unread)

    def _dismiss(self) -> None:
        del self._unread[:1]
