"""Requests that are repeated until answered, and the link quality that follows from them."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from lobula.drivers.errors import DeviceError

SILENCE_S = 0.3
"""After this long without a byte, a reply counts as missed."""

Reply = TypeVar("Reply")

_PATIENCE_S = 0.5  # two silences, so that a dead link is known within a second
_LEAST_TRIES, _MOST_TRIES = 2, 5
_QUALITY_WINDOW = 100


class BadReply(Exception):
    """The reply did not come, or made no sense. The text says which."""


class Exchanges:
    """Retries one link's requests, and keeps count of how many were answered."""

    def __init__(self, remedy: str) -> None:
        """`remedy` ends the message of a device that does not answer."""
        self._remedy = remedy
        self._answered: deque[bool] = deque(maxlen=_QUALITY_WINDOW)

    @property
    def quality_percent(self) -> float:
        return 100 * sum(self._answered) / max(len(self._answered), 1)

    def run(self, attempt: Callable[[], Reply], patience_s: float = _PATIENCE_S) -> Reply:
        """Repeat while it raises `BadReply`, and in the end raise `DeviceError`."""
        started_s, tries = time.monotonic(), 0
        most_tries = _MOST_TRIES * patience_s / _PATIENCE_S
        while True:
            tries += 1
            try:
                reply = attempt()
            except BadReply as problem:
                self._answered.append(False)
                out_of_time = time.monotonic() - started_s > patience_s
                if tries >= most_tries or (out_of_time and tries >= _LEAST_TRIES):
                    raise DeviceError(f"The robot {problem}. {self._remedy}") from None
            else:
                self._answered.append(True)
                return reply
