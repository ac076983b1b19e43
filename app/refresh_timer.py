"""The one timer on which the window and its panels read their controllers."""

import time

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer
from PySide6.QtGui import QInputEvent

from lobula.controllers.station import Station

BRISK_MS, RESTING_MS = 33, 750

_LINGER_S = 3.0


class RefreshTimer(QTimer):
    """It slows down while there is nothing to follow, and any key or mouse move wakes it."""

    def __init__(self, station: Station, parent: QObject) -> None:
        super().__init__(parent, interval=BRISK_MS)
        self._station, self._stirred_s = station, time.monotonic()
        self.timeout.connect(self._adapt)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputEvent):
            self._wake()
        return False

    def _adapt(self) -> None:
        if not self._station.is_idle:
            self._wake()
        elif time.monotonic() - self._stirred_s > _LINGER_S:
            self._rest(True)

    def _wake(self) -> None:
        self._stirred_s = time.monotonic()
        self._rest(False)

    def _rest(self, wanted: bool) -> None:
        application = QCoreApplication.instance()
        if application and self.interval() != (interval_ms := RESTING_MS if wanted else BRISK_MS):
            self.setInterval(interval_ms)
            # A filter in Python slows every event, so it is there only while they are few.
            (application.installEventFilter if wanted else application.removeEventFilter)(self)
