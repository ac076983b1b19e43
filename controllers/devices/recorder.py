"""Records a connection to a file, without ever holding up its link."""

import contextlib
import logging
import queue
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.devices.connection import Connection, Snapshot
from lobula.controllers.journal import listening
from lobula.controllers.progress import Progress, Report, minutes_and_seconds
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import without_secrets
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp

if TYPE_CHECKING:
    from lobula.drivers.recordings.writer import RecordingWriter

_MOST_WAITING = 60
_FLUSH_S = 0.5  # the most that a crash can cost
_POLL_S = 0.1
_log = logging.getLogger(__name__)


def new_recording_path(workspace: Workspace) -> Path:
    return workspace.folder / Place.RECORDINGS / f"{timestamp()}.mcap"


class Recorder(logging.Handler):
    """Links `offer` it their snapshots, and one thread runs it."""

    def __init__(self, connection: Connection, path: Path) -> None:
        super().__init__(logging.INFO)
        self.connection, self.path = connection, path
        self.readings = self.dropped = 0
        self.accepting = True
        self._waiting: queue.Queue[tuple[Connection, Snapshot]] = queue.Queue(_MOST_WAITING)
        self._events: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        self._epoch_ns = time.time_ns() - time.monotonic_ns()

    def offer(self, source: Connection, snapshot: Snapshot) -> None:
        while self.accepting and source in (self.connection, self.connection.eye):
            try:
                # Only a simulator in lock step can wait for the disk.
                self._waiting.put((source, snapshot), block=source.lockstep, timeout=_POLL_S)
                return
            except queue.Full:
                if not source.lockstep:
                    self.dropped += 1
                    return

    def emit(self, record: logging.LogRecord) -> None:
        self._events.put(record)

    def finish(self) -> None:
        """What has been offered is still written."""
        self.accepting = False

    def run(self, report: Report) -> None:
        """Until `finish`, a cancel, or the connection's end. Raises `LobulaError`."""
        try:
            with listening(self), self._writer() as writer:
                flushed_s = started_s = time.monotonic()
                while not self._waiting.empty() or (self.accepting and self.connection.has_thread):
                    self._write_next(writer)
                    if (now_s := time.monotonic()) - flushed_s >= _FLUSH_S:
                        flushed_s = now_s
                        writer.flush()
                    length = minutes_and_seconds(now_s - started_s)
                    report(Progress(note=f"Recording {self.connection.name}, {length}"))
        except OSError as error:
            raise LobulaError(f"{self.path} cannot be written: {error.strerror}.") from error
        finally:
            self.finish()
        if self.dropped:
            _log.warning(
                "%s lacks %d frames, for want of time to store them.", self.path, self.dropped
            )

    @contextlib.contextmanager
    def _writer(self) -> Iterator["RecordingWriter"]:
        from lobula.drivers.recordings.writer import RecordingWriter

        description = self.connection.wait_open()
        assert description is not None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("xb") as file:
            writer = RecordingWriter(file, description)
            try:
                yield writer
            finally:
                writer.finish()

    def _write_next(self, writer: "RecordingWriter") -> None:
        with contextlib.suppress(queue.Empty):
            source, snapshot = self._waiting.get(timeout=_POLL_S)
            reading = snapshot.reading
            time_ns = self._epoch_ns + round(
                (snapshot.time_s if source.player else reading.time_s) * 1e9
            )
            if source is self.connection:
                writer.add_state(time_ns, reading)
                self.readings += 1
            if source is self.connection.eye and reading.image is not None:
                writer.add_image(time_ns, reading.image)
        while not self._events.empty():
            event = self._events.get()
            writer.add_event(
                round(event.created * 1e9), event.levelno, without_secrets(event.getMessage())
            )
