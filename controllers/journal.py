"""The station's log: its newest lines for the Log panel, and a file in the workspace."""

import contextlib
import logging
import queue
import threading
from collections import deque
from collections.abc import Iterator
from typing import Self

from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import without_secrets

LINES_KEPT = 2000

_FILE_BYTES = 1024 * 1024


@contextlib.contextmanager
def listening(handler: logging.Handler) -> Iterator[None]:
    """Hand all of Lobula's log, and no library's, to the handler."""
    logger = logging.getLogger("lobula")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class Journal(logging.Handler):
    """Collects Lobula's log while it is entered. Logging a line never waits for the disk."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(logging.INFO)
        self.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
        self.path = workspace.folder / Place.LOG
        self.count = 0
        self._exits = contextlib.ExitStack()
        self._lines: deque[str] = deque(maxlen=LINES_KEPT)
        self._unwritten: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="journal", daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        self._exits.enter_context(listening(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
        self._unwritten.put(None)
        self._writer.join()

    def emit(self, record: logging.LogRecord) -> None:
        line = without_secrets(self.format(record))
        self._lines.append(line)
        self.count += 1
        self._unwritten.put(line)

    def lines_after(self, count: int) -> tuple[list[str], int]:
        """The lines that are newer than that `count`, and the count to pass next."""
        self.acquire()
        try:
            new = self.count - count
            return list(self._lines)[-new:] if new else [], self.count
        finally:
            self.release()

    def _write(self) -> None:
        while (line := self._unwritten.get()) is not None:
            # With a full or read-only disk, the Log panel still has the line.
            with contextlib.suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if self.path.exists() and self.path.stat().st_size > _FILE_BYTES:
                    self.path.replace(self.path.parent / Place.OLD_LOG)
                with self.path.open("a", encoding="utf-8", errors="replace") as file:
                    print(line, file=file)
