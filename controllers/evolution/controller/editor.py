"""The open genome: edit it, retest it, compare it and run it."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.controller import Controller, Notice, Work
from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution import KERNELS, ROVER_KERNELS
from lobula.controllers.evolution.controller.state import EvolutionState, OpenGenome
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.real_robots import robot_like
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import Moment
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.drivers.device import Actuator
from lobula.resources import GENOMES

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

RETEST_TRIALS = 128

_UNDO_DEPTH = 200


def _load(path: Path) -> "Genome":
    from lobula.controllers.evolution.store.genome import Genome

    return Genome.load(path)


class GenomeEditor(Controller[EvolutionState]):
    """The half of `EvolutionController` that works on one genome, and runs it as a pilot."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, EvolutionState())
        self._files_read: set[Path] = set()
        self._retesting = threading.Lock()

    def open(self, genome: "Genome") -> None:
        """Unsaved edits are not lost: `undo` goes back to them."""
        with self._lock:
            if not (opened := self.state.opened) or genome != opened.genome:
                pinned = opened.reference if opened and opened.pinned else None
                self._push(OpenGenome(genome, pinned, pinned is not None))

    def edit(self, change: Callable[["Genome"], "Genome"]) -> None:
        """A pilot that is running the genome takes the edit at once."""
        with self._lock:
            if old := self.state.opened:
                self._push(OpenGenome(change(old.genome), old.reference or old.genome, old.pinned))
                self._hand_over(old.genome)
                self.update(notice=None)

    def undo(self) -> None:
        with self._lock:
            if len(stack := self.state.undo_stack) > 1:
                self.update(undo_stack=stack[:-1], notice=None)
                self._hand_over(stack[-1].genome)
                self.run_beside(self._retest)

    def pin(self, reference: "Genome | None") -> None:
        """Compare every genome that is opened from now on with this one."""
        with self._lock:
            if opened := self.state.opened:
                self._push(OpenGenome(opened.genome, reference, reference is not None))

    def import_genome(self, path: Path) -> None:
        self._files_read.add(path)
        self._do_now(lambda _: self.open(_load(path)))

    def pin_file(self, path: Path) -> None:
        self._files_read.add(path)
        self._do_now(lambda _: self.pin(_load(path)))

    def export_genome(self, path: Path) -> None:
        if opened := self.state.opened:
            outputs = Outputs(self.station.workspace, *self._files_read)
            self._do_now(lambda _: opened.genome.save(path, outputs), f"Saved {path}.")

    @property
    def flying_here(self) -> "Genome | None":
        """The genome that steers the current device."""
        loop, pilot = self.state.loop, self.state.pilot
        return pilot.genome if pilot and loop and loop.connection is self.station.current else None

    @property
    def pilot_notice(self) -> Notice | None:
        """Why the pilot ended, or what the user should know about the device that it is on."""
        state = self.state
        if (loop := state.loop) is None:
            return None
        name, description = loop.connection.name, loop.connection.description
        if (pilot := state.pilot) is None:
            cause = loop.ended_because if self.station.stop.latched else loop.fault
            return Notice(cause, is_error=True) if cause else None
        if description and Actuator.DRIVE not in description.actuators:
            return Notice(f"{name} has no motors: the pilot sees its pictures and steers nothing.")
        if description and robot_like(description) not in (None, pilot.genome.robot):
            return Notice(f"This pilot was evolved for a {pilot.genome.robot}, not for {name}.")
        return None

    def fly(self) -> None:
        """Run the open genome on the current device, or with none, on its simulated robot."""
        if opened := self.state.opened:
            self.update(notice=None)
            connection = self.station.current
            if connection is None or not connection.is_open:
                connection = self.station.connect_simulated(opened.genome.robot)
            self._fly(opened.genome, connection)

    def fly_starter(self, robot: str) -> None:
        """Open the ready-made pilot, and run it on its simulated robot."""

        def fly(task: Task[None]) -> None:
            self.open(genome := _load(GENOMES / f"{robot}.json"))
            self._fly(genome, simulator, task.asked_at)

        simulator = self.station.connect_simulated(robot)
        self._do_now(fly)

    def _fly(self, genome: "Genome", on: Connection, asked_at: Moment | None = None) -> None:
        def await_kernels() -> None:
            for module in (KERNELS, ROVER_KERNELS) if genome.recipe.looming else (KERNELS,):
                self.station.tasks.compile(module)

        self.start_job(Pilot(genome, await_kernels=await_kernels), on, asked_at)

    def _do_now(self, work: Work, when_done: str = "") -> None:
        """For short work, which must not wait for hours behind a run."""
        self.update(notice=None)
        self.run_beside(work, when_done=when_done)

    def _push(self, opened: OpenGenome) -> None:
        self.update(undo_stack=(*self.state.undo_stack[-_UNDO_DEPTH:], opened))
        self.run_beside(self._retest)

    def _hand_over(self, before: "Genome") -> None:
        pilot, after = self.state.pilot, self.state.undo_stack[-1].genome
        if pilot and pilot.genome == before and after.name == before.name:
            pilot.genome = after

    def _untested(self) -> "Genome | None":
        opened, known = self.state.undo_stack[-1], self.state.evaluations
        wanted = [genome for genome in (opened.genome, opened.reference) if genome]
        self.update(evaluations={genome: known[genome] for genome in wanted if genome in known})
        return next((genome for genome in wanted if genome not in known), None)

    def _retest(self, task: Task[None]) -> None:
        from lobula.controllers.evolution.service.evaluation import evaluate

        self.station.tasks.compile(KERNELS)
        # Quick edits queue here, and all but the newest find nothing left to do.
        with self._retesting:
            while genome := self._untested():
                retest = partial(evaluate, trials=RETEST_TRIALS, estimate=True)
                result = self.station.tasks.in_worker(task, retest, genome)
                self.update(evaluations={**self.state.evaluations, genome: result})
