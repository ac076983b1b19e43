"""A stand-in for SAM's decoder, which knows what things a photo holds."""

import numpy as np

from lobula.controllers.walkway.method.candidates import SIDE, Candidates
from lobula.controllers.walkway.method.masks import coverage
from tests.photos import SIZE


def rectangle(left, top, width, height):
    mask = np.zeros(SIZE, bool)
    mask[top : top + height, left : left + width] = True
    return mask


def logits_of(mask):
    return 20 * coverage(mask, SIDE, SIDE) - 10


class FakeSam:
    """As the real one does, it gives one thing: the last that was pointed at."""

    def __init__(self, *things):
        self._things, self.calls = [logits_of(each) for each in things], []

    def __call__(self, clicks, box, logits):
        self.calls.append((clicks, box, logits))
        points = [box.middle.astype(int)] if box else [each[:2] for each in clicks if each.on]
        found = np.full((SIDE, SIDE), -10, np.float32)
        for x, y in points:
            found = next((thing for thing in self._things if thing[y, x] > 0), found)
        return Candidates(found[None], 0)
