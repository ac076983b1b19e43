"""How long work tells of its progress, and learns that it should stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """How far some long work has come."""

    done: float = 0
    total: float = 0
    """0 where the amount of work is not known."""
    note: str = ""
    details: tuple[Any, ...] = ()
    """More for a panel to show, such as a training curve."""


class Cancelled(Exception):
    """Raised inside long work, from its `Report`, to end it."""


Report = Callable[[Progress], None]
"""Long work calls this often. It blocks while the work is paused, and may raise `Cancelled`."""


def unwatched(_progress: Progress) -> None:
    """The `Report` for work that nobody follows."""


def minutes_and_seconds(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes}:{seconds:02}"
