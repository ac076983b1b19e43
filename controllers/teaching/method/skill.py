"""A skill: all that a robot needs to repeat a task."""

import base64
import io
from typing import Annotated, Any, Literal, Self

import numpy as np
import numpy.typing as npt
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from lobula.controllers.teaching.method.extractors import (
    CELLS,
    COLUMNS,
    PRETRAINED_CHANNELS,
    AnyExtractor,
    Array,
    PretrainedExtractor,
)
from lobula.drivers.documents import Document, Section

LEVELS = 10
BINS = LEVELS**2

_MOST_SUBSETS = 256
_Speed = Annotated[float, Field(ge=-1, le=1)]
_Cells = Annotated[tuple[float, ...], Field(min_length=CELLS, max_length=CELLS)]
_GRID = CELLS * PRETRAINED_CHANNELS


def _as_table(given: Any) -> npt.NDArray[Any]:
    try:
        if not isinstance(given, np.ndarray):
            given = np.load(io.BytesIO(base64.b64decode(given)))
    except (ValueError, TypeError, EOFError, MemoryError):
        raise ValueError("it is not a whole array") from None
    given = np.asarray(given)
    if given.dtype.kind not in "fi" or not (given.size and np.isfinite(given).all()):
        raise ValueError("it should hold numbers")
    return np.asarray(given)


def _as_text(table: npt.NDArray[Any]) -> str:
    np.save(file := io.BytesIO(), table)
    return base64.b64encode(file.getvalue()).decode()


_Table = Annotated[npt.NDArray[Any], PlainValidator(_as_table), PlainSerializer(_as_text)]
"""In JSON it is a NumPy file in Base64, since a million numbers would be slow to parse."""


def distances(cells: Array, familiar: Array) -> Array:
    """Squared, from each grid to each familiar one."""
    squares = (cells**2).sum(axis=1, keepdims=True) + (familiar**2).sum(axis=1)
    return np.asarray((squares - 2 * cells @ familiar.T).clip(0))


def bands(grids: Array) -> Array:
    """The mean of each row of each pretrained grid, which hardly changes as the robot turns."""
    return np.asarray(grids.mean(axis=2).reshape(len(grids), -1))


def substates(readouts: Array, likenesses: Array) -> Array:
    """One for the speed and one for the steering.

    A single number would have to put a stop between two turns, and the robot would halt there.
    """
    return np.asarray(0.5 + 0.5 * np.tanh((likenesses @ readouts[:, :-1].T + readouts[:, -1]) / 2))


def binned(values: Array) -> npt.NDArray[np.int64]:
    return np.asarray(np.minimum(values * LEVELS, LEVELS - 1).astype(int) @ (LEVELS, 1))


class Sense(Section):
    """An extractor, as this task reads it."""

    extractor: AnyExtractor
    axes: _Table | None = None
    """For a pretrained one: they bring its grid down to as many numbers as a filter gives."""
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
        is_pretrained = isinstance(self.extractor, PretrainedExtractor)
        if getattr(self.axes, "shape", None) != ((_GRID, CELLS) if is_pretrained else None):
            raise ValueError("its axes do not fit its extractor")
        return self


class SkillAction(Section):
    """A named pair of wheel speeds."""

    name: str = Field(max_length=40)
    left: _Speed
    right: _Speed


class Memory(Section):
    """The views that were demonstrated, and their shifted copies. Each array has a row a view."""

    cells: _Table
    """View × sense × cell."""
    commands: _Table
    actions: _Table
    steps: _Table
    """In the order of driving. The copies of a view share its step."""
    shifts: _Table
    """To the right, as a share of the width."""
    frames: _Table
    """In the first demonstration, and -1 for the others."""

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        count, numbers = self.steps.size, (self.actions, self.steps, self.frames)
        if not (
            self.commands.shape == (count, 2)
            and all(each.shape == (count,) for each in (*numbers, self.shifts))
            and all(each.dtype.kind == "i" for each in numbers)
            and 0 <= self.steps.min() <= self.steps.max() < count
            and abs(self.commands).max() <= 1
            and self.frames.max() >= 0
        ):
            raise ValueError("its arrays do not fit each other")
        return self


class Lookout(Section):
    """What the last and costliest sense saw, by which it knows when the robot is elsewhere."""

    bands: _Table
    strange_beyond: float = Field(gt=0)


class Skill(Document):
    """What was learned of one task. Version 1 has no memory, so it steers in three levels."""

    newest_version = 2

    version: Literal[1, 2]
    senses: tuple[Sense, ...] = Field(min_length=1, max_length=8)
    actions: tuple[SkillAction, ...] = Field(min_length=2, max_length=64)
    speed_limit: float | None = Field(gt=0, le=1)
    """The share of the robot's top speed that a command of 1 stands for, where that is known."""
    longest_wait_steps: int = Field(ge=0)
    instances: tuple[tuple[int, ...], ...] = Field(min_length=1)
    """Each is a bin for each sense, then the action, the subset, and how often it occurred."""
    memory: Memory | None = None
    lookout: Lookout | None = None

    @model_validator(mode="after")
    def _instances_fit(self) -> Self:
        ends = (*[BINS] * len(self.senses), len(self.actions), _MOST_SUBSETS, 2**31)
        for row in self.instances:
            if len(row) != len(ends) or not all(
                0 <= value < end for value, end in zip(row, ends, strict=True)
            ):
                raise ValueError("its instances do not fit its senses and actions")
        return self

    @model_validator(mode="after")
    def _the_rest_fits(self) -> Self:
        if (memory := self.memory) and (
            memory.cells.shape != (len(memory.steps), len(self.senses), CELLS)
            or set(memory.actions.tolist()) != set(range(len(self.actions)))
        ):
            raise ValueError("its memory does not fit its senses and actions")
        if self.senses[0].axes is not None:
            raise ValueError("its first sense should be a filter")
        if self.lookout and (
            self.senses[-1].axes is None or self.lookout.bands.shape[1:] != (_GRID // COLUMNS,)
        ):
            raise ValueError("its lookout does not fit its last sense")
        return self

    @property
    def layers(self) -> set[int]:
        """Of each pretrained model that it uses."""
        extractors = (each.extractor for each in self.senses)
        return {each.layers for each in extractors if isinstance(each, PretrainedExtractor)}

    @property
    def subset_count(self) -> int:
        return 1 + max(row[-2] for row in self.instances)
