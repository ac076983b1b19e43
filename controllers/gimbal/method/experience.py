"""The episodes that a gimbal has lived through."""

import re
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import AfterValidator

from lobula.controllers.gimbal.method.recipe import OFFSET, Log
from lobula.controllers.gimbal.method.steering import MotorFacts

_MOST_MODELLED = 40  # episodes; a model has few numbers, and more would only take longer


def rig_alone(stored_name: str) -> str:
    """Early files name the simulator's kind of target as if it were a part of the rig."""
    return re.sub(r" \(jumpy target\)|, jumpy target", "", stored_name)


RigName = Annotated[str, AfterValidator(rig_alone)]


class Episode(NamedTuple):
    """The steps of one run, and the actions in it."""

    log: Log
    """If the target was lost, its last offset is NaN."""
    actions: npt.NDArray[np.int64]
    """Which of an `NfqRecipe`'s was taken at each step, or -1 where it was none of them."""

    @property
    def was_lost(self) -> bool:
        return bool(np.isnan(self.log[-1, 0]))

    @property
    def error_widths(self) -> float:
        return float(np.sqrt(np.nanmean(self.log[:, OFFSET] ** 2) * 2))


class Transitions(NamedTuple):
    """Steps to learn from: what was sensed, what was done and what followed."""

    windows: Log
    """The latest rows of the log at each step."""
    actions: npt.NDArray[np.int64]
    outcomes: Log
    """The row that came next."""


@dataclass(frozen=True)
class Experience:
    """All the episodes of one rig."""

    rig: str
    motors: MotorFacts = field(default_factory=MotorFacts)
    efforts: tuple[float, float] = (0.0, 0.0)
    carries: int = 0
    """With `efforts`, it tells what the episodes' actions stand for."""
    episodes: tuple[Episode, ...] = ()

    @property
    def motion_s(self) -> float:
        return sum(len(each.log) for each in self.episodes) * self.motors.step_s

    @property
    def curve(self) -> tuple[tuple[float, bool], ...]:
        return tuple((each.error_widths, each.was_lost) for each in self.episodes)

    def logs(self) -> Log:
        """The latest side by side: steps × episodes × columns. Past its end, each sees nothing."""
        logs = [each.log for each in self.episodes[-_MOST_MODELLED:]]
        steps = max(map(len, logs))
        padded = np.stack([np.pad(log, [(0, steps - len(log)), (0, 0)], "edge") for log in logs], 1)
        padded[np.arange(steps)[:, None] >= list(map(len, logs)), OFFSET] = np.nan
        return padded

    def transitions(self, history: int, most: int) -> Transitions:
        """The latest."""
        parts = []
        for log, actions in self.episodes:
            padded = np.vstack([log[:1].repeat(history - 1, axis=0), log])
            windows = sliding_window_view(padded, history, axis=0).transpose(0, 2, 1)
            own = np.flatnonzero(actions[:-1] >= 0)
            parts.append((windows[own], actions[own], log[own + 1]))
        return Transitions(*(np.concatenate(part)[-most:] for part in zip(*parts, strict=True)))
