"""Opening the window, or saying why it cannot open, and seeing it closed on every exit."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import TYPE_CHECKING

from app.memory import trimming
from app.signals import on_ending_signals, refuse_suspension
from controllers.devices.connection import STOP_OWED
from controllers.journal import Journal
from controllers.station import Event, Station
from controllers.workspace import Workspace
from drivers.errors import LobulaError, explain

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from app.window import MainWindow

_COMMANDS = "The commands need no display: see `lobula --help`."
_LIBRARIES = (
    "Qt's system libraries may be missing: `./run` installs them, and the README names them."
)
_log = logging.getLogger(__name__)


def _why_no_window() -> str:
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
    if sys.platform == "linux" and not display:
        return f"There is no display to open the window on. {_COMMANDS}"
    return f"The display {display or ''} cannot be opened. If it is up, {_LIBRARIES} {_COMMANDS}"


def _application(*options: str) -> "QApplication":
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
        _application()
    except LobulaError as error:
        sys.exit(str(error))


def windowless_application() -> None:
    """Start Qt for drawing into a file, which needs no display."""
    _application("-platform", "offscreen")
    from PySide6.QtCore import qInstallMessageHandler

    qInstallMessageHandler(lambda *_: None)  # it would list what a missing screen cannot do


def stop_on_exception(station: Station) -> None:
    """An exception that reaches Qt stops the robots, is logged, and leaves the window up."""

    def handle(_kind: object, error: BaseException, _traceback: TracebackType | None) -> None:
        if station.under_command:
            station.stop.press()
        station.events.put(Event(explain(error, _log)))

    sys.excepthook = handle


@contextmanager
def opened_window(workspace: Workspace) -> Iterator["MainWindow"]:
    """When the block ends, every motor has been sent a stop."""
    application = _application()
    from PySide6.QtCore import QTimer

    from app.window import MainWindow

    # The window and the links need the GIL often and briefly. By default each wait is 5 ms.
    sys.setswitchinterval(0.0005)
    with trimming(), Journal(workspace) as journal, Station(workspace) as station:
        window = MainWindow(station, journal)
        stop_on_exception(station)

        def leave() -> None:
            window.quit_now()
            application.quit()

        on_ending_signals(lambda *_: QTimer.singleShot(0, leave))
        refuse_suspension()
        window.show()
        application.processEvents()
        gc.freeze()  # a full collection over all that the imports made would stall the window
        QTimer.singleShot(0, window.start)
        yield window
    for name in station.left_moving:
        print(f"lobula: {name} got no stop. {STOP_OWED} Switch it off.", file=sys.stderr)


def open_window(workspace: Workspace) -> None:
    with opened_window(workspace):
        from PySide6.QtWidgets import QApplication

        QApplication.exec()
