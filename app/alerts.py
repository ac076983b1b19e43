"""Reaching a user who is looking elsewhere: a sound, and a notice on the desktop."""

import html
import shutil
import sys

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from lobula.resources import ALARM_SOUND
from lobula.widgets.views.throttle import Throttle

_LEAST_GAP_S = 3.0
# Qt's own player is not among PySide6's essentials, and its beep is silent on most of Linux.
_PLAYERS = ("pw-play", "paplay", "aplay", "afplay")


class Alerts:
    """Tells of alarms, with at least a few seconds between them."""

    def __init__(self, window: QWidget) -> None:
        self._window, self._throttle = window, Throttle(_LEAST_GAP_S)
        self._tray: QSystemTrayIcon | None = None

    def raise_for(self, message: str, with_sound: bool) -> None:
        if not self._throttle.passes():
            return
        QApplication.alert(self._window)
        if with_sound:
            _play()
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._tray = self._tray or QSystemTrayIcon(self._window.windowIcon(), self._window)
            self._tray.show()
            self._tray.showMessage("Lobula", message, QSystemTrayIcon.MessageIcon.Warning)
        elif program := shutil.which("notify-send"):
            QProcess.startDetached(program, ["--", "Lobula", html.escape(message)])


def _play() -> None:
    if sys.platform == "win32":
        import winsound

        winsound.PlaySound(str(ALARM_SOUND), winsound.SND_FILENAME | winsound.SND_ASYNC)
    elif player := next(filter(None, map(shutil.which, _PLAYERS)), None):
        QProcess.startDetached(player, [str(ALARM_SOUND)])
    else:
        QApplication.beep()
