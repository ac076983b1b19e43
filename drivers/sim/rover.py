"""The rover that carries a colour camera."""

import math
from typing import NamedTuple

import numpy as np

from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import STOP, Actuator, Description
from lobula.drivers.sim.tracked_body import TrackedBody

MOTOR_NOISE = 0.1


class RoverModel(NamedTuple):
    """A rover's speed and size, and its camera's field of view."""

    top_speed_m_s: float
    track_m: float
    length_m: float
    view_deg: float

    @property
    def view_rad(self) -> float:
        return math.radians(self.view_deg)

    def description(self, title: str) -> Description:
        return Description(
            name=f"Simulated {title}",
            rate_hz=1 / PERIOD_S,
            has_camera=True,
            actuators=frozenset({Actuator.DRIVE}),
            top_speed_m_s=self.top_speed_m_s,
            has_watchdog=True,
            wheel_base_m=self.track_m,
            field_of_view_deg=self.view_deg,
        )


class Rover(TrackedBody):
    """Two noisy wheels, which follow `command`."""

    def __init__(self, model: RoverModel) -> None:
        super().__init__(model.length_m, model.track_m, model.view_rad)
        self._model, self.command = model, STOP

    def roll(self, rng: np.random.Generator) -> None:
        noise = rng.uniform(1 - MOTOR_NOISE, 1 + MOTOR_NOISE, 2)
        speeds = noise * (self.command.left, self.command.right)
        left_m, right_m = speeds * self._model.top_speed_m_s * PERIOD_S
        turn_rad = (right_m - left_m) / self._model.track_m
        self.x_m += (left_m + right_m) / 2 * math.cos(self.heading_rad + turn_rad / 2)
        self.y_m += (left_m + right_m) / 2 * math.sin(self.heading_rad + turn_rad / 2)
        self.heading_rad += turn_rad
