"""`sim://park`: a rover on a winding path in autumn, seen in perspective."""

import math

import cv2
import numpy as np
import numpy.typing as npt

from lobula.drivers.address import Address
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import STOP, Actuator, Command, Description, Reading, Scene, Simulator
from lobula.drivers.sim.ground import (
    HEIGHT,
    HORIZON,
    VIEW_RAD,
    WIDTH,
    GroundCamera,
    Surface,
    cloudy,
    sample,
)
from lobula.drivers.sim.rover import Rover

TOP_SPEED_M_S = 1.2

_TRACK_M = 0.5
_FIRST_M, _LAST_M, _SPACING_M = -4.0, 110.0, 0.1
_WAVELENGTHS_M = (70.0, 37.0, 21.0)
_TILE_PX, _TILE_M, _SHADOW_TILE_M = 512, 10.0, 45.0
_LEAF_COLOURS = ((176, 128, 60), (150, 92, 52), (186, 164, 88), (112, 92, 74), (140, 132, 120))
_MAP_M = 6.0


def _leaves(rng: np.random.Generator, surface: Surface, count: int) -> None:
    for x, y, size, angle, colour in rng.integers(
        0, (_TILE_PX, _TILE_PX, 3, 180, len(_LEAF_COLOURS)), (count, 5)
    ).tolist():
        cv2.ellipse(
            surface,
            (x, y),
            (size + 2, size // 2 + 1),
            angle,
            0,
            360,
            _LEAF_COLOURS[colour],
            cv2.FILLED,
        )


class Park(Simulator):
    description = Description(
        name="Simulated park rover",
        rate_hz=1 / PERIOD_S,
        has_camera=True,
        actuators=frozenset({Actuator.DRIVE}),
        top_speed_m_s=TOP_SPEED_M_S,
        has_watchdog=True,
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._camera = rng, GroundCamera()
        self._noise = rng.normal(0, 3, (HEIGHT + 64, WIDTH, 3)).astype(np.float32)
        self.new_trial()

    def new_trial(self) -> None:
        self._lay_path()
        self._paint()
        self._command, self._map_at = STOP, math.inf
        self._rover = Rover(TOP_SPEED_M_S, _TRACK_M, 0.6, VIEW_RAD)
        self._place(0.0, self._rng.uniform(-0.4, 0.4), self._rng.uniform(-0.25, 0.25))

    def jump(self) -> None:
        """To anywhere on or beside the path, in any light."""
        rng = self._rng
        self._rover.steps, astray = int(rng.integers(3000)), rng.random() < 0.2
        self._place(
            rng.uniform(0, _LAST_M),
            rng.normal(0, 1.5 if astray else 0.45),
            rng.normal(0, 1.2 if astray else 0.3),
        )

    @property
    def progress_m(self) -> float:
        return float(np.interp(self._rover.x_m, self._xs_m, self._lengths_m))

    @property
    def is_off_path(self) -> bool:
        return bool(self._outside_m(np.array(self._rover.x_m), np.array(self._rover.y_m)) > 0)

    @property
    def true_mask(self) -> npt.NDArray[np.bool_]:
        """Of the last picture. For making data sets: no job may steer by it."""
        return np.vstack([np.zeros((HORIZON, WIDTH), bool), self._share_of_path > 0.5])

    def write(self, command: Command) -> None:
        self._command = command

    def read(self) -> Reading:
        self._rover.roll(self._command, self._rng)
        self._rover.end_step(touching=self.is_off_path)
        return Reading(self._picture())

    def scene(self) -> Scene:
        if abs(self._rover.x_m - self._map_at) > _MAP_M / 3:
            self._map_at = middle_m = min(max(self._rover.x_m, _FIRST_M), _LAST_M)
            near = np.flatnonzero(abs(self._xs_m - middle_m - 1) < _MAP_M)[::3]
            edges = [
                np.column_stack(
                    [self._xs_m, self._ys_m + side * self._half_widths_m / self._cosines]
                )[near]
                for side in (-1, 1)
            ]
            self._outline = np.concatenate([edges[0], edges[1][::-1]])
            sides = [
                np.hstack([edge[:-1], edge[1:], np.full((len(edge) - 1, 1), 130)]) for edge in edges
            ]
            self._verges = np.concatenate(sides).astype(np.float32)
        return self._rover.scene(self._verges, self._outline)

    def _lay_path(self) -> None:
        rng = self._rng
        self._xs_m = xs_m = np.arange(_FIRST_M, _LAST_M, _SPACING_M)

        def wave(wavelength_m: float) -> npt.NDArray[np.float64]:
            return np.sin(
                xs_m * math.tau / (wavelength_m * rng.uniform(0.8, 1.2)) + rng.uniform(0, math.tau)
            )

        self._slopes = np.sum(
            [wave(each) * rng.uniform(0.2, 0.5) for each in _WAVELENGTHS_M], axis=0
        )
        self._ys_m, self._cosines = (
            self._slopes.cumsum() * _SPACING_M,
            1 / np.hypot(1, self._slopes),
        )
        self._lengths_m = (_SPACING_M / self._cosines).cumsum()
        self._lengths_m -= np.interp(0, xs_m, self._lengths_m)
        self._half_widths_m = rng.uniform(0.8, 1.2) + 0.1 * wave(13) + 0.03 * wave(1.7)

    def _paint(self) -> None:
        rng = self._rng

        def blend(first: npt.ArrayLike, second: npt.ArrayLike, share: Surface) -> Surface:
            return np.asarray(
                np.array(first) + np.subtract(second, first) * share[..., None].clip(0, 1),
                np.float32,
            )

        grey = rng.uniform(110, 165) + rng.uniform(-5, 5, 3)
        self._path = blend(
            grey * 0.9,
            grey * 1.1,
            0.5 + 0.12 * cloudy(rng, _TILE_PX, 40) + 0.2 * cloudy(rng, _TILE_PX, 2),
        )
        earth = rng.uniform(95, 140) * np.array([1.03, 1, rng.uniform(0.89, 1.0)])
        grass = earth * np.array([0.93, 1, 0.84])
        self._ground = blend(earth, grass, rng.uniform(0, 0.5) + 0.4 * cloudy(rng, _TILE_PX, 50))
        self._ground *= (
            1
            + 0.1 * cloudy(rng, _TILE_PX, 2)[..., None]
            + 0.07 * cloudy(rng, _TILE_PX, 9)[..., None]
        )
        _leaves(rng, self._ground, int(rng.integers(1200, 4000)))
        _leaves(rng, self._path, int(rng.integers(40, 450)))
        blotches = cloudy(rng, _TILE_PX, 22) + 0.35 * cloudy(rng, _TILE_PX, 4)
        self._shadows = 1 - np.float32(rng.uniform(0.1, 0.5)) * (3 * (blotches - 0.5)).clip(0, 1)
        heights = np.linspace(0, 1, HORIZON, dtype=np.float32)[:, None]
        crowns = (
            0.5 * cloudy(rng, _TILE_PX, 24)[:HORIZON]
            + 0.3 * cloudy(rng, _TILE_PX, 4)[:HORIZON]
            + 4 * (heights - rng.uniform(0.3, 0.6))
        )
        trees = blend(earth * 0.5, earth * 0.9, 0.5 + 0.3 * cloudy(rng, _TILE_PX, 3)[:HORIZON])
        sky = rng.uniform(170, 235) + np.array([-8, 0, 10])
        self._skyline = np.asarray(
            sky + (trees - sky) * (3 * crowns).clip(0, 1)[..., None], np.float32
        )
        self._light_phases = rng.uniform(0, math.tau, 2)

    def _place(self, x_m: float, aside_m: float, turned_rad: float) -> None:
        self._rover.x_m, self._rover.y_m = (
            x_m,
            float(np.interp(x_m, self._xs_m, self._ys_m)) + aside_m,
        )
        self._rover.heading_rad = math.atan(np.interp(x_m, self._xs_m, self._slopes)) + turned_rad

    def _outside_m(self, x_m: npt.NDArray[np.floating], y_m: npt.NDArray[np.floating]) -> Surface:
        """How far beyond the path's edge."""
        places = ((x_m - _FIRST_M) / _SPACING_M).clip(0, len(self._xs_m) - 1)
        index = places.astype(np.intp)
        middle_m = self._ys_m[index] + self._slopes[index] * (places - index) * _SPACING_M
        beside_m = abs(y_m - middle_m) * self._cosines[index] - self._half_widths_m[index]
        return np.asarray(
            np.maximum(beside_m, np.maximum(_FIRST_M - x_m, x_m - _LAST_M)), np.float32
        )

    def _picture(self) -> npt.NDArray[np.uint8]:
        camera = self._camera
        x_m, y_m = camera.ground_points(self._rover.x_m, self._rover.y_m, self._rover.heading_rad)
        self._share_of_path = share = (
            0.5 - self._outside_m(x_m, y_m) / (camera.pixel_m + 0.05)
        ).clip(0, 1)
        path, ground = (
            camera.seen(surface, x_m, y_m, _TILE_M) for surface in (self._path, self._ground)
        )
        floor = (
            cv2.blendLinear(path, ground, share, 1 - share)
            * sample(self._shadows, x_m, y_m, _SHADOW_TILE_M)[..., None]
        )
        columns = (np.arange(WIDTH) - self._rover.heading_rad * WIDTH / VIEW_RAD).astype(int)
        cloud, warmth = np.sin(
            self._rover.steps * PERIOD_S * np.array([0.21, 0.08]) + self._light_phases
        )
        light = ((0.95 + 0.27 * cloud) * (1 + 0.07 * warmth * np.array([1, 0, -1]))).astype(
            np.float32
        )
        picture = np.vstack([self._skyline.take(columns, axis=1, mode="wrap"), floor]) * light
        picture += self._noise[(first := self._rng.integers(64)) : first + HEIGHT]
        return np.asarray(picture.clip(0, 255), np.uint8)


def open_park(address: Address) -> Park:
    address.allow("seed")
    return Park(np.random.default_rng(address.whole_number("seed", 0, 2**32 - 1)))
