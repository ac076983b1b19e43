"""What the controllers of all jobs share: one snapshot, one queue of work, one running job."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from lobula.controllers.boxes import Box
from lobula.controllers.devices.connection import Connection
from lobula.controllers.loop import ControlLoop, Job
from lobula.controllers.pacing import Moment, now
from lobula.controllers.progress import Cancelled
from lobula.controllers.safety import STOP_IS_LATCHED
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task, TaskQueue
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, message_for

Work = Callable[[Task[None]], object]


@dataclass(frozen=True)
class Notice:
    """A line for a panel to show."""

    text: str
    is_error: bool = False
    is_true: Callable[[], bool] | None = field(default=None, compare=False)
    """The notice goes once this says no. It must not block."""


class OpenWork(NamedTuple):
    """Something that the user has open in a task, and may come back to."""

    title: str
    key: str
    """What opens it again, such as a path. It holds no secret."""
    place: str = ""
    """Where in it they are."""

    def gone(self) -> LobulaError:
        return LobulaError(f"{self.title} is no longer there. It may have been moved or deleted.")


class Target(NamedTuple):
    """Something in a device's picture, which one job hands to another to follow."""

    connection: Connection
    image: Image
    box: Box


@dataclass(frozen=True)
class ControllerState:
    """What every controller publishes. A job adds its own fields in a subclass."""

    notice: Notice | None = None
    loop: ControlLoop | None = None
    """Of the job that was started last, which may have ended."""


State = TypeVar("State", bound=ControllerState)


class Controller(Generic[State]):
    """The window's side of one job: it runs the job's services, and publishes their results.

    Any thread may call it, and no method blocks. Panels read `state` on a timer.
    """

    def __init__(self, station: Station, state: State) -> None:
        self.station, self._state = station, state
        self._queue = TaskQueue(station.tasks)
        self._lock = threading.RLock()
        self._stopped_at = now()

    @property
    def state(self) -> State:
        if (notice := self._state.notice) and notice.is_true and not notice.is_true():
            with self._lock:
                if self._state.notice is notice:
                    self.update(notice=None)
        return self._state

    @property
    def open_work(self) -> OpenWork | None:
        return None

    @property
    def busy(self) -> bool:
        """Whether any queued work has yet to end."""
        return self._queue.busy

    @property
    def task(self) -> Task[None] | None:
        """The long work under way, whatever waits behind it."""
        return self._queue.shown

    def update(self, **changes: Any) -> None:
        with self._lock:
            self._state = replace(self._state, **changes)

    def tell(
        self, text: str, is_error: bool = False, as_long_as: Callable[[], bool] | None = None
    ) -> None:
        if text == STOP_IS_LATCHED:
            as_long_as = partial(getattr, self.station.stop, "latched")
        self.update(notice=Notice(text, is_error, as_long_as))

    def enqueue(self, work: Work, title: str = "", when_done: str = "") -> Task[None]:
        """Do it after all that was enqueued before. Work with a title shows its progress.

        The notice is cleared. The work's error, or else `when_done`, becomes the next.
        """
        self.update(notice=None)
        return self._queue.start(title, self._telling_of(work, when_done))

    def run_beside(self, work: Work, title: str = "", when_done: str = "") -> Task[None]:
        """Like `enqueue`, for work that need not wait its turn. The notice is not cleared."""
        return self.station.tasks.start(title, self._telling_of(work, when_done))

    def cancel_queue(self) -> None:
        self._queue.cancel()

    def start_job(
        self,
        job: Job,
        connection: Connection,
        asked_at: Moment | None = None,
        seconds: float = math.inf,
    ) -> ControlLoop:
        """Run it in place of the one that is running.

        From within a task, pass `task.asked_at`. Any stop since then raises `Cancelled`, or keeps
        the job from getting the motors.
        """
        with self._lock:
            if asked_at is not None and asked_at < self._stopped_at:
                raise Cancelled
            if self._state.loop:
                self._state.loop.stop()
            self.update(loop=(loop := self.station.run(job, connection, asked_at, seconds)))
        return loop

    def stop_job(self) -> None:
        """End the job that is running, and any that is about to start."""
        with self._lock:
            self._stopped_at = now()
            if self._state.loop:
                self._state.loop.stop()

    def window_opened(self) -> None:
        """Only for a job that is declared to start with the window."""

    def layout_shown(self) -> None:
        """Each time that the user turns to this task."""
        if (loop := self.state.loop) and loop.running:
            self.station.prefer(loop.connection)

    def try_out(self) -> None:
        """Show a newcomer what the task does, on a simulated device."""

    def reopen(self, work: OpenWork) -> None:
        """What `open_work` gave earlier, perhaps in another window. The user has asked for it."""

    def resume(self, work: OpenWork) -> None:
        """Like `reopen`, but unasked. So it opens no real device, and nothing moves."""

    def window_focused(self, has_focus: bool) -> None: ...

    def losses_on_quitting(self) -> list[str]:
        """A sentence for each thing that would be lost, besides unfinished work."""
        return []

    def window_closing(self) -> None:
        """The devices are still connected."""

    def take_recording(self, path: Path) -> None:
        """Only for a job that is declared to take recordings."""

    def take_target(self, target: Target) -> None:
        """Only for a job that is declared to take targets."""

    def _telling_of(self, work: Work, when_done: str) -> Callable[[Task[None]], None]:
        def told(task: Task[None]) -> None:
            try:
                work(task)
            except Cancelled:
                raise
            except Exception as error:
                self.tell(message_for(error), is_error=True)
                raise
            if when_done:
                self.tell(when_done)

        return told
