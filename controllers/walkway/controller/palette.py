"""The classes as a window knows them, and the one that the user has chosen."""

import threading

from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore, LabelClass
from lobula.controllers.walkway.store.identity import stamp_of


class ClassPalette:
    """Any thread may use it. Making one and `refresh` block on the disk."""

    def __init__(self, store: ClassStore) -> None:
        self._store, self._lock = store, threading.Lock()
        self._stamp = stamp_of(store.path)
        self.classes = store.read()
        self._chosen_id = WALKWAY

    @property
    def chosen(self) -> LabelClass:
        """The first, while the one that was chosen is removed."""
        classes = self.classes
        return classes.get(self._chosen_id) or next(iter(classes))

    def choose(self, class_id: int) -> None:
        self._chosen_id = class_id

    def refresh(self) -> None:
        """Take up what any window or command has changed. Raises `LobulaError` once for a fault."""
        with self._lock:
            if (stamp := stamp_of(self._store.path)) != self._stamp:
                self._stamp = stamp
                self.classes = self._store.read()
