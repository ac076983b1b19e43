"""The driving keys in a layout whose task is driving, with no click on a stick first."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QWidget,
)

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.station import Station
from lobula.drivers.device import Actuator
from lobula.widgets.connection.drive_pad import DRIVING_KEYS, DrivePad

_ARROWS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right)
_USE_EVERY_KEY = (QLineEdit, QAbstractSpinBox, DrivePad)
_USE_ARROWS = (QAbstractItemView, QAbstractSlider, QComboBox)


class DrivingKeys:
    """Passes them to an unseen stick, unless the control that has the focus needs them."""

    def __init__(self, station: Station, window: QWidget, are_wanted: Callable[[], bool]) -> None:
        self._station, self._window, self._are_wanted = station, window, are_wanted
        self._sticks = [DrivePad(each, "") for each in (Actuator.DRIVE, Actuator.PAN_TILT)]
        for stick in self._sticks:
            stick.setParent(window)
            stick.hide()

    def refresh(self) -> None:
        """A key that is held is let go as soon as it would no longer be taken."""
        device = self._station.current
        is_ready = self._are_wanted() and not (self._station.stop.latched or self._is_typing())
        if not (is_ready and device and device.offered and device.state is LinkState.CONNECTED):
            device = None
        offered = device.offered if device else None
        actuators = offered.actuators if offered else frozenset()
        chosen = next((stick for stick in self._sticks if stick.actuator in actuators), None)
        for stick in self._sticks:
            stick.turns_on_the_spot = not offered or offered.turns_on_the_spot
            stick.attach(device.arbiter if device and stick is chosen else None)

    def take(self, event: QKeyEvent) -> bool:
        """Whether the event drove, and so must go no further."""
        if event.key() not in DRIVING_KEYS:
            return False
        self.refresh()
        if (stick := next((each for each in self._sticks if each.isEnabled()), None)) is None:
            return False
        if event.type() is QKeyEvent.Type.KeyRelease:
            stick.keyReleaseEvent(event)
            return False
        needs_it = event.key() in _ARROWS and isinstance(QApplication.focusWidget(), _USE_ARROWS)
        if event.type() is not QKeyEvent.Type.KeyPress or needs_it:
            return False
        stick.keyPressEvent(event)
        return event.isAccepted()

    def _is_typing(self) -> bool:
        if not self._window.isActiveWindow() or QApplication.activePopupWidget():
            return True
        focus = QApplication.focusWidget()
        return isinstance(focus, _USE_EVERY_KEY) or (
            isinstance(focus, QComboBox) and focus.isEditable()
        )
