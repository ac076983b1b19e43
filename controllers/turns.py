"""Work that is done one piece after another, in the order in which it was asked for."""

import threading
from collections.abc import Callable

from controllers.tasks import Chores, Task


class Turns:
    """For any thread. No method blocks."""

    def __init__(self, chores: Chores) -> None:
        self._chores, self._lock = chores, threading.Lock()
        self._tasks: tuple[Task[None], ...] = ()

    @property
    def busy(self) -> bool:
        return any(each.active for each in self._tasks)

    @property
    def shown(self) -> Task[None] | None:
        """The long work under way, whatever waits behind it."""
        return next((each for each in self._tasks if each.active and each.title), None)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def start(self, work: Callable[[Task[None]], None], when_done: str, title: str) -> None:
        with self._lock:
            earlier = tuple(each for each in self._tasks if each.active)

            def in_turn(task: Task[None]) -> None:
                for each in earlier:
                    each.wait()
                task.report(task.progress)  # it may have been cancelled while it waited
                work(task)

            self._tasks = (*earlier, self._chores.start(in_turn, when_done, title))
