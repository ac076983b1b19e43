"""Where a slow head points, from what it was told and what little it reports. No clock is read."""

from collections import deque

import numpy as np
import numpy.typing as npt

Pair = npt.NDArray[np.float64]
"""Pan and tilt."""

_CORNERS_KEPT = 400
_MOST_FIRST_TURN_DEG = 10.0  # a sixth of a usual view, so that a target stays well in it
_TRUST_IN_MOTION = 0.3  # such a report is off by the speed times its unknown age


class _Course:
    """The angles that speeds add up to."""

    def __init__(self) -> None:
        self._corners = deque([(0.0, np.zeros(2), np.zeros(2))], maxlen=_CORNERS_KEPT)

    def turn(self, time_s: float, speeds_deg_s: Pair) -> None:
        if not np.array_equal(speeds_deg_s, self._corners[-1][2]):
            self._corners.append((time_s, self.at(time_s), speeds_deg_s))

    def at(self, time_s: float) -> Pair:
        earlier = (corner for corner in reversed(self._corners) if corner[0] <= time_s)
        since_s, angles_deg, speeds_deg_s = next(earlier, self._corners[0])
        return angles_deg + speeds_deg_s * (time_s - since_s)


class Reckoning:
    """It gives the angles at which the head will be once it has done all that was ordered.

    So a job sees a unit that obeys at once, with a late picture, and does not order a turn twice.
    """

    def __init__(self, top_deg_s: float, travel_deg: tuple[float, float]) -> None:
        self.is_reported = False
        """Whether the reported position has ever changed. Many cameras give a made-up one."""
        self._top_deg_s, self._travel_deg = top_deg_s, np.array(travel_deg)
        self._ordered, self._obeyed = _Course(), _Course()
        self._unordered_deg, self._correction_deg = np.zeros(2), np.zeros(2)
        self._first_report_deg: Pair | None = None

    def order(self, time_s: float, rates: Pair) -> None:
        self._ordered.turn(time_s, rates * self._top_deg_s)

    def first_rates(self, rates: Pair, lasting_s: float) -> Pair:
        """A first command may be meant for a moment only, but cannot be taken back so soon."""
        turn_deg = float(np.hypot(*rates)) * self._top_deg_s * lasting_s
        return rates * _MOST_FIRST_TURN_DEG / max(turn_deg, _MOST_FIRST_TURN_DEG)

    def mean_rates(self, since_s: float, until_s: float) -> Pair:
        turn_deg = self._ordered.at(until_s) - self._ordered.at(since_s)
        return turn_deg / ((until_s - since_s) * self._top_deg_s)

    def obeyed(self, sent_s: float, answered_s: float, rates: Pair, lasting_s: float) -> None:
        """The camera has taken these rates, which stand for all that was ordered until `sent_s`."""
        taken_s, speeds_deg_s = (sent_s + answered_s) / 2, rates * self._top_deg_s
        self._obeyed.turn(taken_s, speeds_deg_s)
        self._unordered_deg = self._obeyed.at(taken_s + lasting_s) - self._ordered.at(sent_s)

    def report(self, asked_s: float, answered_s: float, angles_deg: Pair) -> None:
        if self._first_report_deg is None:
            self._first_report_deg = angles_deg
        else:
            self.is_reported |= not np.array_equal(angles_deg, self._first_report_deg)
            if not self.is_reported:
                return
        error_deg = angles_deg - self._obeyed.at((asked_s + answered_s) / 2) - self._correction_deg
        is_still = np.array_equal(self._obeyed.at(asked_s), self._obeyed.at(answered_s))
        self._correction_deg += error_deg if is_still else _TRUST_IN_MOTION * error_deg

    def angles_deg(self, time_s: float) -> Pair:
        angles_deg = self._ordered.at(time_s) + self._unordered_deg + self._correction_deg
        # Without reports, it may have started at either end of its travel.
        most_deg = self._travel_deg / 2 if self.is_reported else self._travel_deg
        within_deg = angles_deg.clip(-most_deg, most_deg)
        self._correction_deg += within_deg - angles_deg  # a head at its end stop goes no further
        return within_deg
