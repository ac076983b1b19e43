"""Telling one visit from the next: who may still be there, and who is new."""

from collections import deque

import numpy as np

from lobula.controllers.surveillance.atlas import Atlas
from lobula.controllers.surveillance.blobs import Blob
from lobula.controllers.surveillance.view import Place

_EMPTY_FRAMES, _MOST_FRAMES_AWAY = 3, 1200
_NEW_FRAMES = range(2, 6)
_APART = 0.05
_WEIGHTS_KEPT, _ENTERING_FRAMES, _SWELLING = 100, 20, 2.0


def _middle(blob: Blob) -> tuple[float, float]:
    left, top, width, height = blob.box
    return left + width / 2, top + height / 2


def _are_apart(one: Blob, other: Blob) -> bool:
    reach = np.add(one.box[2:], other.box[2:]) / 2 + _APART
    return bool((abs(np.subtract(_middle(one), _middle(other))) > reach).any())


class Visitors:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.out_of_sight = False
        """The camera has turned away from an intruder, and has not seen that place empty."""
        self.newcomer = False
        """Somebody has come while an earlier change is still there."""
        self._last_seen: Place | None = None
        self._frames_empty = self._frames_away = 0
        self._left_one_behind = False
        self._weights: deque[float] = deque(maxlen=_WEIGHTS_KEPT)

    def forget(self) -> None:
        self._last_seen = None
        self._weights.clear()

    def note(self, intruders: tuple[Blob, ...]) -> None:
        if intruders:
            self._left_one_behind |= self.out_of_sight
            self._weights.append(sum(blob.weight for blob in intruders))
            self.out_of_sight = False
            self.newcomer = self._has_swollen() or self._has_one_apart(intruders)
            self._last_seen = self._atlas.place_of(_middle(intruders[0]))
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
        apart = any(all(_are_apart(blob, other) for other in old) for blob in new)
        return apart and (bool(old) or self._left_one_behind)
