"""Where the walls and the furniture of an ordinary room stand."""

import math
from functools import cache

import numpy as np

from lobula.drivers.sim.line_camera.floor_plan import VERSION, FloorPlan, Points

_SMALLEST_ROOM_M, _LARGEST_ROOM_M = (3.2, 2.8), (5.5, 4.2)
_BY_THE_WALL_M = ((1.7, 0.8), (1.0, 0.45), (0.8, 0.3), (0.5, 0.4))
"""The width and depth of a sofa, a cupboard, a bookcase and a chest."""
_IN_THE_OPEN_M = ((0.75, 0.7), (0.6, 0.4), (0.35, 0.35), (0.15, 0.15))
"""Those of an armchair, a trunk, a box and a table's pedestal."""
_ROOMS = 1000
_WALL_GAP_M = 0.02
_LEAST_PASSAGE_M = 0.5
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def _rectangle(middle_m: Points, size_m: Points, turn_rad: float) -> Points:
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    return np.asarray(middle_m + _SQUARE * size_m @ np.array([[cos, sin], [-sin, cos]]))


def _by_a_wall(outline: Points, rng: np.random.Generator) -> Points:
    size_m = rng.choice(_BY_THE_WALL_M) * rng.uniform(0.85, 1.15, 2)
    wall = rng.integers(len(outline))
    start, side = outline[wall - 1], outline[wall] - outline[wall - 1]
    length_m = math.hypot(*side)
    along = side / length_m
    margins_m = size_m / 2 + _WALL_GAP_M
    place_m = rng.uniform(margins_m[0], length_m - margins_m[0])
    middle_m = start + along * place_m + np.array([-along[1], along[0]]) * margins_m[1]
    return _rectangle(middle_m, size_m, math.atan2(along[1], along[0]))


def _in_the_open(outline: Points, rng: np.random.Generator) -> Points:
    size_m = rng.choice(_IN_THE_OPEN_M) * rng.uniform(0.85, 1.15, 2)
    middle_m = outline.max(axis=0) * rng.uniform(0.27, 0.73, 2)
    return _rectangle(middle_m, size_m, rng.uniform(0, math.pi))


def _are_apart(first: Points, second: Points) -> bool:
    """By the circles around them."""
    reach_m = sum(math.dist(each[0], each[2]) / 2 for each in (first, second))
    return math.dist(first.mean(axis=0), second.mean(axis=0)) > reach_m + _LEAST_PASSAGE_M


def furnished_plan(rng: np.random.Generator) -> FloorPlan:
    """A room with one or two pieces of furniture in the open, and up to three by its walls."""
    outline = (_SQUARE + 0.5) * rng.uniform(_SMALLEST_ROOM_M, _LARGEST_ROOM_M)
    pieces: list[Points] = []
    for place in [_in_the_open] * int(rng.integers(1, 3)) + [_by_a_wall] * 3:
        piece = place(outline, rng)
        if all(_are_apart(piece, other) for other in pieces):
            pieces.append(piece)
    obstacles = tuple(piece.tolist() for piece in pieces)
    return FloorPlan(version=VERSION, outline=outline.tolist(), obstacles=obstacles)


@cache
def _numbered_plan(number: int) -> FloorPlan:
    return furnished_plan(np.random.default_rng(number))


def furnished_room(rng: np.random.Generator) -> FloorPlan:
    """One of a fixed set, since a new plan takes longer to prepare than a trial does to run."""
    return _numbered_plan(int(rng.integers(_ROOMS)))
