"""Simulated trials in bulk: a block of lanes to a kernel call."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.brain import Brains, new_brains, think
from lobula.controllers.evolution.method.looming_model import RAYS, estimate_nearness
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.scoring import Tally, count_step, new_tally, total
from lobula.controllers.evolution.method.senses import LEFT, RIGHT
from lobula.controllers.evolution.method.vision import photoreceptor_columns
from lobula.controllers.evolution.method.wiring import Wiring
from lobula.drivers.altitude import hold_altitude
from lobula.drivers.bodies import BODIES, PERIOD_S, Body
from lobula.drivers.kernels.basics import load, store
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import LANES, Lanes, Record, full, load_row, store_row, where
from lobula.drivers.sim.furnished.layout import furnished_room
from lobula.drivers.sim.line_camera.fleet import (
    Fleet,
    advance,
    copy_first_lane,
    new_fleet,
    photograph,
    pixel_rays,
)
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan
from lobula.drivers.sim.line_camera.walls import distance_to_walls
from lobula.drivers.variation import Variation

TRACE = ("x_m", "y_m", "heading_rad", "contact")

_hold_altitude = kernel(hold_altitude)


@kernel
def _forward_speed_m_s(body: Body, robots: Record) -> Lanes:
    """By the robot's own sensors. Wheels count only while both go forward."""
    if body.flies:
        return load(robots.airspeed)
    left, right = load(robots.left_speed), load(robots.right_speed)
    free = 1 - load(robots.contact) * (1.0 if body.has_steppers else 0.0)
    return where((left > 0) & (right > 0), (left + right) / 2 * free, 0.0)


@kernel
def _feel(fleet: Fleet, brains: Brains) -> None:
    """What the robot senses of its own motion, as `Pilot` takes it from a reading."""
    body, robots, senses = fleet.body, fleet.robots, brains.senses
    speed = load(robots.airspeed) / body.top_speed_m_s
    for side, wheel in enumerate((robots.left_speed, robots.right_speed)):
        command = load_row(brains.motors, side)
        store_row(senses.commands, side, command)
        if not body.flies:
            measured = command if body.has_steppers else load(wheel) / body.top_speed_m_s
            store_row(senses.wheel_errors, side, command - measured)
            speed += measured / 2
    store(senses.speed, speed)


@kernel
def count_cycle(
    fleet: Fleet,
    tally: Tally,
    axis: tuple[float, float],
    cycle: int,
    trace: npt.NDArray[np.float32],
) -> None:
    """Score the step that the robots have just made, and trace it if there is room."""
    (body, rooms, robots, _), facts = fleet, tally.lanes
    x_m, y_m = load(robots.x_m), load(robots.y_m)
    store(facts.x_m, x_m * axis[0] + y_m * axis[1])  # spans are along the room's own axes
    store(facts.y_m, y_m * axis[0] - x_m * axis[1])
    store(facts.forward_m_s, _forward_speed_m_s(body, robots))
    store(facts.turn, (load(robots.right) - load(robots.left)) / 2)
    store(facts.contact, load(robots.contact))
    store(facts.gap_m, distance_to_walls(rooms, x_m, y_m) - body.length_m / 2)
    count_step(tally, cycle)
    if len(trace):
        for row, value in enumerate((x_m, y_m, load(robots.heading_rad), load(robots.contact))):
            store_row(trace[cycle], row, value)


@kernel
def _run_block(
    fleet: Fleet,
    brains: Brains,
    tally: Tally,
    rays: npt.NDArray[np.float32],
    axis: tuple[float, float],
    scrambled: bool,
    trace: npt.NDArray[np.float32],
) -> None:
    body, robots = fleet.body, fleet.robots
    smoothed_m, trim = load(robots.altitude), full(0, np.float32)
    for cycle in range(tally.cycles):
        if brains.senses.levels_are_nearness:
            estimate_nearness(fleet, rays, cycle, brains.senses.levels)
        else:
            photograph(fleet, rays, scrambled, brains.senses.levels)
        think(brains)
        store(robots.left, load_row(brains.motors, LEFT))
        store(robots.right, load_row(brains.motors, RIGHT))
        if body.flies:
            lift, smoothed_m, trim = _hold_altitude(
                load(robots.altitude), smoothed_m, trim, PERIOD_S
            )
            store(robots.lift, lift)
        advance(fleet)
        _feel(fleet, brains)
        count_cycle(fleet, tally, axis, cycle, trace)


@dataclass(frozen=True)
class Block:
    """The results of up to `LANES` trials."""

    networks: npt.NDArray[np.intp]
    """Whose each trial is."""
    scores: npt.NDArray[np.float32]
    """By trial, then `SCORES`."""
    trace: npt.NDArray[np.float32]
    """By trial, cycle, then `TRACE`. It has no cycles unless it was asked for."""


@dataclass(frozen=True)
class Arena:
    """Where, and for how long, trials are run."""

    robot: str
    seconds: float
    plan: FloorPlan | None = None
    variation: Variation | None = None
    scrambled: bool = False
    traced: bool = False


def run_trials(
    recipe: Recipe,
    arena: Arena,
    wiring: Wiring,
    networks: npt.NDArray[np.intp],
    seed: tuple[int, ...],
    shared: bool,
) -> Block:
    """One trial for each of `networks`. If `shared`, all meet the same room, start and noise."""
    body, rng = BODIES[arena.robot], np.random.default_rng(seed)
    plan = arena.plan or (furnished_room(rng) if body.sees_pictures else None)
    fleet = new_fleet(body, rng, plan, arena.variation)
    if shared:
        copy_first_lane(fleet)
    brains = new_brains(recipe, wiring.take(networks[np.arange(LANES) % len(networks)]), rng)
    left_m, bottom_m, right_m, top_m = fleet.rooms.bounds_m
    length_m, axis = max(right_m - left_m, top_m - bottom_m), (1.0, 0.0)
    if plan:
        length_m, axis = plan.length_m, plan.axis
    tally = new_tally(recipe.fitness, body, arena.seconds, length_m)
    eyes = RAYS if recipe.looming else recipe.receptors.photoreceptors
    columns = photoreceptor_columns(body.pixels, eyes)
    rays = pixel_rays(body, fleet.conditions.view)[columns]
    trace = np.empty((tally.cycles if arena.traced else 0, len(TRACE), LANES), np.float32)
    _run_block(fleet, brains, tally, rays, axis, arena.scrambled, trace)
    used = len(networks)
    return Block(networks, total(tally)[:used], trace.transpose(2, 0, 1)[:used])
