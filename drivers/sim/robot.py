"""`sim://khepera` and `sim://blimp`: the first lane of a fleet, as a device."""

from collections import deque

import numpy as np

from drivers.address import Address
from drivers.device import (
    AIRSPEED,
    ALTITUDE,
    LEFT_SPEED,
    RIGHT_SPEED,
    Actuator,
    Command,
    Description,
    Reading,
    Scene,
    Sensor,
    Simulator,
)
from drivers.kernels.lanes import LANES
from drivers.sim.airship import BUMPERS
from drivers.sim.bodies import BODIES, PERIOD_S, SIM, body_at
from drivers.sim.fleet import advance, new_fleet, photograph, pixel_rays
from drivers.sim.room import stripe_outline

_TRAIL_STEPS = 600
_BUMPER_SENSORS = tuple(Sensor(f"bumper_{place}") for place in BUMPERS)


class SimulatedRobot(Simulator):
    def __init__(self, address: Address) -> None:
        name = body_at(address)
        self._body = body = BODIES[name]
        self._gauges = (AIRSPEED, ALTITUDE) if body.flies else (LEFT_SPEED, RIGHT_SPEED)
        self._bumpers = _BUMPER_SENSORS if body.flies else ()
        self.description = Description(
            name=f"Simulated {name.capitalize()}",
            rate_hz=1 / PERIOD_S,
            has_camera=True,
            actuators=frozenset(
                {Actuator.DRIVE, Actuator.LIFT} if body.flies else {Actuator.DRIVE}
            ),
            sensors=self._gauges + self._bumpers,
            top_speed_m_s=body.top_speed_m_s,
        )
        self._rng = np.random.default_rng(address.whole_number("seed", 0, 2**32 - 1))
        self._rays = pixel_rays(body)
        self.new_trial()

    def new_trial(self) -> None:
        self._fleet = new_fleet(self._body, self._rng)
        self._stripes = stripe_outline(self._fleet.rooms, lane=0)
        self._trail: deque[tuple[float, ...]] = deque(maxlen=_TRAIL_STEPS)
        self._readings = self._touching_steps = 0

    def write(self, command: Command) -> None:
        robots = self._fleet.robots
        robots["left"], robots["right"], robots["lift"] = command.left, command.right, command.lift

    def read(self) -> Reading:
        if self._readings:  # the first reading shows the start, as in a batch trial
            advance(self._fleet)
        self._readings += 1
        self._trail.append((self._state("x_m"), self._state("y_m"), self._state("contact")))
        self._touching_steps = self._touching_steps + 1 if self._state("contact") else 0

        pixels = np.empty((len(self._rays), LANES), np.float32)
        photograph(self._fleet, self._rays, False, pixels)
        sensors = {sensor.name: self._state(sensor.name) for sensor in self._gauges}
        pressed = self._fleet.robots["bumpers"][:, 0].tolist()
        sensors |= {sensor.name: pressed[place] for place, sensor in enumerate(self._bumpers)}
        return Reading(pixels[None, :, 0].astype(np.uint8), sensors)

    def scene(self) -> Scene:
        return Scene(
            stripes=self._stripes,
            x_m=self._state("x_m"),
            y_m=self._state("y_m"),
            heading_rad=self._state("heading_rad"),
            length_m=self._body.length_m,
            width_m=self._body.width_m,
            view_rad=self._body.view_rad,
            trail=np.array(self._trail, np.float32).reshape(-1, 3),
            elapsed_s=max(self._readings - 1, 0) * PERIOD_S,
            touching_s=self._touching_steps * PERIOD_S,
        )

    def _state(self, field: str) -> float:
        return float(self._fleet.robots[field][0])


def warm_up() -> None:
    robot = SimulatedRobot(Address(SIM, "khepera"))
    robot.read()
    robot.read()
