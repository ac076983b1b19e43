"""One drive by a teacher: what was seen, and what was done."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.actions import Commands
from lobula.controllers.teaching.method.extractors import MEMORY
from lobula.drivers.device import Image

RATE_HZ = 10.0

_LEAST_WAIT_STEPS, _RESTING_STEPS = 12, 20


@dataclass(frozen=True)
class Demonstration:
    """At `RATE_HZ`, with the command that followed each picture."""

    name: str
    thumbnails: Image
    commands: Commands
    frames: npt.NDArray[np.int64]
    """Each picture's number in its recording."""
    speed_limit: float | None

    def __len__(self) -> int:
        return len(self.commands)

    def part(self, steps: slice | npt.NDArray[np.int64]) -> "Demonstration":
        return replace(
            self,
            thumbnails=self.thumbnails[steps],
            commands=self.commands[steps],
            frames=self.frames[steps],
        )

    def clips(self, steps: Iterable[int]) -> Image:
        """Each step's thumbnail with those before it, the oldest first."""
        places = np.array(list(steps))[:, None] + np.arange(1 - MEMORY, 1)
        return np.asarray(self.thumbnails[places.clip(0)])


def at_one_limit(demonstrations: list[Demonstration]) -> list[Demonstration]:
    """With commands as shares of the fastest that a wheel was driven, where the limits are known.

    So a skill is as fast as its teacher under any limit that allows it, and never faster.
    """
    limits = [each.speed_limit for each in demonstrations if each.speed_limit]
    if len(limits) < len(demonstrations):
        return [replace(each, speed_limit=min(limits, default=None)) for each in demonstrations]
    driven = [each.commands * limit for each, limit in zip(demonstrations, limits, strict=True)]
    top = min(max(float(abs(each).max()) for each in driven), 1.0)
    return [
        replace(each, commands=commands / top, speed_limit=top)
        for each, commands in zip(demonstrations, driven, strict=True)
    ]


def meant_steps(commands: Commands) -> npt.NDArray[np.int64]:
    """The steps, but for the wait before setting off and the gaps between presses of a key."""
    moving = np.flatnonzero(commands.any(axis=1))
    kept = [
        np.arange(step, step + (gap if gap > _LEAST_WAIT_STEPS else 1))
        for step, gap in zip(moving, np.diff(moving), strict=False)
    ]
    return np.concatenate([*kept, np.arange(len(commands))[moving[-1] :][:_RESTING_STEPS]])
