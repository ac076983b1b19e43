"""The simulated body behind an emulator."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import LEFT_SPEED, RIGHT_SPEED, STOP, Command, Device, Reading

Move = Callable[[Sequence[float]], Command]
"""From how far each wheel has rolled, what the motors do for the next period."""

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
        self._move: Move | None = None
        self._has_arrived = False
        self._rolled_m = [0.0, 0.0]
        self._reading, self._time_s = body.read(), time.monotonic()

    @property
    def command(self) -> Command:
        """What the motors have been told, for as long as they go on with it."""
        with self._lock:
            if self._move:
                self._catch_up()
            is_over = self._has_arrived or time.monotonic() >= self._expires_s
            return STOP if is_over else self._command

    @property
    def rolled_m(self) -> tuple[float, ...]:
        """By the left and right wheel, on a body that measures their speeds."""
        with self._lock:
            self._catch_up()
            return tuple(self._rolled_m)

    def drive(
        self, command: Command, watchdog_s: float = math.inf, move: Move | None = None
    ) -> None:
        """With a `move`, the command is only the speed at which that move cruises."""
        with self._lock:
            self._catch_up()
            self._command, self._expires_s = command, time.monotonic() + watchdog_s
            self._move, self._has_arrived = move, False

    def wheel_command(self, left_m_s: float, right_m_s: float) -> Command:
        return Command(left_m_s / self.top_speed_m_s, right_m_s / self.top_speed_m_s)

    def sense(self) -> Reading:
        with self._lock:
            self._catch_up()
            return self._reading

    def begin_cycle(self) -> None:
        """A firmware calls this on the request with which a driver begins a reading."""
        if self._lockstep:
            with self._lock:
                self._step(self._command)

    def _catch_up(self) -> None:
        now_s = time.monotonic()
        self._time_s = max(self._time_s, now_s - _MOST_STEPS_AT_ONCE * PERIOD_S)
        while not self._lockstep and self._time_s + PERIOD_S <= now_s:
            self._time_s += PERIOD_S
            self._step(self._command if self._time_s < self._expires_s else STOP)

    def _step(self, command: Command) -> None:
        if self._move:
            command = self._move(self._rolled_m)
            self._has_arrived = command == STOP
        self.body.write(command)
        self._reading = self.body.read()
        for side, wheel in enumerate((LEFT_SPEED, RIGHT_SPEED)):
            self._rolled_m[side] += self._reading.sensors.get(wheel.name, 0.0) * PERIOD_S
