"""Between a pilot's motors and those of a robot that is quicker, or steers otherwise."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Command

Wheels = npt.NDArray[np.float64]
"""Left and right, as shares of a top speed."""


def _widened(wheels: Wheels, factor: float) -> Wheels:
    return np.asarray(wheels + (wheels - wheels.mean()) * (factor - 1))


class Gearing(NamedTuple):
    """A speed limit above what the pilot was bred for does not make it faster."""

    bred_m_s: float
    top_m_s: float
    widening: float = 1.0
    """How many times more the robot's wheels must differ, for the curve that the pilot means."""

    @property
    def throttle(self) -> float:
        return min(self.bred_m_s / self.top_m_s, 1.0)

    def command(self, motors: Wheels) -> Command:
        wheels = _widened(motors, self.widening) * self.throttle
        return Command(*(wheels / max(abs(wheels).max(), 1.0)).tolist())

    def as_bred(self, wheels: Wheels) -> Wheels:
        return _widened(wheels, 1 / self.widening) / self.throttle
