"""Simulated trials in bulk: a block of lanes to a kernel call, and blocks spread over the cores."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt

from controllers.evolution.brain import LEFT, RIGHT, Brains, new_brains, think
from controllers.evolution.recipe import CYCLE_MS, Recipe
from controllers.evolution.vision import photoreceptor_columns
from controllers.evolution.wiring import Wiring
from drivers.altitude import hold_altitude
from drivers.kernels.basics import load, store
from drivers.kernels.jit import kernel, usable_cores
from drivers.kernels.lanes import LANES, Lanes, Record, full, load_row, maximum, store_row, where
from drivers.sim.bodies import BODIES, PERIOD_S, Body
from drivers.sim.fleet import Fleet, advance, new_fleet, photograph, pixel_rays

SCORES = ("fitness", "speed_m_s", "clean")
"""Of a trial: its fitness, its mean forward speed, and 1 if it never touched a wall."""
TRACE = ("x_m", "y_m", "heading_rad", "contact")

_BLOCKS_AHEAD = 4  # for each thread: enough to keep it busy, few enough to bound memory

_hold_altitude = kernel(hold_altitude)


class _Rules(NamedTuple):
    cycles: int
    scrambled: bool
    turn_penalty: float
    contact_penalty: float
    end_at_contact: bool


@kernel
def _forward_speed_m_s(body: Body, robots: Record) -> Lanes:
    """By the robot's own sensors. Wheels count only while both go forward."""
    if body.flies:
        return load(robots.airspeed)
    left, right = load(robots.left_speed), load(robots.right_speed)
    return where((left > 0) & (right > 0), (left + right) / 2, 0.0)


@kernel
def _run_block(
    fleet: Fleet,
    brains: Brains,
    rays: npt.NDArray[np.float32],
    rules: _Rules,
    scores: npt.NDArray[np.float32],
    trace: npt.NDArray[np.float32],
) -> None:
    body, _, robots = fleet
    fitness = speed_m_s = touched = trim = full(0, np.float32)
    smoothed_m = load(robots.altitude)
    for cycle in range(rules.cycles):
        photograph(fleet, rays, rules.scrambled, brains.levels)
        think(brains)
        left, right = load_row(brains.motors, LEFT), load_row(brains.motors, RIGHT)
        store(robots.left, left)
        store(robots.right, right)
        if body.flies:
            lift, smoothed_m, trim = _hold_altitude(
                load(robots.altitude), smoothed_m, trim, PERIOD_S
            )
            store(robots.lift, lift)
        advance(fleet)
        if not body.flies:
            left_error = left - load(robots.left_speed) / body.top_speed_m_s
            right_error = right - load(robots.right_speed) / body.top_speed_m_s
            store_row(brains.wheel_errors, LEFT, left_error)
            store_row(brains.wheel_errors, RIGHT, right_error)

        forward_m_s, contact = _forward_speed_m_s(body, robots), load(robots.contact)
        touched = maximum(touched, contact)
        penalty = abs(left - right) * (rules.turn_penalty / 2) + contact * rules.contact_penalty
        earned = forward_m_s / body.top_speed_m_s - penalty
        fitness += where(touched > 0, 0.0, earned) if rules.end_at_contact else earned
        speed_m_s += forward_m_s
        if len(trace):
            for row, value in enumerate(
                (robots.x_m, robots.y_m, robots.heading_rad, robots.contact)
            ):
                store_row(trace[cycle], row, load(value))
    for row, score in enumerate((fitness / rules.cycles, speed_m_s / rules.cycles, 1 - touched)):
        store_row(scores, row, score)


@dataclass(frozen=True)
class Block:
    """The results of up to `LANES` trials in a row."""

    scores: npt.NDArray[np.float32]
    """By trial, then `SCORES`."""
    trace: npt.NDArray[np.float32]
    """By trial, cycle, then `TRACE`. It has no cycles unless it was asked for."""


class TrialRunner:
    """A trial's outcome depends on the seed and its place in the list, not on the threads."""

    def __init__(
        self,
        recipe: Recipe,
        robot: str,
        seconds: float,
        *,
        scrambled: bool = False,
        traced: bool = False,
        threads: int | None = None,
    ) -> None:
        recipe.check_camera(robot)
        self._recipe, self._body, self._traced = recipe, BODIES[robot], traced
        columns = photoreceptor_columns(self._body.pixels, recipe.receptors.photoreceptors)
        self._rays = pixel_rays(self._body)[columns]
        cycles = max(round(seconds * 1000 / CYCLE_MS), 1)
        self._rules = _Rules(cycles, scrambled, **recipe.fitness.model_dump())
        self._threads = threads or usable_cores()
        self._pool = ThreadPoolExecutor(self._threads, "trials")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, wiring: Wiring, trials_each: int, seed: tuple[int, ...]) -> Iterator[Block]:
        """All the trials of the first network, then all of the second, and so on."""
        total = len(wiring.signs) * trials_each
        pending: deque[Future[Block]] = deque()
        for block, first in enumerate(range(0, total, LANES)):
            networks = np.arange(first, min(first + LANES, total)) // trials_each
            pending.append(self._pool.submit(self._block, wiring, networks, (*seed, block)))
            if len(pending) >= self._threads * _BLOCKS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _block(
        self, wiring: Wiring, networks: npt.NDArray[np.intp], seed: tuple[int, ...]
    ) -> Block:
        rng = np.random.default_rng(seed)
        fleet = new_fleet(self._body, rng)
        brains = new_brains(
            self._recipe, wiring.take(networks[np.arange(LANES) % len(networks)]), rng
        )
        scores = np.empty((len(SCORES), LANES), np.float32)
        trace = np.empty((self._rules.cycles * self._traced, len(TRACE), LANES), np.float32)
        _run_block(fleet, brains, self._rays, self._rules, scores, trace)
        return Block(scores.T[: len(networks)], trace.transpose(2, 0, 1)[: len(networks)])
