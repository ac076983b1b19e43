"""Turning after an intruder, for a while."""

import numpy as np

from lobula.controllers.boxes import Pair
from lobula.controllers.surveillance.method.detection import Detection
from lobula.controllers.surveillance.method.patrol import TURN
from lobula.controllers.surveillance.method.shuffled import COMMANDS, Vector
from lobula.controllers.surveillance.method.tuning import TUNING

_KEPT = 0.99


class Pursuit:
    """It only turns, as a sweep does, and so stays within the scene that has been learned.

    Which way a turn moves the picture, and how far, it sees from the patrol's own turns.
    """

    def __init__(self) -> None:
        self._products, self._squares = np.zeros(2), 0.0

    def note(self, done: Vector, detection: Detection) -> None:
        """`done` is what the motors did to give that picture."""
        if turn := done[TURN]:
            self._products = _KEPT * self._products + turn * detection.motion[[2, 5]]
            self._squares = _KEPT * self._squares + turn**2

    def towards(self, offset_widths: Pair, most_power: float, lag_steps: int) -> Vector:
        """The command that brings that place nearer to the middle of the picture."""
        wanted = np.zeros(COMMANDS)
        if length := np.hypot(*self._products):
            ahead_widths = -offset_widths @ self._products / length
            beyond_widths = np.sign(ahead_widths) * max(abs(ahead_widths) - TUNING.calm_widths, 0)
            # What is ordered shows only after the lag, so a late camera must be gentler.
            step_widths = beyond_widths * TUNING.pursuit_gain / (1 + lag_steps)
            wanted[TURN] = np.clip(step_widths * self._squares / length, -most_power, most_power)
        return wanted
