"""The Drive tab: sticks, speed limit, gamepad and altitude hold."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QWidget

from lobula.controllers.controller import Notice
from lobula.controllers.devices.connection import Connection
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.device import Actuator
from lobula.widgets.connection.camera_controls import CameraControls
from lobula.widgets.connection.drive_pad import DrivePad
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    check_box,
    column,
    label,
    readout,
    row,
    tipped,
)

_NO_WATCHDOG = Notice(
    "This robot has no watchdog: if the link is cut, it keeps its last speed until Lobula gets "
    "through again. So it starts with a low speed limit."
)


def _motor_text(connection: Connection | None) -> str:
    if not (connection and connection.offered and connection.snapshot) or connection.is_stale:
        return ""
    command, motors = connection.snapshot.reading.command, connection.offered.motors
    return ",  ".join(f"{motor.capitalize()} {getattr(command, motor):+.0%}" for motor in motors)


class DriveTab(QWidget):
    """Drives the selected device by hand."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._devices = controller
        self._station, self._gamepad = controller.station, controller.gamepad
        self.pad = DrivePad(Actuator.DRIVE, "drive")
        self.look_pad = DrivePad(Actuator.PAN_TILT, "look")
        self.camera = CameraControls(controller)
        self.motors = readout()
        self.limit = QSlider(Qt.Orientation.Horizontal)
        self.limit.setRange(2, 100)
        self.limit.setToolTip("The most that keys, sticks and jobs can ask of the drive motors")
        self.limit.valueChanged.connect(self._set_limit)
        self.limit.sliderReleased.connect(self._save_limit)
        self.limit_text = label()
        self.limit_text.setMinimumWidth(self.fontMetrics().horizontalAdvance("100%, 0000 mm/s"))
        self.gamepad = check_box("Gamepad", "Drive with its left stick", self._gamepad.enable)
        self.gamepad_status = tipped(readout(), "The gamepad in use")
        self.hover = check_box("Hold altitude", "Starts when you drive. Untick to land", self._hold)
        self.warning = NoticeLabel()

        self.motors.setAlignment(Qt.AlignmentFlag.AlignCenter)
        sticks = row(self.pad, self.look_pad)
        switches = row(self.hover, self.gamepad, self.gamepad_status)
        switches.setStretch(2, 1)
        limit = row(label("Speed limit"), self.limit, self.limit_text)
        self.setLayout(
            layout := column(
                sticks, self.motors, self.camera, limit, switches, self.warning, STRETCH
            )
        )
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        current = self._station.current
        offered = current.offered if current else None
        actuators = offered.actuators if offered else frozenset()
        live = self._station.may_move(current)
        for pad, actuator in ((self.pad, Actuator.DRIVE), (self.look_pad, Actuator.PAN_TILT)):
            pad.attach(current.arbiter if current and live and actuator in actuators else None)
        self.pad.turns_on_the_spot = offered.turns_on_the_spot if offered else True
        self.pad.setHidden(bool(actuators) and actuators <= {Actuator.PAN_TILT, Actuator.ZOOM})
        self.look_pad.setVisible(Actuator.PAN_TILT in actuators)
        self.motors.setText(_motor_text(current))
        self.camera.refresh()
        self.hover.setVisible(Actuator.LIFT in actuators)
        self.hover.setEnabled(live)
        self.hover.setChecked(bool(current and current.hover.engaged))
        self.gamepad.setChecked(self._gamepad.enabled)
        self.gamepad_status.setText(self._gamepad.status)
        drives = Actuator.DRIVE in actuators
        self.warning.display(
            _NO_WATCHDOG if offered and drives and not offered.has_watchdog else None
        )

        self.limit.setEnabled(drives)
        share = current.speed_limit if current else 1.0
        with QSignalBlocker(self.limit):
            self.limit.setValue(round(share * 100))
        top_m_s = offered.top_speed_m_s if offered else None
        speed = f", {top_m_s * share * 1000:.0f} mm/s" if top_m_s else ""
        self.limit_text.setText(f"{share:.0%}{speed}" if drives else "")

    def _set_limit(self, percent: int) -> None:
        if current := self._station.current:
            current.speed_limit = percent / 100
        if not self.limit.isSliderDown():
            self._save_limit()

    def _save_limit(self) -> None:
        """So that commands and later connections keep to it too."""
        if (current := self._station.current) and current.is_real_robot:
            self._devices.tune(current, speed_limit=current.speed_limit)

    def _hold(self, wanted: bool) -> None:
        if current := self._station.current:
            (current.hover.engage if wanted else current.hover.land)()
