"""One robot per lane, each alone in its room. Batch trials use every lane, a live device one."""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from drivers.altitude import CRUISE_HEIGHT_M
from drivers.kernels.basics import clip, load, new_generators, store, uniform
from drivers.kernels.jit import kernel
from drivers.kernels.lanes import LANES, Lanes, Record, aligned_zeros, cos, rint, sin, store_row
from drivers.sim.airship import BUMPERS, fly
from drivers.sim.bodies import Body
from drivers.sim.room import Rooms, draw_rooms, first_hit, shade_seen
from drivers.sim.wheels import roll

MOTOR_NOISE = 0.05
PIXEL_NOISE = 10.0

_COMMANDS = ("left", "right", "lift")
_TRUTH = ("x_m", "y_m", "heading_rad", "height_m", "contact")
_MOMENTUM = ("forward_m_s", "sideways_m_s", "yaw_rad_s", "climb_m_s")
_SENSORS = ("left_speed", "right_speed", "airspeed", "altitude")
_ROBOTS = np.dtype(
    [(name, np.float32, LANES) for name in (*_COMMANDS, *_TRUTH, *_MOMENTUM, *_SENSORS)]
    + [("bumpers", np.float32, (len(BUMPERS), LANES)), ("random", np.int32, LANES)]
)


class Fleet(NamedTuple):
    body: Body
    rooms: Rooms
    robots: Record


def new_fleet(body: Body, rng: np.random.Generator) -> Fleet:
    """Robots at rest in newly striped rooms, anywhere in the middle half and facing any way."""
    robots = aligned_zeros((1,), _ROBOTS)[0]
    robots["x_m"] = rng.uniform(0.25, 0.75, LANES) * body.room_length_m
    robots["y_m"] = rng.uniform(0.25, 0.75, LANES) * body.room_width_m
    robots["heading_rad"] = rng.uniform(-math.pi, math.pi, LANES)
    robots["height_m"] = robots["altitude"] = CRUISE_HEIGHT_M * body.flies
    robots["random"] = new_generators(rng)
    return Fleet(body, draw_rooms(body, rng), robots)


def pixel_rays(body: Body) -> npt.NDArray[np.float32]:
    """The cosine and sine of each pixel's bearing, leftmost first."""
    return rays_at((0.5 - (np.arange(body.pixels) + 0.5) / body.pixels) * body.view_rad)


def rays_at(bearings_rad: npt.NDArray[np.float64]) -> npt.NDArray[np.float32]:
    return np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)]).astype(np.float32)


@kernel
def _motor_output(robots: Record, command: Lanes) -> Lanes:
    return clip(command, -1.0, 1.0) * uniform(robots.random, 1 - MOTOR_NOISE, 1 + MOTOR_NOISE)


@kernel
def advance(fleet: Fleet) -> None:
    """One period under the commands in `robots.left`, `.right` and `.lift`."""
    body, rooms, robots = fleet
    left = _motor_output(robots, load(robots.left))
    right = _motor_output(robots, load(robots.right))
    if body.flies:
        fly(robots, body, rooms, left, right, _motor_output(robots, load(robots.lift)))
    else:
        roll(robots, body, rooms, left, right)
    heading_rad = load(robots.heading_rad)
    store(robots.heading_rad, heading_rad - rint(heading_rad / math.tau) * math.tau)


@kernel
def _turned(ray: npt.NDArray[np.float32], nose_x: Lanes, nose_y: Lanes) -> tuple[Lanes, Lanes]:
    return nose_x * ray[0] - nose_y * ray[1], nose_y * ray[0] + nose_x * ray[1]


@kernel
def measure_gaps(
    fleet: Fleet, rays: npt.NDArray[np.float32], gaps_m: npt.NDArray[np.float32]
) -> None:
    """Fill `gaps_m` with the distance from a round body to the wall along each ray."""
    body, rooms, robots = fleet
    nose_x, nose_y = cos(load(robots.heading_rad)), sin(load(robots.heading_rad))
    for ray in range(len(rays)):
        ray_x, ray_y = _turned(rays[ray], nose_x, nose_y)
        distance_m, _ = first_hit(rooms, load(robots.x_m), load(robots.y_m), ray_x, ray_y)
        store_row(gaps_m, ray, distance_m - body.width_m / 2)


@kernel
def photograph(
    fleet: Fleet, rays: npt.NDArray[np.float32], scrambled: bool, pixels: npt.NDArray[np.float32]
) -> None:
    """Fill `pixels` with the grey level along each ray: from a random pose, if `scrambled`."""
    body, rooms, robots = fleet
    x_m, y_m, heading_rad = load(robots.x_m), load(robots.y_m), load(robots.heading_rad)
    if scrambled:
        margin_m = body.width_m / 2
        x_m = uniform(robots.random, margin_m, body.room_length_m - margin_m)
        y_m = uniform(robots.random, margin_m, body.room_width_m - margin_m)
        heading_rad = uniform(robots.random, -math.pi, math.pi)
    nose_x, nose_y = cos(heading_rad), sin(heading_rad)
    for pixel in range(len(rays)):
        ray_x, ray_y = _turned(rays[pixel], nose_x, nose_y)
        noise = uniform(robots.random, -PIXEL_NOISE, PIXEL_NOISE)
        store_row(pixels, pixel, rint(shade_seen(rooms, x_m, y_m, ray_x, ray_y) + noise))
