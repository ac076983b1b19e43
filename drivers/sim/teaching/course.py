"""A simulator in which a skill can be taught by a script, and judged."""

import math
from abc import abstractmethod

import numpy as np

from lobula.drivers.device import Command, Simulator
from lobula.drivers.sim.renderer import Vector
from lobula.drivers.sim.rover import Rover


class Course(Simulator):
    """Only its teacher and its judge know the map."""

    rng: np.random.Generator
    """Draws the trials."""
    has_touched: bool

    @abstractmethod
    def teach(self) -> Command:
        """What the scripted teacher does now."""

    @property
    @abstractmethod
    def has_arrived(self) -> bool: ...

    @property
    @abstractmethod
    def is_over(self) -> bool: ...


def bearing_rad(rover: Rover, path_m: Vector, ahead_m: float) -> float:
    """How far to the rover's left lies the point of the path that is so far ahead."""
    offsets_m = path_m - (rover.x_m, rover.y_m)
    distances_m = np.linalg.norm(offsets_m, axis=1)
    is_ahead = np.arange(len(path_m)) > distances_m.argmin()
    beyond = np.flatnonzero(is_ahead & (distances_m > ahead_m))
    x_m, y_m = offsets_m[beyond[0] if len(beyond) else -1]
    return math.remainder(math.atan2(y_m, x_m) - rover.heading_rad, math.tau)
