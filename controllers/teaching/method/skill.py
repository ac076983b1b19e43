"""A skill: all that a robot needs to repeat a task."""

from typing import Annotated, Literal, Self

import numpy as np
import numpy.typing as npt
from pydantic import Field, model_validator

from lobula.controllers.teaching.method.extractors import CELLS, Array, Extractor
from lobula.drivers.documents import Document, Section

LEVELS = 10
BINS = LEVELS**2

_MOST_SUBSETS = 256
_Speed = Annotated[float, Field(ge=-1, le=1)]
_Cells = Annotated[tuple[float, ...], Field(min_length=CELLS, max_length=CELLS)]


def distances(cells: Array, familiar: Array) -> Array:
    """Squared, from each grid to each familiar one."""
    squares = (cells**2).sum(axis=1, keepdims=True) + (familiar**2).sum(axis=1)
    return np.asarray((squares - 2 * cells @ familiar.T).clip(0))


def substates(readouts: Array, likenesses: Array) -> Array:
    """One for the speed and one for the steering.

    A single number would have to put a stop between two turns, and the robot would halt there.
    """
    return np.asarray(0.5 + 0.5 * np.tanh((likenesses @ readouts[:, :-1].T + readouts[:, -1]) / 2))


def binned(values: Array) -> npt.NDArray[np.int64]:
    return np.asarray(np.minimum(values * LEVELS, LEVELS - 1).astype(int) @ (LEVELS, 1))


class Sense(Section):
    """An extractor, as this task reads it."""

    extractor: Extractor
    familiar: tuple[_Cells, ...] = Field(min_length=1)
    """Some of the grids that were demonstrated."""
    reach: float = Field(gt=0)
    """The squared distance at which a grid's likeness to one of them has fallen to 1/e."""
    strange_beyond: float = Field(gt=0)
    speed: tuple[float, ...]
    steering: tuple[float, ...]
    """Like `speed`, W: a weight for each likeness, and then a bias."""
    bits: float

    @model_validator(mode="after")
    def _readouts_fit(self) -> Self:
        if not len(self.speed) == len(self.steering) == len(self.familiar) + 1:
            raise ValueError("its weights do not fit its grids")
        return self


class SkillAction(Section):
    """A named pair of wheel speeds."""

    name: str = Field(max_length=40)
    left: _Speed
    right: _Speed


class Skill(Document):
    """What was learned of one task."""

    version: Literal[1]
    senses: tuple[Sense, ...] = Field(min_length=1, max_length=8)
    actions: tuple[SkillAction, ...] = Field(min_length=2, max_length=64)
    speed_limit: float | None = Field(gt=0, le=1)
    """The lowest at which it was taught, where that is known."""
    longest_wait_steps: int = Field(ge=0)
    instances: tuple[tuple[int, ...], ...] = Field(min_length=1)
    """Each is a bin for each sense, then the action, the subset, and how often it occurred."""

    @model_validator(mode="after")
    def _instances_fit(self) -> Self:
        ends = (*[BINS] * len(self.senses), len(self.actions), _MOST_SUBSETS, 2**31)
        for row in self.instances:
            if len(row) != len(ends) or not all(
                0 <= value < end for value, end in zip(row, ends, strict=True)
            ):
                raise ValueError("its instances do not fit its senses and actions")
        return self

    @property
    def subset_count(self) -> int:
        return 1 + max(row[-2] for row in self.instances)
