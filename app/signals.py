"""The signals that ask a program to end."""

import signal
from collections.abc import Callable
from types import FrameType


def refuse_suspension() -> None:
    """A suspended station would leave its robots to their guardians, so Ctrl+Z acts as Ctrl+C."""
    if hasattr(signal, "SIGTSTP"):
        signal.signal(signal.SIGTSTP, lambda *_: signal.raise_signal(signal.SIGINT))


def on_ending_signals(handler: Callable[[int, FrameType | None], object]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        # `nohup` asks for a hang-up to be ignored, and is obeyed.
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, handler)
