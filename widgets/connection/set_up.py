"""The Set-up tab: what is saved with a connection."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSizePolicy, QSpinBox, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.tuning import MAX_TRIM
from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.station import Station
from lobula.drivers.address import Address
from lobula.drivers.device import Actuator
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, check_box, row

_INVERTIBLE = (Actuator.DRIVE, Actuator.LIFT, Actuator.PAN_TILT)
_MOTORS = {motor: actuator for actuator in _INVERTIBLE for motor in actuator.value}


def _camera_of(robot: Connection) -> str:
    """The address of its outside camera, as it may be shown."""
    if not robot.tuning.camera:
        return ""
    return str(robot.camera.address if robot.camera else Address.parse(robot.tuning.camera))


class SetUpTab(QWidget):
    """Each change takes effect, and is saved, at once."""

    def __init__(self, station: Station, devices: DrivingController) -> None:
        super().__init__()
        self._station, self._devices = station, devices
        self._shown: Connection | None = None
        self._latest, self._cameras = Latest(), Latest()
        self.name = QLineEdit(maxLength=60)
        self.name.setToolTip("Commands take this name in place of an address")
        self.name.editingFinished.connect(self._rename)
        self.trim = QSpinBox(suffix="%")
        self.trim.setToolTip("If the robot drifts left, raise it; right, lower it")
        self.trim.setRange(round(-100 * MAX_TRIM), round(100 * MAX_TRIM))
        self.trim.setKeyboardTracking(False)
        self.trim.valueChanged.connect(lambda percent: self._tune(trim=percent / 100))
        self.inverted = {
            motor: check_box(
                motor.capitalize(), "For a motor that runs backwards", partial(self._invert, motor)
            )
            for motor in _MOTORS
        }
        for box in self.inverted.values():
            box.hide()  # all at once, they would widen the panel
        self.camera = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.camera.setToolTip("The address of a camera to use in place of the robot's own")
        self.camera.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.camera.setMinimumContentsLength(8)
        self.camera.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.camera.activated.connect(self._pair)
        if field := self.camera.lineEdit():
            field.setPlaceholderText("Its own")
            field.editingFinished.connect(self._pair)
        self.rotation = QComboBox()
        self.rotation.setToolTip("For a camera that is mounted on its side or upside down")
        self.rotation.addItems(["None", "90° clockwise", "180°", "90° anticlockwise"])
        self.rotation.activated.connect(self._rotate)
        self.save = button("Save", "content-save", "List this connection under Find", self._save)
        self.forget = button("Forget", "delete", "Drop all that is saved of it", self._forget)

        self._form = form = QFormLayout(self)
        self._inversions = row(*self.inverted.values(), STRETCH)
        form.addRow("Name", self.name)
        form.addRow("Trim", self.trim)
        form.addRow("Invert", self._inversions)
        form.addRow("Camera", self.camera)
        form.addRow("Rotation", self.rotation)
        form.addRow(row(STRETCH, self.forget, self.save))

    def refresh(self) -> None:
        current, plugged_in = self._station.current, self._devices.state.plugged_in
        offered = current.offered if current else None
        self.setEnabled(offered is not None)
        if current is None or offered is None:
            self._shown = None
            return
        self._shown, tuning, eye = current, current.tuning, current.eye
        if self._cameras.changed(plugged_in):
            typed = self.camera.currentText()
            self.camera.clear()
            cameras = (each.address() for each in plugged_in if each.kind == "camera")
            self.camera.addItems(["", *cameras])
            self.camera.setCurrentText(typed)
        if not self._latest.changed(current, offered, tuning, eye.tuning, eye.address):
            return
        self.name.setText(tuning.name)
        self.name.setPlaceholderText(offered.name)
        with QSignalBlocker(self.trim):
            self.trim.setValue(round(tuning.trim * 100))
        self.camera.setCurrentText(_camera_of(current))
        self.rotation.setCurrentIndex(eye.tuning.rotation_deg // 90)
        self._form.setRowVisible(self.trim, Actuator.DRIVE in offered.actuators)
        for part in (self._inversions, self.camera):
            self._form.setRowVisible(part, bool(offered.actuators))
        for motor, box in self.inverted.items():
            box.setChecked(motor in tuning.inverted)
            box.setVisible(_MOTORS[motor] in offered.actuators)

    def _tune(self, **changes: Any) -> None:
        if self._shown:
            self._devices.tune(self._shown, **changes)

    def _rename(self) -> None:
        if self.name.isModified():
            self._tune(name=self.name.text().strip())

    def _invert(self, motor: str, _inverted: bool) -> None:
        if self._shown:
            self._tune(inverted=self._shown.tuning.inverted ^ {motor})

    def _pair(self) -> None:
        text = self.camera.currentText().strip()
        if self._shown and text != _camera_of(self._shown):
            self._tune(camera=text)

    def _rotate(self, quarter_turns: int) -> None:
        if self._shown:
            self._devices.tune(self._shown.eye, rotation_deg=90 * quarter_turns)

    def _save(self) -> None:
        self._tune(name=self.name.text().strip() or self.name.placeholderText())

    def _forget(self) -> None:
        if self._shown:
            self._devices.forget(self._shown)
