"""Pick a device, connect it, see how its link does, and drive it."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QSizePolicy

from controllers.connection import Connection, LinkState
from controllers.station import Station
from drivers.address import without_password
from drivers.device import Actuator
from drivers.errors import LobulaError
from drivers.sim.bodies import BODIES, SIM
from widgets.connection.drive_pad import DrivePad
from widgets.dock import Panel
from widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    button,
    choose_path,
    column,
    readout,
    row,
    tipped,
)
from widgets.views.table import Table

_SUGGESTIONS = (*(f"{SIM}://{robot}" for robot in BODIES), "camera://0")
_HEADINGS = {
    "Device": "Select a device to show it in the other panels",
    "State": "Stale means that readings have stopped coming",
    "Rate": "Readings each second",
    "Latency": "How long the last reading took",
}


def link_state(connection: Connection) -> str:
    stale = connection.state is LinkState.CONNECTED and connection.is_stale
    return "Stale" if stale else connection.state.value


def _cells(connection: Connection) -> tuple[str, ...]:
    state, snapshot = link_state(connection), connection.snapshot
    if snapshot is None or state != LinkState.CONNECTED.value:
        return connection.name, state, "", ""
    return (
        connection.name,
        state,
        f"{snapshot.rate_hz:.1f} Hz",
        f"{snapshot.latency_s * 1e3:.1f} ms",
    )


def _readings(connection: Connection | None) -> str:
    if not (connection and connection.description and connection.snapshot) or connection.is_stale:
        return ""
    description, snapshot = connection.description, connection.snapshot
    lines = [
        f"{field.capitalize()} motor: {getattr(snapshot.command, field):+.0%}"
        for actuator in Actuator
        if actuator in description.actuators
        for field in actuator.value
    ]
    for sensor in description.sensors:
        name, value = (
            sensor.name.replace("_", " ").capitalize(),
            snapshot.reading.sensors.get(sensor.name),
        )
        if value is not None and sensor.unit:
            lines.append(f"{name}: {value:.3f} {sensor.unit}")
        elif value:
            lines.append(f"{name}: {value:g}")
    return "\n".join(lines)


class ConnectionPanel(Panel):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._listed: tuple[Connection, ...] = ()
        self._rows: object = None
        self._bad_address = ""

        self.address = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.address.addItems(_SUGGESTIONS)
        self.address.setToolTip("A device's address, or the path of a video or an image folder")
        self.address.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if field := self.address.lineEdit():
            field.returnPressed.connect(self._connect)
        self.connect_button = button("Connect", "power-plug", "Open this device", self._connect)
        self.video_button = button(
            "Video…", "file-video", "Play a video or image", self._pick_video
        )
        self.folder_button = button("Folder…", "folder-image", "Play images", self._pick_folder)
        self.disconnect_button = button(
            "Disconnect", "power-plug-off", "Stop and close the selected device", self._disconnect
        )
        self.devices = Table(_HEADINGS, ("Simulated Khepera", "Connecting", "30.0 Hz", "1.0 ms"))
        self.devices.setMinimumHeight(70)
        self.devices.chosen.connect(self._choose)
        self.notice = NoticeLabel()
        self.pad = DrivePad()
        self.pad.setMaximumSize(200, 200)
        self.readings = readout()
        self.hover = tipped(QCheckBox("Hold altitude"), "Starts when you drive. Untick to land")
        self.hover.clicked.connect(self._set_hover)

        top = row(self.address, self.connect_button)
        top.setStretch(0, 1)
        driving = row(self.pad, column(self.readings, self.hover, STRETCH))
        driving.setStretch(0, 1)
        driving.setStretch(1, 1)
        buttons = row(self.video_button, self.folder_button, STRETCH, self.disconnect_button)
        self.setLayout(layout := column(top, buttons, self.devices, self.notice, driving))
        layout.setStretch(2, 1)
        layout.setStretch(4, 1)

    def refresh(self) -> None:
        current, self._listed = self._station.current, self._station.connections
        cells = [_cells(connection) for connection in self._listed]
        selected = self._listed.index(current) if current in self._listed else None
        if (cells, selected) != self._rows:
            self._rows = cells, selected
            self.devices.fill(len(cells), cells.__getitem__, selected)
        self.disconnect_button.setEnabled(current is not None)
        self.notice.display_error(self._bad_address or (current.error if current else ""))
        self.readings.setText(_readings(current))

        live = current if current and current.state is LinkState.CONNECTED else None
        actuators = live.description.actuators if live and live.description else frozenset()
        may_drive = Actuator.DRIVE in actuators and not self._station.stop.latched
        self.pad.attach(live.arbiter if live and may_drive else None)
        self.hover.setVisible(Actuator.LIFT in actuators)
        self.hover.setEnabled(may_drive)
        self.hover.setChecked(bool(live and live.hover.engaged))

    def _connect(self) -> None:
        self._bad_address = ""
        try:
            self._station.connect(self.address.currentText())
        except LobulaError as error:
            self._bad_address = without_password(str(error))

    def _open(self, path: Path) -> None:
        self.address.setCurrentText(str(path))
        self._connect()

    def _pick_video(self) -> None:
        kinds = "Videos and images (*.mp4 *.avi *.mov *.mkv *.webm *.jpg *.jpeg *.png)"
        choose_path(self, "Play a video", self._open, kinds)

    def _pick_folder(self) -> None:
        choose_path(self, "Play a folder of images", self._open)

    def _choose(self, place: int) -> None:
        self._bad_address, self._station.current = "", self._listed[place]
        self.address.setCurrentText(str(self._listed[place].address))

    def _disconnect(self) -> None:
        if self._station.current:
            self._station.disconnect(self._station.current)

    def _set_hover(self, wanted: bool) -> None:
        if current := self._station.current:
            (current.hover.engage if wanted else current.hover.land)()
