"""Where a robot has been, as far as its own sensors tell."""

import math
from collections import deque

from lobula.drivers.device import (
    AIRSPEED,
    LEFT_SPEED,
    LEFT_TRAVEL,
    RIGHT_SPEED,
    RIGHT_TRAVEL,
    SPEED,
    Description,
    Reading,
)

_MOST_POINTS = 2000
_LEAST_STEP_M = 0.005
_LONGEST_GAP_S = 1.0


def _rolled_m(last: Reading, reading: Reading, description: Description) -> list[float]:
    """By each wheel's counter, or else its measured speed, or else what it was told."""
    sensors, gap_s = reading.sensors, reading.time_s - last.time_s
    if LEFT_TRAVEL.name in sensors and LEFT_TRAVEL.name in last.sensors:
        return [
            sensors[each.name] - last.sensors[each.name] for each in (LEFT_TRAVEL, RIGHT_TRAVEL)
        ]
    if LEFT_SPEED.name in sensors:
        return [sensors[each.name] * gap_s for each in (LEFT_SPEED, RIGHT_SPEED)]
    most_m = (description.top_speed_m_s or 0) * gap_s
    return [reading.command.left * most_m, reading.command.right * most_m]


class Odometer:
    """Takes the pose that a robot reports, or adds up its wheels' travel. For the link's thread."""

    def __init__(self) -> None:
        self.points_m: deque[tuple[float, float]] = deque(maxlen=_MOST_POINTS)
        """The trail, oldest first. Other threads read a `copy` of it."""
        self.heading_rad = 0.0
        self.speed_m_s: float | None = None
        self._x_m = self._y_m = 0.0
        self._last: Reading | None = None

    def note(self, reading: Reading, description: Description) -> None:
        sensors, last, self._last = reading.sensors, self._last, reading
        self.speed_m_s = sensors.get(SPEED.name, sensors.get(AIRSPEED.name))
        if {"x", "y", "heading"} <= sensors.keys():
            self._x_m, self._y_m = sensors["x"], sensors["y"]
            self.heading_rad = math.radians(sensors["heading"])
        elif not description.wheel_base_m:
            return
        elif last and 0 < reading.time_s - last.time_s < _LONGEST_GAP_S:
            left_m, right_m = _rolled_m(last, reading, description)
            self.speed_m_s = (left_m + right_m) / 2 / (reading.time_s - last.time_s)
            self._roll((left_m + right_m) / 2, (right_m - left_m) / description.wheel_base_m)
        place = self._x_m, self._y_m
        if not self.points_m or math.dist(place, self.points_m[-1]) >= _LEAST_STEP_M:
            self.points_m.append(place)

    def _roll(self, ahead_m: float, turn_rad: float) -> None:
        if math.isfinite(ahead_m):  # one missing reading must not end the trail for good
            self._x_m += ahead_m * math.cos(self.heading_rad + turn_rad / 2)
            self._y_m += ahead_m * math.sin(self.heading_rad + turn_rad / 2)
            self.heading_rad += turn_rad
