"""Evolution as the window uses it: runs in the background, and what is stored of them."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import numpy.typing as npt

from lobula.controllers.controller import Controller, ControllerState, Notice
from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution import KERNELS
from lobula.controllers.evolution.catalogue import (
    CURVES_PICTURE,
    DEFAULT_RECIPE,
    copy_recipe,
    robot_like,
)
from lobula.controllers.evolution.lab import GenomeLab
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import now
from lobula.controllers.progress import Progress, Report
from lobula.controllers.safety import ENDED_BY_STOP
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task, TaskState
from lobula.controllers.turns import Chores
from lobula.drivers.address import SIM
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text
from lobula.drivers.sim.catalogue import simulated_robot

if TYPE_CHECKING:
    from lobula.controllers.evolution.runs import Generation, Run
    from lobula.controllers.evolution.store import RunStore

_POLL_S = 0.05


@dataclass(frozen=True)
class RunsView:
    """All of it was read back from the workspace, so nothing is shown that is not stored."""

    runs: tuple["Run", ...] = ()
    shown: "Run | None" = None
    generation: "Generation | None" = None
    curves: Mapping[int, npt.NDArray[np.float64]] = field(default_factory=dict)
    """By run, for the shown one, the rest of its study, and the overlaid ones."""

    @property
    def study_curves(self) -> dict[int, npt.NDArray[np.float64]]:
        """By seed."""
        alike = (run for run in self.runs if self.shown and run.study == self.shown.study)
        return {run.seed: self.curves[run.id] for run in sorted(alike, key=lambda run: run.id)}


@dataclass(frozen=True)
class Order:
    """What the user has asked to evolve."""

    robot: str | Connection
    """A simulated robot's name, or a real robot."""
    recipe: str = DEFAULT_RECIPE
    seed: int | None = None
    generations: int | None = None
    runs: int = 1
    start_from: int | None = None
    room: Path | None = None
    unattended: bool = False


class EvolutionController(Controller[ControllerState]):
    """No method blocks. Results and errors appear in the attributes."""

    task: Task[None] | None = None

    def __init__(self, station: Station) -> None:
        super().__init__(station, ControllerState())
        self._station = station
        self.lab = GenomeLab(station)
        self.chores = Chores(station.tasks)
        self.view = RunsView()
        self.task = None
        self.evolving_study: int | None = None
        self.overlaid: frozenset[int] = frozenset()
        self.estimate: tuple[Order, str] | None = None
        """How long the order would take on a real robot, or why it cannot be done."""
        self.recipe_copies: tuple[Path, ...] = ()
        self._shown_id: int | None = None
        self._shown_generation: int | None = None
        self._reading = threading.Lock()

    @property
    def busy(self) -> bool:
        return self.task is not None and self.task.active

    def window_opened(self) -> None:
        """List the stored runs, and get a worker ready so that Evolve starts at once."""
        if not self.station.connections:
            self.station.connect_simulated("khepera")
        self._reload_soon()
        self._station.tasks.warm_worker(KERNELS)

    def evolve(self, order: Order) -> None:
        """Start a run or a study. In simulation, its winner then takes over the robot."""
        if self.busy:
            return
        real = order.robot if isinstance(order.robot, Connection) else None
        room = f"?room={quote(str(order.room))}" if order.room else ""
        uri = str(real.address) if real else f"{SIM}://{order.robot}{room}"

        def start() -> "Run":
            from lobula.controllers.evolution.search import start_run

            plan = (order.recipe, order.seed, order.generations, order.runs, order.start_from)
            return start_run(
                self._station.workspace, uri, *plan, real.description if real else None
            )

        self._launch(start, real, order.unattended)

    def resume(self, run: "Run", generations: int, order: Order) -> None:
        """Take a stored run, and the rest of its study, on to that many generations in all.

        A run on a real robot goes on with the order's, since ports are renumbered.
        """

        def plan() -> "Run":
            if run.device and not real:
                raise LobulaError(f"Connect the robot, last at {run.device}, and choose it above.")
            with self._store() as store:
                return store.plan(run, generations)

        real = order.robot if run.device and isinstance(order.robot, Connection) else None
        if not self.busy:
            self._launch(plan, real, order.unattended)

    def ask_estimate(self, order: Order) -> None:
        def estimate(_task: Task[None]) -> None:
            from lobula.controllers.evolution.recipe import Recipe
            from lobula.controllers.evolution.timing import estimate_s, hours_and_minutes

            assert isinstance(order.robot, Connection)
            assert order.robot.description is not None
            try:
                robot = robot_like(order.robot.description)
                recipe = Recipe.load(order.recipe).for_a_real_robot().lasting(order.generations)
                seconds = order.runs * estimate_s(recipe, robot, recipe.selection.generations)
                text = f"It will move {order.robot.name} for up to {hours_and_minutes(seconds)}."
            except LobulaError as error:
                text = str(error)
            self.estimate = order, text

        self._station.tasks.start("", estimate)

    def export_table(self, path: Path) -> None:
        def export(_task: Task[None]) -> None:
            from lobula.controllers.evolution.study import export_csv

            export_csv(view.study_curves, path, Outputs(self._station.workspace))

        view = self.view
        self.chores.start(export, f"Saved {path}.")

    def export_picture(self, path: Path, png: bytes) -> None:
        outputs = Outputs(self._station.workspace)
        self.chores.start(lambda _: outputs.write(path, CURVES_PICTURE, png), f"Saved {path}.")

    def show(self, run_id: int, generation: int | None = None) -> None:
        """With no generation given, the view follows the newest, and in the end the finals."""
        self._shown_id, self._shown_generation = run_id, generation
        self._reload_soon()

    def overlay(self, run_id: int, wanted: bool) -> None:
        self.overlaid = self.overlaid | {run_id} if wanted else self.overlaid - {run_id}
        self._reload_soon()

    def delete(self, run_id: int) -> None:
        def remove(_task: Task[None]) -> None:
            with self._store() as store:
                store.delete(run_id)
            self._reload()

        self.chores.start(remove)

    def select(self, rank: int) -> None:
        """Hand an individual of the shown generation to the lab."""
        view = self.view
        if view.shown and view.generation:
            self.lab.open(view.generation.genome(view.shown, rank))

    def copy_recipe(self, name: str, path: Path) -> None:
        def copy(_task: Task[None]) -> None:
            copy_recipe(name, path, self._station.workspace)
            self.recipe_copies = (*self.recipe_copies, path)

        notice = f"Saved {path}. Change it in a text editor; each run reads it anew."
        self.chores.start(copy, notice)

    def _launch(
        self, find_run: Callable[[], "Run"], real: Connection | None, unattended: bool
    ) -> None:
        asked_at = now()

        def evolve(task: Task[None]) -> None:
            run = find_run()
            stage = real or self._stage_for(run)
            self.evolving_study, self._shown_id, self._shown_generation = run.study, run.id, None
            try:
                self._reload()
                self._station.tasks.compile(KERNELS, task)
                if not run.device:
                    self._simulate(task, run)
                elif not self._station.stop.pressed_since(asked_at):
                    self._run_on(stage, task, run, unattended)
                else:
                    raise LobulaError(ENDED_BY_STOP)
            finally:
                self.evolving_study = None
                self._reload()
            self._present(run, stage)

        self.task = self.chores.start(evolve, title="Evolving")

    def _stage_for(self, run: "Run") -> Connection:
        """The simulated robot, in the room as the run has stored it."""
        if run.room is None:
            return self._station.connect_simulated(run.robot)
        path = self._station.workspace.folder / "rooms" / f"the room of run {run.study}.json"
        write_text(path, run.room.model_dump_json())
        return self._station.connect(f"{SIM}://{run.robot}?room={quote(str(path))}")

    def _following(self, task: Task[None]) -> Report:
        def report(progress: Progress) -> None:
            if int(progress.done) != int(task.progress.done):
                self._reload()
            task.report(progress)

        return report

    def _simulate(self, task: Task[None], run: "Run") -> None:
        from lobula.controllers.evolution.study import continue_study

        place, report = self._station.workspace, self._following(task)
        self._station.tasks.in_worker(task, continue_study, place, run.id, report=report)

    def _run_on(self, robot: Connection, task: Task[None], run: "Run", unattended: bool) -> None:
        from lobula.controllers.evolution.on_robot import continue_on_robot

        def pause(fault: str) -> None:
            self.chores.notice = Notice(f"Paused, since {fault}. Resume repeats the trial.", True)
            task.pause()
            report(task.progress)
            self.chores.notice = None

        def report(progress: Progress) -> None:
            while task.state is TaskState.PAUSED:
                if self._station.stop.pressed_since(asked_at):
                    raise LobulaError(ENDED_BY_STOP)
                task.cancelled.wait(_POLL_S)
            follow(progress)

        follow, asked_at = self._following(task), now()
        continue_on_robot(self._station, robot, run.id, report, None if unattended else pause)

    def _present(self, run: "Run", stage: Connection) -> None:
        from lobula.controllers.evolution.search import best_of

        with self._store() as store:
            self.lab.open(best_of(store, run.id))
        # A pilot on a real robot is left to carry on.
        loop = self.lab.loop if self.lab.flying else None
        elsewhere = loop and loop.connection.is_real_robot
        if (
            simulated_robot(stage.address)
            and stage.is_open
            and not (self._station.stop.latched or elsewhere)
        ):
            stage.new_trial()
            self.lab.fly(stage)

    def _store(self) -> "AbstractContextManager[RunStore]":
        from lobula.controllers.evolution.store import RunStore

        return RunStore.open(self._station.workspace)

    def _reload_soon(self) -> None:
        self.chores.start(lambda _: self._reload())

    def _reload(self) -> None:
        """Read what is wanted now, so that a late reload cannot bring back an older choice."""
        with self._reading, self._store() as store:
            old, runs = self.view, tuple(store.runs())
            shown = next(
                (run for run in runs if run.id == self._shown_id), runs[0] if runs else None
            )
            curves = {
                run.id: store.curve(run.id, old.curves.get(run.id))
                for run in runs
                if (shown and run.study == shown.study) or run.id in self.overlaid
            }
            generation = self._generation(store, shown) if shown else None
            self.view = RunsView(runs, shown, generation, curves)

    def _generation(self, store: "RunStore", run: "Run") -> "Generation | None":
        number = min(self._shown_generation or run.generations_done, run.generations_done)
        wanted = (run.id, number, run.has_finals and self._shown_generation is None)
        shown, generation = self.view.shown, self.view.generation
        if shown and generation and (shown.id, generation.number, generation.is_final) == wanted:
            return generation
        return store.generation(run, *wanted[1:]) if number else None
