"""Time: the order in which things happened, and a fixed rate on the monotonic clock."""

import itertools
import time
from typing import NewType

Moment = NewType("Moment", int)
"""Tells whether a stop came after a request. A clock may give two events the same time."""

_moments = itertools.count(1)


def now() -> Moment:
    """Later than any before it."""
    return Moment(next(_moments))


class Metronome:
    """Beats keep to their grid when work is a little late; missed ones are not made up."""

    def __init__(self, rate_hz: float | None) -> None:
        """With no rate, every beat is due at once."""
        self._period_s = 1 / rate_hz if rate_hz else 0.0
        self._due_s = time.monotonic()

    @property
    def remaining_s(self) -> float:
        return max(self._due_s - time.monotonic(), 0.0)

    def beat(self) -> None:
        """Note that the beat that was due has begun."""
        now_s = time.monotonic()
        self._due_s += self._period_s
        if self._due_s < now_s:
            self._due_s = now_s + self._period_s
