"""What the simulated teaching tasks share: a rover that looks at the floor, and its teacher."""

import math
from abc import abstractmethod
from dataclasses import replace

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command, Image, Reading, Scene
from lobula.drivers.sim import scenery
from lobula.drivers.sim.catalogue import seed_at
from lobula.drivers.sim.renderer import Camera, Surface, Vector
from lobula.drivers.sim.rover import Rover, RoverModel
from lobula.drivers.sim.teaching.course import Course, bearing_rad

RED, PLASTER, _FLOOR = (186, 58, 52), (190, 190, 180), (140, 138, 132)
LOW_M, HIGH_M = np.array([-0.8, -1.8, 0]), np.array([6.4, 1.8, 1.2])
AHEAD = Command(0.6, 0.6)

_RADIUS_M, _HEIGHT_M, _PITCH_RAD = 0.17, 0.4, math.radians(-27)
_ROVER = RoverModel(top_speed_m_s=0.5, track_m=0.3, length_m=2 * _RADIUS_M, view_deg=70.0)
_START_SPREAD = (0.15, 0.15, 0.35)  # x and y in metres, and the heading in radians
_TURN, _LOOK_AHEAD_M, _ON_COURSE_RAD = 0.21, 0.55, 0.1
_LIGHT, _TINT, _UNEVENNESS = (0.6, 1.25), 0.07, 0.12


def painted_line(floor: Image, points_m: Vector, colour: scenery.Colour, width_m: float) -> None:
    texels_m = len(floor) / (HIGH_M - LOW_M)[0]
    texels = ((HIGH_M[:2] - points_m)[:, ::-1] * texels_m * 16).astype(np.int32)
    cv2.polylines(floor, [texels], False, colour, round(width_m * texels_m), cv2.LINE_AA, 4)


def _distance_m(point_m: Vector, surface: Surface) -> float:
    start, side = surface.top_left[:2], surface.across[:2]
    share = np.clip((point_m - start) @ side / (side @ side + 1e-9), 0, 1)
    return math.dist(point_m, start + share * side)


class TeachingTask(Course):
    """Each trial draws a new start and a new light."""

    title: str
    most_steps: int

    def __init__(self, address: Address) -> None:
        address.allow("seed")
        self.description = _ROVER.description(self.title)
        self.rng = np.random.default_rng(seed_at(address))
        self._camera = Camera(192, 162, _ROVER.view_rad, 3.0, self.rng)
        paint = np.random.default_rng(0)
        floor, _, *walls = scenery.box(LOW_M, HIGH_M)
        height, width = floor.texture.shape[:2]
        self._floor = floor.painted(scenery.mottled(paint, width, height, _FLOOR, 12, 0.05))
        self._walls = [
            wall.painted(scenery.mottled(paint, 60, 20, PLASTER, 8, 0.04)) for wall in walls
        ]
        self._plan = scenery.from_above(self._walls, 110)
        self.new_trial()

    @abstractmethod
    def set_stage(self, floor: Image) -> None:
        """For a new trial: paint the floor, and draw whatever else varies."""

    def things(self) -> list[Surface]:
        """All that stands on the floor now."""
        return []

    @property
    def is_over(self) -> bool:
        return self.has_arrived or self.rover.steps >= self.most_steps

    @property
    def place_m(self) -> Vector:
        return np.array([self.rover.x_m, self.rover.y_m])

    def new_trial(self) -> None:
        rng, self.rover = self.rng, Rover(_ROVER)
        start = rng.uniform(-1, 1, 3) * _START_SPREAD
        self.rover.x_m, self.rover.y_m, self.rover.heading_rad = start
        self.has_touched, self.steps_still = False, 0
        self.set_stage(floor := self._floor.texture.copy())
        shade = scenery.mottled(rng, floor.shape[1], len(floor), (128,) * 3, 150, _UNEVENNESS)
        self._lit_floor = self._floor.painted(np.asarray(cv2.multiply(floor, shade, scale=1 / 128)))
        self._light = rng.uniform(*_LIGHT) * rng.uniform(1 - _TINT, 1 + _TINT, 3)

    def write(self, command: Command) -> None:
        self.rover.command = command

    def read(self) -> Reading:
        rover, before_m, things = self.rover, self.place_m, self.things()
        rover.roll(self.rng)
        obstacles = *self._walls, *things
        touching = any(_distance_m(self.place_m, each) < _RADIUS_M for each in obstacles)
        if touching:
            rover.x_m, rover.y_m = before_m.tolist()
        rover.end_step(touching)
        self.has_touched |= touching
        self.steps_still = self.steps_still + 1 if rover.command == STOP else 0
        self._camera.aim((rover.x_m, rover.y_m, _HEIGHT_M), rover.heading_rad, _PITCH_RAD)
        picture = self._camera.draw([self._lit_floor, *self._walls], things)
        return Reading(self._camera.expose(picture, self._light))

    def scene(self) -> Scene:
        scene = self.rover.scene(self._plan, self._floor.corners[:, :2])
        return replace(scene, things=scenery.from_above(self.things(), 110))

    def along(self, path_m: Vector) -> Command:
        """Steers for a point of the path some way ahead."""
        off_rad = bearing_rad(self.rover, path_m, _LOOK_AHEAD_M)
        turn = math.copysign(_TURN, off_rad) if abs(off_rad) > _ON_COURSE_RAD else 0.0
        return Command(AHEAD.left - turn, AHEAD.right + turn)
