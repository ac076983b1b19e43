"""How often a device usually sends, and when its silence means that it is lost."""

_LEAST_SILENCE_S = 3.0
_SILENT_PERIODS = 2.5
FIRST_SILENCE_S = 15.0
"""What is allowed while the pace is not yet known."""


def longest_silence_s(rate_hz: float) -> float:
    """A rate of 0 is one that is not yet known."""
    return max(_LEAST_SILENCE_S, _SILENT_PERIODS / rate_hz) if rate_hz else FIRST_SILENCE_S
