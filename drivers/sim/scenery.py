"""What the indoor simulators put on the stage: rooms, furniture and figures."""

import math

import cv2
import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image
from lobula.drivers.sim.renderer import Surface, Vector

Colour = tuple[int, int, int]

_TEXELS_M = 100
_BLANK = np.zeros((1, 1, 3), np.uint8)


def mottled(
    rng: np.random.Generator,
    width: int,
    height: int,
    colour: npt.ArrayLike,
    grain_px: int,
    spread: float,
) -> Image:
    """A colour whose brightness varies by the share `spread`."""
    coarse = rng.normal(1, spread, (height // grain_px + 2, width // grain_px + 2, 1))
    shades = cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray((shades[..., None] * np.asarray(colour, np.float32)).clip(0, 255), np.uint8)


def box(low_m: Vector, high_m: Vector) -> list[Surface]:
    """Its floor, ceiling and four walls, from inside and unpainted."""
    (west, south, floor), (east, north, ceiling) = low_m, high_m
    corners = [(east, north), (east, south), (west, south), (west, north)]
    levels = (
        Surface(
            np.array([east, north, z_m]),
            np.array([0, south - north, 0]),
            np.array([west - east, 0, 0]),
            _BLANK,
        )
        for z_m in (floor, ceiling)
    )
    walls = (
        Surface.upright(corners[side - 1], corners[side], (floor, ceiling), _BLANK)
        for side in range(4)
    )
    return [
        panel.painted(np.zeros((_texels(panel.down), _texels(panel.across), 3), np.uint8))
        for panel in (*levels, *walls)
    ]


def _texels(side_m: Vector) -> int:
    return round(float(np.linalg.norm(side_m)) * _TEXELS_M)


def papered_with(panels: list[Surface], panorama: Image, eye_m: Vector) -> list[Surface]:
    """From `eye_m`, the box then looks just as that 360° photo does."""
    papered, (height, width) = [], panorama.shape[:2]
    for panel in panels:
        x, y, z = np.moveaxis(panel.points() - eye_m, -1, 0).astype(np.float32)
        columns = (0.5 - np.arctan2(y, x) / math.tau) * width - 0.5
        rows = ((0.5 - np.arctan2(z, np.hypot(x, y)) / math.pi) * height - 0.5).clip(0, height - 1)
        texture = cv2.remap(panorama, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        papered.append(panel.painted(np.asarray(texture)))
    return papered


def decorated(panels: list[Surface], rng: np.random.Generator) -> list[Surface]:
    """A box with boards on the floor, and pictures and shelves on the walls."""
    paint = rng.uniform(165, 215, 3)
    result = []
    for place, panel in enumerate(panels):
        height, width = panel.texture.shape[:2]
        texture = mottled(rng, width, height, paint if place else (150, 112, 76), 40, 0.025)
        if place == 0:
            texture[:, ::24] = texture[:, 1::24] = (96, 70, 48)
        elif place > 1:
            texture[-10:] = (92, 74, 60)
            _hang(texture, rng)
        result.append(panel.painted(np.asarray(cv2.GaussianBlur(texture, (0, 0), 0.8))))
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
                texture[top + rng.integers(3, 11) : top + 26, left : left + 5] = rng.integers(
                    50, 200, 3
                )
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
    texture[..., :3] = cv2.multiply(
        colours, mottled(rng, 36, 100, (200,) * 3, 6, 0.06), scale=1 / 200
    )
    return texture


def facing(
    eye_m: Vector, bearing_rad: float, distance_m: float, z_m: tuple[float, float], texture: Image
) -> Surface:
    """A panel of the texture's shape, turned towards that place."""
    ahead = np.array([math.cos(bearing_rad), math.sin(bearing_rad)])
    half = np.array([ahead[1], -ahead[0]]) * (z_m[1] - z_m[0]) * texture.shape[1] / len(texture) / 2
    middle = eye_m[:2] + distance_m * ahead
    return Surface.upright(middle - half, middle + half, z_m, texture)


def from_above(panels: list[Surface], grey: float) -> npt.NDArray[np.float32]:
    """As a `Scene`'s stripes."""
    rows = [(*panel.corners[0, :2], *panel.corners[1, :2], grey) for panel in panels]
    return np.array(rows, np.float32).reshape(-1, 5)
