"""Learning from accepted masks while the user labels, and suggesting the next ones."""

import threading
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial

from lobula.controllers.walkway.controller.autosaver import Autosaver
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.status_index import StatusIndex
from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.prior import MOST_LESSONS, PriorLearner, lessons_among
from lobula.controllers.walkway.service.clicking import clicker_for, features_of, read_for_encoding
from lobula.controllers.walkway.service.encoding import PhotoEncoder
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import ACCEPTED, State
from lobula.controllers.walkway.store.label_store import Photo

_SURVEYED = 40

Step = Callable[[Photo, threading.Event], None]
"""It is given its photo, and the event that cancels it."""


class MaskSuggester:
    """Callers hold the labeller's lock, except for the steps, which block."""

    def __init__(
        self,
        collection: Collection,
        autosaver: Autosaver,
        statuses: StatusIndex,
        encoder: PhotoEncoder,
        offer: Callable[[MaskEditor, Clicker], None],
    ) -> None:
        """`offer` is given each better clicker for an editor, with its suggestion."""
        self.revision = 0
        self.doubts: dict[str, float] = {}
        """By photo. It is replaced and never changed, so any thread may read it."""
        self.assisted: dict[MaskEditor, int] = {}
        self._surveyed: dict[str, int] = {}
        """For both, how many lessons had been learned when it was last looked at."""
        self._collection, self._autosaver, self._statuses = collection, autosaver, statuses
        self._encoder, self._offer = encoder, offer
        self._learner, self._lessons_learned = PriorLearner(), 0
        self._to_learn: dict[str, None] = {}
        self._chosen: Sequence[str] = []
        self._encoded: set[str] = set()
        self.choose_lessons()

    def choose_lessons(self) -> None:
        """Evenly from the accepted masks that are known by now."""
        statuses = ((name, self._statuses.of(name)) for name in self._collection.names)
        accepted = [name for name, status in statuses if status and status[0] in ACCEPTED]
        if (chosen := lessons_among(accepted)) != self._chosen:
            self._chosen, self._to_learn = chosen, dict.fromkeys(chosen) | self._to_learn

    def learn_again(self, name: str) -> None:
        self._to_learn = {name: None, **self._to_learn}
        while len(self._to_learn) > MOST_LESSONS:
            self._to_learn.popitem()

    def forget(self, name: str) -> None:
        """Its file has changed."""
        self._surveyed.pop(name, None)
        if name in self._learner:
            self.learn_again(name)

    def next_step(
        self, editors: Mapping[str, MaskEditor], ahead: Sequence[str], skipped: Container[str]
    ) -> tuple[str, Step] | None:
        """`ahead` holds the open photo, and then those that are likely to be opened next.

        The open photo comes first, then lessons, its neighbours, the rest of those, and a survey.
        """
        if not self._encoder.is_settled:
            return None
        known = self.assisted
        self.assisted = {editor: known[editor] for editor in editors.values() if editor in known}
        stale = [
            editor for editor in editors.values() if known.get(editor) != self._lessons_learned
        ]
        is_urgent = stale and stale[0].name == ahead[0] and stale[0] not in known
        if self._to_learn and not is_urgent:
            del self._to_learn[name := next(iter(self._to_learn))]
            return name, self._learn
        if stale:
            return stale[0].name, partial(self._assist, stale[0])
        self._encoded.intersection_update(ahead)
        for name in ahead:
            status = self._statuses.of(name)
            is_accepted = status and status[0] in ACCEPTED
            if not (is_accepted or name in self._encoded or name in skipped):
                self._encoded.add(name)
                return name, self._encode
        names = self._collection.names if self._lessons_learned else []
        for name in names[:: len(names) // _SURVEYED + 1]:
            status = self._statuses.of(name)
            is_untouched = (not status or status[0] is State.SUGGESTED) and name not in skipped
            if is_untouched and self._surveyed.get(name) != self._lessons_learned:
                return name, self._survey
        return None

    def _encode(self, photo: Photo, cancelled: threading.Event) -> None:
        features_of(self._encoder, photo, cancelled)
        self._encoder.decode(photo.picture, partial(read_for_encoding, photo), cancelled)

    def _learn(self, photo: Photo, cancelled: threading.Event) -> None:
        name, label = photo.name, self._autosaver.label(photo)
        if label and label.state in ACCEPTED:
            self._learner.learn(name, features_of(self._encoder, photo, cancelled), label.classes)
        else:
            self._learner.forget(name)
        self._lessons_learned += 1

    def _survey(self, photo: Photo, cancelled: threading.Event) -> None:
        name, features = photo.name, features_of(self._encoder, photo, cancelled)
        prior = self._learner.prior(features)
        doubts = {other: each for other, each in self.doubts.items() if other != name}
        self.doubts = doubts if prior is None else {**doubts, name: prior.doubt}
        self._surveyed[name] = self._lessons_learned
        self.revision += 1

    def _assist(self, editor: MaskEditor, photo: Photo, cancelled: threading.Event) -> None:
        if self._learner:
            self._survey(photo, cancelled)
        else:
            self.doubts = {}
        self._offer(
            editor, clicker_for(self._encoder, photo, editor.photo, self._learner, cancelled)
        )
        self.assisted[editor] = self._lessons_learned
