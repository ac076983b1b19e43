"""One robot per lane, each alone in its room. Batch trials use every lane, a live device one."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.altitude import CRUISE_HEIGHT_M
from lobula.drivers.bodies import Body
from lobula.drivers.kernels.basics import (
    clip,
    cos,
    load,
    new_generators,
    sin,
    store,
    uniform,
    wrapped,
)
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import (
    LANES,
    Lanes,
    Record,
    aligned_zeros,
    load_row,
    rint,
    store_row,
)
from lobula.drivers.sim.line_camera.airship import BUMPERS, fly
from lobula.drivers.sim.line_camera.floor_plan import (
    FloorPlan,
    Points,
    Stripes,
    Texture,
    standard_plan,
    start_places,
)
from lobula.drivers.sim.line_camera.walls import Rooms, draw_rooms, first_hit, shade_seen
from lobula.drivers.sim.line_camera.wheels import roll
from lobula.drivers.variation import Conditions, Variation

MOTOR_NOISE = 0.05
PIXEL_NOISE = 10.0

_COMMANDS = ("left", "right", "lift")
_TRUTH = ("x_m", "y_m", "heading_rad", "height_m", "contact")
_MOMENTUM = ("forward_m_s", "sideways_m_s", "yaw_rad_s", "climb_m_s")
_SENSORS = ("left_speed", "right_speed", "airspeed", "altitude")
_ROBOTS = np.dtype(
    [(name, np.float32, LANES) for name in (*_COMMANDS, *_TRUTH, *_MOMENTUM, *_SENSORS)]
    + [("bumpers", np.float32, (len(BUMPERS), LANES)), ("random", np.int32, LANES)]
    + [("last_commands", np.float32, (len(_COMMANDS), LANES))]
)


class Fleet(NamedTuple):
    """The state of all the lanes, in the form that kernels take."""

    body: Body
    rooms: Rooms
    robots: Record
    conditions: Conditions


@lru_cache(maxsize=8)
def _layout(body: Body, plan: FloorPlan | None) -> tuple[list[Points], Stripes | Texture]:
    """The same for every block of trials, each of which is set up while it holds the GIL."""
    plan = plan or standard_plan(body)
    return plan.polygons, plan.texture or plan.stripes_for(body)


def new_fleet(
    body: Body,
    rng: np.random.Generator,
    plan: FloorPlan | None = None,
    variation: Variation | None = None,
) -> Fleet:
    """Robots at rest in newly papered rooms, facing any way.

    In the standard room they are anywhere in the middle half. With a variation, all lanes get the
    same change of conditions, and of the standard room's shape.
    """
    conditions = variation.draw(rng) if variation else Conditions()
    polygons, paper = _layout(body, plan)
    if plan:
        places, _ = start_places(plan)
        starts_m = places[rng.integers(len(places), size=LANES)]
    else:
        size_m, change = polygons[0].max(axis=0), variation.room if variation else 0.0
        stretch = 1 + change * rng.uniform(-1, 1, 2)
        polygons = [polygons[0] * stretch + size_m * change * rng.uniform(-0.3, 0.3, (4, 2))]
        starts_m = rng.uniform(0.25, 0.75, (LANES, 2)) * size_m * stretch
    robots = aligned_zeros((1,), _ROBOTS)[0]
    robots["x_m"], robots["y_m"] = starts_m.T
    robots["heading_rad"] = rng.uniform(-math.pi, math.pi, LANES)
    robots["height_m"] = robots["altitude"] = CRUISE_HEIGHT_M if body.flies else 0.0
    robots["random"] = new_generators(rng)
    return Fleet(body, draw_rooms(polygons, paper, conditions.stripes, rng), robots, conditions)


def copy_first_lane(fleet: Fleet) -> None:
    """Give every robot the same wallpaper, start and noise, so that only its pilot differs."""
    fleet.rooms.paint[1:] = fleet.rooms.paint[0]
    for field in ("x_m", "y_m", "heading_rad", "random"):
        fleet.robots[field] = fleet.robots[field][0]


def pixel_rays(body: Body, widening: float = 1.0) -> npt.NDArray[np.float32]:
    """The cosine and sine of each pixel's bearing, leftmost first."""
    return rays_at((0.5 - (np.arange(body.pixels) + 0.5) / body.pixels) * body.view_rad * widening)


def rays_at(bearings_rad: npt.NDArray[np.float64]) -> npt.NDArray[np.float32]:
    return np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)]).astype(np.float32)


@kernel
def _motor_output(fleet: Fleet, motor: int, command: Lanes, strength: float) -> Lanes:
    robots, conditions = fleet.robots, fleet.conditions
    command, last = clip(command, -1.0, 1.0), load_row(robots.last_commands, motor)
    store_row(robots.last_commands, motor, command)
    noise = MOTOR_NOISE * conditions.noise
    gain = uniform(robots.random, 1 - noise, 1 + noise) * (conditions.motors * strength)
    return (command + (last - command) * conditions.delay) * gain


@kernel
def advance(fleet: Fleet) -> None:
    """One period under the commands in `robots.left`, `.right` and `.lift`."""
    body, rooms, robots, conditions = fleet
    left = _motor_output(fleet, 0, load(robots.left), 1 + conditions.imbalance)
    right = _motor_output(fleet, 1, load(robots.right), 1 - conditions.imbalance)
    if body.flies:
        fly(robots, body, rooms, left, right, _motor_output(fleet, 2, load(robots.lift), 1.0))
    else:
        roll(robots, body, rooms, left, right)
    store(robots.heading_rad, wrapped(load(robots.heading_rad)))


@kernel
def turned(ray: npt.NDArray[np.float32], nose_x: Lanes, nose_y: Lanes) -> tuple[Lanes, Lanes]:
    return nose_x * ray[0] - nose_y * ray[1], nose_y * ray[0] + nose_x * ray[1]


@kernel
def measure_gaps(
    fleet: Fleet, rays: npt.NDArray[np.float32], gaps_m: npt.NDArray[np.float32]
) -> None:
    """Fill `gaps_m` with the distance from a round body to the wall along each ray."""
    body, rooms, robots, _ = fleet
    nose_x, nose_y = cos(load(robots.heading_rad)), sin(load(robots.heading_rad))
    for ray in range(len(rays)):
        ray_x, ray_y = turned(rays[ray], nose_x, nose_y)
        distance_m, _ = first_hit(rooms, load(robots.x_m), load(robots.y_m), ray_x, ray_y)
        store_row(gaps_m, ray, distance_m - body.width_m / 2)


@kernel
def photograph(
    fleet: Fleet, rays: npt.NDArray[np.float32], scrambled: bool, pixels: npt.NDArray[np.float32]
) -> None:
    """Fill `pixels` with the grey level along each ray: from a random pose, if `scrambled`."""
    body, rooms, robots, conditions = fleet
    x_m, y_m, heading_rad = load(robots.x_m), load(robots.y_m), load(robots.heading_rad)
    if scrambled:
        margin_m, (left_m, bottom_m, right_m, top_m) = body.width_m / 2, rooms.bounds_m
        x_m = uniform(robots.random, left_m + margin_m, right_m - margin_m)
        y_m = uniform(robots.random, bottom_m + margin_m, top_m - margin_m)
        heading_rad = uniform(robots.random, -math.pi, math.pi)
    nose_x, nose_y = cos(heading_rad), sin(heading_rad)
    for pixel in range(len(rays)):
        ray_x, ray_y = turned(rays[pixel], nose_x, nose_y)
        level = shade_seen(rooms, x_m, y_m, ray_x, ray_y) * conditions.light
        level += uniform(robots.random, -PIXEL_NOISE, PIXEL_NOISE) * conditions.noise
        store_row(pixels, pixel, clip(rint(level), 0.0, 255.0))
