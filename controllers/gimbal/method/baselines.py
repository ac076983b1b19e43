"""The classical controllers, and the search for their gains."""

from collections import deque
from collections.abc import Callable

import numpy as np

from lobula.controllers.gimbal.method.steering import Floats, Geometry, Pairs, TargetSighting

CANDIDATES = 48
_ELITE, _ROUNDS = 8, 14
_WIDENING = 1.5  # the elite's own spread would shrink before it has found the best


class _Bearings:
    """Where the target was: the motors' angle at the picture's time, plus its offset."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._angles_deg: deque[Pairs] = deque(maxlen=geometry.delay_steps + 1)

    def __call__(self, now: TargetSighting) -> Pairs:
        self._angles_deg.append(now.angles_deg)
        return self._angles_deg[0] + self._geometry.error_deg(now.offsets)


class OpenLoop:
    """Sends the servos at once to the target's bearing."""

    def __init__(self, geometry: Geometry) -> None:
        self._motors, self._bearings = geometry.motors, _Bearings(geometry)

    def __call__(self, now: TargetSighting) -> Pairs:
        motors, turn_deg = self._motors, np.nan_to_num(self._bearings(now) - now.angles_deg)
        return turn_deg / (motors.top_deg_s * motors.step_s * motors.command_steps)


class Pid:
    """Turns by the error in degrees, its sum and its smoothed slope."""

    BOUNDS = np.array([(0.0, 0.0, 0.0, 0.0), (16.0, 40.0, 1.5, 0.9)])

    def __init__(self, geometry: Geometry, gains: Floats) -> None:
        """Proportional, integral and derivative, and how much the derivative is smoothed."""
        self._geometry, self._gains = geometry, np.split(gains, 4, axis=-1)
        self._sum = self._slope = np.zeros(2)
        self._last_deg = np.full(2, np.nan)

    def __call__(self, now: TargetSighting) -> Pairs:
        proportional, integral, derivative, smoothing = self._gains
        step_s, top_deg_s = self._geometry.motors[:2]
        seen_deg = self._geometry.error_deg(now.offsets)
        error_deg, change_deg = np.nan_to_num([seen_deg, seen_deg - self._last_deg])
        self._last_deg = seen_deg
        self._slope = smoothing * self._slope + (1 - smoothing) * change_deg / step_s
        self._sum = (self._sum + integral * error_deg * step_s).clip(-top_deg_s, top_deg_s)
        speed_deg_s = proportional * error_deg + self._sum + derivative * self._slope
        return np.asarray(speed_deg_s / top_deg_s)


class Predictor:
    """Runs an alpha-beta-gamma filter on the target's bearing, and steers to where it will be."""

    BOUNDS = np.array([(0.7, 0.1, 0.0, 0.0, 0.0, 0.0), (1.3, 2.0, 0.4, 1.5, 4.0, 1.0)])

    def __init__(self, geometry: Geometry, gains: Floats) -> None:
        """The filter's three, then how it turns by the gap, the target's speed and its own."""
        self._geometry, self._gains = geometry, np.split(gains, 6, axis=-1)
        self._bearings = _Bearings(geometry)
        self._last_deg: Pairs | None = None
        # The filter counts time in steps.
        self._bearing_deg = self._speed = self._acceleration = np.zeros(2)

    def __call__(self, now: TargetSighting) -> Pairs:
        alpha, beta, gamma, stiffness, lead, braking = self._gains
        motors, seen_deg = self._geometry.motors, self._bearings(now)
        if self._last_deg is None:
            self._bearing_deg, self._last_deg = np.nan_to_num(seen_deg), now.angles_deg
        acceleration = np.where(np.isnan(seen_deg), 0, self._acceleration)
        expected_deg = self._bearing_deg + self._speed + acceleration / 2
        miss_deg = np.nan_to_num(seen_deg - expected_deg)
        self._bearing_deg = expected_deg + alpha * miss_deg
        self._speed = self._speed + acceleration + beta * miss_deg
        self._acceleration = acceleration + gamma**2 * miss_deg
        speed = self._speed + self._acceleration * (self._geometry.delay_steps + 1) / 2
        gap_deg = (self._bearing_deg - now.angles_deg) / motors.command_steps
        turned_deg, self._last_deg = now.angles_deg - self._last_deg, now.angles_deg
        turn_deg = stiffness * gap_deg + lead * speed - braking * turned_deg
        return np.asarray(turn_deg / (motors.top_deg_s * motors.step_s))


def best_gains(bounds: Floats, costs: Callable[[Floats], Floats]) -> Floats:
    """By the cross-entropy method. `costs` is given `CANDIDATES` rows of gains at a time."""
    rng, (low, high) = np.random.default_rng(0), bounds
    # Most of the first are small, since a late rig is unstable with any others.
    gains = low + (high - low) * rng.random((CANDIDATES, len(low))) ** 2
    for _ in range(_ROUNDS):
        elite = gains[np.argsort(costs(gains))[:_ELITE]]
        spread = _WIDENING * np.cov(elite.T) + np.diag(0.2 * elite.var(axis=0))
        others = rng.multivariate_normal(elite[: _ELITE // 2].mean(axis=0), spread, CANDIDATES - 1)
        gains = np.vstack([elite[0], others.clip(low, high)])
    return np.asarray(gains[0])
