"""Searching the whole picture for a target that is hidden or lost."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.filters import window_of
from lobula.controllers.tracking.tuning import TUNING
from lobula.controllers.tracking.witness import SAME_THING
from lobula.drivers.device import Image

Match = Callable[[Image, Box], tuple[Box, float]]
"""The best place near a box, and its likeness to the target."""

_SCALES = (1.0, 0.75, 1.0, 1.33)
_MOST_KEPT, _TILES_PER_PICTURE, _PROMISE_AFTER_AN_OFFER = 3, 2, 0.7


@dataclass(eq=False)
class _Candidate:
    box: Box
    likeness: float
    offers: int = 0
    is_ruled_out: bool = False

    @property
    def promise(self) -> float:
        return self.likeness * _PROMISE_AFTER_AN_OFFER**self.offers


class Lookout:
    """One search. It tries a few windows in each picture, so a large one takes more pictures.

    It follows the best places that it has found, and so knows a look-alike again that has moved.
    """

    def __init__(self, match: Match) -> None:
        self._match = match
        self._candidates: list[_Candidate] = []
        self._offered: deque[Box] = deque(maxlen=_MOST_KEPT)
        self._tiles: Iterator[Box] = iter(())
        self._scales, self._turns = itertools.cycle(_SCALES), itertools.cycle((True, False))

    def move(self, scale: Pair, shift_px: Pair) -> None:
        for each in self._candidates:
            each.box = each.box.moved(scale, shift_px)

    def search(self, image: Image, expected: Box) -> Box | None:
        """A place that is so like the target that SAM need not be asked."""
        if self._candidates:
            oldest = self._candidates.pop(0)
            oldest.box, oldest.likeness = self._match(image, oldest.box)
            self._add(oldest)
        for _ in range(_TILES_PER_PICTURE):
            if (tile := next(self._tiles, None)) is None:
                self._tiles = _tiles(image, expected.scaled(next(self._scales)))
                tile = next(self._tiles)
            self._add(_Candidate(*self._match(image, tile)))
        best = max(self._open, key=lambda each: each.likeness, default=None)
        return best.box if best and best.likeness > TUNING.far_likeness else None

    def offers(self, others: list[Box]) -> Iterator[Box]:
        """Places to ask about. A weak candidate takes turns with the `others`."""
        best = max(self._open, key=lambda each: each.promise, default=None)
        if best and (best.promise > TUNING.near_likeness or next(self._turns)):
            best.offers += 1
            yield best.box
        for box in others:
            if all(box.overlap(old) < SAME_THING for old in self._offered):
                self._offered.append(box)
                yield box
        self._offered.clear()

    def rule_out(self, box: Box) -> None:
        if known := self._at(box):
            known.is_ruled_out = True

    def is_ruled_out(self, box: Box) -> bool:
        return (known := self._at(box)) is not None and known.is_ruled_out

    @property
    def _open(self) -> list[_Candidate]:
        return [each for each in self._candidates if not each.is_ruled_out]

    def _at(self, box: Box) -> _Candidate | None:
        return next((each for each in self._candidates if each.box.overlap(box) > SAME_THING), None)

    def _add(self, new: _Candidate) -> None:
        if new.likeness < TUNING.candidate_likeness:
            return
        if old := self._at(new.box):
            if new.likeness > old.likeness:
                old.box, old.likeness = new.box, new.likeness
            return
        self._candidates.append(new)
        if len(free := self._open) > _MOST_KEPT:
            self._candidates.remove(min(free, key=lambda each: each.promise))


def _tiles(image: Image, near: Box) -> Iterator[Box]:
    """The middle halves of their windows cover the picture. The nearest come first."""
    size = np.array(image.shape[1::-1])
    counts = np.ceil(2 * size / (window_of(near) * near.size)).astype(int)
    middles = (np.indices(counts).reshape(2, -1).T + 0.5) * size / counts
    order = np.hypot(*(middles - near.middle).T).argsort(kind="stable")
    return (Box.around(middle, near.size) for middle in middles[order])
