"""Fits the looming eye to a rover whose speed and steering are not those it was bred for."""

import math

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.gearing import Gearing
from lobula.controllers.evolution.method.looming import BANDS, CELL_PX, SECTORS, Floats, LoomingEye
from lobula.drivers.bodies import BODIES, PERIOD_S
from lobula.drivers.device import Description, Image

BLIND_LOOKS = 3
"""In a row, after which it stops. One or two are usual in a sharp turn before a plain wall."""

_BRED = BODIES["rover"]
_FIRST_SPEED_GUESS_M_S = 0.8  # high, so that the first commands are gentle
_SPEEDS_M_S, _WIDENINGS = (0.05, 5.0), (0.5, 4.0)
_SPEED_UPTAKE, _TURN_MEMORY = 0.25, 0.98
_TRUSTED_TURN_RAD = 0.5  # the rover's own account weighs as much as this much turning
_LEAST_TRAVEL_M = 0.004  # less than this measures nothing
_MOST_PERIODS = 4
_TRAVELS_M, _MOST_TURN_RAD = (-0.05, 0.2), 0.45  # beyond these, a sensor is at fault
_LEAST_CHANGE_GREY2 = 4.0  # in any cell; ten times what a usual sensor's noise gives
_STUCK_PERIODS = 30


class RoverSight:
    """A slow rover looks less often, so that it goes as far between looks as a quick one.

    It learns from its pictures how much it really turns. If it does not know its speed, it learns
    that too, from how fast the floor goes by.
    """

    def __init__(self, description: Description) -> None:
        view_rad = math.radians(description.field_of_view_deg or 0) or _BRED.view_rad
        self.eye = LoomingEye(_BRED.view_rad, view_rad)
        self._guessed_m_s = _FIRST_SPEED_GUESS_M_S
        self._seen_turns_rad = self._steered_turns_rad = _TRUSTED_TURN_RAD
        self._rolled_m, self._periods = np.zeros(2), _MOST_PERIODS
        self._blind_looks, self._still_periods = BLIND_LOOKS, 0

    @property
    def is_stuck(self) -> bool:
        """Whether its wheels have turned for seconds, and nothing in the picture has moved."""
        return self._still_periods >= _STUCK_PERIODS

    @property
    def is_blind(self) -> bool:
        return self._blind_looks >= BLIND_LOOKS

    def gearing(self, description: Description) -> Gearing:
        top_m_s = description.top_speed_m_s or self._guessed_m_s * (description.speed_limit or 1.0)
        widening = _wheel_base_m(description) / _BRED.motor_spacing_m / self._turn_gain
        return Gearing(_BRED.top_speed_m_s, top_m_s, float(np.clip(widening, *_WIDENINGS)))

    @property
    def _turn_gain(self) -> float:
        return self._seen_turns_rad / self._steered_turns_rad

    def follow(
        self, image: Image, wheels_m_s: npt.NDArray[np.float64], description: Description
    ) -> bool:
        """Call it every period. It tells whether the eye has had a new look."""
        self._rolled_m += wheels_m_s * PERIOD_S
        self._periods += 1
        slowness = round(_BRED.top_speed_m_s / self.gearing(description).top_m_s)
        if self._periods < min(slowness, _MOST_PERIODS) and not self._blind_looks:
            return False
        (left_m, right_m), periods = self._rolled_m, self._periods
        self._rolled_m, self._periods = np.zeros(2), 0
        travel_m = np.clip((left_m + right_m) / 2, *_TRAVELS_M)
        steered_rad = (right_m - left_m) / _wheel_base_m(description)
        turn_rad = np.clip(steered_rad * self._turn_gain, -_MOST_TURN_RAD, _MOST_TURN_RAD)
        before = self.eye.retina
        self.eye.see(image, travel_m, turn_rad)
        self._blind_looks = 0 if self.eye.sees_enough else self._blind_looks + 1
        if self.eye.sees_enough and steered_rad:
            # Sums, since a picture may come a period or two after the turn that it shows.
            self._seen_turns_rad = _remembered(self._seen_turns_rad, self.eye.turn_rad)
            self._steered_turns_rad = _remembered(self._steered_turns_rad, steered_rad)
        if description.top_speed_m_s is None and travel_m > _LEAST_TRAVEL_M:
            change = np.clip(self.eye.floor_ratio(), 0.5, 2.0) ** _SPEED_UPTAKE
            self._guessed_m_s = float(np.clip(self._guessed_m_s * change, *_SPEEDS_M_S))
        if _differ(self.eye.retina, before):
            self._still_periods = 0
        elif max(abs(left_m), abs(right_m)) > _LEAST_TRAVEL_M:
            self._still_periods += periods
        return True


def _differ(now: Floats, before: Floats) -> bool:
    cells = (now - before).reshape(SECTORS, CELL_PX, BANDS, CELL_PX)
    return bool(cells.var(axis=(1, 3)).max() > _LEAST_CHANGE_GREY2)


def _wheel_base_m(description: Description) -> float:
    return description.wheel_base_m or _BRED.motor_spacing_m


def _remembered(sum_rad: float, turn_rad: float) -> float:
    """With no turns, it goes back to `_TRUSTED_TURN_RAD`."""
    return _TRUSTED_TURN_RAD + (sum_rad - _TRUSTED_TURN_RAD) * _TURN_MEMORY + abs(turn_rad)


def warm_up() -> None:
    LoomingEye(_BRED.view_rad, _BRED.view_rad).see(np.zeros((120, 160), np.uint8), 0.0, 0.0)
