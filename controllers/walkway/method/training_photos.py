"""Photos and masks in memory, small enough to train on, and which of them are held out."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from lobula.controllers.networks.model import Array
from lobula.controllers.walkway.method.masks import coverage
from lobula.controllers.walkway.method.objects import ClassImage
from lobula.drivers.device import Image

Item = TypeVar("Item")
_HELD_OUT_SHARE = 0.2


class TrainingPhoto(NamedTuple):
    """A small copy of a photo, and of its label."""

    picture: Image
    classes: ClassImage
    """Places in a `ClassTable`, at the picture's size."""

    def shares(self, classes: int, height: int, width: int) -> Array:
        """For each class, how much of each cell of a grid it covers."""
        return np.array([coverage(self.classes == each, height, width) for each in range(classes)])


def sequence_of(name: str) -> Path:
    """A name without its last number. A long number is a time, and its first digits are the day."""
    stem = (path := Path(name)).stem
    return path.parent / (stem[:8] if re.match(r"\d{12}", stem) else re.sub(r"\d+\D*$", "#", stem))


def held_out(names: Sequence[str]) -> list[bool]:
    """About a fifth: whole sequences where there are enough, else the end of each.

    Neighbouring frames look alike, so a split at random would flatter the model.
    """
    sequences = [sequence_of(name) for name in names]
    sizes, wanted = Counter(sequences), len(names) * _HELD_OUT_SHARE
    chosen, count = set(), 0
    for sequence in reversed(sizes):
        if count < wanted and count + sizes[sequence] <= 1.7 * wanted:
            chosen.add(sequence)
            count += sizes[sequence]
    if count >= wanted / 2:
        return [sequence in chosen for sequence in sequences]
    places = {sequence: itertools.count(1) for sequence in sizes}
    return [next(places[each]) > max(sizes[each] * (1 - _HELD_OUT_SHARE), 1) for each in sequences]


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    return (
        list(items) if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
    )
