"""Where the target will be, from late pictures whose delay is not quite known.

The target's bearing from the gimbal's base is a smooth course plus two tones of sway. Each axis has
a bank of extended Kalman filters, one for each guess at the two frequencies, weighted by how well
each has foreseen the pictures (Magill's multiple-model estimator). The delay is part of the state.

This module sets the filters up, and `filter_bank` runs them. Importing it loads numba.
"""

import math
from typing import NamedTuple

import numpy as np

from lobula.controllers.gimbal.method.filter_bank import (
    ACCELERATION,
    BEARING,
    CHANNEL,
    FILTERS,
    GUESSES,
    LATENESS,
    SIZE,
    SPEED,
    TAYLOR_TERMS,
    TONE_SPEEDS,
    TONES,
    RigFacts,
    take_step,
)
from lobula.controllers.gimbal.method.rig_model import Sight, behind_backlash, smearing
from lobula.controllers.gimbal.method.steering import Floats, MotorFacts, Pairs
from lobula.drivers.kernels.lanes import LANES, aligned_zeros


class _Settings(NamedTuple):
    """What is the same for every rig. All else is fitted, and is in a `Sight`."""

    lowest_sway_share: float = 0.25
    """Of the highest frequency. A slower sway passes for the target's own course."""
    push_memory_s: float = 1.0
    """For how long a target keeps its acceleration."""
    wander_memory_s: float = 3.0
    """For how long the delay stays much as it is."""
    doubted_deg: float = 3.0
    """The error of a picture that was taken before the first known angles."""


_SETTINGS = _Settings()


def _exponential(matrices: Floats) -> Floats:
    halvings = 16
    small = matrices / 2**halvings
    return np.linalg.matrix_power(np.eye(SIZE) + small + small @ small / 2, 2**halvings)


def _dynamics(sight: Sight, guesses: int) -> Floats:
    """For each guess, the matrix from the state to its rate of change."""
    # A golden-ratio lattice covers the pairs of frequencies evenly, and repeats no frequency.
    higher = np.sqrt((np.arange(guesses) + 0.5) / guesses)
    lower = higher * ((np.arange(guesses) + 0.5) * (math.sqrt(5) - 1) / 2 % 1)
    lowest = _SETTINGS.lowest_sway_share
    shares = lowest + (1 - lowest) * np.column_stack([higher, lower])
    rad_s = math.tau * sight.highest_sway_hz * shares
    matrices = np.zeros((guesses, SIZE, SIZE))
    matrices[:, BEARING, SPEED] = matrices[:, SPEED, ACCELERATION] = 1
    matrices[:, ACCELERATION, SPEED] = -((sight.target_deg_s2 / sight.target_deg_s) ** 2)
    matrices[:, ACCELERATION, ACCELERATION] = -1 / _SETTINGS.push_memory_s
    matrices[:, TONES, TONE_SPEEDS], matrices[:, TONE_SPEEDS, TONES] = rad_s, -rad_s
    matrices[:, LATENESS, LATENESS] = -1 / _SETTINGS.wander_memory_s
    return matrices


def _in_lanes(by_guess: Floats) -> Floats:
    return np.moveaxis(by_guess.reshape(-1, LANES, *by_guess.shape[1:]), 1, -1)


class Forecaster:
    """Its state is of the moment that a picture of the usual delay shows."""

    def __init__(
        self, sight: Sight, step_s: float, first_deg: Pairs, steps_ahead: int = 0, guesses: int = 64
    ) -> None:
        """`first_deg` is where the motors are. The guesses fill a whole number of `LANES`."""
        self._sight, self._steps = sight, 0
        self._to_picture, self._geometry = np.array(sight.to_picture), sight.geometry
        self._rig = RigFacts(
            step_s, *(float(getattr(sight, name)) for name in RigFacts._fields[1:])
        )
        dynamics = _dynamics(sight, guesses) * step_s
        reading = np.isin(np.arange(SIZE), [BEARING, *TONES]).astype(float)
        slopes = [reading @ np.linalg.matrix_power(dynamics, n) for n in range(TAYLOR_TERMS)]
        self._guesses = aligned_zeros((guesses // LANES,), GUESSES)
        self._guesses["transition"] = _in_lanes(_exponential(dynamics))
        self._guesses["readings"] = _in_lanes(np.stack(slopes, axis=2))
        ahead = sight.delay_steps + np.arange(-1, steps_ahead + 1)
        readings_ahead = reading @ _exponential(ahead[:, None, None] * dynamics[:, None])
        self._readings_ahead = np.moveaxis(_in_lanes(readings_ahead), 1, -1).reshape(-1, len(ahead))

        spreads, drifts, kicks = np.zeros((3, SIZE))
        spreads[:3] = 3 * _SETTINGS.doubted_deg, sight.target_deg_s, sight.target_deg_s2
        spreads[[*TONES, *TONE_SPEEDS]], spreads[LATENESS] = sight.sway_deg, sight.wander_steps
        drifts[ACCELERATION] = 2 * sight.target_deg_s2**2 / _SETTINGS.push_memory_s
        drifts[[*TONE_SPEEDS]] = sight.sway_drift_deg**2
        drifts[LATENESS] = 2 * sight.wander_steps**2 / _SETTINGS.wander_memory_s
        kicks[SPEED] = sight.target_deg_s2**2 * step_s
        kicks[[*TONE_SPEEDS]] = sight.sway_drift_deg**2 / 3
        self._drifts, self._kicks = drifts * step_s, kicks * step_s

        self._camera_deg = first_deg
        remembered = (
            math.ceil(sight.delay_steps + 4 * sight.wander_steps + 2 * sight.smear_steps) + 2
        )
        self._smearing = smearing(remembered, sight.smear_steps)
        self._views_deg = np.tile(self._view_deg(), (remembered, 1))
        """Where the camera pointed, the newest first."""

        self._channels = np.zeros(first_deg.size, CHANNEL)
        self._banks = aligned_zeros((first_deg.size, guesses // LANES), FILTERS)
        self._banks["mean"][:, :, BEARING] = self._view_deg()[:, None, None]
        self._banks["covariance"] = np.diag(spreads**2)[..., None]
        self._banks["weight"] = 1 / guesses

    def bearings_deg(self) -> Floats:
        """Trials × motors × steps, from the last one through the present to `steps_ahead`."""
        weighted = self._banks["mean"] * self._banks["weight"][:, :, None]
        pictured = weighted.reshape(-1, 2, len(self._readings_ahead)) @ self._readings_ahead
        return np.asarray(self._geometry.to_motors @ pictured)

    def update(self, offsets: Pairs, angles_deg: Pairs) -> Floats:
        """Take in a step. Gives each trial's surprise at it: the negative log-likelihood."""
        sight, views_deg = self._sight, self._views_deg
        self._steps += 1
        self._camera_deg = behind_backlash(self._camera_deg, angles_deg, sight.backlash_deg)
        views_deg[1:], views_deg[0] = views_deg[:-1], self._view_deg()
        pictured = round(sight.delay_steps)
        self._channels["turn_deg"] = views_deg[pictured] - views_deg[pictured + 1]
        self._channels["seen_deg"] = self._geometry.picture_deg(offsets).ravel()
        return take_step(
            self._banks,
            self._channels,
            self._guesses,
            self._rig,
            self._drifts,
            self._kicks,
            views_deg.T @ self._smearing.T,
            _SETTINGS.doubted_deg**2 if self._steps <= sight.delay_steps + 1 else 0.0,
        )

    def _view_deg(self) -> Floats:
        return np.asarray(self._camera_deg @ self._to_picture.T).ravel()


def warm_up() -> None:
    sight, at_rest = Sight(to_picture=((1, 0), (0, 1)), delay_steps=0), np.zeros((1, 2))
    Forecaster(sight, MotorFacts().step_s, at_rest).update(at_rest, at_rest)
