"""`sim://route`: one path of the park, among trees, under another light in every trial."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command, Image, Reading, Scene
from lobula.drivers.sim import scenery
from lobula.drivers.sim.catalogue import SEASONS, seed_at
from lobula.drivers.sim.park import Park
from lobula.drivers.sim.renderer import Surface, Vector
from lobula.drivers.sim.teaching.course import Course, bearing_rad

_LENGTH_M, _GOAL_WITHIN_M, _MOST_STEPS_PER_M = 100, 1.5, 30
_RESTING_STEPS = 15
_TREES_PER_M, _TREES_BESIDE_M, _TREES_SEEN_M = 1.5, (2.0, 10.0), 35.0
_BRIGHTNESS, _WARMTH = (0.35, 1.15), 0.2
_PHONE_HEIGHT_M, _PHONE_CROP = 1.3, np.s_[:150, 26:-26]  # it sees 61°, in a frame of 16:9
_STRIDE_M, _SWAY_M, _SWAY_RAD = 0.25, 0.04, math.radians(1.5)
_TEACHER_SPEED, _TEACHER_GAIN, _LOOK_AHEAD_M = 0.7, 0.5, 1.5


def _tree(rng: np.random.Generator) -> Image:
    """A cut-out that is half as wide as it is tall. One with a low crown is a bush."""
    texture = np.zeros((128, 64, 4), np.uint8)
    bark = rng.uniform(40, 150) * np.array([1.1, 0.95, 0.8])
    leaves = rng.uniform((50, 70, 30), (170, 130, 60))
    fork = round(rng.normal(32, 3)), int(rng.integers(55, 120))
    cv2.line(texture, (32, 127), fork, (*bark, 255), int(rng.integers(2, 7)))
    for _ in range(25):
        x, y = int(rng.integers(12, 52)), fork[1] - int(rng.integers(0, 45))
        cv2.line(texture, fork, (x, y), (*bark, 255), 1)
        shade = leaves * rng.uniform(0.6, 1.3)
        cv2.circle(texture, (x, y), int(rng.integers(3, 10)), (*shade, 255), cv2.FILLED)
    colours = np.where(texture[..., 3:], texture[..., :3], leaves.astype(np.uint8))
    grain = scenery.mottled(rng, 64, 128, (200, 200, 200), 2, 0.12)
    texture[..., :3] = cv2.multiply(colours, grain, scale=1 / 200)
    return texture


class ParkRoute(Park, Course):
    """The option `park` draws the path and the trees. A trial draws the light and the start."""

    description = replace(Park.description, name="Simulated route in the park")

    def __init__(self, address: Address) -> None:
        address.allow("seed", "park", "length", "trees", "season")
        self.length_m = address.whole_number("length", 5, _LENGTH_M) or _LENGTH_M
        self.rng = np.random.default_rng(seed_at(address))
        landscape = np.random.default_rng(address.whole_number("park", 0, 2**32 - 1) or 0)
        self._is_laid_out = False
        super().__init__(landscape, address.choice("season", *SEASONS))
        self._plant(landscape, address.choice("trees", "yes", "no") == "yes")

    def new_trial(self) -> None:
        if not self._is_laid_out:
            super().new_trial()
        self._rng, self._is_laid_out = self.rng, True
        self._cast_shadows()
        self._light_phases = self.rng.uniform(0, math.tau, 2)
        warmth = self.rng.uniform(-_WARMTH, _WARMTH) * np.array([1, 0, -1])
        self._daylight = self.rng.uniform(*_BRIGHTNESS) * (1 + warmth)
        self._start()
        self.has_touched, self._steps_still = False, 0

    def read(self) -> Reading:
        reading = super().read()
        self.has_touched |= self.is_off_path or self.clearance_m < 0
        self._steps_still = self._steps_still + 1 if self._rover.command == STOP else 0
        return reading

    @property
    def has_arrived(self) -> bool:
        """It stands at the route's end."""
        return abs(self.progress_m - self.length_m) < _GOAL_WITHIN_M and self._rover.command == STOP

    @property
    def is_over(self) -> bool:
        has_rested = self.has_arrived and self._steps_still >= _RESTING_STEPS
        return has_rested or self._rover.steps > _MOST_STEPS_PER_M * self.length_m

    def teach(self) -> Command:
        if self.progress_m >= self.length_m:
            return STOP
        path_m = np.column_stack([self._xs_m, self._ys_m])
        turn = _TEACHER_GAIN * bearing_rad(self._rover, path_m, _LOOK_AHEAD_M)
        return Command(_TEACHER_SPEED - turn, _TEACHER_SPEED + turn)

    def scene(self) -> Scene:
        x_m = float(np.interp(self.length_m, self._lengths_m, self._xs_m))
        y_m = float(np.interp(x_m, self._xs_m, self._ys_m))
        return replace(super().scene(), marks=(("Goal", x_m, y_m, _GOAL_WITHIN_M),))

    def walk(self) -> Iterator[Image]:
        """What a swaying phone sees along the route, from higher up and by a narrower lens."""
        robot_height_m = self._camera_height_m
        self._mount_camera(_PHONE_HEIGHT_M)
        for along_m in np.arange(0, self.length_m + _STRIDE_M / 2, _STRIDE_M):
            x_m = float(np.interp(along_m, self._lengths_m, self._xs_m))
            self._place(x_m, self.rng.normal(0, _SWAY_M), self.rng.normal(0, _SWAY_RAD))
            self._rover.steps += 2
            yield np.ascontiguousarray(self._picture()[_PHONE_CROP])
        self._mount_camera(robot_height_m)
        self.new_trial()

    def _plant(self, rng: np.random.Generator, has_trees: bool) -> None:
        first_m, last_m = self._xs_m[0], self._xs_m[-1] + _TREES_SEEN_M
        count = round((last_m - first_m) * _TREES_PER_M) * has_trees
        xs_m = rng.uniform(first_m, last_m, count)
        beside_m = rng.choice([-1, 1], count) * rng.uniform(*_TREES_BESIDE_M, count)
        beside_m /= np.interp(xs_m, self._xs_m, self._cosines)
        self._trunks_m = np.column_stack([xs_m, np.interp(xs_m, self._xs_m, self._ys_m) + beside_m])
        self._heights_m = rng.uniform(2, 9, count)
        self._trees = [_tree(rng) for _ in range(count)]

    def _things(self) -> list[Surface]:
        things, eye_m = list(self._obstacles), self._eye_m
        for trunk_m, height_m, tree in zip(
            self._trunks_m - eye_m[:2], self._heights_m, self._trees, strict=True
        ):
            bearing, distance_m = math.atan2(trunk_m[1], trunk_m[0]), math.hypot(*trunk_m)
            if distance_m < _TREES_SEEN_M and math.cos(bearing - self._rover.heading_rad) > 0.5:
                things.append(scenery.facing(eye_m, bearing, distance_m, (0, height_m), tree))
        return things

    def _light(self) -> Vector:
        return np.asarray(super()._light() * self._daylight)
