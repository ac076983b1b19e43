"""What the colour simulators show: textures, rooms, furniture and figures."""

import math

import cv2
import numpy as np

from lobula.drivers.device import Image
from lobula.drivers.sim.renderer import Floats, Surface, Vector, look_up

Colour = tuple[int, int, int]
Paint = Colour | Vector

_TEXELS_M = 100


def cloudy(rng: np.random.Generator, size_px: int, grain_px: int) -> Floats:
    """Smooth noise of unit spread that tiles without a seam."""
    cells = size_px // grain_px
    columns, rows = np.indices((size_px, size_px), np.float32) * (cells / size_px)
    return look_up(rng.standard_normal((cells, cells), np.float32), columns, rows, cv2.INTER_CUBIC)


def mottled(
    rng: np.random.Generator, width: int, height: int, colour: Paint, grain_px: int, spread: float
) -> Image:
    """A colour whose brightness varies by the share `spread`."""
    coarse = rng.normal(1, spread, (height // grain_px + 2, width // grain_px + 2, 1))
    shades = cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray((shades[..., None] * np.asarray(colour, np.float32)).clip(0, 255), np.uint8)


def box(low_m: Vector, high_m: Vector) -> list[Surface]:
    """Its floor, ceiling and four walls, from inside and unpainted."""
    (west, south, floor), (east, north, ceiling) = low_m, high_m
    corners = [(east, north), (east, south), (west, south), (west, north)]
    across, down = np.array([0, south - north, 0]), np.array([west - east, 0, 0])
    sides = [(np.array([east, north, z_m]), across, down) for z_m in (floor, ceiling)]
    for side in range(4):
        left, right = np.array([(*corners[side - 1], ceiling), (*corners[side], ceiling)])
        sides.append((left, right - left, np.array([0, 0, floor - ceiling])))
    return [_unpainted(*side) for side in sides]


def _unpainted(top_left: Vector, across: Vector, down: Vector) -> Surface:
    rows, columns = (round(math.hypot(*side) * _TEXELS_M) for side in (down, across))
    return Surface(top_left, across, down, np.zeros((rows, columns, 3), np.uint8))


def papered_with(surfaces: list[Surface], panorama: Image, eye_m: Vector) -> list[Surface]:
    """From `eye_m`, the box then looks just as that 360° photo does."""
    papered, (height, width) = [], panorama.shape[:2]
    for surface in surfaces:
        x, y, z = np.moveaxis(surface.points() - eye_m, -1, 0).astype(np.float32)
        columns = (0.5 - np.arctan2(y, x) / math.tau) * width - 0.5
        rows = ((0.5 - np.arctan2(z, np.hypot(x, y)) / math.pi) * height - 0.5).clip(0, height - 1)
        papered.append(surface.painted(look_up(panorama, columns, rows)))
    return papered


def decorated(surfaces: list[Surface], rng: np.random.Generator) -> list[Surface]:
    """A box with boards on the floor, and pictures and shelves on the walls."""
    paint = rng.uniform(165, 215, 3)
    result = []
    for place, surface in enumerate(surfaces):
        height, width = surface.texture.shape[:2]
        texture = mottled(rng, width, height, paint if place else (150, 112, 76), 40, 0.025)
        if place == 0:
            texture[:, ::24] = texture[:, 1::24] = (96, 70, 48)
        elif place > 1:
            texture[-10:] = (92, 74, 60)
            _hang(texture, rng)
        result.append(surface.painted(np.asarray(cv2.GaussianBlur(texture, (0, 0), 0.8))))
    return result


def _hang(wall: Image, rng: np.random.Generator) -> None:
    left = int(rng.integers(10, 40))
    while (width := int(rng.integers(45, 100))) + left < wall.shape[1] - 10:
        if rng.random() < 0.4:
            height = int(rng.integers(5, 7)) * 30
            wall[-height:, left : left + width] = shelves(rng, width, height)
        else:
            top = len(wall) - int(rng.integers(150, 195))
            wall[top : top + 60, left : left + width] = (50, 42, 38)
            wall[top + 4 : top + 56, left + 4 : left + width - 4] = blotches(rng, width - 8, 52)
        left += width + int(rng.integers(25, 70))


def blotches(rng: np.random.Generator, width: int, height: int) -> Image:
    coarse = (rng.integers(30, 160, 3) + rng.integers(0, 95, (4, 5, 3))).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def shelves(rng: np.random.Generator, width: int, height: int) -> Image:
    texture = np.full((height, width, 3), (104, 76, 52), np.uint8)
    for top in range(4, height - 26, 30):
        texture[top : top + 26, 4:-4] = (44, 34, 28)
        for left in range(5, width - 10, 6):
            if rng.random() < 0.8:
                colour = rng.integers(50, 200, 3)
                texture[top + rng.integers(3, 11) : top + 26, left : left + 5] = colour
    return texture


def figure(rng: np.random.Generator, coat: Colour, trousers: Colour, face: Colour) -> Image:
    """A person, as a cut-out that is 0.36 times as wide as it is tall."""
    texture = np.zeros((100, 36, 4), np.uint8)
    for start, end, width, colour in (
        ((13, 54), (11, 94), 9, trousers),
        ((23, 54), (25, 94), 9, trousers),
        ((7, 23), (4, 52), 5, coat),
        ((29, 23), (32, 52), 5, coat),
        ((18, 27), (18, 48), 20, coat),
        ((18, 8), (18, 10), 13, face),
    ):
        cv2.line(texture, start, end, (*colour, 255), width)
    colours = cv2.dilate(texture[..., :3], np.ones((3, 3)))  # or the edge would blend with black
    folds = mottled(rng, 36, 100, (200, 200, 200), 6, 0.06)
    texture[..., :3] = cv2.multiply(colours, folds, scale=1 / 200)
    return texture


def facing(
    eye_m: Vector, bearing_rad: float, distance_m: float, z_m: tuple[float, float], texture: Image
) -> Surface:
    """A surface of the texture's shape, turned towards that place."""
    ahead = np.array([math.cos(bearing_rad), math.sin(bearing_rad)])
    half = np.array([ahead[1], -ahead[0]]) * (z_m[1] - z_m[0]) * texture.shape[1] / len(texture) / 2
    middle = eye_m[:2] + distance_m * ahead
    return Surface.upright(middle - half, middle + half, z_m, texture)


def from_above(surfaces: list[Surface], grey: float) -> Floats:
    """As a `Scene`'s stripes."""
    rows = [(*surface.corners[0, :2], *surface.corners[1, :2], grey) for surface in surfaces]
    return np.array(rows, np.float32).reshape(-1, 5)
