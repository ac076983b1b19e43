"""What each of a skill's senses makes of the present picture, computed only when it is asked."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lobula.controllers.teaching.method.extractors import (
    MEMORY,
    Array,
    Extractor,
    PatchModel,
    reduced,
)
from lobula.controllers.teaching.method.skill import Skill, bands, binned, distances, substates
from lobula.drivers.device import Image

Models = Mapping[int, PatchModel]
"""By their number of layers."""

_RETURNING_SHARE = 0.93  # of the lookout's limit, so that noise does not start a lost robot


class Sight(NamedTuple):
    """One sense's view of one picture."""

    picture: Array
    cells: Array
    bin: int
    is_strange: bool


class Senses:
    """A skill's senses. The pretrained ones whose model is missing are left out."""

    def __init__(self, skill: Skill, models: Models) -> None:
        self._skill, self._models = skill, models
        extractors = [each.extractor for each in skill.senses]
        self.cheap = [n for n, each in enumerate(extractors) if isinstance(each, Extractor)]
        self.usable = [
            n
            for n, each in enumerate(extractors)
            if isinstance(each, Extractor) or each.layers in models
        ]
        last = len(extractors) - 1
        self.lookout = last if skill.lookout and last in self.usable else None
        self.is_elsewhere = self.lookout is not None
        """As the lookout last saw it. Until it has looked, the robot may be anywhere."""
        self._readouts = [np.array((s.speed, s.steering), np.float32) for s in skill.senses]
        self._familiar = [np.array(each.familiar, np.float32) for each in skill.senses]
        self._axes = [np.asarray(each.axes, np.float32) for each in skill.senses]
        self._bands = np.asarray(skill.lookout.bands if skill.lookout else (), np.float32)
        self._clip: deque[Image] = deque(maxlen=MEMORY)

    def show(self, thumbnail: Image) -> None:
        self._clip.extend([thumbnail] * (1 if self._clip else MEMORY))

    def sight(self, number: int) -> Sight:
        sense = self._skill.senses[number]
        if isinstance(extractor := sense.extractor, Extractor):
            cells = reduced(picture := extractor.pictures(np.array(self._clip)[None])[0])
        else:
            grid = extractor.grid(self._clip[-1], self._models[extractor.layers])
            picture = np.linalg.norm(grid - grid.mean(axis=(0, 1)), axis=2)
            cells = grid.reshape(1, -1) @ self._axes[number]
        squares = distances(cells, self._familiar[number])
        values = substates(self._readouts[number], np.exp(-squares / sense.reach))
        is_strange = bool(squares.min() > sense.strange_beyond)
        if number == self.lookout and (lookout := self._skill.lookout):
            limit = lookout.strange_beyond * (_RETURNING_SHARE if self.is_elsewhere else 1)
            nearest = distances(bands(grid[None]), self._bands).min()
            is_strange = self.is_elsewhere = bool(nearest > limit)
        return Sight(picture, cells[0], int(binned(values)[0]), is_strange)
