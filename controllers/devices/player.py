"""Stored frames as a live device: paced by their own times, with pause, seek and speed."""

import time
from dataclasses import replace

from lobula.drivers.device import Device, Playback, Reading
from lobula.drivers.errors import DeviceError

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)

_POLL_S = 0.02
_MOST_LATE_S = 0.2
_REPEAT_GAP_S = 0.1


class Player(Device):
    """Any thread may set `paused` and `speed`, and call `seek`. At the end it starts again."""

    def __init__(self, source: Playback) -> None:
        self._source = source
        self.description = replace(source.description, rate_hz=None, is_playback=True)
        self.duration_s = source.duration_s
        self.paused, self.speed, self.position_s = False, 1.0, 0.0
        self._seeks_s = [0.0]
        self._shown_s = 0.0

    def seek(self, time_s: float) -> None:
        """While paused, the frame there is still shown."""
        self._seeks_s.append(min(max(time_s, 0.0), self.duration_s))

    def read(self) -> Reading:
        upcoming = None
        while not self._seeks_s:
            self.attend()
            upcoming = upcoming or self._next()
            gap_s = upcoming.time_s - self.position_s
            due_s = self._shown_s + (gap_s if gap_s > 0 else _REPEAT_GAP_S) / self.speed
            if not self.paused and (now_s := time.monotonic()) >= due_s:
                return self._show(upcoming, due_s if now_s - due_s < _MOST_LATE_S else now_s)
            time.sleep(_POLL_S if self.paused else min(max(due_s - time.monotonic(), 0), _POLL_S))
        while self._seeks_s:  # of those that piled up during a drag, only the last counts
            wanted_s = self._seeks_s.pop(0)
        self._source.seek(wanted_s)
        return self._show(self._next(), time.monotonic())

    def _show(self, reading: Reading, now_s: float) -> Reading:
        self.position_s, self._shown_s = reading.time_s, now_s
        return reading

    def _next(self) -> Reading:
        for _ in range(2):
            try:
                return self._source.read()
            except EOFError:
                self._source.seek(0)
        raise DeviceError(f"{self.description.name} holds nothing that can be played.")

    def close(self) -> None:
        self._source.close()
