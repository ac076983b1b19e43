"""Evolution on a real robot: one individual at a time, for hours, through lost links."""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.job.robot_trial import GAP_IN_READINGS, RobotTrial
from lobula.controllers.evolution.method.generations import Scores, Seed, Tell
from lobula.controllers.evolution.method.real_robots import (
    estimate_s,
    hours_and_minutes,
    robot_to_evolve,
)
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.runs import Run
from lobula.controllers.evolution.method.wiring import Genes
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.service.search import complete, each_run
from lobula.controllers.evolution.store.catalogue import DEFAULT_RECIPE, recipe_path
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.pacing import Moment, now
from lobula.controllers.progress import Progress, Report
from lobula.controllers.safety import COMMAND_LIFETIME_S, ENDED_BY_STOP, STOP_IS_LATCHED
from lobula.controllers.station import Station
from lobula.drivers.device import BATTERY, LOW_BATTERY_PERCENT, Actuator
from lobula.drivers.errors import LobulaError

Pause = Callable[[str], None]

CALM_S = 10.0
"""How long all must be well before an unattended run goes on."""

_POLL_S = 0.05
_MOST_GAPS = 5
_PAUSED = "the run is paused"
_log = logging.getLogger(__name__)


def check_not_stopped(station: Station, asked_at: Moment) -> None:
    """The emergency stop ends a run for good, even if it has been released since."""
    if station.stop.pressed_since(asked_at):
        raise LobulaError(ENDED_BY_STOP)


class RobotJudge:
    """Scores individuals on a real robot, and repeats each trial that a fault spoils."""

    def __init__(
        self, station: Station, connection: Connection, store: RunStore, pause: Pause | None
    ) -> None:
        self._station, self._connection = station, connection
        self._store, self._pause = store, pause
        self._asked_at = now()
        self._watched_s, self._speed_limit = 0.0, connection.speed_limit
        self.run: Run
        """The one whose trials are being held."""
        self.waiting_for = ""

    def score(self, genes: Genes, trials_each: int, seed: Seed, paired: bool, tell: Tell) -> Scores:
        run, scores = self.run, []
        for place in range(count := len(genes) * trials_each):
            individual = genes[place // trials_each]
            key = f"{seed} {place} {hashlib.sha256(individual.tobytes()).hexdigest()}"
            if (result := self._store.trial(run, key)) is None:
                genome = Genome.from_genes(individual[None], run.recipe, run.robot)
                rng = np.random.default_rng((*seed, place))
                result = self._unspoiled_trial(genome, rng, partial(tell, place / count))
                self._store.add_trial(run, key, result)
            scores.append(result)
        means: Scores = np.reshape(scores, (len(genes), trials_each, -1)).mean(axis=1)
        return means

    def _unspoiled_trial(
        self, genome: Genome, rng: np.random.Generator, check_in: Callable[[], None]
    ) -> Scores:
        gaps, fault = 0, ""
        while True:
            self._wait_until_ready(check_in, fault)
            self._watched_s = time.monotonic()
            fault = ""
            job = RobotTrial(Pilot(genome, rng), rng, self._spoiler)
            loop = self._station.run(job, self._connection, self._asked_at)
            try:
                while loop.running:
                    check_in()  # while the run is paused this blocks, and the job ends itself
                    self._watched_s = time.monotonic()
                    if fault := self._fault():
                        break
                    loop.wait(_POLL_S)
            finally:
                loop.stop()
            loop.wait()
            if job.scores is not None:
                return job.scores
            if loop.ended_because and not self._connection.arbiter.revoked_since(self._asked_at):
                raise LobulaError(loop.ended_because)
            if job.spoiled_because not in (_PAUSED, GAP_IN_READINGS):
                fault = fault or job.spoiled_because
            gaps = gaps + 1 if job.spoiled_because == GAP_IN_READINGS else 0
            if gaps >= _MOST_GAPS:
                name = self._connection.name
                raise LobulaError(f"{name} cannot keep up 10 Hz: {GAP_IN_READINGS}.")
            _log.info("A trial was spoiled, and will be repeated.")

    def _spoiler(self) -> str:
        if time.monotonic() - self._watched_s > COMMAND_LIFETIME_S / 2:
            return _PAUSED
        return self._fault()

    def _fault(self) -> str:
        connection, snapshot = self._connection, self._connection.snapshot
        if snapshot is None or connection.state is not LinkState.CONNECTED:
            return "the link is lost"
        if connection.eye.is_stale:
            return "the camera sends no pictures"
        if snapshot.reading.sensors.get(BATTERY.name, 100) <= LOW_BATTERY_PERCENT:
            return "the battery is low"
        if connection.arbiter.is_manual(Actuator.DRIVE):
            return "the robot was driven by hand"
        if connection.speed_limit != self._speed_limit:  # fitness would no longer be comparable
            return f"the speed limit is no longer {self._speed_limit:.0%}"
        return ""

    def _wait_until_ready(self, check_in: Callable[[], None], earlier_fault: str) -> None:
        calm_from_s = 0.0
        while True:
            check_in()
            if self._connection.closing or not self._connection.has_thread:
                raise LobulaError(f"{self._connection.name} was disconnected.")
            asked_at, self._asked_at = self._asked_at, now()
            fault = self._fault() or earlier_fault
            if not fault and self._connection.arbiter.revoked_since(asked_at):
                fault = "the link was lost"
            earlier_fault = ""
            if fault and self._pause:
                self._pause(fault)
                check_in()
                self._asked_at = now()  # the user has said to go on
            elif fault:
                self.waiting_for, calm_from_s = fault, time.monotonic() + CALM_S
            elif time.monotonic() >= calm_from_s:
                self.waiting_for = ""
                return
            time.sleep(_POLL_S)


def continue_on_robot(
    station: Station,
    connection: Connection,
    run_id: int,
    report: Report,
    pause: Pause | None,
    asked_at: Moment | None = None,
) -> None:
    """Take a run, and the rest of its study, to the end on that robot.

    At a lost link or a low battery, `pause` gets the cause. It must raise, or make `report` block
    until the user says to go on. Without it, the run goes on by itself once all is well.
    """
    if station.stop.latched:
        raise LobulaError(STOP_IS_LATCHED)
    asked_at = asked_at or now()
    with RunStore.open(station.workspace) as store, station.standing_by():
        runs = store.study(run_id)
        description = connection.wait_open()
        if description is None or robot_to_evolve(description) != runs[0].robot:
            raise LobulaError(f"Run {run_id} is for another kind of robot than {connection.name}.")
        store.move(runs[0], str(connection.address))
        judge = RobotJudge(station, connection, store, pause)

        def with_estimate(progress: Progress) -> None:
            generations = progress.total - progress.done
            runs_left = max(math.ceil(generations * len(runs) / (progress.total or 1)), 1)
            left_s = runs_left * estimate_s(runs[0].recipe, runs[0].robot, generations / runs_left)
            note = f"{progress.note}, up to {hours_and_minutes(left_s)} left"
            if judge.waiting_for:
                note = f"Waiting: {judge.waiting_for}"
            report(replace(progress, note=note))
            check_not_stopped(station, asked_at)

        def complete_one(run: Run, report: Report) -> None:
            judge.run = run
            complete(store, run, judge, report)

        each_run(runs, complete_one, with_estimate)


def describe_duration(request: RunRequest, robot: Connection) -> str:
    """How long a new run would move that real robot, or why it cannot be done."""
    assert robot.description is not None
    try:
        kind = robot_to_evolve(robot.description)
        recipe = Recipe.from_toml(recipe_path(request.recipe or DEFAULT_RECIPE))
        recipe = recipe.for_a_real_robot().lasting(request.generations)
    except LobulaError as error:
        return str(error)
    seconds = request.runs * estimate_s(recipe, kind, recipe.selection.generations)
    return f"It will move {robot.name} for up to {hours_and_minutes(seconds)}."
