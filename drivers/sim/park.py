"""`sim://park`: a rover on a winding path, seen in perspective."""

import math
from dataclasses import replace

import cv2
import numpy as np
import numpy.typing as npt

from lobula.drivers.address import Address
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import Command, Image, Reading, Scene, Simulator
from lobula.drivers.sim import scenery
from lobula.drivers.sim.catalogue import SEASONS, seed_at
from lobula.drivers.sim.renderer import Camera, Floats, GroundView, Surface, Vector
from lobula.drivers.sim.rover import Rover, RoverModel

_ROVER = RoverModel(top_speed_m_s=1.2, track_m=0.5, length_m=0.6, view_deg=70.0)
_WIDTH, _HEIGHT, _HORIZON, _CAMERA_HEIGHT_M = 320, 240, 70, 0.6
_FIRST_M, _LAST_M, _SPACING_M = -4.0, 110.0, 0.1
_WAVELENGTHS_M = (70.0, 37.0, 21.0)
_TILE_PX, _TILE_M, _SHADOW_TILE_M = 512, 10.0, 45.0
_LEAF_COLOURS = ((176, 128, 60), (150, 92, 52), (186, 164, 88), (112, 92, 74), (140, 132, 120))
_MAP_M = 6.0
_SUMMER_GROUND, _SUMMER_GRASS = (0.8, 1.0, 0.52), (0.6, 1.05, 0.4)  # times the earth's colour

PERSON, BOX, CLEAR = "A person steps in", "Drop a box", "Clear the path"
_OBSTACLE_AHEAD_M = 4.0


def _leaves(rng: np.random.Generator, count: int) -> npt.NDArray[np.int64]:
    return rng.integers(0, (_TILE_PX, _TILE_PX, 3, 180, len(_LEAF_COLOURS)), (count, 5))


def _strew(tile: Floats, leaves: npt.NDArray[np.int64]) -> None:
    for x, y, size, angle, colour in leaves.tolist():
        axes = size + 2, size // 2 + 1
        cv2.ellipse(tile, (x, y), axes, angle, 0, 360, _LEAF_COLOURS[colour], cv2.FILLED)


def _blend(first: Vector, second: Vector, share: Floats) -> Floats:
    return np.asarray(first + (second - first) * share[..., None].clip(0, 1), np.float32)


class _ParkCamera(Camera):
    spare_rows, noise_stride = 64, _WIDTH * 3  # other values would give a seed another park


class Park(Simulator):
    """Each trial draws new bends, colours, leaves and shadows."""

    description = replace(_ROVER.description("park rover"), cues=(PERSON, BOX, CLEAR))

    def __init__(self, rng: np.random.Generator, season: str = SEASONS[0]) -> None:
        """A seed gives the same paths in either season."""
        self._rng, self._is_summer = rng, season == "summer"
        self._camera = _ParkCamera(_WIDTH, _HEIGHT, _ROVER.view_rad, 3.0, rng, _HORIZON - 1.5)
        self._mount_camera(_CAMERA_HEIGHT_M)
        self.new_trial()

    def new_trial(self) -> None:
        self._lay_path()
        self._paint()
        self._start()

    def _start(self) -> None:
        self._obstacles: list[Surface] = []
        self._rover, self._map_at = Rover(_ROVER), math.inf
        self._place(0.0, self._rng.uniform(-0.4, 0.4), self._rng.uniform(-0.25, 0.25))

    def jump(self) -> None:
        """To anywhere on or beside the path, in any light."""
        rng = self._rng
        self._rover.steps, astray = int(rng.integers(3000)), rng.random() < 0.2
        aside_m, turned_rad = (1.5, 1.2) if astray else (0.45, 0.3)
        self._place(rng.uniform(0, _LAST_M), rng.normal(0, aside_m), rng.normal(0, turned_rad))

    def cue(self, name: str) -> None:
        if name == CLEAR:
            self._obstacles = []
        else:
            self.obstruct(name, _OBSTACLE_AHEAD_M, self._rng.uniform(-0.3, 0.3))

    def obstruct(self, kind: str, ahead_m: float, aside_m: float) -> None:
        """Stand a `PERSON` or a `BOX` so far along the path, and so far left of its middle."""
        rng = self._rng
        x_m = float(np.interp(self.progress_m + ahead_m, self._lengths_m, self._xs_m))
        place_m = np.array([x_m, np.interp(x_m, self._xs_m, self._ys_m) + aside_m])
        colour, trousers = map(tuple, rng.integers(20, 220, (2, 3)).tolist())
        if kind == PERSON:
            height_m, texture = 1.7, scenery.figure(rng, colour, trousers, (200, 160, 130))
        else:
            height_m = rng.uniform(0.25, 0.6)
            texture = scenery.mottled(rng, int(rng.integers(30, 60)), 40, colour, 10, 0.1)
        bearing_rad = math.atan(np.interp(x_m, self._xs_m, self._slopes))
        self._obstacles.append(scenery.facing(place_m, bearing_rad, 0, (0, height_m), texture))

    @property
    def clearance_m(self) -> float:
        """From the rover's outline, as a circle, to the nearest obstacle. Below 0 they touch."""
        gaps_m = [math.inf]
        for each in self._obstacles:
            to_rover_m, across_m = self._eye_m[:2] - each.top_left[:2], each.across[:2]
            along = np.clip(to_rover_m @ across_m / (across_m @ across_m), 0, 1)
            gaps_m.append(math.dist(to_rover_m, along * across_m))
        return min(gaps_m) - _ROVER.length_m / 2

    @property
    def progress_m(self) -> float:
        return float(np.interp(self._rover.x_m, self._xs_m, self._lengths_m))

    @property
    def is_off_path(self) -> bool:
        return bool(self._outside_m(np.array(self._rover.x_m), np.array(self._rover.y_m)) > 0)

    @property
    def true_mask(self) -> npt.NDArray[np.bool_]:
        """Of the last picture. For making data sets: no job may steer by it."""
        path = np.vstack([np.zeros((_HORIZON, _WIDTH), bool), self._share_of_path > 0.5])
        return np.asarray(path & ~self._camera.draw((), self._obstacles).any(axis=2))

    def write(self, command: Command) -> None:
        self._rover.command = command

    def read(self) -> Reading:
        self._rover.roll(self._rng)
        self._rover.end_step(touching=self.is_off_path or self.clearance_m < 0)
        return Reading(self._picture())

    def scene(self) -> Scene:
        if abs(self._rover.x_m - self._map_at) > _MAP_M / 3:
            self._map_at = middle_m = min(max(self._rover.x_m, _FIRST_M), _LAST_M)
            near = np.flatnonzero(abs(self._xs_m - middle_m - 1) < _MAP_M)[::3]
            reach_m = self._half_widths_m / self._cosines
            edge_ys_m = self._ys_m - reach_m, self._ys_m + reach_m
            edges = [np.column_stack([self._xs_m, ys_m])[near] for ys_m in edge_ys_m]
            self._outline = np.concatenate([edges[0], edges[1][::-1]])
            ends = np.vstack([np.hstack([edge[:-1], edge[1:]]) for edge in edges])
            self._verges = np.column_stack([ends, np.full(len(ends), 130)]).astype(np.float32)
        things = scenery.from_above(self._obstacles, 0) if self._obstacles else None
        return replace(self._rover.scene(self._verges, self._outline), things=things)

    @property
    def _eye_m(self) -> Vector:
        return np.array([self._rover.x_m, self._rover.y_m, self._camera_height_m])

    def _mount_camera(self, height_m: float) -> None:
        self._camera_height_m, self._view = height_m, GroundView(self._camera, height_m, _HORIZON)

    def _lay_path(self) -> None:
        rng = self._rng
        self._xs_m = xs_m = np.arange(_FIRST_M, _LAST_M, _SPACING_M)

        def wave(wavelength_m: float) -> Vector:
            wavelength_m *= rng.uniform(0.8, 1.2)
            return np.sin(xs_m * math.tau / wavelength_m + rng.uniform(0, math.tau))

        bends = [wave(each) * rng.uniform(0.2, 0.5) for each in _WAVELENGTHS_M]
        self._slopes = np.sum(bends, axis=0)
        self._ys_m = self._slopes.cumsum() * _SPACING_M
        self._cosines = 1 / np.hypot(1, self._slopes)
        self._lengths_m = (_SPACING_M / self._cosines).cumsum()
        self._lengths_m -= np.interp(0, xs_m, self._lengths_m)
        self._half_widths_m = rng.uniform(0.8, 1.2) + 0.1 * wave(13) + 0.03 * wave(1.7)

    def _paint(self) -> None:
        rng = self._rng

        def noise(grain_px: int) -> Floats:
            return scenery.cloudy(rng, _TILE_PX, grain_px)

        grey = rng.uniform(110, 165) + rng.uniform(-5, 5, 3)
        self._path = _blend(grey * 0.9, grey * 1.1, 0.5 + 0.12 * noise(40) + 0.2 * noise(2))
        earth = rng.uniform(95, 140) * np.array([1.03, 1, rng.uniform(0.89, 1.0)])
        grass = earth * np.array([0.93, 1, 0.84])
        if self._is_summer:
            earth, grass = earth * _SUMMER_GROUND, earth * _SUMMER_GRASS
        self._ground = _blend(earth, grass, rng.uniform(0, 0.5) + 0.4 * noise(50))
        self._ground *= (1 + 0.1 * noise(2) + 0.07 * noise(9))[..., None]
        for tile, counts in ((self._ground, (1200, 4000)), (self._path, (40, 450))):
            leaves = _leaves(rng, int(rng.integers(*counts)))  # in summer too, to keep the seed
            if not self._is_summer:
                _strew(tile, leaves)
        self._cast_shadows()
        heights = np.linspace(0, 1, _HORIZON, dtype=np.float32)[:, None]
        crowns = (0.5 * noise(24) + 0.3 * noise(4))[:_HORIZON]
        crowns += 4 * (heights - rng.uniform(0.3, 0.6))
        trees = _blend(earth * 0.5, earth * 0.9, 0.5 + 0.3 * noise(3)[:_HORIZON])
        sky = rng.uniform(170, 235) + np.array([-8, 0, 10])
        self._skyline = _blend(sky, trees.astype(float), 3 * crowns)
        self._light_phases = rng.uniform(0, math.tau, 2)

    def _cast_shadows(self) -> None:
        rng = self._rng
        blotches = scenery.cloudy(rng, _TILE_PX, 22) + 0.35 * scenery.cloudy(rng, _TILE_PX, 4)
        self._shadows = 1 - np.float32(rng.uniform(0.1, 0.5)) * (3 * (blotches - 0.5)).clip(0, 1)

    def _place(self, x_m: float, aside_m: float, turned_rad: float) -> None:
        self._rover.x_m = x_m
        self._rover.y_m = float(np.interp(x_m, self._xs_m, self._ys_m)) + aside_m
        self._rover.heading_rad = math.atan(np.interp(x_m, self._xs_m, self._slopes)) + turned_rad

    def _outside_m(self, x_m: npt.NDArray[np.floating], y_m: npt.NDArray[np.floating]) -> Floats:
        """How far beyond the path's edge."""
        places = ((x_m - _FIRST_M) / _SPACING_M).clip(0, len(self._xs_m) - 1)
        index = places.astype(np.intp)
        middle_m = self._ys_m[index] + self._slopes[index] * (places - index) * _SPACING_M
        beside_m = abs(y_m - middle_m) * self._cosines[index] - self._half_widths_m[index]
        past_the_ends_m = np.maximum(_FIRST_M - x_m, x_m - _LAST_M)
        return np.asarray(np.maximum(beside_m, past_the_ends_m), np.float32)

    def _picture(self) -> Image:
        rover, view = self._rover, self._view
        view.aim(rover.x_m, rover.y_m, rover.heading_rad)
        outside_m = self._outside_m(view.x_m, view.y_m)
        self._share_of_path = share = (0.5 - outside_m / (view.pixel_m + 0.05)).clip(0, 1)
        path, ground = view.tiled(self._path, _TILE_M), view.tiled(self._ground, _TILE_M)
        shadows = view.tiled(self._shadows, _SHADOW_TILE_M, blurred=False)
        floor = cv2.blendLinear(path, ground, share, 1 - share) * shadows[..., None]
        columns = (np.arange(_WIDTH) - rover.heading_rad * _WIDTH / _ROVER.view_rad).astype(int)
        skyline = self._skyline.take(columns, axis=1, mode="wrap")
        self._camera.aim(self._eye_m, rover.heading_rad)
        self._camera.draw_over(picture := np.vstack([skyline, floor]), self._things())
        return self._camera.expose(picture, self._light())

    def _things(self) -> list[Surface]:
        return self._obstacles

    def _light(self) -> Vector:
        elapsed_s = self._rover.steps * PERIOD_S
        cloud, warmth = np.sin(elapsed_s * np.array([0.21, 0.08]) + self._light_phases)
        return np.asarray((0.95 + 0.27 * cloud) * (1 + 0.07 * warmth * np.array([1, 0, -1])))


def open_park(address: Address) -> Park:
    address.allow("seed", "season")
    return Park(np.random.default_rng(seed_at(address)), address.choice("season", *SEASONS))
