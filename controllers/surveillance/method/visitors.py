"""Telling one visit from the next: who may still be there, and who is new."""

import itertools
from collections import deque

import numpy as np

from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.blobs import Blob
from lobula.controllers.surveillance.method.geometry import Size
from lobula.controllers.surveillance.method.view import ScenePoint

_EMPTY_FRAMES, _MOST_FRAMES_AWAY = 3, 1200
_NEW_FRAMES = range(2, 6)
_APART = 0.05
_WEIGHTS_KEPT, _ENTERING_FRAMES, _SWELLING = 100, 20, 2.0


def _are_apart(one: Blob, other: Blob, picture: Size) -> bool:
    reach = (one.box.size + other.box.size) / 2 + np.multiply(picture, _APART)
    return bool((abs(one.box.middle - other.box.middle) > reach).any())


class Visitors:
    """Follows intruders from picture to picture."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.out_of_sight = False
        """The camera has turned away from an intruder, and has not seen that place empty."""
        self.newcomer = False
        """Somebody has come while an earlier change is still there."""
        self._last_seen: ScenePoint | None = None
        self._frames_empty = self._frames_away = 0
        self._left_one_behind = False
        self._weights: deque[float] = deque(maxlen=_WEIGHTS_KEPT)
        self.numbers: list[int] = []
        """One for each intruder of the last picture."""
        self._known: dict[int, Blob] = {}
        self._counter = itertools.count(1)

    def forget(self) -> None:
        self._last_seen = None
        self._weights.clear()
        self._known.clear()

    def note(self, intruders: tuple[Blob, ...]) -> None:
        self.numbers = []
        for blob in intruders:
            near = (
                number
                for number, last in self._known.items()
                if number not in self.numbers and not _are_apart(blob, last, self._atlas.picture)
            )
            self.numbers.append(next(near, 0) or next(self._counter))
        if intruders:
            self._known = dict(zip(self.numbers, intruders, strict=True))
            self._left_one_behind |= self.out_of_sight
            self._weights.append(sum(blob.weight for blob in intruders))
            self.out_of_sight = False
            self.newcomer = self._has_swollen() or self._has_one_apart(intruders)
            self._last_seen = self._atlas.place_of(intruders[0].box.middle)
            self._frames_empty = self._frames_away = 0
            return
        self.out_of_sight = self.newcomer = self._left_one_behind = False
        if self._last_seen:
            in_sight = abs(self._atlas.whereabouts(self._last_seen)).max() < 0.5
            self._frames_empty = self._frames_empty + 1 if in_sight else 0
            self._frames_away += 1
            if self._frames_empty > _EMPTY_FRAMES or self._frames_away > _MOST_FRAMES_AWAY:
                self.forget()
            self.out_of_sight = not in_sight and self._last_seen is not None

    def _has_swollen(self) -> bool:
        """Somebody who comes in beside an earlier change makes one blob with it."""
        weights = list(self._weights)
        earlier = weights[:-_ENTERING_FRAMES]
        return len(earlier) >= _ENTERING_FRAMES and min(weights[-2:]) > _SWELLING * max(earlier)

    def _has_one_apart(self, intruders: tuple[Blob, ...]) -> bool:
        if len(intruders) == 1 and not self._left_one_behind:
            return False
        stays = [self._atlas.view.frames_occupied(blob.box, self._atlas.pose) for blob in intruders]
        old = [blob for blob, stay in zip(intruders, stays, strict=True) if stay > _NEW_FRAMES[-1]]
        new = [blob for blob, stay in zip(intruders, stays, strict=True) if stay in _NEW_FRAMES]
        size = self._atlas.picture
        apart = any(all(_are_apart(blob, other, size) for other in old) for blob in new)
        return apart and (bool(old) or self._left_one_behind)
