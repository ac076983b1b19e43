"""How far each photo of a collection has come, found out without holding up its opening."""

import contextlib
import threading
import time

from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.controller.autosaver import Autosaver
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import ACCEPTED, Label, Status
from lobula.controllers.walkway.store.label_store import Photo
from lobula.drivers.errors import LobulaError

_FIRST_LOOK_S = 0.1


class StatusIndex:
    """Any thread may use it. Making one, `look_at` and `complete` block on the disk."""

    def __init__(self, collection: Collection, autosaver: Autosaver) -> None:
        self.revision = 0
        self._collection, self._autosaver = collection, autosaver
        self._lock = threading.Lock()
        self._keys: dict[str, str] = {}
        self._by_key: dict[str, Status | None] = {}
        self._edits: dict[str, int] = {}
        self._unread = dict.fromkeys(collection.names)
        self._take_first_look()

    @property
    def unread(self) -> int:
        """How many photos have yet to be read, and so may have a label that is not shown."""
        return len(self._unread)

    def of(self, name: str) -> Status | None:
        return self._by_key.get(self._keys.get(name, ""))

    def all(self) -> dict[str, Status]:
        with self._lock:
            by_key = self._by_key
            return {name: status for name, key in self._keys.items() if (status := by_key[key])}

    def edits(self, photo: Photo) -> int:
        """If this count changes while a label is being read, what was read is out of date."""
        return self._edits.get(photo.key, 0)

    def edited(self, photo: Photo, label: Label | None) -> None:
        with self._lock:
            self._edits[photo.key] = self.edits(photo) + 1
            self._set(photo, label.status if label else None)

    def look_at(self, name: str) -> None:
        """Raises `UnreadableImage`."""
        self._note(self._collection.likely(name) or self._collection.photo(name))

    def complete(self, report: Report) -> None:
        """Read the photos that are new or changed, and take up the workspace's old labels."""
        try:
            for name in list(self._unread):
                report(Progress())
                self._read(name)
        finally:
            self._collection.save_index()
        if self._collection.migrate_workspace(report):
            for name in list(self._keys):
                report(Progress())
                self._read(name)

    def _take_first_look(self) -> None:
        """For a moment, and then only as far as the first unfinished photo, where work resumes."""
        ends_s, all_accepted = time.monotonic() + _FIRST_LOOK_S, True
        for name in list(self._unread):
            has_time = time.monotonic() < ends_s
            if not (has_time or all_accepted):
                return
            if photo := self._collection.likely(name):
                self._note(photo)
                del self._unread[name]
            elif status := self._collection.old_status(name):
                self._keys[name], self._by_key[name] = name, status
            elif has_time:
                self._read(name)
            status = self.of(name)
            all_accepted = all_accepted and status is not None and status[0] in ACCEPTED

    def _read(self, name: str) -> None:
        with contextlib.suppress(LobulaError):  # it is listed when the user comes near it
            self.look_at(name)
        self._unread.pop(name, None)

    def _note(self, photo: Photo) -> None:
        edits = self.edits(photo)
        if self._autosaver.is_waiting(photo):
            label = self._autosaver.label(photo)
            status = label.status if label else None
        else:
            status = self._collection.status(photo)
        with self._lock:
            self._set(photo, status if self.edits(photo) == edits else self._by_key[photo.key])

    def _set(self, photo: Photo, status: Status | None) -> None:
        name = photo.name
        if status != self._by_key.get(photo.key) or status != self.of(name):
            self.revision += 1
        self._by_key[photo.key], self._keys[name] = status, photo.key
