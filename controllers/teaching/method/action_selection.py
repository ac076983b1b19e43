"""Choosing an action, while computing only the extractors that the choice needs."""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.extractors import Array
from lobula.controllers.teaching.method.recall import Recall, Recollection
from lobula.controllers.teaching.method.sights import Models, Senses, Sight
from lobula.controllers.teaching.method.skill import BINS, LEVELS, Skill
from lobula.drivers.device import Command, Image

HISTORY, AGREEING, SURE_BITS = 10, 8, 0.4

_LEAST_GAIN_BITS = 0.2
_LEAST_SUPPORT = 3.0
_SECOND_OPINION_EVERY, _DOUBTING_STEPS = 12, 6
_LOOKOUT_EVERY_STEPS = 7  # so that it has stopped and asked within a second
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
    command: Command
    recollection: Recollection | None
    """None for a skill that has no memory."""


def _entropy_bits(counts: Weights) -> Weights:
    shares = counts / (counts.sum(axis=-1, keepdims=True) + 1e-300)
    return np.asarray(-(shares * np.log2(shares + 1e-300)).sum(axis=-1))


class ActionSelector:
    """Chooses a skill's action for each picture in turn."""

    def __init__(
        self,
        skill: Skill,
        selection: ExtractorSelection = ExtractorSelection.SUBSETS,
        models: Models | None = None,
    ) -> None:
        self.skill, self._selection = skill, selection
        self._senses = Senses(skill, models or {})
        self._recall = Recall(skill, skill.memory) if skill.memory else None
        *bins, self._actions, self._subsets, counts = np.array(skill.instances).T
        self._bins, self._counts = np.array(bins), counts.astype(float)
        seen = np.zeros((len(bins), skill.subset_count, BINS))
        for sense, own in enumerate(bins):
            np.add.at(seen[sense], (self._subsets, own), counts)
        self._agrees = seen @ _NEARNESS > _AGREES_ABOVE * seen.sum(axis=2, keepdims=True)
        self._agreements: deque[npt.NDArray[np.bool_]] = deque(maxlen=HISTORY)
        self._rested = self._doubting = self._unwatched = 0

    def decide(self, thumbnail: Image) -> ActionChoice:
        self._senses.show(thumbnail)
        self._seen: dict[int, Sight] = {}
        # A robot that has stopped by mistake would see the same picture for ever.
        checks = self._rested > 0 and not self._rested % _SECOND_OPINION_EVERY
        self._is_thorough = checks or self._doubting > 0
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
        trusted, chosen = self._trusted(), int(counts.argmax())
        self._agreements.append(
            np.all([self._agrees[sense, :, each.bin] for sense, each in trusted.items()], axis=0)
        )
        action = self.skill.actions[chosen]
        self._rested = 0 if action.left or action.right else self._rested + 1
        self._doubting = _DOUBTING_STEPS if checks and not self._rested else self._doubting - 1
        self._unwatched = 0 if self._senses.lookout in self._seen else self._unwatched + 1
        probabilities = (counts + 1e-300) / (counts + 1e-300).sum()
        cells = {sense: each.cells for sense, each in trusted.items()}
        recollection = self._recall.recall(cells, chosen) if self._recall else None
        return ActionChoice(
            chosen,
            probabilities,
            float(_entropy_bits(counts)),
            {sense: each.picture for sense, each in self._seen.items()},
            subsets,
            self._is_lost() or bool(probabilities.max() < _LEAST_CONVICTION),
            recollection.command if recollection else Command(action.left, action.right),
            recollection,
        )

    def _trusted(self) -> dict[int, Sight]:
        """Where the lookout knows the place, a sense that does not is put off by the light."""
        if self._senses.lookout in self._seen and not self._senses.is_elsewhere:
            return {sense: each for sense, each in self._seen.items() if not each.is_strange}
        return self._seen

    def _is_lost(self) -> bool:
        strange = [each.is_strange for each in self._trusted().values()]
        return self._senses.is_elsewhere or 2 * sum(strange) > len(strange)

    def _narrowed(self, instances: Weights) -> Weights:
        """Each action's count, once the most telling extractors have been heard."""
        while True:
            weights = instances
            for sense, sight in self._trusted().items():
                weights = weights * _NEARNESS[sight.bin][self._bins[sense]]
            counts = np.bincount(self._actions, weights, len(self.skill.actions)).astype(float)
            if (following := self._next_sense(weights, counts)) is None:
                return counts
            self._seen[following] = self._senses.sight(following)

    def _next_sense(self, weights: Weights, counts: Weights) -> int | None:
        """The one that promises the most for its cost, among those that are needed."""
        owed, senses = self._owed(), self.skill.senses
        if not owed and (_entropy_bits(counts) <= SURE_BITS or counts.sum() < _LEAST_SUPPORT):
            return None
        left = owed or [each for each in self._senses.usable if each not in self._seen]
        gains = {each: self._expected_gain_bits(each, weights) for each in left}
        gains = {each: bits for each, bits in gains.items() if bits >= _LEAST_GAIN_BITS}
        if not gains:  # these instances all agree, so only guard against change
            gains = {each: senses[each].bits for each in owed}
        return max(gains, key=lambda n: gains[n] / senses[n].extractor.cost_ms, default=None)

    def _owed(self) -> list[int]:
        """It always looks once, takes a second opinion on a strange sight, and keeps a lookout."""
        senses, seen = self._senses, self._seen
        if self._selection is ExtractorSelection.ALL:
            return [each for each in senses.usable if each not in seen]
        cheap = [each for each in senses.cheap if each not in seen]
        is_strange = any(each.is_strange for each in seen.values())
        if cheap and (not seen or is_strange or self._is_thorough):
            return cheap
        if senses.lookout is None or senses.lookout in seen:
            return []
        is_due = self._unwatched >= _LOOKOUT_EVERY_STEPS - 1 and not self._rested
        return [senses.lookout] if is_strange or is_due or senses.is_elsewhere else []

    def _expected_gain_bits(self, sense: int, weights: Weights) -> float:
        count = len(self.skill.actions)
        counts = np.bincount(self._bins[sense] * count + self._actions, weights, BINS * count)
        joint = np.asarray(_NEARNESS @ counts.reshape(BINS, count), float)
        after = joint.sum(axis=1) @ _entropy_bits(joint) / (joint.sum() + 1e-300)
        return float(_entropy_bits(joint.sum(axis=0)) - after)
