"""The wheels of the rovers that carry a colour camera."""

import math
from collections import deque

import numpy as np
import numpy.typing as npt

from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import Command, Scene

MOTOR_NOISE = 0.1


class Rover:
    def __init__(
        self, top_speed_m_s: float, track_m: float, length_m: float, view_rad: float
    ) -> None:
        self._top_speed_m_s, self._track_m = top_speed_m_s, track_m
        self._length_m, self._view_rad = length_m, view_rad
        self.x_m = self.y_m = self.heading_rad = 0.0
        self.steps = self.steps_touching = 0
        self._trail: deque[tuple[float, float, float]] = deque(maxlen=600)

    def roll(self, command: Command, rng: np.random.Generator) -> None:
        noise = rng.uniform(1 - MOTOR_NOISE, 1 + MOTOR_NOISE, 2)
        left_m, right_m = (
            np.array([command.left, command.right]) * noise * self._top_speed_m_s * PERIOD_S
        )
        turn_rad = (right_m - left_m) / self._track_m
        self.x_m += (left_m + right_m) / 2 * math.cos(self.heading_rad + turn_rad / 2)
        self.y_m += (left_m + right_m) / 2 * math.sin(self.heading_rad + turn_rad / 2)
        self.heading_rad += turn_rad

    def end_step(self, touching: bool) -> None:
        self.steps += 1
        self.steps_touching = self.steps_touching + 1 if touching else 0
        self._trail.append((self.x_m, self.y_m, touching))

    def scene(self, stripes: npt.NDArray[np.float32], outline: npt.NDArray[np.float64]) -> Scene:
        return Scene(
            stripes=stripes,
            outlines=(outline,),
            x_m=self.x_m,
            y_m=self.y_m,
            heading_rad=self.heading_rad,
            length_m=self._length_m,
            width_m=self._track_m,
            view_rad=self._view_rad,
            trail=np.array(self._trail, np.float32).reshape(-1, 3),
            elapsed_s=self.steps * PERIOD_S,
            touching_s=self.steps_touching * PERIOD_S,
        )
