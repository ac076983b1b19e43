"""Generated looks for walls, furniture and floors, from busy to plain. A texel is about 1 cm."""

from collections.abc import Callable

import cv2
import numpy as np

from lobula.drivers.device import Image
from lobula.drivers.sim import scenery

Finish = Callable[[np.random.Generator, int, int], Image]
"""Makes a texture of that width and height."""

_STRETCH_PX = (60, 250)


def _colour(rng: np.random.Generator) -> scenery.Colour:
    red, green, blue = (rng.uniform(50, 220) + rng.uniform(-30, 30, 3)).astype(int).tolist()
    return red, green, blue


def _paint(rng: np.random.Generator, width: int, height: int) -> Image:
    return scenery.mottled(rng, width, height, _colour(rng), 60, 0.01)


def _fabric(rng: np.random.Generator, width: int, height: int) -> Image:
    grain_px, spread = int(rng.integers(2, 12)), rng.uniform(0.03, 0.2)
    return scenery.mottled(rng, width, height, _colour(rng), grain_px, spread)


def _tiles(rng: np.random.Generator, width: int, height: int) -> Image:
    """Or boards, or stripes, where they are long."""
    wide_px, high_px = (int(rng.choice([6, 12, 20, 30, 150, 400])) for _ in range(2))
    shades = rng.normal(
        1, rng.uniform(0.03, 0.25), (height // high_px + 1, width // wide_px + 1, 1)
    )
    colours = (shades * _colour(rng)).clip(0, 255).astype(np.uint8)
    texture = colours.repeat(high_px, axis=0).repeat(wide_px, axis=1)[:height, :width].copy()
    if rng.random() < 0.5:
        texture[high_px - 1 :: high_px] = texture[:, wide_px - 1 :: wide_px] = _colour(rng)
    return texture


def _clutter(rng: np.random.Generator, width: int, height: int) -> Image:
    """Shapes of all sizes that hide each other, which have the statistics of photos."""
    texture = _paint(rng, width, height)
    for _ in range(int(width * height * rng.uniform(0.0005, 0.004)) + 1):
        middle, size = (
            rng.uniform(0, (width, height)),
            3 * 20 ** rng.random() * rng.uniform(0.4, 1, 2),
        )
        cv2.ellipse(
            texture, (middle.tolist(), size.tolist(), rng.uniform(0, 180)), _colour(rng), -1
        )
    return texture


_UPRIGHT: tuple[Finish, ...] = (
    _paint,
    _paint,
    _fabric,
    _tiles,
    _clutter,
    scenery.shelves,
    scenery.blotches,
)
_FLOORS: tuple[Finish, ...] = (_paint, _fabric, _fabric, _tiles, _tiles)


def wall_finish(rng: np.random.Generator, width: int, height: int) -> Image:
    """Stretches side by side, each with a finish of its own. Two in seven are plain paint."""
    stretches = []
    while width:
        stretch = min(int(rng.integers(*_STRETCH_PX)), width)
        stretches.append(_UPRIGHT[rng.integers(len(_UPRIGHT))](rng, stretch, height))
        width -= stretch
    return np.hstack(stretches)


def floor_finish(rng: np.random.Generator, size: int) -> Image:
    return _FLOORS[rng.integers(len(_FLOORS))](rng, size, size)
