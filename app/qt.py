"""Starting Qt, or saying why it cannot start."""

import os
import sys
from typing import TYPE_CHECKING

from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_COMMANDS = "The commands need no display: see `lobula --help`."
_LIBRARIES = (
    "Qt's system libraries may be missing: `./run` installs them, and the README names them."
)


def _why_no_window() -> str:
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
    if sys.platform == "linux" and not display:
        return f"There is no display to open the window on. {_COMMANDS}"
    return f"The display {display or ''} cannot be opened. If it is up, {_LIBRARIES} {_COMMANDS}"


def start_qt(*options: str) -> "QApplication":
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise LobulaError(f"The window cannot open: {error}. {_LIBRARIES} {_COMMANDS}") from error

    def leave_before_qt_aborts(kind: QtMsgType, _context: object, _message: str) -> None:
        if kind is QtMsgType.QtFatalMsg:
            print(f"lobula: {_why_no_window()}", file=sys.stderr, flush=True)
            os._exit(1)

    if isinstance(running := QApplication.instance(), QApplication):
        return running
    previous = qInstallMessageHandler(leave_before_qt_aborts)
    application = QApplication(["Lobula", *options])
    qInstallMessageHandler(previous)
    application.setStyle("Fusion")  # the one style that follows the light or dark theme everywhere
    return application


def try_display() -> None:
    """Exit with the reason if no window could open."""
    try:
        start_qt()
    except LobulaError as error:
        sys.exit(str(error))


def windowless_application() -> None:
    """Start Qt for drawing into a file, which needs no display."""
    start_qt("-platform", "offscreen")
    from PySide6.QtCore import qInstallMessageHandler

    qInstallMessageHandler(lambda *_: None)  # it would list what a missing screen cannot do
