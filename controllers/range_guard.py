"""What a robot's range finder says of the way ahead."""

import math

from lobula.drivers.device import RANGE, Reading

LEAST_RANGE_M = 0.5


class RangeGuard:
    """For the length of one job. Many robots have no range finder, and are never held up."""

    def __init__(self) -> None:
        self.is_blocked = False
        self.is_silent = False
        """It has answered before and does not now, so the way cannot be taken for clear."""
        self._has_answered = False

    def note(self, reading: Reading) -> None:
        answers = RANGE.name in reading.sensors
        self.is_blocked = reading.sensors.get(RANGE.name, math.inf) < LEAST_RANGE_M
        self.is_silent = self._has_answered and not answers
        self._has_answered |= answers
