"""Saves labels behind the user's back, and knows which are not on the disk yet."""

import threading

from controllers.tasks import Task
from controllers.walkway.collection import Collection, Label
from drivers.errors import message_for

_RETRY_S = 1.0
_POLL_S = 0.1


class Saver:
    """A label that cannot be saved stays in memory, and is tried again."""

    def __init__(self) -> None:
        self.error = ""
        self._waiting: dict[tuple[Collection, str], Label | None] = {}
        self._lock, self._wake = threading.Lock(), threading.Event()

    @property
    def unsaved(self) -> int:
        return len(self._waiting)

    def put(self, collection: Collection, name: str, label: Label | None) -> None:
        with self._lock:
            self._waiting[collection, name] = label
        self._wake.set()

    def label(self, collection: Collection, name: str) -> Label | None:
        """The newest, whether or not it has reached the disk. Blocks on the disk."""
        with self._lock:
            if (collection, name) in self._waiting:
                return self._waiting[collection, name]
        return collection.label(name)

    def run(self, task: Task[None]) -> None:
        """Until the task is cancelled, and then once more."""
        while True:
            self._wake.wait(_POLL_S)
            self._wake.clear()
            last_time = task.cancelled.is_set()
            self._save_all()
            if last_time:
                return
            if self.error:
                task.cancelled.wait(_RETRY_S)

    def _save_all(self) -> None:
        with self._lock:
            waiting = dict(self._waiting)
        problem = ""
        for (collection, name), label in waiting.items():
            try:
                collection.save(name, label)
            except Exception as error:
                problem = message_for(error)
                continue
            with self._lock:
                if self._waiting[collection, name] is label:
                    del self._waiting[collection, name]
        self.error = problem
