"""Choosing an action, while computing only the extractors that the choice needs."""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.extractors import MEMORY, Array, reduced
from lobula.controllers.teaching.method.skill import (
    BINS,
    LEVELS,
    Skill,
    binned,
    distances,
    substates,
)
from lobula.drivers.device import Image

HISTORY, AGREEING, SURE_BITS = 10, 8, 0.4

_LEAST_GAIN_BITS = 0.2
_LEAST_SUPPORT = 3.0
_SECOND_OPINION_EVERY, _DOUBTING_STEPS = 12, 6
_AGREES_ABOVE = 0.02
_LEAST_CONVICTION = 0.4
_BY_LEVEL = 0.12 ** (np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)) ** 2)
_NEARNESS = np.kron(_BY_LEVEL, _BY_LEVEL)
"""How much an instance counts for a bin, since three demonstrations leave many bins empty."""

Weights = npt.NDArray[np.float64]


class ExtractorSelection(StrEnum):
    """How the extractors to compute at a step are chosen."""

    SUBSETS = "subsets"
    NO_SUBSETS = "no-subsets"
    ALL = "all"


@dataclass(frozen=True, eq=False)
class ActionChoice:
    """One step's action, and what led to it."""

    action: int
    probabilities: Weights
    entropy_bits: float
    pictures: dict[int, Array]
    """The filtered picture of each sense that was computed, in the order of choice."""
    subsets: npt.NDArray[np.bool_]
    """None is set where it fell back on all instances."""
    is_unsure: bool


def _entropy_bits(counts: Weights) -> Weights:
    shares = counts / (counts.sum(axis=-1, keepdims=True) + 1e-300)
    return np.asarray(-(shares * np.log2(shares + 1e-300)).sum(axis=-1))


class ActionSelector:
    """Chooses a skill's action for each picture in turn."""

    def __init__(
        self, skill: Skill, selection: ExtractorSelection = ExtractorSelection.SUBSETS
    ) -> None:
        self.skill, self._selection = skill, selection
        *bins, self._actions, self._subsets, counts = np.array(skill.instances).T
        self._bins, self._counts = np.array(bins), counts.astype(float)
        self._readouts = [
            np.array((sense.speed, sense.steering), np.float32) for sense in skill.senses
        ]
        self._familiar = [np.array(sense.familiar, np.float32) for sense in skill.senses]
        seen = np.zeros((len(bins), skill.subset_count, BINS))
        for sense, own in enumerate(bins):
            np.add.at(seen[sense], (self._subsets, own), counts)
        self._agrees = seen @ _NEARNESS > _AGREES_ABOVE * seen.sum(axis=2, keepdims=True)
        self._agreements: deque[npt.NDArray[np.bool_]] = deque(maxlen=HISTORY)
        self._rested = self._doubting = 0
        self._clip: deque[Image] = deque(maxlen=MEMORY)

    def decide(self, thumbnail: Image) -> ActionChoice:
        self._clip.extend([thumbnail] * (1 if self._clip else MEMORY))
        self._seen: dict[int, int] = {}
        self._pictures: dict[int, Array] = {}
        self._strange: list[bool] = []
        # A robot that has stopped by mistake would see the same picture for ever.
        checks = self._rested > 0 and not self._rested % _SECOND_OPINION_EVERY
        self._is_thorough = (
            checks or self._doubting > 0 or self._selection is ExtractorSelection.ALL
        )
        subsets = np.zeros(self._agrees.shape[1], bool)
        if (
            self._selection is ExtractorSelection.SUBSETS
            and not self._is_thorough
            and len(self._agreements) == HISTORY
        ):
            subsets = np.sum(self._agreements, axis=0) >= AGREEING
        counts = (
            self._narrowed(self._counts * subsets[self._subsets]) if subsets.any() else np.zeros(1)
        )
        if counts.sum() < _LEAST_SUPPORT or _entropy_bits(counts) > SURE_BITS:
            subsets, counts = np.zeros_like(subsets), self._narrowed(self._counts)
        self._agreements.append(
            np.all([self._agrees[sense, :, place] for sense, place in self._seen.items()], axis=0)
        )
        action = self.skill.actions[counts.argmax()]
        self._rested = 0 if action.left or action.right else self._rested + 1
        self._doubting = _DOUBTING_STEPS if checks and not self._rested else self._doubting - 1
        probabilities = (counts + 1e-300) / (counts + 1e-300).sum()
        unsure = (
            2 * sum(self._strange) > len(self._strange) or probabilities.max() < _LEAST_CONVICTION
        )
        return ActionChoice(
            int(counts.argmax()),
            probabilities,
            float(_entropy_bits(counts)),
            self._pictures,
            subsets,
            bool(unsure),
        )

    def _narrowed(self, weights: Weights) -> Weights:
        """Each action's count, once the most telling extractors have been heard."""
        for sense, place in self._seen.items():
            weights = weights * _NEARNESS[place][self._bins[sense]]
        while True:
            counts = np.bincount(self._actions, weights, len(self.skill.actions)).astype(float)
            if not (left := [each for each in range(len(self._bins)) if each not in self._seen]):
                return counts
            # It always looks once, and takes a second opinion on a strange sight.
            must_look = not self._seen or any(self._strange) or self._is_thorough
            if not must_look and (
                _entropy_bits(counts) <= SURE_BITS or counts.sum() < _LEAST_SUPPORT
            ):
                return counts
            gains = [self._expected_gain_bits(each, weights) for each in left]
            if not must_look and max(gains) < _LEAST_GAIN_BITS:
                return counts
            if max(gains) < _LEAST_GAIN_BITS:  # these instances all agree, so guard against change
                gains = [self.skill.senses[each].bits for each in left]
            sense = left[int(np.argmax(gains))]
            weights = weights * _NEARNESS[self._compute(sense)][self._bins[sense]]

    def _expected_gain_bits(self, sense: int, weights: Weights) -> float:
        count = len(self.skill.actions)
        counts = np.bincount(self._bins[sense] * count + self._actions, weights, BINS * count)
        joint = np.asarray(_NEARNESS @ counts.reshape(BINS, count), float)
        after = joint.sum(axis=1) @ _entropy_bits(joint) / (joint.sum() + 1e-300)
        return float(_entropy_bits(joint.sum(axis=0)) - after)

    def _compute(self, sense: int) -> int:
        known = self.skill.senses[sense]
        cells = reduced(pictures := known.extractor.pictures(np.array(self._clip)[None]))
        squares = distances(cells, self._familiar[sense])
        values = substates(self._readouts[sense], np.exp(-squares / known.reach))
        self._pictures[sense], self._seen[sense] = pictures[0], int(binned(values)[0])
        self._strange.append(bool(squares.min() > known.strange_beyond))
        return self._seen[sense]
