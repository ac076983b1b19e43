"""A simulated robot: the first lane of a fleet, as a device."""

import math
from pathlib import Path

import numpy as np

from lobula.drivers.address import SIM, Address
from lobula.drivers.bodies import BODIES, PERIOD_S, TITLES, Body
from lobula.drivers.device import (
    AIRSPEED,
    ALTITUDE,
    LEFT_SPEED,
    LEFT_TRAVEL,
    PROXIMITY,
    RIGHT_SPEED,
    RIGHT_TRAVEL,
    Actuator,
    Command,
    Description,
    Image,
    Reading,
    Scene,
    Sensor,
    Simulator,
)
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.sim.catalogue import body_at, seed_at
from lobula.drivers.sim.line_camera.airship import BUMPERS
from lobula.drivers.sim.line_camera.fleet import (
    advance,
    measure_gaps,
    new_fleet,
    photograph,
    pixel_rays,
    rays_at,
)
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan, plan_at, standard_plan
from lobula.drivers.sim.line_camera.walls import stripe_outline
from lobula.drivers.sim.tracked_body import TrackedBody
from lobula.drivers.variation import Variation

_BUMPER_SENSORS = tuple(Sensor(f"bumper_{place}") for place in BUMPERS)
_INFRARED_RAYS = rays_at(np.radians([90, 45, 10, -10, -45, -90, -165, 165]))
# A Khepera II's sensor before white paper.
_INFRARED_GAPS_M = (0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.2)
_INFRARED_LEVELS = (1.0, 0.45, 0.275, 0.19, 0.15, 0.125, 0.1, 0.08, 0.0)


def _sensors(body: Body) -> tuple[Sensor, ...]:
    if body.flies:
        return AIRSPEED, ALTITUDE, *_BUMPER_SENSORS
    wheels = (LEFT_TRAVEL, RIGHT_TRAVEL) if body.has_steppers else (LEFT_SPEED, RIGHT_SPEED)
    return wheels if body.sees_pictures else (*wheels, *PROXIMITY)


class SimulatedRobot(Simulator):
    """A Khepera, an e-puck or a blimp, on the kernels that batches of trials run on."""

    def __init__(
        self, address: Address, top_speed_m_s: float | None = None, plan: FloorPlan | None = None
    ) -> None:
        name = body_at(address)
        body, room = BODIES[name], address.options.get("room")
        self._body = body = body._replace(top_speed_m_s=top_speed_m_s or body.top_speed_m_s)
        motors = {Actuator.DRIVE, Actuator.LIFT} if body.flies else {Actuator.DRIVE}
        self.description = Description(
            name=f"Simulated {TITLES[name]}{f' in {Path(room).stem}' if room else ''}",
            rate_hz=1 / PERIOD_S,
            has_camera=True,
            actuators=frozenset(motors),
            sensors=_sensors(body),
            top_speed_m_s=body.top_speed_m_s,
            has_watchdog=True,
            wheel_base_m=None if body.flies else body.motor_spacing_m,
            field_of_view_deg=math.degrees(body.view_rad),
        )
        self._travel_m = np.zeros(2)
        self._plan = plan or plan_at(address)
        self._rng = np.random.default_rng(seed_at(address))
        self._rays = pixel_rays(body)
        self.new_trial()

    def new_trial(self) -> None:
        self._begin(self._plan)

    def _begin(self, plan: FloorPlan | None, variation: Variation | None = None) -> None:
        self.plan = plan or standard_plan(self._body)
        self._outlines = tuple(self.plan.polygons)
        self.fleet = new_fleet(self._body, self._rng, plan, variation)
        self._stripes = stripe_outline(self.fleet.rooms, lane=0)
        self._tracked = TrackedBody(self._body.length_m, self._body.width_m, self._body.view_rad)
        self._has_started = False
        self._note_pose()

    def write(self, command: Command) -> None:
        robots = self.fleet.robots
        robots["left"], robots["right"], robots["lift"] = command.left, command.right, command.lift

    def read(self) -> Reading:
        if self._has_started:  # the first reading shows the start, as in a batch trial
            advance(self.fleet)
            self._tracked.steps += 1
        self._has_started = True
        self._note_pose()
        self._tracked.mark_trail(touching=bool(self._state("contact")))
        image = self._photograph()
        names = (sensor.name for sensor in self.description.sensors)
        sensors = dict(zip(names, self._sense(), strict=True))
        return Reading(image, sensors)

    def _photograph(self) -> Image:
        pixels = np.empty((len(self._rays), LANES), np.float32)
        photograph(self.fleet, self._rays, False, pixels)
        return pixels[None, :, 0].astype(np.uint8)

    def _sense(self) -> list[float]:
        if self._body.flies:
            pressed = self.fleet.robots["bumpers"][:, 0].tolist()
            return [self._state("airspeed"), self._state("altitude"), *pressed]
        speeds_m_s = np.array([self._state("left_speed"), self._state("right_speed")])
        self._travel_m += speeds_m_s * PERIOD_S
        gaps_m = np.empty((len(_INFRARED_RAYS), LANES), np.float32)
        measure_gaps(self.fleet, _INFRARED_RAYS, gaps_m)
        nearness = np.interp(gaps_m[:, 0], _INFRARED_GAPS_M, _INFRARED_LEVELS)
        wheels = self._travel_m if self._body.has_steppers else speeds_m_s
        return [*wheels.tolist(), *nearness.tolist()]

    def scene(self) -> Scene:
        return self._tracked.scene(self._stripes, *self._outlines)

    def _note_pose(self) -> None:
        self._tracked.x_m, self._tracked.y_m = self._state("x_m"), self._state("y_m")
        self._tracked.heading_rad = self._state("heading_rad")

    def _state(self, field: str) -> float:
        return float(self.fleet.robots[field][0])


def warm_up() -> None:
    robot = SimulatedRobot(Address(SIM, "khepera"))
    robot.read()
    robot.read()
