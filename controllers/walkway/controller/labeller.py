"""Labelling one collection: which photo is open, and its neighbours, kept true to the disk."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lobula.controllers.tasks import Task, Tasks
from lobula.controllers.walkway.controller.autosaver import Autosaver, LabelEdit, RefusedEdit
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.palette import ClassPalette
from lobula.controllers.walkway.controller.status_index import StatusIndex
from lobula.controllers.walkway.controller.suggester import MaskSuggester
from lobula.controllers.walkway.controller.thumbnails import Thumbnail, Thumbnails
from lobula.controllers.walkway.controller.undo_history import UndoHistory
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.service.encoding import PhotoEncoder
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.identity import stamp_of
from lobula.controllers.walkway.store.label import (
    ACCEPTED,
    Label,
    State,
    Status,
    are_alike,
    gives_way,
)
from lobula.controllers.walkway.store.label_store import Photo, PhotoChanged
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError

_HISTORIES_KEPT = 50
_POLL_S = 0.1
_ENCODED_AHEAD = 8
_WATCH_S, _WATCHED_A_SIDE = 0.5, 20
_log = logging.getLogger(__name__)


@dataclass
class _Origin:
    """What an editor was made from, to tell when that has changed."""

    photo: Photo
    label: Label | None
    """As this window last read or wrote it."""
    label_stamp: str
    refusal: RefusedEdit | None


class Labeller:
    """A late result lands only on the photo that it is for.

    Only making one, `adopt`, `label_of`, `swap`, `refresh_classes` and `close` block.
    """

    def __init__(
        self, collection: Collection, autosaver: Autosaver, encoder: PhotoEncoder, tasks: Tasks
    ) -> None:
        self.collection, self._autosaver = collection, autosaver
        self.names = tuple(collection.names)
        self.palette = ClassPalette(ClassStore(collection.workspace))
        self.statuses = StatusIndex(collection, autosaver)
        self.suggester = MaskSuggester(collection, autosaver, self.statuses, encoder, self._offer)
        self.problems: dict[str, str] = {}
        """Why each unreadable photo is skipped."""
        self._revision = 0
        unfinished = (
            place for place, name in enumerate(self.names) if self.state(name) not in ACCEPTED
        )
        self.index, self._direction = next(unfinished, 0), 1
        self.lock = threading.RLock()
        self._editors: dict[str, MaskEditor] = {}
        self._origins: dict[str, _Origin] = {}
        self._stamps: dict[str, str] = {}
        """Of each file, from before anything that is kept of it was read."""
        self._watched_s = time.monotonic()
        self._histories: OrderedDict[str, UndoHistory] = OrderedDict()
        self._thumbnails = Thumbnails(collection, autosaver)
        self._wakes = threading.Event(), threading.Event()
        steps = (self._load_next, self._assist_next)
        self._tasks = [
            tasks.start("", partial(self._repeat, *each))
            for each in zip(steps, self._wakes, strict=True)
        ]
        self._tasks.append(tasks.start("", self._complete))

    @property
    def revision(self) -> int:
        """It changes whenever the filmstrip would."""
        parts = (self.statuses, self.suggester, self._thumbnails)
        return self._revision + sum(part.revision for part in parts)

    @property
    def states(self) -> dict[str, Status]:
        return self.statuses.all()

    @property
    def editor(self) -> MaskEditor | None:
        """None while the photo is on its way."""
        return self._editors.get(self.names[self.index]) if self.names else None

    def state(self, name: str) -> State:
        if name in self.problems:
            return State.UNREADABLE
        if status := self.statuses.of(name):
            return status[0]
        return State.SUGGESTED if name in self.suggester.doubts else State.UNTOUCHED

    def go_to(self, index: int) -> None:
        with self.lock:
            index = max(min(index, len(self.names) - 1), 0)
            if index != self.index and (editor := self.editor):
                editor.let_go()
                self._dismiss_refusal(self._origins[editor.name])
            self.index, self._direction = index, -1 if index < self.index else 1
            self._changed()

    def step(self, direction: int) -> None:
        """To the next photo that way which can be read."""
        places = range(self.index + direction, len(self.names) if direction > 0 else -1, direction)
        self.go_to(
            next((place for place in places if self.names[place] not in self.problems), self.index)
        )

    def go_to_least_certain(self) -> bool:
        """False while no untouched photo has been looked at."""
        with self.lock:
            doubts = self.suggester.doubts
            others = {name for name in doubts if self.state(name) is State.SUGGESTED}
            others.discard(self.names[self.index])
            if others:
                self.go_to(self.names.index(max(sorted(others), key=doubts.__getitem__)))
        return bool(others)

    def choose_class(self, class_id: int) -> None:
        with self.lock:
            if editor := self.editor:
                editor.choose_class(class_id)
            else:
                self.palette.choose(class_id)

    def add_photo(self, name: str) -> None:
        with self.lock:
            self.names = (*self.names, name)
            self.collection.names.append(name)
            self.go_to(len(self.names) - 1)

    def adopt(self, name: str, label: Label) -> bool:
        """Take an imported or suggested label, unless the photo has the user's own."""
        stored = self.label_of(photo := self.collection.photo(name))
        return gives_way(stored, label) and self.swap(photo, stored, label)

    def label_of(self, photo: Photo) -> Label | None:
        """The newest, saved or not."""
        return self._autosaver.label(photo)

    def swap(self, photo: Photo, seen: Label | None, label: Label | None) -> bool:
        """Put `label` in the place of `seen`. False if that is no longer the photo's label."""
        edits, stored = self.statuses.edits(photo), self.label_of(photo)
        with self.lock:
            if is_free := are_alike(stored, seen) and self.statuses.edits(photo) == edits:
                self._drop_editor(photo.name)
                self._store(LabelEdit(photo, stored, label))
        return is_free

    def thumbnail(self, name: str) -> Thumbnail | None:
        """None until it has been read. Only those that were asked for last are."""
        if (thumbnail := self._thumbnails.get(name)) is None:
            self._wakes[0].set()
        elif editor := self._editors.get(name):
            return thumbnail.showing(editor.shown)
        return thumbnail

    def refresh_classes(self) -> None:
        """Take up what any window or command has done to them. Raises `LobulaError`."""
        before = self.palette.classes
        self.palette.refresh()
        if self.palette.classes is not before:
            with self.lock:
                for editor in self._editors.values():
                    editor.take_suggestion()
                self._changed()

    def close(self) -> None:
        """Blocks until its threads have ended."""
        for task in self._tasks:
            task.cancel()
        for task in self._tasks:
            task.wait()

    def _changed(self) -> None:
        self._revision += 1
        for wake in self._wakes:
            wake.set()

    def _complete(self, task: Task[None]) -> None:
        self.statuses.complete(task.report)
        with self.lock:
            self.suggester.choose_lessons()
            self._changed()

    def _edited(self, origin: _Origin, label: Label | None) -> None:
        self._dismiss_refusal(origin)
        seen, origin.label = origin.label, label
        self._store(LabelEdit(origin.photo, seen, label))

    def _dismiss_refusal(self, origin: _Origin) -> None:
        """The user has seen the label that was kept."""
        if origin.refusal:
            self._autosaver.dismiss(origin.refusal)
            origin.refusal = None

    def _store(self, edit: LabelEdit) -> None:
        name = edit.photo.name
        self._autosaver.put(edit)
        self.statuses.edited(edit.photo, edit.label)
        for other, origin in list(self._origins.items()):
            if other != name and origin.photo.key == edit.photo.key:
                self._drop_editor(other)  # a copy of the picture
        if any(label and label.state in ACCEPTED for label in (edit.seen, edit.label)):
            self.suggester.learn_again(name)
        self._changed()

    def _drop_editor(self, name: str) -> None:
        if origin := self._origins.pop(name, None):
            self._editors[name].history.leave(origin.photo.picture, origin.label)
            self._thumbnails.show(name, self._editors[name].shown)
            self._editors = {other: each for other, each in self._editors.items() if other != name}
            self._changed()

    def _watch(self) -> None:
        """Notice what other programs do to the photos around the open one, and to their labels."""
        try:
            self.refresh_classes()
        except LobulaError as error:
            _log.warning("%s", error)
        self._thumbnails.check()
        first = max(self.index - _WATCHED_A_SIDE, 0)
        for name in self.names[first : self.index + _WATCHED_A_SIDE + 1]:
            if name in self._stamps:
                if self._stamps[name] != stamp_of(self.collection.folder / name):
                    self._forget(name)
                try:
                    if name not in self.problems:
                        self.statuses.look_at(name)
                        self._check_editor(name)
                except LobulaError as error:
                    self._skip(name, error)

    def _forget(self, name: str) -> None:
        """Its file has changed."""
        with self.lock:
            self._drop_editor(name)
            self._stamps.pop(name, None)
            self._thumbnails.forget(name)
            self.problems = {other: why for other, why in self.problems.items() if other != name}
            self.suggester.forget(name)
            self._changed()

    def _check_editor(self, name: str) -> None:
        if (origin := self._origins.get(name)) is None:
            return
        photo, seen = origin.photo, origin.label
        if self._autosaver.is_waiting(photo):
            return
        stamp = stamp_of(self.collection.store.path_of(photo.key))
        is_refused = self._autosaver.refusals.get(photo.key, origin.refusal) is not origin.refusal
        if stamp == origin.label_stamp and not is_refused:
            return
        is_outdated = is_refused or not are_alike(self._autosaver.label(photo), seen)
        with self.lock:
            if origin.label is seen:  # else the user was quicker, so look again next time
                origin.label_stamp = stamp
                if is_outdated:
                    self._drop_editor(name)
                    self.suggester.learn_again(name)

    def _repeat(
        self, step: Callable[[Task[None]], bool], wake: threading.Event, task: Task[None]
    ) -> None:
        while not task.cancelled.is_set():
            wake.clear()
            if not step(task):
                wake.wait(_POLL_S)

    def _nearby(self) -> list[str]:
        places = (self.index, self.index + self._direction, self.index - self._direction)
        names = (self.names[place] for place in places if 0 <= place < len(self.names))
        return [name for name in names if name not in self.problems]

    def _ahead(self) -> tuple[str, ...]:
        """The open photo, and those that follow it in the way that the user is going."""
        return self.names[self.index :: self._direction][: 1 + _ENCODED_AHEAD]

    def _skip(self, name: str, error: LobulaError) -> None:
        _log.warning("Skipped: %s", error)
        with self.lock:
            self.problems = {**self.problems, name: str(error)}
            if name == self.names[self.index]:
                self.step(self._direction)
            self._changed()

    def _load_next(self, _task: Task[None]) -> bool:
        if time.monotonic() - self._watched_s > _WATCH_S:
            self._watch()
            self._watched_s = time.monotonic()
        with self.lock:
            nearby = self._nearby()
            for name in self._editors.keys() - nearby:
                self._drop_editor(name)
            missing = [name for name in nearby if name not in self._editors]
            due = [name for name in self._thumbnails.due() if self._needs_thumbnail(name)]
            if not (missing or due):
                return False
            name = missing[0] if missing else due[-1]
        stamp = stamp_of(self.collection.folder / name)
        if self._stamps.get(name, stamp) != stamp:
            self._forget(name)
        self._stamps[name] = stamp
        try:
            (self._load_editor if missing else self._thumbnails.load)(name)
        except PhotoChanged:
            pass  # it is read again
        except LobulaError as error:
            self._skip(name, error)
        return True

    def _needs_thumbnail(self, name: str) -> bool:
        """While a photo has an editor, that shows its label."""
        is_shown = name in self._editors and name in self._thumbnails
        return not is_shown and name not in self.problems

    def _load_editor(self, name: str) -> None:
        photo = self.collection.photo(name, afresh=True)
        edits, refusal = self.statuses.edits(photo), self._autosaver.refusals.get(photo.key)
        label_stamp = stamp_of(self.collection.store.path_of(photo.key))
        image, label = read_photo(photo.path), self._autosaver.label(photo)
        photo.check()
        self.statuses.look_at(name)
        origin = _Origin(photo, label, label_stamp, refusal)
        clicker = Clicker(image)
        with self.lock:
            if self.statuses.edits(photo) != edits:
                return  # an import came meanwhile, so read it again
            history = self._histories[name] = self._histories.pop(name, UndoHistory())
            if len(self._histories) > _HISTORIES_KEPT:
                self._histories.popitem(last=False)
            history.resume(photo.picture, label)
            if refusal:
                history.offer(refusal.edit.label_for(photo))
            on_change = partial(self._edited, origin)
            editor = MaskEditor(
                name, photo.picture, image, label, clicker, self.palette, history, on_change
            )
            self._editors, self._origins[name] = {**self._editors, name: editor}, origin
            self._changed()

    def _assist_next(self, task: Task[None]) -> bool:
        with self.lock:
            editors = {
                name: self._editors[name] for name in self._nearby() if name in self._editors
            }
            work = self.suggester.next_step(editors, self._ahead(), self.problems)
            if work is None:
                return False
            name, step = work
            origin = self._origins.get(name)
        try:
            photo = origin.photo if origin else self.collection.photo(name)
            step(photo, task.cancelled)
        except PhotoChanged:
            pass  # the loader will notice
        except LobulaError as error:
            self._skip(name, error)
        return True

    def _offer(self, editor: MaskEditor, clicker: Clicker) -> None:
        clicker.take_over(editor.clicker)  # outside the lock, since it may answer prompts anew
        with self.lock:
            if self._editors.get(editor.name) is editor:
                editor.improve(clicker)
                self._changed()
