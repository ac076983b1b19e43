"""Long work: the one way in which every job shows progress, pauses and is cancelled."""

import contextlib
import logging
import threading
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from lobula.controllers.awake import kept_awake
from lobula.controllers.pacing import now
from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.controllers.worker import Worker
from lobula.drivers.errors import LobulaError, explain
from lobula.drivers.kernels.cache import is_compiled, load_kernels

Result = TypeVar("Result")

_IDLE_WORKERS = 2
_POLL_S = 0.1
_COMPILING = "Compiling for this computer, once"
_log = logging.getLogger(__name__)


class TaskState(Enum):
    """Where a task stands."""

    RUNNING = auto()
    PAUSED = auto()
    DONE = auto()
    CANCELLED = auto()
    FAILED = auto()


class Task(Generic[Result]):
    """Work on a thread of its own. Any thread may read its attributes and call its methods."""

    def __init__(
        self, title: str, work: Callable[["Task[Result]"], Result], is_setup: bool = False
    ) -> None:
        self.title = title
        self.is_setup = is_setup
        """Whether Lobula began it for itself, so that the user loses nothing if it is cut short."""
        self.asked_at = now()
        self.progress = Progress()
        self.result: Result | None = None
        self.error = ""
        self.cancelled = threading.Event()
        self._may_run = threading.Event()
        self._may_run.set()
        self._ending: TaskState | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name=title or "task")
        self._thread.start()

    @property
    def state(self) -> TaskState:
        return self._ending or (TaskState.RUNNING if self._may_run.is_set() else TaskState.PAUSED)

    @property
    def active(self) -> bool:
        return self._ending is None

    def pause(self) -> None:
        if not self.cancelled.is_set():
            self._may_run.clear()

    def resume(self) -> None:
        self._may_run.set()

    def cancel(self) -> None:
        self.cancelled.set()
        self._may_run.set()

    def wait(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def report(self, progress: Progress) -> None:
        """The `Report` of the work."""
        self.progress = progress
        self._may_run.wait()
        if self.cancelled.is_set():
            raise Cancelled

    def _run(self, work: Callable[["Task[Result]"], Result]) -> None:
        try:
            with kept_awake() if self.title else contextlib.nullcontext():
                self.result = work(self)
            self._ending = TaskState.DONE
        except Cancelled:
            self._ending = TaskState.CANCELLED
        except Exception as error:
            self.error = explain(error, _log)
            self._ending = TaskState.FAILED


def _load_kernels(module: str, report: Report) -> None:
    load_kernels(module)


class Tasks:
    """The tasks of one station, and the worker processes that they share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._compiler = threading.Lock()
        self._tasks: list[Task[Any]] = []
        self._compilations: dict[str, Task[None]] = {}
        self._idle_workers: list[Worker] = []
        self._closed = False

    @property
    def active(self) -> list[Task[Any]]:
        return [task for task in self._tasks if task.active]

    def start(
        self, title: str, work: Callable[[Task[Result]], Result], is_setup: bool = False
    ) -> Task[Result]:
        """Never blocks. Work with no title is too short to show, such as saving a small file."""
        with self._lock:
            task = Task(title, work, is_setup)
            if self._closed:
                task.cancel()
            self._tasks = [*self.active, task]
        return task

    def in_worker(
        self,
        task: Task[Any],
        work: Callable[..., Result],
        *arguments: object,
        report: Report | None = None,
    ) -> Result:
        """From within a task: run `work(*arguments, report=...)` in a worker process, and wait."""
        if task.cancelled.is_set():
            raise Cancelled
        with self._lock:
            idle = self._idle_workers.pop() if self._idle_workers else None
        worker = idle if idle and idle.alive else Worker()
        try:
            result: Result = worker.run(work, arguments, report or task.report, task.cancelled)
            return result
        finally:
            with self._lock:
                if keep := worker.alive and len(self._idle_workers) < _IDLE_WORKERS:
                    self._idle_workers.append(worker)
            if not keep:
                worker.close()

    def compile(self, module: str, waiter: Task[Any] | None = None) -> None:
        """Block until the module's kernels are on disk, or the task that waits is cancelled.

        The compiler runs in a worker, as a task that all who need the module share.
        """
        if is_compiled(module):
            return
        with self._compiler:
            task = self._compilations.get(module)
            if task is None or not task.active:
                task = self._compilations[module] = self.start(
                    _COMPILING, lambda task: self.in_worker(task, _load_kernels, module), True
                )
        while task.active:
            if waiter:
                waiter.report(Progress(note=_COMPILING))
            task.wait(_POLL_S)
        if task.state is TaskState.CANCELLED:
            raise Cancelled
        if task.error:
            raise LobulaError(task.error)

    def warm_worker(self, module: str) -> None:
        """Have a worker load the module's kernels now, so that later work starts at once."""

        def warm(task: Task[None]) -> None:
            self.compile(module)
            self.in_worker(task, _load_kernels, module)

        self.start("", warm)

    def close(self) -> None:
        """Cancel all work, and block until it has ended."""
        with self._lock:
            self._closed = True
        while tasks := self.active:
            for task in tasks:
                task.cancel()
            for task in tasks:
                task.wait()
        while self._idle_workers:
            self._idle_workers.pop().close()


class TaskQueue:
    """Work that is done in the order in which it was asked for. No method blocks."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks, self._lock = tasks, threading.Lock()
        self._queued: tuple[Task[None], ...] = ()

    @property
    def busy(self) -> bool:
        return any(task.active for task in self._queued)

    @property
    def shown(self) -> Task[None] | None:
        """The first that has a title, and has yet to end."""
        return next((task for task in self._queued if task.active and task.title), None)

    def start(self, title: str, work: Callable[[Task[None]], None]) -> Task[None]:
        def in_turn(task: Task[None]) -> None:
            for each in earlier:
                while each.active and not task.cancelled.is_set():
                    each.wait(_POLL_S)
            task.report(task.progress)  # it may have been cancelled while it waited
            work(task)

        with self._lock:
            earlier = tuple(task for task in self._queued if task.active)
            self._queued = (*earlier, task := self._tasks.start(title, in_turn))
        return task

    def cancel(self) -> None:
        for task in self._queued:
            task.cancel()
