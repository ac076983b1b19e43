"""Find a device, connect it, see how its link does, drive it and record it."""

from PySide6.QtWidgets import QLineEdit, QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.driving.controller import DrivingController
from lobula.widgets.connection.drive_tab import DriveTab
from lobula.widgets.connection.find_menu import FindMenu
from lobula.widgets.connection.login_form import LoginForm
from lobula.widgets.connection.set_up import SetUpTab
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    button,
    column,
    menu_button,
    relabel,
    row,
    scrolling,
)
from lobula.widgets.views.table import Table
from lobula.widgets.views.throttle import Throttle

_LOOK_INTERVAL_S = 2.0
_HEADINGS = {
    "Device": "Select a device to show it in the other panels",
    "State": "Stale means that readings have stopped coming. A lost link is tried again and again",
    "Rate": "Readings each second",
    "Latency": "How long the last reading took",
}


def link_state(connection: Connection) -> str:
    connected = connection.state is LinkState.CONNECTED
    if connected and connection.player and connection.player.paused:
        return "Paused"
    return "Stale" if connected and connection.is_stale else connection.state.value


def _cells(connection: Connection) -> tuple[str, ...]:
    state, snapshot = link_state(connection), connection.snapshot
    if snapshot is None or state != LinkState.CONNECTED.value:
        return connection.name, state, "", ""
    polled = connection.offered and connection.offered.rate_hz
    latency = f"{snapshot.latency_s * 1e3:.1f} ms" if polled else ""
    return connection.name, state, f"{snapshot.rate_hz:.1f} Hz", latency


def _fault(connection: Connection | None) -> Notice | None:
    if connection is None or not (error := connection.error or connection.eye.error):
        return None
    retrying = LinkState.LOST in (connection.state, connection.eye.state)
    return Notice(f"{error} Reconnecting…" if retrying else error, is_error=True)


class ConnectionPanel(Panel):
    """The list of connected devices, above the selected one's tabs."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        station = controller.station
        self._station, self._controller = station, controller
        self._listed: tuple[Connection, ...] = ()
        self._rows: object = None
        self._current = Latest()
        self._looks = Throttle(_LOOK_INTERVAL_S)

        self.address = QLineEdit(placeholderText="khepera+serial://COM3, rtsp://…, or a path")
        self.address.setToolTip("A device's address, or the path of a video, folder or recording")
        self.address.returnPressed.connect(self._connect_typed)
        self.connect_button = button(
            "Connect", "power-plug", "Open this address", self._connect_typed
        )
        self.find_button, menu = menu_button("Find", "magnify", "Ports, cameras, files and more")
        self._find_menu = FindMenu(menu, controller, station.workspace, self._connect)
        self.record = button("Record", "record", "Record the selected device", self._record)
        self.replay = button("", "play", "Play the last recording", self._replay)
        self.disconnect_button = button(
            "Disconnect", "power-plug-off", "Stop and close the selected device", self._disconnect
        )
        self.devices = Table(_HEADINGS, ("Simulated park rover", "Connecting", "30.0 Hz", "1.0 ms"))
        self.devices.set_visible_rows(3)
        self.devices.chosen.connect(self._choose)
        self.notice = NoticeLabel()
        self.login = LoginForm(controller)
        self.driving = DriveTab(controller)
        self.set_up = SetUpTab(station, controller)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.driving, "Drive")
        self.tabs.addTab(self.set_up, "Set-up")

        top = row(self.address, self.connect_button)
        buttons = row(self.find_button, STRETCH, self.record, self.replay, self.disconnect_button)
        layout = column(top, buttons, self.devices, self.login, self.tabs)
        layout.setStretch(4, 1)
        self.setLayout(outer := scrolling(layout))
        outer.addWidget(self.notice)

    def refresh(self) -> None:
        if self._looks.passes():
            self._controller.look()
        current, self._listed = self._station.current, self._station.connections
        cells = [_cells(connection) for connection in self._listed]
        selected = self._listed.index(current) if current in self._listed else None
        if (cells, selected) != self._rows:
            self._rows = cells, selected
            self.devices.fill(len(cells), cells.__getitem__, selected)
        # Once a password has worked, it is no longer shown.
        opened = current if current and current.snapshot else None
        if self._current.changed(opened) and opened and not self.address.isModified():
            self.address.setText(str(opened.address))
            self.address.setCursorPosition(0)
        self.notice.display(_fault(current) or self._controller.state.notice)
        self.disconnect_button.setEnabled(current is not None)
        recording = self._station.recorder_of(current) is not None
        relabel(self.record, *(("Finish", "stop") if recording else ("Record", "record")))
        self.record.setEnabled(recording or bool(current and not current.is_stale))
        self.replay.setVisible(self._controller.state.last_recording is not None)
        self.login.refresh()
        self.driving.refresh()
        self.set_up.refresh()

    def _connect_typed(self) -> None:
        self._connect(self.address.text())
        self.address.clearFocus()  # or the driving keys would be typed into it

    def _connect(self, text: str) -> None:
        self.address.setText(text)
        self._controller.connect(text)

    def _choose(self, place: int) -> None:
        self._station.current = self._listed[place]
        self.address.setText(str(self._listed[place].address))

    def _record(self) -> None:
        if current := self._station.current:
            self._controller.toggle_recording(current)

    def _replay(self) -> None:
        self._connect(str(self._controller.state.last_recording))

    def _disconnect(self) -> None:
        if self._station.current:
            self._station.disconnect(self._station.current)
