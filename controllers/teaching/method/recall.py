"""Smooth steering: what the teacher did after the most similar run of pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lobula.controllers.teaching.method.actions import gait
from lobula.controllers.teaching.method.extractors import Array
from lobula.controllers.teaching.method.skill import Memory, Skill
from lobula.drivers.device import STOP, Command


@dataclass(frozen=True)
class RecallTuning:
    """Chosen on real laps of two cars, and on the simulated door."""

    history: float = 0.75
    """The share of a view's distance that comes from the pictures before, at each step."""
    neighbours: int = 60
    fading_neighbours: float = 10.0
    """A view counts 1/e as much as the one so many ranks nearer."""
    ridge: float = 0.05
    """On the slope through the neighbours, where all views together have a variance of 1."""


TUNING = RecallTuning()


class Recollection(NamedTuple):
    """What to do now, and where that is in the first demonstration."""

    command: Command
    frame: int
    progress: float
    shift: float


class Recall:
    """Locally weighted regression, on distances that are summed along the teacher's drives."""

    def __init__(self, skill: Skill, memory: Memory) -> None:
        self._memory, self._gaits = memory, np.array([gait(each.name) for each in skill.actions])
        cells = np.moveaxis(memory.cells, 1, 0).astype(np.float32, order="C")
        self._means = cells.mean(axis=1)
        self._scales = np.array([each.reach**-0.5 for each in skill.senses], np.float32)
        self._cells = (cells - self._means[:, None]) * self._scales[:, None, None]
        self._squares = (self._cells**2).sum(axis=2)
        self._first = np.flatnonzero(memory.frames >= 0)
        self._before = np.zeros(memory.steps.max() + 1, np.float32)

    def recall(self, seen: dict[int, Array], action: int) -> Recollection:
        """From the cells of the senses that were computed, and in the gait of that action."""
        memory = self._memory
        now = {each: (seen[each] - self._means[each]) * self._scales[each] for each in seen}
        apart = self._distances(now)
        here = self._first[apart[self._first].argmin()]
        frame = int(memory.frames[here])
        place = frame, frame / max(int(memory.frames.max()), 1), float(memory.shifts[here])
        if self._gaits[action] == "Stop":
            return Recollection(STOP, *place)
        fitting = np.flatnonzero((self._gaits == self._gaits[action])[memory.actions])
        nearest = fitting[np.argsort(apart[fitting])[: TUNING.neighbours]]
        offsets = np.hstack([self._cells[each, nearest] - now[each] for each in now])
        left, right = _at_the_origin(offsets / len(now) ** 0.5, memory.commands[nearest]).tolist()
        return Recollection(Command(left, right), *place)

    def _distances(self, now: dict[int, Array]) -> Array:
        """To each view. The robot may be at half or twice the teacher's pace, or stand."""
        own = np.mean(
            [self._squares[each] - 2 * self._cells[each] @ now[each] for each in now], axis=0
        )
        before = np.min([np.roll(self._before, steps) for steps in range(3)], axis=0)
        apart = (1 - TUNING.history) * own + TUNING.history * before[self._memory.steps]
        self._before = np.full_like(before, apart.max())
        np.minimum.at(self._before, self._memory.steps, apart)
        return np.asarray(apart)


def _at_the_origin(offsets: Array, commands: Array) -> Array:
    """Of a plane through those commands, the nearest first. It never goes beyond them."""
    weights = np.exp(-np.arange(len(offsets)) / TUNING.fading_neighbours)
    weights /= weights.sum()
    middle, mean = weights @ offsets, weights @ commands
    centred = offsets - middle
    slopes = np.linalg.solve(centred @ centred.T + np.diag(TUNING.ridge / weights), commands - mean)
    return np.asarray((mean - centred @ middle @ slopes).clip(commands.min(0), commands.max(0)))
