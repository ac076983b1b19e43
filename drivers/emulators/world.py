"""The simulated body behind an emulator."""

import math
import threading
import time

from drivers.device import STOP, Command, Device, Reading
from drivers.sim.bodies import PERIOD_S

_MOST_STEPS_AT_ONCE = 100


class World:
    """It catches up with the clock whenever it is used, so it needs no thread.

    In lock step it ignores the clock, and moves on by one period for each picture instead.
    """

    def __init__(self, body: Device, lockstep: bool = False) -> None:
        self.body, self._lockstep = body, lockstep
        self.top_speed_m_s = body.description.top_speed_m_s or 1.0
        self.battery_percent = 100.0
        self._lock = threading.Lock()
        self._command, self._expires_s = STOP, math.inf
        self._reading, self._time_s = body.read(), time.monotonic()

    @property
    def command(self) -> Command:
        """What the motors are doing."""
        return self._command if time.monotonic() < self._expires_s else STOP

    def drive(self, command: Command, watchdog_s: float = math.inf) -> None:
        with self._lock:
            self._catch_up()
            self._command, self._expires_s = command, time.monotonic() + watchdog_s

    def drive_wheels(self, left_m_s: float, right_m_s: float) -> None:
        self.drive(Command(left_m_s / self.top_speed_m_s, right_m_s / self.top_speed_m_s))

    def sense(self) -> Reading:
        with self._lock:
            self._catch_up()
            return self._reading

    def begin_cycle(self) -> None:
        """A firmware calls this on the request with which a driver begins a reading."""
        if self._lockstep:
            self._step(self._command)

    def _catch_up(self) -> None:
        now_s = time.monotonic()
        self._time_s = max(self._time_s, now_s - _MOST_STEPS_AT_ONCE * PERIOD_S)
        while not self._lockstep and self._time_s + PERIOD_S <= now_s:
            self._time_s += PERIOD_S
            self._step(self._command if self._time_s < self._expires_s else STOP)

    def _step(self, command: Command) -> None:
        self.body.write(command)
        self._reading = self.body.read()
