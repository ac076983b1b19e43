"""What any controller senses and gives, and the two baselines. Each steers many trials at once."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

CONTROLLERS = NFQ, OPEN_LOOP, PID = "nfq", "open-loop", "pid"
EPISODE_S, SETTLING_S = 10.0, 1.0
MOST_RATE_HZ = 20.0
"""A policy's memory and discount count steps, so they would span too little at a higher rate."""
USUAL_VIEW_DEG, USUAL_DELAY_S, USUAL_TOP_DEG_S = 60.0, 0.1, 120.0
"""What is assumed of a rig until its description or learning tells better."""

Pairs = npt.NDArray[np.float64]
"""One row for each trial: pan and tilt, or right and down."""
Errors = npt.NDArray[np.float64]
"""Trials × steps after `SETTLING_S`, in degrees."""


def focal_widths_at(view_deg: float) -> float:
    return 0.5 / math.tan(math.radians(view_deg / 2))


def rms(errors_deg: Errors) -> float:
    known = errors_deg[np.isfinite(errors_deg)]
    return float(np.sqrt(np.mean(known**2))) if known.size else math.nan


class TargetSighting(NamedTuple):
    """What is sensed at one step."""

    offsets: Pairs
    """Of the target from the middle, right and down, in picture widths. NaN while it is lost."""
    angles_deg: Pairs
    rates: Pairs
    """What the motors have been doing since the last one."""


class ControlLaw(Protocol):
    """Turns sightings into rates, and may remember the earlier ones."""

    def __call__(self, now: TargetSighting) -> Pairs:
        """The rates. The caller holds the gimbal still while the target is lost."""


class Geometry(NamedTuple):
    """What the baselines must be told of a rig. The learned policy needs none of it."""

    to_motors: Pairs
    """From angles right and down in the picture, to those that the motors must turn by."""
    delay_steps: int
    top_deg_s: float = USUAL_TOP_DEG_S
    step_s: float = 1 / MOST_RATE_HZ
    focal_widths: float = focal_widths_at(USUAL_VIEW_DEG)

    def steps_in(self, seconds: float) -> int:
        return round(seconds / self.step_s)

    def error_deg(self, offsets: Pairs) -> Pairs:
        return np.asarray(np.degrees(np.arctan(offsets / self.focal_widths)) @ self.to_motors.T)


class OpenLoop:
    """Sends the servos at once to their angle at the picture's time, plus the target's offset."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._angles_deg: deque[Pairs] = deque(maxlen=geometry.delay_steps + 1)

    def __call__(self, now: TargetSighting) -> Pairs:
        self._angles_deg.append(now.angles_deg)
        goal_deg = self._angles_deg[0] + self._geometry.error_deg(now.offsets)
        return (goal_deg - now.angles_deg) / (self._geometry.top_deg_s * self._geometry.step_s)


class Pid:
    """Turns by the error in degrees, its sum and its smoothed slope."""

    BOUNDS = np.array([(0.0, 0.0, 0.0, 0.0), (16.0, 40.0, 1.5, 0.9)])

    def __init__(self, geometry: Geometry, gains: npt.NDArray[np.float64]) -> None:
        """Proportional, integral and derivative, and how much the derivative is smoothed."""
        self._geometry, self._gains = geometry, np.split(gains, 4, axis=-1)
        self._sum = self._slope = np.zeros(2)
        self._last_deg: Pairs | None = None

    def __call__(self, now: TargetSighting) -> Pairs:
        proportional, integral, derivative, smoothing = self._gains
        error_deg, top_deg_s = self._geometry.error_deg(now.offsets), self._geometry.top_deg_s
        step_s = self._geometry.step_s
        change_deg = 0 if self._last_deg is None else error_deg - self._last_deg
        self._last_deg = error_deg
        self._slope = smoothing * self._slope + (1 - smoothing) * np.nan_to_num(change_deg) / step_s
        sum_deg_s = np.nan_to_num(self._sum + integral * error_deg * step_s)
        self._sum = sum_deg_s.clip(-top_deg_s, top_deg_s)
        speed_deg_s = proportional * error_deg + self._sum + derivative * self._slope
        return np.asarray(speed_deg_s / top_deg_s)


Steering = Callable[[TargetSighting], Pairs]
"""Unlike a control law, it is also asked while the target is lost."""


def still(_now: TargetSighting) -> Pairs:
    return np.zeros((1, 2))


class HoldWhileLost:
    """Stands still while the target is lost, and starts a new law once it is found."""

    def __init__(self, new_law: Callable[[], ControlLaw]) -> None:
        self._new_law = new_law
        self.law: ControlLaw | None = None

    def __call__(self, now: TargetSighting) -> Pairs:
        if np.isnan(now.offsets).any():
            self.law = None
            return still(now)
        self.law = self.law or self._new_law()
        return self.law(now)
