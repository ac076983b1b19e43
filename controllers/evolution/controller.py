"""Evolution as the window uses it: runs in the background, and what is stored of them."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from controllers.devices.connection import Connection
from controllers.evolution.catalogue import DEFAULT_RECIPE, KERNELS, recipe_path
from controllers.evolution.lab import GenomeLab
from controllers.files import copy_file
from controllers.progress import Progress
from controllers.station import Station
from controllers.tasks import Chores, Task
from drivers.sim.bodies import SIM

if TYPE_CHECKING:
    from controllers.evolution.store import Generation, Run, RunStore


@dataclass(frozen=True)
class RunsView:
    """All of it was read back from the workspace, so nothing is shown that is not stored."""

    runs: tuple["Run", ...] = ()
    shown: "Run | None" = None
    generation: "Generation | None" = None
    curves: Mapping[int, npt.NDArray[np.float64]] = field(default_factory=dict)
    """By run, for the shown and the overlaid ones."""


class EvolutionController:
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.lab = GenomeLab(station)
        self.chores = Chores(station.tasks)
        self.view = RunsView()
        self.task: Task[None] | None = None
        self.evolving_id: int | None = None
        self.overlaid: frozenset[int] = frozenset()
        self._shown_id: int | None = None
        self._shown_generation: int | None = None
        self._reading = threading.Lock()

    @property
    def busy(self) -> bool:
        return self.task is not None and self.task.active

    def prepare(self) -> None:
        """List the stored runs, and get a worker ready so that Evolve starts at once."""
        self._reload_soon()
        self._station.tasks.warm_worker(KERNELS)

    def evolve(
        self,
        robot: str,
        recipe: str = DEFAULT_RECIPE,
        seed: int | None = None,
        generations: int | None = None,
    ) -> None:
        """Start a run. When it ends, its best takes over that simulated robot."""

        def start() -> "Run":
            from controllers.evolution.search import start_run

            return start_run(self._station.workspace, f"{SIM}://{robot}", recipe, seed, generations)

        self._launch(robot, start)

    def resume(self, run: "Run", generations: int) -> None:
        """Take a stored run on to that many generations in all."""

        def plan() -> "Run":
            with self._store() as store:
                return store.plan(run, generations)

        self._launch(run.robot, plan)

    def show(self, run_id: int, generation: int | None = None) -> None:
        """With no generation given, the view follows the newest."""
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
        notice = f"Saved {path}. Change it in a text editor; each run reads it anew."
        self.chores.start(lambda _: copy_file(recipe_path(name), path, replace=True), notice)

    def _launch(self, robot: str, find_run: Callable[[], "Run"]) -> None:
        if not self.busy:
            stage = self._station.connect_simulated(robot)
            self.task = self.chores.start(
                lambda task: self._evolve(task, find_run(), stage), title="Evolving"
            )

    def _evolve(self, task: Task[None], run: "Run", stage: Connection) -> None:
        from controllers.evolution.search import continue_run

        def report(progress: Progress) -> None:
            self._reload(only=run.id)
            task.report(progress)

        self.evolving_id, self._shown_id, self._shown_generation = run.id, run.id, None
        tasks = self._station.tasks
        try:
            self._reload()
            tasks.compile(KERNELS, task)
            best = tasks.in_worker(
                task, continue_run, self._station.workspace, run.id, report=report
            )
        finally:
            self.evolving_id = None
            self._reload()
        self.lab.open(best)
        # A pilot on another device, which may be a real robot, is left to carry on.
        elsewhere = self.lab.flying and self.lab.loop and self.lab.loop.connection is not stage
        if stage.is_open and not self._station.stop.latched and not elsewhere:
            stage.new_trial()
            self.lab.fly(stage)

    def _store(self) -> "AbstractContextManager[RunStore]":
        from controllers.evolution.store import RunStore

        return RunStore.open(self._station.workspace)

    def _reload_soon(self) -> None:
        self.chores.start(lambda _: self._reload())

    def _reload(self, only: int | None = None) -> None:
        """Read what is wanted now, so that a late reload cannot bring back an older choice."""
        with self._reading, self._store() as store:
            old = self.view
            if only is None:
                runs = tuple(store.runs())
            else:
                runs = tuple(store.run(only) if run.id == only else run for run in old.runs)
            shown = next(
                (run for run in runs if run.id == self._shown_id), runs[0] if runs else None
            )
            curves = {}
            for run in (run for run in runs if run is shown or run.id in self.overlaid):
                curves[run.id] = store.curve(run.id, old.curves.get(run.id))
            generation = self._generation(store, shown) if shown else None
            self.view = RunsView(runs, shown, generation, curves)

    def _generation(self, store: "RunStore", run: "Run") -> "Generation | None":
        number = min(self._shown_generation or run.generations_done, run.generations_done)
        old = self.view
        if (
            old.shown
            and old.generation
            and (old.shown.id, old.generation.number) == (run.id, number)
        ):
            return old.generation
        return store.generation(run, number)
