"""Opening the window, or saying why it cannot open, and seeing it closed on every exit."""

import gc
import importlib
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import TYPE_CHECKING

from lobula.app.jobs.declaration import JobDeclaration
from lobula.app.memory import collecting_by_hand, trimming
from lobula.app.qt import start_qt
from lobula.app.signals import on_ending_signals, refuse_suspension
from lobula.controllers.station import Event, Station, got_no_stop
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import explain

if TYPE_CHECKING:
    from lobula.app.window import MainWindow

_log = logging.getLogger(__name__)


def stop_on_exception(station: Station) -> None:
    """An exception that reaches Qt stops the robots, is logged, and leaves the window up."""

    def handle(_kind: object, error: BaseException, _traceback: TracebackType | None) -> None:
        if station.under_command:
            station.stop.press()
        station.events.put(Event(explain(error, _log)))

    sys.excepthook = handle


@contextmanager
def opened_window(workspace: Workspace, jobs: Sequence[JobDeclaration]) -> Iterator["MainWindow"]:
    """When the block ends, every motor has been sent a stop."""
    application = start_qt()
    # The window and the links need the GIL often and briefly. By default each wait is 5 ms.
    sys.setswitchinterval(0.0005)
    with collecting_by_hand(), trimming(), Station(workspace, logged=True) as station:
        from PySide6.QtCore import QTimer

        from lobula.app.window import MainWindow  # it loads faster while collection is off

        window = MainWindow(station, jobs)
        stop_on_exception(station)

        def leave() -> None:
            window.quit_now()
            application.quit()

        on_ending_signals(lambda *_: QTimer.singleShot(0, leave))
        refuse_suspension()
        window.show()
        application.processEvents()
        # Two threads that import pydantic at once may each find the other's half of it.
        importlib.import_module("lobula.drivers.documents")
        gc.freeze()  # a full collection over all that the imports made would stall the window
        QTimer.singleShot(0, window.start)
        yield window
    for name in station.left_moving:
        print(f"lobula: {got_no_stop(name)}", file=sys.stderr)


def open_window(workspace: Workspace, jobs: Sequence[JobDeclaration]) -> None:
    with opened_window(workspace, jobs):
        from PySide6.QtWidgets import QApplication

        QApplication.exec()
