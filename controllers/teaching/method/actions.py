"""From a teacher's motor commands to a few actions."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

_NO_TURN, _NO_SPEED = 0.25, 0.15
_RARE_STEPS = 5
_NAMES = (
    ("Back left", "Back", "Back right"),
    ("Spin left", "Stop", "Spin right"),
    ("Left", "Forward", "Right"),
)

Commands = npt.NDArray[np.float64]
"""Rows of left and right."""


class Actions(NamedTuple):
    """The few actions into which a teacher's commands fall."""

    names: tuple[str, ...]
    commands: Commands
    thresholds: tuple[float, float]
    """The least speed and the least turn that count as any."""

    @classmethod
    def of(cls, commands: Commands) -> "Actions":
        """Speed and turn each have three levels, and an action is the mean of its commands."""
        speeds, turns = _parts(commands).T
        usual = [
            np.percentile(abs(part[part != 0]), 95) if part.any() else 1 for part in (speeds, turns)
        ]
        thresholds = float(_NO_SPEED * usual[0]), float(_NO_TURN * usual[1])
        named = _named(commands, thresholds)
        least = min(_RARE_STEPS, len(commands) / 9)
        names = tuple(name for line in _NAMES for name in line if (named == name).sum() >= least)
        means = [
            (0, 0) if name == "Stop" else commands[named == name].mean(axis=0) for name in names
        ]
        return cls(names, np.array(means, float), thresholds)

    @property
    def levels(self) -> npt.NDArray[np.int64]:
        """Each action's level of speed, and of turn."""
        return np.array([np.argwhere(np.array(_NAMES) == name)[0] for name in self.names])

    def labels(self, commands: Commands) -> npt.NDArray[np.int64]:
        """A command of a kind too rare to be an action goes to the nearest one."""
        own = _named(commands, self.thresholds)[:, None] == np.array(self.names)
        distances = np.linalg.norm(commands[:, None] - self.commands, axis=2)
        return np.asarray(np.where(own, -1, distances).argmin(axis=1))


def gait(name: str) -> str:
    """Actions of one gait differ only in how much they steer, so their commands may be blended."""
    back, _, forward = _NAMES
    return "Back" if name in back else "Forward" if name in forward else name


def _parts(commands: Commands) -> Commands:
    return np.asarray(commands @ np.array([[0.5, 0.5], [0.5, -0.5]]))


def _named(commands: Commands, thresholds: tuple[float, float]) -> npt.NDArray[np.str_]:
    parts = _parts(commands)
    speed, turn = (1 + np.sign(parts) * (abs(parts) > thresholds)).astype(int).T
    return np.asarray(np.array(_NAMES)[speed, turn])
