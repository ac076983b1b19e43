"""Rooms with striped walls, one per lane: how they are drawn, seen and bumped into."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.kernels.basics import clip
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import LANES, Lanes, convert, full, look_up, minimum, sqrt, where
from lobula.drivers.sim.line_camera.floor_plan import Points, Stripes, Texture

_LEAST_TEXELS = 4096
_TEXELS_PER_STRIPE = 8
_MOST_TEXTURE_TEXELS = 65536
_CORNER_OVERLAP_M = 1e-4  # so that no ray slips between two walls


class Rooms(NamedTuple):
    """The walls that all lanes share, and each lane's own wallpaper."""

    walls: npt.NDArray[np.float32]
    """One row each: x and y of its start, its unit direction, its length and its first texel."""
    texels_per_m: float
    paint: npt.NDArray[np.uint8]
    """For each lane, the grey levels along all the walls in turn."""
    bounds_m: tuple[float, float, float, float]
    """The least x and y, then the greatest."""


@kernel
def _paint_stripes(
    roll: npt.NDArray[np.uint8], narrowest: int, widest: int, light: int, seed: int
) -> None:
    np.random.seed(seed)  # in a kernel, this is a generator of the thread's own
    start = -np.random.randint(0, 2 * widest)
    while start < len(roll):
        end = start + np.random.randint(narrowest, widest + 1)
        roll[max(start, 0) : max(end, 0)] = light
        start = end + np.random.randint(narrowest, widest + 1)


def draw_rooms(
    polygons: list[Points], paper: Stripes | Texture, scale: float, rng: np.random.Generator
) -> Rooms:
    """Every lane gets its own length of one long roll of wallpaper, enlarged by `scale`."""
    corners = np.concatenate(polygons)
    sides = np.concatenate([np.concatenate([each[1:], each[:1]]) for each in polygons]) - corners
    lengths_m = np.hypot(*sides.T)
    perimeter_m = float(lengths_m.sum())
    if isinstance(paper, Stripes):
        texels = max(round(perimeter_m / paper.narrowest * _TEXELS_PER_STRIPE), _LEAST_TEXELS)
        roll = np.full(LANES * texels, paper.dark, np.uint8)
        narrowest, widest = (
            max(round(width_m * scale * texels / perimeter_m), 1)
            for width_m in (paper.narrowest, paper.widest)
        )
        _paint_stripes(roll, narrowest, widest, paper.light, int(rng.integers(2**32)))
    else:
        pixels = perimeter_m / (paper.width * scale) * len(paper.levels)
        texels = min(max(round(pixels), _LEAST_TEXELS), _MOST_TEXTURE_TEXELS)
        places = (np.arange(texels) * (pixels / texels)).astype(int)
        shifts = rng.integers(len(paper.levels), size=(LANES, 1))
        roll = np.array(paper.levels, np.uint8)[(places + shifts) % len(paper.levels)]
    first_texels = (lengths_m.cumsum() - lengths_m) * (texels / perimeter_m)
    walls = np.column_stack([corners, sides / lengths_m[:, None], lengths_m, first_texels])
    (left_m, bottom_m), (right_m, top_m) = polygons[0].min(0).tolist(), polygons[0].max(0).tolist()
    return Rooms(
        walls.astype(np.float32),
        texels / perimeter_m,
        roll.reshape(LANES, texels),
        (left_m, bottom_m, right_m, top_m),
    )


def stripe_outline(rooms: Rooms, lane: int) -> npt.NDArray[np.float32]:
    """One lane's stripes, in the form of `Scene.stripes`."""
    paint, stripes = rooms.paint[lane], []
    for x_m, y_m, along_x, along_y, length_m, first_texel in rooms.walls:
        shades = paint[int(first_texel) : int(first_texel + length_m * rooms.texels_per_m) + 1]
        starts = np.flatnonzero(np.r_[True, shades[1:] != shades[:-1]])
        edges_m = np.r_[(starts - first_texel % 1).clip(0) / rooms.texels_per_m, length_m]
        points = np.column_stack([x_m + edges_m * along_x, y_m + edges_m * along_y])
        stripes.append(np.column_stack([points[:-1], points[1:], shades[starts]]))
    return np.asarray(np.concatenate(stripes), np.float32)


@kernel
def first_hit(
    rooms: Rooms, x_m: Lanes, y_m: Lanes, ray_x: Lanes, ray_y: Lanes
) -> tuple[Lanes, Lanes]:
    """How far a ray goes to meet a wall, and the texel there."""
    nearest_m, texel = full(np.inf, np.float32), full(0, np.float32)
    for wall in range(len(rooms.walls)):
        start_x, start_y, along_x, along_y, length_m, first_texel = rooms.walls[wall]
        to_x, to_y = start_x - x_m, start_y - y_m
        scale = 1 / (ray_x * along_y - ray_y * along_x)
        distance_m = (to_x * along_y - to_y * along_x) * scale
        place_m = (to_x * ray_y - to_y * ray_x) * scale
        on_wall = abs(place_m - length_m / 2) < length_m / 2 + _CORNER_OVERLAP_M
        # Choices in a chain are quicker than masks joined by `&`, which LLVM packs into bytes.
        distance_m = where(on_wall, distance_m, 0.0)
        distance_m = where(distance_m > 0, distance_m, np.inf)
        texel = where(distance_m < nearest_m, first_texel + place_m * rooms.texels_per_m, texel)
        nearest_m = minimum(distance_m, nearest_m)
    return nearest_m, texel


@kernel
def shade_seen(rooms: Rooms, x_m: Lanes, y_m: Lanes, ray_x: Lanes, ray_y: Lanes) -> Lanes:
    _, texel = first_hit(rooms, x_m, y_m, ray_x, ray_y)
    return look_up(rooms.paint, convert(clip(texel, 0.0, rooms.paint.shape[1] - 1.0), np.int32))


@kernel
def offset_from_wall(rooms: Rooms, wall: int, x_m: Lanes, y_m: Lanes) -> tuple[Lanes, Lanes]:
    """From the nearest point of one wall to a place."""
    start_x, start_y, along_x, along_y, length_m, _ = rooms.walls[wall]
    from_x, from_y = x_m - start_x, y_m - start_y
    place_m = clip(from_x * along_x + from_y * along_y, 0.0, float(length_m))
    return from_x - place_m * along_x, from_y - place_m * along_y


@kernel
def distance_to_walls(rooms: Rooms, x_m: Lanes, y_m: Lanes) -> Lanes:
    squared = full(np.inf, np.float32)
    for wall in range(len(rooms.walls)):
        away_x, away_y = offset_from_wall(rooms, wall, x_m, y_m)
        squared = minimum(squared, away_x * away_x + away_y * away_y)
    return sqrt(squared)
