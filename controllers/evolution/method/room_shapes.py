"""The changes that drawing makes to a room's polygons: the outline first, then the obstacles."""

import math
from typing import NamedTuple

Point = tuple[float, float]
Polygon = tuple[Point, ...]
Polygons = tuple[Polygon, ...]

_FEWEST_CORNERS = 3


class Part(NamedTuple):
    """A corner, the two corners of a wall, or all those of a polygon."""

    polygon: int
    corners: tuple[int, ...]


def grid_step_m(length_m: float) -> float:
    """1, 2 or 5 times a power of ten, so that the length holds 10 to 25 steps."""
    power = 10.0 ** math.floor(math.log10(length_m / 10))
    return max(each * power for each in (1, 2, 5) if each * power <= length_m / 10 * (1 + 1e-9))


def snapped(point: Point, step_m: float) -> Point:
    return _tidy(round(point[0] / step_m) * step_m, round(point[1] / step_m) * step_m)


def _tidy(x_m: float, y_m: float) -> Point:
    return round(x_m, 6) + 0.0, round(y_m, 6) + 0.0  # the sum makes 0 of -0


def _with(polygons: Polygons, place: int, *polygon: Polygon) -> Polygons:
    return *polygons[:place], *polygon, *polygons[place + 1 :]


def moved(polygons: Polygons, part: Part, by_m: Point) -> Polygons:
    corners = (
        _tidy(x_m + by_m[0], y_m + by_m[1]) if place in part.corners else (x_m, y_m)
        for place, (x_m, y_m) in enumerate(polygons[part.polygon])
    )
    return _with(polygons, part.polygon, tuple(corners))


def dragged(polygons: Polygons, part: Part, from_m: Point, to_m: Point) -> Polygons:
    """A wall moves only across itself, so that a rectangle stays one."""
    by_m = complex(*to_m) - complex(*from_m)
    ends = [complex(*polygons[part.polygon][corner]) for corner in part.corners]
    if len(ends) == 2 and (along := ends[1] - ends[0]):
        by_m -= (by_m / along).real * along
    return moved(polygons, part, (by_m.real, by_m.imag))


def with_corner(polygons: Polygons, wall: Part, point: Point) -> tuple[Polygons, Part]:
    """With a new corner within that wall, and that corner."""
    corners, place = polygons[wall.polygon], wall.corners[0] + 1
    corners = (*corners[:place], point, *corners[place:])
    return _with(polygons, wall.polygon, corners), Part(wall.polygon, (place,))


def with_box(polygons: Polygons, one: Point, other: Point) -> Polygons:
    """With a new obstacle between two opposite corners, unless they lie in a line."""
    box = (one, (other[0], one[1]), other, (one[0], other[1]))
    return (*polygons, box) if len(set(box)) == len(box) else polygons


def without(polygons: Polygons, part: Part) -> Polygons:
    """An obstacle that would have too few corners goes altogether. The outline stays."""
    corners = enumerate(polygons[part.polygon])
    left = tuple(corner for place, corner in corners if place not in part.corners)
    if len(left) >= _FEWEST_CORNERS:
        return _with(polygons, part.polygon, left)
    return _with(polygons, part.polygon) if part.polygon else polygons
