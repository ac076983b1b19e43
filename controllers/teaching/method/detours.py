"""Views that no teacher showed: the robot turned aside, and what would bring it back.

Three good demonstrations hardly leave the route, so without these a small slip has no remedy.
"""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.actions import Actions
from lobula.controllers.teaching.method.extractors import WIDTH
from lobula.drivers.device import Image

Steps = npt.NDArray[np.int64]

_COPIES, _SETTING_OFF_STEPS = 2, 8
_ASIDE_PX, _RESTING_PX = (9, 28), 5


class TrainingViews(NamedTuple):
    """The demonstrated pictures and their shifted copies, each with its action."""

    steps: Steps
    """Each one's place among all that were demonstrated."""
    shifts_px: Steps
    halted: npt.NDArray[np.bool_]
    """Whether its earlier pictures are replaced by the present one."""
    labels: Steps

    def of_steps(self, steps: Steps) -> "TrainingViews":
        kept = np.isin(self.steps, steps)
        return TrainingViews._make(each[kept] for each in self)


def with_detours(labels: Steps, actions: Actions, rng: np.random.Generator) -> TrainingViews:
    """A picture that is shifted to the right calls for a turn to the right."""
    steps = np.tile(np.arange(len(labels)), 1 + _COPIES)
    shifts_px, taught = np.zeros_like(steps), labels[steps]
    names = np.array(actions.names)[taught]
    is_copy = np.arange(len(steps)) >= len(labels)
    ways = np.select([names == "Left", names == "Right"], [-1, 1], rng.choice([-1, 1], len(steps)))
    for way, name in ((-1, "Left"), (1, "Right")):
        if name in actions.names:
            aside = is_copy & (ways == way) & np.isin(names, ("Forward", name))
            shifts_px[aside] = way * rng.integers(*_ASIDE_PX, aside.sum())
            taught[aside] = actions.names.index(name)
    resting = is_copy & (names == "Stop")
    shifts_px[resting] = rng.integers(-_RESTING_PX, _RESTING_PX + 1, resting.sum())
    # Setting off is over in a few steps. It must not be outweighed by the wait before it.
    waited = np.convolve(names == "Stop", np.ones(_SETTING_OFF_STEPS))[: len(steps)] > 0
    setting_off = is_copy & ~resting & waited
    shifts_px[setting_off] = rng.integers(-_RESTING_PX, _RESTING_PX + 1, setting_off.sum())
    taught[setting_off] = labels[steps[setting_off]]
    # Or else it would learn to stand still because it is standing still.
    halted = is_copy & ~resting & (rng.random(len(steps)) < 0.5)
    kept = ~is_copy | (shifts_px != 0)
    return TrainingViews(steps[kept], shifts_px[kept], halted[kept], taught[kept])


def shifted(clips: Image, shifts_px: Steps, halted: npt.NDArray[np.bool_]) -> Image:
    result = clips.copy()
    for place in np.flatnonzero(shifts_px):
        result[place] = clips[place].take(np.arange(WIDTH) - shifts_px[place], axis=2, mode="clip")
    result[halted] = result[halted, -1:]
    return result
