"""The episodes that a gimbal has lived through."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

from lobula.controllers.gimbal.method.recipe import OFFSET, Log


class Episode(NamedTuple):
    """The steps of one run, and the actions in it."""

    log: Log
    """If the target was lost, its last offset is NaN."""
    actions: npt.NDArray[np.int64]
    """The one taken at each step, or -1 where it was not the learner that moved the gimbal."""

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
    """All the episodes of one rig, under one set of actions."""

    rig: str
    efforts: tuple[float, float]
    carries: int
    episodes: tuple[Episode, ...] = ()

    @property
    def curve(self) -> tuple[tuple[float, bool], ...]:
        return tuple((each.error_widths, each.was_lost) for each in self.episodes)

    def transitions(self, history: int, most: int = 2**15) -> Transitions:
        """The latest."""
        parts = []
        for log, actions in self.episodes:
            padded = np.vstack([log[:1].repeat(history - 1, axis=0), log])
            windows = sliding_window_view(padded, history, axis=0).transpose(0, 2, 1)
            own = np.flatnonzero(actions[:-1] >= 0)
            parts.append((windows[own], actions[own], log[own + 1]))
        return Transitions(*(np.concatenate(part)[-most:] for part in zip(*parts, strict=True)))
