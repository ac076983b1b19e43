"""Space and Esc as the emergency stop, wherever the focus is."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QMenuBar

from lobula.controllers.station import Station

_STOP_KEYS = (Qt.Key.Key_Space, Qt.Key.Key_Escape)


class StopKeys(QObject):
    """While no motor is under command, both keys keep their usual meaning."""

    def __init__(
        self, station: Station, parent: QObject, other_keys: Callable[[QKeyEvent], bool]
    ) -> None:
        """Each filter in Python slows every event, so this one also serves `other_keys`."""
        super().__init__(parent)
        self._station, self._other_keys = station, other_keys
        self._held: set[int] = set()
        if application := QCoreApplication.instance():
            application.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.key() not in _STOP_KEYS:
            return self._other_keys(event)
        releasing = event.type() is QEvent.Type.KeyRelease
        if not releasing and self._is_a_stop(event):
            self._station.stop.press()
            self._held.add(event.key())
        # The rest of that key stroke must not reach a button, least of all the one that releases.
        swallowed = event.key() in self._held
        if releasing and not event.isAutoRepeat():
            self._held.discard(event.key())
        if swallowed:
            event.accept()
        return swallowed

    def _is_a_stop(self, event: QKeyEvent) -> bool:
        in_a_menu = QApplication.activePopupWidget() or isinstance(
            QApplication.focusWidget(), QMenuBar
        )
        if in_a_menu and event.key() == Qt.Key.Key_Escape:
            return self._station.real_motor_under_command
        return self._station.under_command
