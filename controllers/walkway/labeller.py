"""Labelling one collection: which photo is open, and the work that is done ahead of the user."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from controllers.tasks import Task, Tasks
from controllers.walkway.clicks import Clicker
from controllers.walkway.collection import ACCEPTED, Collection, Label, State, gives_way
from controllers.walkway.feature_source import FeatureSource, quick_features
from controllers.walkway.features import PHOTO_SIZE, Features
from controllers.walkway.masks import Mask, Scores, in_colour, within
from controllers.walkway.proposals import MOST_LESSONS, Proposer, doubt
from controllers.walkway.saver import Saver
from controllers.walkway.sheet import History, Sheet
from drivers.cameras.photos import read_photo
from drivers.device import Image
from drivers.errors import LobulaError

THUMBNAIL_PX = 96

_THUMBNAILS_KEPT, _THUMBNAILS_WANTED, _HISTORIES_KEPT = 500, 40, 50
_SURVEYED = 40
_POLL_S = 0.1
_log = logging.getLogger(__name__)


class Labeller:
    """Only `adopt` and `close` block. A late result lands only on the photo that it is for."""

    def __init__(
        self, collection: Collection, saver: Saver, source: FeatureSource, tasks: Tasks
    ) -> None:
        self.collection, self._saver, self._source = collection, saver, source
        self.names = tuple(collection.names)
        self.states = collection.states()
        self.problems: dict[str, str] = {}
        """Why each unreadable photo is skipped."""
        self._doubts: dict[str, float] = {}
        self.revision = 0
        """It changes whenever the filmstrip would."""
        unfinished = (
            place for place, name in enumerate(self.names) if self.state(name) not in ACCEPTED
        )
        self.index, self._direction = next(unfinished, 0), 1
        self.previous_mask: Mask | None = None
        self.lock = threading.RLock()
        self._edits: dict[str, int] = {}
        self._sheets: dict[str, Sheet] = {}
        self._histories: OrderedDict[str, History] = OrderedDict()
        self._thumbnails: OrderedDict[str, Image] = OrderedDict()
        self._wanted_thumbnails: list[str] = []
        self._proposer, self._lessons_learned = Proposer(), 0
        accepted = [name for name in self.names if self.state(name) in ACCEPTED]
        self._to_learn = dict.fromkeys(accepted[:: len(accepted) // MOST_LESSONS + 1])
        self._assisted: dict[str, int] = {}
        self._surveyed: dict[str, int] = {}
        """By photo, how many lessons had been learned when it was last looked at."""
        self._wakes = threading.Event(), threading.Event()
        steps = (self._load_next, self._assist_next)
        self._tasks = [
            tasks.start("", partial(self._repeat, *each))
            for each in zip(steps, self._wakes, strict=True)
        ]

    @property
    def sheet(self) -> Sheet | None:
        """None while the photo is on its way."""
        return self._sheets.get(self.names[self.index]) if self.names else None

    def state(self, name: str) -> State:
        if name in self.problems:
            return State.UNREADABLE
        unlabelled = State.SUGGESTED if name in self._doubts else State.UNTOUCHED
        return self.states[name][0] if name in self.states else unlabelled

    def go_to(self, index: int) -> None:
        with self.lock:
            index = max(min(index, len(self.names) - 1), 0)
            if index != self.index and (sheet := self.sheet):
                sheet.clicks = ()
                self.previous_mask = sheet.mask if sheet.label else self.previous_mask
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
            others = self._doubts.keys() - self.states.keys() - {self.names[self.index]}
            if others:
                self.go_to(self.names.index(max(sorted(others), key=self._doubts.__getitem__)))
        return bool(others)

    def add_photo(self, name: str) -> None:
        with self.lock:
            self.names = (*self.names, name)
            self.collection.names.append(name)
            self.go_to(len(self.names) - 1)

    def adopt(self, name: str, label: Label) -> bool:
        """Take an imported label, unless the photo has the user's own. This blocks on the disk."""
        edits, stored = self._edits.get(name), self._saver.label(self.collection, name)
        with self.lock:
            if is_free := gives_way(stored) and self._edits.get(name) == edits:
                self._sheets.pop(name, None)
                self._store(name, label)
        return is_free

    def thumbnail(self, name: str) -> Image | None:
        """None until it has been read. Only those that were asked for last are."""
        with self.lock:
            if name not in self._thumbnails and name not in (
                *self.problems,
                *self._wanted_thumbnails,
            ):
                self._wanted_thumbnails = [*self._wanted_thumbnails[-_THUMBNAILS_WANTED:], name]
                self._wakes[0].set()
            return self._thumbnails.get(name)

    def close(self) -> None:
        """Blocks until its threads have ended."""
        for task in self._tasks:
            task.cancel()
        for task in self._tasks:
            task.wait()

    def _changed(self) -> None:
        self.revision += 1
        for wake in self._wakes:
            wake.set()

    def _store(self, name: str, label: Label | None) -> None:
        was_accepted = self.state(name) in ACCEPTED
        self._edits[name] = self._edits.get(name, 0) + 1
        self._saver.put(self.collection, name, label)
        if label:
            self.states[name] = label.state, label.action
        else:
            self.states.pop(name, None)
        if was_accepted or self.state(name) in ACCEPTED:
            self._to_learn = {name: None, **self._to_learn}
            while len(self._to_learn) > MOST_LESSONS:
                self._to_learn.popitem()
        self._changed()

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

    def _skip(self, name: str, error: LobulaError) -> None:
        _log.warning("Skipped: %s", error)
        with self.lock:
            self.problems = {**self.problems, name: str(error)}
            if name == self.names[self.index]:
                self.step(self._direction)
            self._changed()

    def _load_next(self, _task: Task[None]) -> bool:
        with self.lock:
            nearby = self._nearby()
            self._sheets = {name: sheet for name, sheet in self._sheets.items() if name in nearby}
            missing = [name for name in nearby if name not in self._sheets]
            if not (missing or self._wanted_thumbnails):
                return False
            name = missing[0] if missing else self._wanted_thumbnails.pop()
        try:
            (self._load_sheet if missing else self._load_thumbnail)(name)
        except LobulaError as error:
            self._skip(name, error)
        return True

    def _load_thumbnail(self, name: str) -> None:
        thumbnail = within(read_photo(self.collection.folder / name, THUMBNAIL_PX), THUMBNAIL_PX)
        with self.lock:
            self._thumbnails[name] = thumbnail
            if len(self._thumbnails) > _THUMBNAILS_KEPT:
                self._thumbnails.popitem(last=False)
            self.revision += 1

    def _load_sheet(self, name: str) -> None:
        edits = self._edits.get(name)
        photo, label = (
            read_photo(self.collection.folder / name),
            self._saver.label(self.collection, name),
        )
        clicker = Clicker(photo, quick_features(in_colour(photo, *PHOTO_SIZE)))
        with self.lock:
            if self._edits.get(name) == edits:  # else an import came meanwhile, so read it again
                history = self._histories[name] = self._histories.pop(name, History())
                if len(self._histories) > _HISTORIES_KEPT:
                    self._histories.popitem(last=False)
                self._sheets = {
                    **self._sheets,
                    name: Sheet(name, photo, label, clicker, history, self._store),
                }
                self._assisted.pop(name, None)
                self._changed()

    def _assist_next(self, task: Task[None]) -> bool:
        """The open photo comes first, then lessons, then the neighbours, then a survey."""
        if not self._source.is_settled:
            return False
        with self.lock:
            sheets = [self._sheets[name] for name in self._nearby() if name in self._sheets]
            stale = [
                each for each in sheets if self._assisted.get(each.name) != self._lessons_learned
            ]
            urgent = stale and stale[0] is self.sheet and stale[0].name not in self._assisted
            work: Callable[[Features], object]
            if self._to_learn and not urgent:
                del self._to_learn[name := next(iter(self._to_learn))]
                work = partial(self._learn, name)
            elif stale:
                name, work = stale[0].name, partial(self._assist, stale[0])
            elif name := self._next_to_survey():
                work = partial(self._survey, name)
            else:
                return False
        try:
            work(self._features(name, task))
        except LobulaError as error:
            self._skip(name, error)
        return True

    def _features(self, name: str, task: Task[None]) -> Features:
        def photo() -> Image:
            sheet = self._sheets.get(name)
            return sheet.photo if sheet else read_photo(self.collection.folder / name, 1024)

        return self._source.features(self.collection.folder / name, photo, task.cancelled)

    def _next_to_survey(self) -> str:
        sample = self.names[:: len(self.names) // _SURVEYED + 1] if self._lessons_learned else ()
        untouched = (
            name for name in sample if name not in self.states and name not in self.problems
        )
        return next(
            (name for name in untouched if self._surveyed.get(name) != self._lessons_learned), ""
        )

    def _learn(self, name: str, features: Features) -> None:
        label = self._saver.label(self.collection, name)
        if label and label.state in ACCEPTED:
            self._proposer.learn(name, features, label.mask)
        else:
            self._proposer.forget(name)
        self._lessons_learned += 1

    def _survey(self, name: str, features: Features) -> Scores | None:
        scores = self._proposer.scores(features)
        with self.lock:
            self._surveyed[name] = self._lessons_learned
            if scores is None:
                self._doubts.pop(name, None)
            else:
                self._doubts[name] = doubt(scores)
            self.revision += 1
        return scores

    def _assist(self, sheet: Sheet, features: Features) -> None:
        clicker = (
            sheet.clicker if sheet.clicker.features is features else sheet.clicker.using(features)
        )
        scores = self._survey(sheet.name, features)
        proposal = None if scores is None else clicker.proposal(scores)
        with self.lock:
            if self._sheets.get(sheet.name) is sheet:
                sheet.proposal, self._assisted[sheet.name] = proposal, self._lessons_learned
                if clicker is not sheet.clicker:
                    sheet.improve(clicker)
                self._changed()
