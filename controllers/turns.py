"""Work that is done one piece after another, in the order in which it was asked for."""

import threading
from collections.abc import Callable

from lobula.controllers.controller import Notice
from lobula.controllers.progress import Cancelled
from lobula.controllers.tasks import Task, Tasks
from lobula.drivers.errors import message_for


class Chores:
    """Starts a controller's tasks, and keeps the word that its panel should show of them."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self.notice: Notice | None = None

    def start(
        self, work: Callable[[Task[None]], None], when_done: str = "", title: str = ""
    ) -> Task[None]:
        """Clears the notice. The work's error, or else `when_done`, becomes the next."""

        def noted(task: Task[None]) -> None:
            try:
                work(task)
            except Cancelled:
                raise
            except Exception as error:
                self.notice = Notice(message_for(error), is_error=True)
                raise
            if when_done:
                self.notice = Notice(when_done)

        self.notice = None
        return self._tasks.start(title, noted)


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
