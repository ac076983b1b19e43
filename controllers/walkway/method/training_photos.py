"""Photos and masks in memory, small enough to train on, and which of them are held out."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from lobula.controllers.networks.model import Array
from lobula.drivers.device import Image

KEPT_SIZE = (108, 144)

Item = TypeVar("Item")
_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class TrainingPhoto:
    """A small copy of a photo, and its mask."""

    name: str
    small: Image
    shares: Array
    """Of walkway, at the size of `small`."""
    patches: npt.NDArray[np.float16] | None = None
    """Of the photo and its mirror image, in half precision."""


def split(samples: list[TrainingPhoto]) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    held = held_out([sample.name for sample in samples])
    training = [sample for sample, is_held in zip(samples, held, strict=True) if not is_held]
    if not any(sample.shares.any() for sample in training):
        return samples, []
    return training, [sample for sample, is_held in zip(samples, held, strict=True) if is_held]


def _sequence(name: str) -> str:
    """A name without its last number. A long number is a time, and its first digits are the day."""
    stem = Path(name).stem
    return stem[:8] if re.match(r"\d{12}", stem) else re.sub(r"\d+\D*$", "", stem)


def held_out(names: Sequence[str]) -> list[bool]:
    """About a fifth: whole sequences where there are enough, else the end of each.

    Neighbouring frames look alike, so a split at random would flatter the model.
    """
    sequences = [_sequence(name) for name in names]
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
