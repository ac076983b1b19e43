"""Saves labels in the background, and knows which are not on the disk yet."""

import logging
import threading
from dataclasses import dataclass, replace

from lobula.controllers.tasks import Task
from lobula.controllers.walkway.store.label import Label
from lobula.controllers.walkway.store.label_store import LabelConflict, LabelStore, Photo
from lobula.drivers.errors import message_for

MOST_UNSAVED = 8
"""Work that makes many labels waits while more than these are still in memory."""

_RETRY_S = 1.0
_POLL_S = 0.1
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelEdit:
    """A photo's new label, and the one that the user saw in its place."""

    photo: Photo
    seen: Label | None
    label: Label | None

    def label_for(self, photo: Photo) -> Label | None:
        """A copy of the picture may stand another way up."""
        if photo.picture == self.photo.picture:
            return self.label
        return photo.upright(self.photo.as_filed(self.label))


@dataclass(frozen=True)
class RefusedEdit:
    """An edit that would have replaced a label which the user had not seen."""

    edit: LabelEdit
    message: str


class Autosaver:
    """A label that cannot be saved stays in memory, and is tried again."""

    def __init__(self, store: LabelStore) -> None:
        self.error = ""
        self.refusals: dict[str, RefusedEdit] = {}
        """By the photo's key. It is replaced and never changed, so any thread may read it."""
        self._store = store
        self._waiting: dict[str, LabelEdit] = {}
        self._lock, self._wake = threading.Lock(), threading.Event()

    @property
    def unsaved(self) -> int:
        return len(self._waiting)

    def is_waiting(self, photo: Photo) -> bool:
        return photo.key in self._waiting

    def put(self, edit: LabelEdit) -> None:
        """An edit that waits gives way to the next, which was made on top of it."""
        with self._lock:
            if earlier := self._waiting.get(edit.photo.key):
                edit = LabelEdit(earlier.photo, earlier.seen, edit.label_for(earlier.photo))
            self._waiting[edit.photo.key] = edit
        self._wake.set()

    def label(self, photo: Photo) -> Label | None:
        """The newest, whether or not it has reached the disk. Blocks on the disk."""
        with self._lock:
            edit = self._waiting.get(photo.key)
        return edit.label_for(photo) if edit else self._store.read(photo)

    def dismiss(self, refusal: RefusedEdit) -> None:
        with self._lock:
            self.refusals = {key: one for key, one in self.refusals.items() if one is not refusal}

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
            keys = list(self._waiting)
        problem = ""
        for key in keys:
            try:
                self._save(self._waiting[key])
            except Exception as error:
                problem = message_for(error)
        self.error = problem

    def _save(self, edit: LabelEdit) -> None:
        key, refusal = edit.photo.key, self._write(edit)
        with self._lock:
            if refusal:
                self.refusals = {**self.refusals, key: refusal}
            if (newest := self._waiting[key]) is edit:
                del self._waiting[key]
            elif not refusal:  # else the edit on top of this one is to be refused too
                self._waiting[key] = replace(newest, seen=edit.label)

    def _write(self, edit: LabelEdit) -> RefusedEdit | None:
        earlier = self.refusals.get(edit.photo.key)
        if earlier and edit.seen and edit.seen is earlier.edit.label:
            # What it saw was never stored, even if the label that was kept looks the same.
            return self._refuse(edit, LabelConflict(edit.photo.name))
        try:
            self._store.replace(edit.photo, edit.seen, edit.label)
        except LabelConflict as conflict:
            return self._refuse(edit, conflict)
        return None

    def _refuse(self, edit: LabelEdit, conflict: LabelConflict) -> RefusedEdit:
        message = f"{conflict} That label was kept."
        if edit.label:
            path = self._store.keep_refused(edit.photo, edit.label)
            message += f" Redo on that photo puts yours in its place. Yours is also in {path}."
        _log.warning("%s", message)
        return RefusedEdit(edit, message)
