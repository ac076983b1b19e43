"""The episodes that a gimbal has lived through, and their file."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

from lobula.controllers.gimbal.recipe import OFFSET, Log
from lobula.controllers.outputs import OutputKind
from lobula.drivers.arrays import names_of_arrays, reading_arrays, write_arrays

VERSION = 1
TRANSITIONS = OutputKind(
    "file of transitions",
    lambda path: {"version", "rig", "log", "actions"} <= names_of_arrays(path),
    homes=("gimbal/*.npz",),
)


class Episode(NamedTuple):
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
    windows: Log
    """The latest rows of the log at each step."""
    actions: npt.NDArray[np.int64]
    outcomes: Log
    """The row that came next."""


@dataclass(frozen=True)
class Experience:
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

    def save(self, path: Path) -> None:
        logs, actions = zip(*self.episodes, strict=True)
        facts = {"rig": self.rig, "efforts": self.efforts, "carries": self.carries}
        steps = {"log": np.vstack(logs), "actions": np.concatenate(actions)}
        write_arrays(path, VERSION, {**facts, **steps, "lengths": list(map(len, logs))})

    @classmethod
    def load(cls, path: Path) -> "Experience":
        with reading_arrays(path, VERSION, "a gimbal's transitions") as stored:
            ends, efforts = np.cumsum(stored["lengths"])[:-1], tuple(stored["efforts"].tolist())
            episodes = map(Episode, *(np.split(stored[name], ends) for name in Episode._fields))
            return cls(str(stored["rig"]), efforts, int(stored["carries"]), tuple(episodes))
