"""Evolution as the window uses it: runs in the background, and what is stored of them."""

import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.controller import OpenWork
from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution import KERNELS
from lobula.controllers.evolution.controller.drafts import DraftEditor
from lobula.controllers.evolution.controller.editor import GenomeEditor
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.service.request import RunRequest, simulator_address
from lobula.controllers.evolution.store.curves import export_csv, export_png
from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task, TaskState
from lobula.drivers.bodies import BODIES, TITLES
from lobula.drivers.device import Image
from lobula.resources import GENOMES

if TYPE_CHECKING:
    from lobula.controllers.evolution.method.runs import Run
    from lobula.controllers.evolution.store.run_store import RunStore

_POLL_S = 0.05
_RECIPE = "lobula.controllers.evolution.method.recipe:Recipe"
_ROOM = "lobula.drivers.sim.line_camera.floor_plan:FloorPlan"


class EvolutionController(GenomeEditor):
    """Breeds one run after another, shows the stored ones, and opens their genomes."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self.recipe = DraftEditor(station, "recipe", _RECIPE)
        self.room = DraftEditor(station, "room", _ROOM)
        self._drawn_room: Connection | None = None
        self._best_so_far: Pilot | None = None
        self._shown_id: int | None = None
        self._shown_generation: int | None = None
        self._reading = threading.Lock()
        self._has_worker = False

    @property
    def open_work(self) -> OpenWork | None:
        if not self._shown_id or (run := self.state.view.shown) is None:
            return None
        return OpenWork(f"Run {run.id}, {TITLES[run.robot]}", str(run.id))

    def layout_shown(self) -> None:
        """List the stored runs, and get a worker ready so that Evolve starts at once."""
        super().layout_shown()
        if self.station.current is None:
            self.station.connect_simulated("khepera")
        self.run_beside(lambda _: self._reload())
        if not self._has_worker:
            self._has_worker = True
            self.station.tasks.warm_worker(KERNELS)

    def try_out(self) -> None:
        if not self.busy:
            self.evolve(RunRequest("sim://khepera"))

    def reopen(self, work: OpenWork) -> None:
        def reopen(_task: Task[None]) -> None:
            self._reload()
            if work.key not in (str(run.id) for run in self.state.view.runs):
                raise work.gone()
            self.show(int(work.key))

        self._do_now(reopen)

    def resume(self, work: OpenWork) -> None:
        """A run that has been deleted since gives way to the newest."""
        self.show(int(work.key))

    def evolve(self, request: RunRequest) -> None:
        """Start or resume a run or a study. In simulation, its best so far drives the robot."""
        self.enqueue(lambda task: self._evolve(task, request), "Evolving")

    def ask_estimate(self, request: RunRequest, robot: Connection) -> None:
        def estimate(_task: Task[None]) -> None:
            from lobula.controllers.evolution.service.on_robot import describe_duration

            self.update(estimate=(request, describe_duration(request, robot)))

        self.run_beside(estimate)

    def export_table(self, path: Path) -> None:
        curves, outputs = self.state.view.study_curves, Outputs(self.station.workspace)
        self._do_now(lambda _: export_csv(curves, path, outputs), f"Saved {path}.")

    def export_picture(self, path: Path, drawn: Image) -> None:
        outputs = Outputs(self.station.workspace)
        self._do_now(lambda _: export_png(drawn, path, outputs), f"Saved {path}.")

    def show(self, run_id: int, generation: int | None = None) -> None:
        """With no generation given, the view follows the newest, and in the end the finals."""
        self._shown_id, self._shown_generation = run_id, generation
        self._do_now(lambda _: self._reload())

    def overlay(self, run_id: int, wanted: bool) -> None:
        overlaid = self.state.overlaid
        self.update(overlaid=overlaid | {run_id} if wanted else overlaid - {run_id})
        self._do_now(lambda _: self._reload())

    def delete(self, run_id: int) -> None:
        def remove(_task: Task[None]) -> None:
            with self._store() as store:
                store.delete(run_id)
            self._reload()

        self._do_now(remove)

    def select(self, rank: int) -> None:
        """Open an individual of the shown generation."""
        view = self.state.view
        if view.shown and view.generation:
            from lobula.controllers.evolution.store.run_store import genome_of

            self.open(genome_of(view.shown, view.generation, rank))

    def try_room(self, robot: str) -> None:
        """Let the open genome, or else the ready-made pilot, drive in the room that is drawn."""
        if (draft := self.room.state.draft) is None:
            return

        def drive(task: Task[None]) -> None:
            from lobula.controllers.evolution.store.genome import Genome
            from lobula.controllers.evolution.store.run_store import save_room
            from lobula.drivers.sim.line_camera.floor_plan import FloorPlan

            plan = FloorPlan.checked(draft.fields, "The room").with_texture_from(Path())
            plan.check_fits(BODIES[robot])
            if self._drawn_room:
                self.station.disconnect(self._drawn_room)
            room = save_room(self.station.workspace, "the drawn room", plan)
            self._drawn_room = self.station.connect(simulator_address(robot, room))
            if not ((opened := self.state.opened) and opened.genome.robot == robot):
                self.open(Genome.load(GENOMES / f"{robot}.json"))
            self._fly(self.state.undo_stack[-1].genome, self._drawn_room, task.asked_at)

        self.room.enqueue(drive)

    def losses_on_quitting(self) -> list[str]:
        drafts = self.recipe.losses_on_quitting() + self.room.losses_on_quitting()
        return super().losses_on_quitting() + drafts

    def _evolve(self, task: Task[None], request: RunRequest) -> None:
        from lobula.controllers.evolution.service.search import continue_study, set_up_run

        workspace, tasks = self.station.workspace, self.station.tasks
        run = set_up_run(workspace, request)
        simulator = None if run.device else self._simulator_for(run)
        self._shown_id, self._shown_generation = run.id, None
        self.update(evolving_study=run.study)
        try:
            self._reload()
            tasks.compile(KERNELS, task)
            if run.device and isinstance(request.robot, Connection):
                self._run_on(request.robot, task, run, request.unattended)
            else:
                report = self._following(task, simulator)
                tasks.in_worker(task, continue_study, workspace, run.id, report=report)
        finally:
            if self._best_so_far and self.state.pilot is self._best_so_far:
                self.stop_job()
            self._best_so_far = None
            self.update(evolving_study=None)
            self._reload()
        with self._store() as store:
            self.open(winner := store.winner(run.id))
        if simulator and simulator.is_open and self._may_replace_pilot():
            simulator.new_trial()
            self._fly(winner, simulator)

    def _may_replace_pilot(self) -> bool:
        """One that steers a real robot is left to carry on."""
        loop = self.state.loop
        is_needed = loop and loop.running and loop.connection.is_real_robot
        return not (is_needed or self.station.stop.latched)

    def _simulator_for(self, run: "Run") -> Connection:
        """The simulated robot, in the room as the run has stored it."""
        from lobula.controllers.evolution.store.run_store import save_room

        if run.room is None:
            return self.station.connect_simulated(run.robot)
        room = save_room(self.station.workspace, f"the room of run {run.study}", run.room)
        return self.station.connect(simulator_address(run.robot, room))

    def _following(self, task: Task[None], simulator: Connection | None = None) -> Report:
        def report(progress: Progress) -> None:
            if int(progress.done) != int(task.progress.done):
                self._reload()
                if simulator and simulator.is_open:
                    self._drive_best_so_far(simulator)
            task.report(progress)

        return report

    def _drive_best_so_far(self, simulator: Connection) -> None:
        """Once the user has stopped that pilot or run another, the rest of the run leaves it so."""
        state, pilot = self.state, self._best_so_far
        study = (run for run in state.view.runs if run.study == state.evolving_study)
        if (run := next((run for run in study if run.generations_done), None)) is None:
            return
        with self._store() as store:
            best = store.winner(run.id)
        if pilot is None and self._may_replace_pilot():
            simulator.new_trial()
            self._best_so_far = self._fly(best, simulator)
        elif pilot and not pilot.paused:
            pilot.genome = best

    def _run_on(self, robot: Connection, task: Task[None], run: "Run", unattended: bool) -> None:
        from lobula.controllers.evolution.service.on_robot import (
            check_not_stopped,
            continue_on_robot,
        )

        def pause(fault: str) -> None:
            self.tell(f"Paused, since {fault}. Resume repeats the trial.", is_error=True)
            task.pause()
            report(task.progress)
            self.update(notice=None)

        def report(progress: Progress) -> None:
            while task.state is TaskState.PAUSED:
                check_not_stopped(self.station, task.asked_at)
                task.cancelled.wait(_POLL_S)
            follow(progress)

        follow = self._following(task)
        on_fault = None if unattended else pause
        continue_on_robot(self.station, robot, run.id, report, on_fault, task.asked_at)

    def _store(self) -> "AbstractContextManager[RunStore]":
        from lobula.controllers.evolution.store.run_store import RunStore

        return RunStore.open(self.station.workspace)

    def _reload(self) -> None:
        """Read what is wanted now, so that a late reload cannot bring back an older choice."""
        with self._reading, self._store() as store:
            state = self.state
            view = store.view(state.view, self._shown_id, self._shown_generation, state.overlaid)
            self.update(view=view)
