"""How often a device usually sends, and when its silence means that it is lost."""

import itertools
from collections import deque

FIRST_SILENCE_S = 15.0
"""What is allowed while the pace is not yet known."""
MOST_SILENCE_S = 25.0

_LEAST_SILENCE_S = 3.0
_SILENT_GAPS = 2.5
_WINDOW = 20
# A stream may open with a burst of stored pictures, which says nothing of its pace.
_LEAST_ARRIVALS, _BURST_S = 4, 0.05


class Pace:
    """The recent arrivals from one device. One thread notes them, and any may ask."""

    def __init__(self) -> None:
        self._arrivals_s: deque[float] = deque(maxlen=_WINDOW)
        self._count, self._first_s = 0, 0.0
        self.longest_silence_s = FIRST_SILENCE_S

    def note(self, arrival_s: float) -> None:
        if not self._count:
            self._first_s = arrival_s
        self._count += 1
        self._arrivals_s.append(arrival_s)
        if self._count >= _LEAST_ARRIVALS and arrival_s - self._first_s > _BURST_S:
            silence_s = _SILENT_GAPS * max(self._gaps_s())
            self.longest_silence_s = min(max(silence_s, _LEAST_SILENCE_S), MOST_SILENCE_S)

    @property
    def rate_hz(self) -> float:
        """For the thread that notes. Without the freezes, so that one does not seem usual."""
        gaps_s = sorted(self._gaps_s())
        usual_s = [gap_s for gap_s in gaps_s if gap_s <= 10 * gaps_s[(len(gaps_s) - 1) // 2]]
        return len(usual_s) / sum(usual_s) if any(usual_s) else 0.0

    def _gaps_s(self) -> list[float]:
        return [later - earlier for earlier, later in itertools.pairwise(self._arrivals_s)]
