"""One wheel of a Khepera: its counter, and the trapezoid of speed that takes it to a target."""

import math
from dataclasses import dataclass

from lobula.drivers.bodies import PERIOD_S

TICK_M, CYCLE_S = 0.00008, 0.01

_CYCLES = round(PERIOD_S / CYCLE_S)


@dataclass
class Wheel:
    """Places are in ticks, and speeds in ticks a cycle, as in the protocol."""

    zero_m: float = 0.0
    """How far the wheel had rolled when its counter read 0."""
    target: int = 0
    speed: float = 0.0
    top_speed: int = 20
    acceleration: int = 64
    """In 256ths of a unit of speed each cycle."""

    def counter(self, rolled_m: float) -> float:
        return (rolled_m - self.zero_m) / TICK_M

    def set_counter(self, ticks: int, rolled_m: float) -> None:
        self.zero_m = rolled_m - ticks * TICK_M

    def approach(self, rolled_m: float) -> float:
        """Run for one period, and return the mean speed. A wheel that is held keeps pushing."""
        start = place = self.counter(rolled_m)
        step = self.acceleration / 256
        for _ in range(_CYCLES):
            gap = round(self.target - place)
            can_brake_from = math.sqrt(2 * step * abs(gap) + step**2 / 4) - step / 2
            wanted = math.copysign(min(self.top_speed, can_brake_from, abs(gap)), gap)
            self.speed = min(max(wanted, self.speed - step), self.speed + step)
            place += self.speed
        return (place - start) / _CYCLES
