"""What any controller senses and gives, and the two baselines. Each steers many trials at once."""

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

from lobula.drivers.sim.gimbal_mechanics import FOCAL_WIDTHS, STEP_S, TOP_DEG_S, Build, Pairs

NFQ, OPEN_LOOP, PID = "nfq", "open-loop", "pid"


class Sighting(NamedTuple):
    offsets: Pairs
    """Of the target from the middle, right and down, in picture widths. NaN while it is lost."""
    angles_deg: Pairs
    rates: Pairs
    """What the motors have been doing since the last one."""


class Pilot(Protocol):
    def __call__(self, now: Sighting) -> Pairs:
        """The rates. The caller holds the gimbal still while the target is lost."""


class Geometry(NamedTuple):
    """What the baselines must be told of a rig. The learned policy needs none of it."""

    to_motors: Pairs
    """From angles right and down in the picture, to those that the motors must turn by."""
    delay_steps: int = 2
    top_deg_s: float = TOP_DEG_S

    @classmethod
    def of(cls, build: Build) -> "Geometry":
        return cls(
            build.signs[:, None] * np.linalg.inv(build.to_picture), delay_steps=build.delay_steps
        )

    def error_deg(self, offsets: Pairs) -> Pairs:
        return np.asarray(np.degrees(np.arctan(offsets / FOCAL_WIDTHS)) @ self.to_motors.T)


class OpenLoop:
    """Sends the servos at once to their angle at the picture's time, plus the target's offset."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._angles_deg: deque[Pairs] = deque(maxlen=geometry.delay_steps + 1)

    def __call__(self, now: Sighting) -> Pairs:
        self._angles_deg.append(now.angles_deg)
        goal_deg = self._angles_deg[0] + self._geometry.error_deg(now.offsets)
        return (goal_deg - now.angles_deg) / (self._geometry.top_deg_s * STEP_S)


class Pid:
    BOUNDS = np.array([(0.0, 0.0, 0.0, 0.0), (16.0, 40.0, 1.5, 0.9)])

    def __init__(self, geometry: Geometry, gains: npt.NDArray[np.float64]) -> None:
        """Proportional, integral and derivative, and how much the derivative is smoothed."""
        self._geometry, self._gains = geometry, np.split(gains, 4, axis=-1)
        self._sum = self._slope = np.zeros(2)
        self._last_deg: Pairs | None = None

    def __call__(self, now: Sighting) -> Pairs:
        proportional, integral, derivative, smoothing = self._gains
        error_deg, top_deg_s = self._geometry.error_deg(now.offsets), self._geometry.top_deg_s
        change_deg = 0 if self._last_deg is None else error_deg - self._last_deg
        self._last_deg = error_deg
        self._slope = smoothing * self._slope + (1 - smoothing) * np.nan_to_num(change_deg) / STEP_S
        self._sum = np.nan_to_num(self._sum + integral * error_deg * STEP_S).clip(
            -top_deg_s, top_deg_s
        )
        return (
            np.asarray(proportional * error_deg + self._sum + derivative * self._slope) / top_deg_s
        )
