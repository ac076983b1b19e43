"""For what is costly to draw, and changes faster than anybody can read it."""

import math
import time


class Throttle:
    """Lets something happen at most once in a period."""

    def __init__(self, every_s: float) -> None:
        self._every_s, self._passed_s = every_s, -math.inf

    def passes(self) -> bool:
        """True once in each period."""
        if is_due := (now_s := time.monotonic()) - self._passed_s >= self._every_s:
            self._passed_s = now_s
        return is_due
