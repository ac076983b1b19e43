"""The open genome: edit it, retest it, compare it and run it."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.camera_checks import is_line
from lobula.controllers.controller import Controller, Notice, Work
from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution import KERNELS, ROVER_KERNELS
from lobula.controllers.evolution.controller.state import EvolutionState, OpenGenome
from lobula.controllers.evolution.job.pilot import BLIND, Pilot
from lobula.controllers.evolution.method.real_robots import robot_like
from lobula.controllers.evolution.store.activity import writing_activity
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import Moment
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import Actuator
from lobula.resources import GENOMES

if TYPE_CHECKING:
    from lobula.controllers.evolution.store.genome import Genome

RETEST_TRIALS = 128

_UNDO_DEPTH = 200


def _load(path: Path) -> "Genome":
    from lobula.controllers.evolution.store.genome import Genome

    return Genome.load(path)


def robot_for(connection: Connection | None) -> str | None:
    """The robot whose pilots suit the device. Any with wheels and an ordinary camera is a rover."""
    if connection is None or (description := connection.description) is None:
        return None
    like, seen = robot_like(description), connection.eye.snapshot
    image = seen.reading.image if seen else None
    has_wheels = Actuator.DRIVE in description.actuators and like not in ("blimp", "epuck")
    return "rover" if has_wheels and image is not None and not is_line(image) else like


class GenomeEditor(Controller[EvolutionState]):
    """The half of `EvolutionController` that works on one genome, and runs it as a pilot."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, EvolutionState())
        self._files_read: set[Path] = set()
        self._saved: set[Genome] = set()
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
                reference = old.reference or old.genome
                self._push(OpenGenome(change(old.genome), reference, old.pinned, is_edited=True))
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
        if (opened := self.state.opened) is None:
            return

        def save(_task: Task[None]) -> None:
            opened.genome.save(path, Outputs(self.station.workspace, *self._files_read))
            self._saved.add(opened.genome)

        self._do_now(save, f"Saved {path}.")

    def losses_on_quitting(self) -> list[str]:
        stack = self.state.undo_stack
        newest = {each.genome.name: each for each in stack if each.is_edited}
        unsaved = (name for name, each in newest.items() if each.genome not in self._saved)
        return [f"Your edits to the genome {name} are not saved." for name in unsaved]

    def export_for_chip(self, c_file: Path | None = None, sketchbook: Path | None = None) -> None:
        if (opened := self.state.opened) is None:
            return

        def export(_task: Task[None]) -> None:
            from lobula.controllers.evolution.service.chip import export_for_chip

            outputs = Outputs(self.station.workspace)
            self.tell(export_for_chip(opened.genome, outputs, c_file, sketchbook))

        self._do_now(export)

    def export_activity(self, path: Path) -> None:
        """The last pilot's spikes and potentials, as far back as it has kept them."""
        if not ((pilot := self.state.last_pilot) and (activity := pilot.activity)):
            return

        def export(_task: Task[None]) -> None:
            neurons, outputs = len(activity.genome.neurons), Outputs(self.station.workspace)
            with writing_activity(path, neurons, outputs) as write:
                for cycle in activity.cycles:
                    write(cycle)

        self._do_now(export, f"Saved the last {len(activity.cycles) * PERIOD_S:.1f} s to {path}.")

    def rank_neurons(self) -> None:
        """Silence each of the open genome's neurons in turn, and retest it."""
        if (opened := self.state.opened) is None:
            return

        def rank(task: Task[None]) -> None:
            from lobula.controllers.evolution.service.silencing import rank_neurons

            self.station.tasks.compile(KERNELS, task)
            self.update(ranking=self.station.tasks.in_worker(task, rank_neurons, opened.genome))

        if earlier := self.state.ranking_task:
            earlier.cancel()
        self.update(notice=None, ranking_task=self.run_beside(rank, "Silencing each neuron"))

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
        if (robot := robot_for(loop.connection)) not in (None, pilot.genome.robot):
            remedy = " The ready-made rover pilot is for ordinary cameras." * (robot == "rover")
            return Notice(
                f"This pilot was evolved for a {pilot.genome.robot}, not for {name}.{remedy}"
            )
        return Notice(BLIND) if pilot.is_blind and pilot.activity else None

    def fly(self) -> None:
        """Run the open genome on the current device, or with none, on its simulated robot."""
        if opened := self.state.opened:
            self.update(notice=None)
            connection = self.station.current
            if connection is None or not connection.is_open:
                connection = self.station.connect_simulated(opened.genome.robot)
            self._fly(opened.genome, connection)

    def fly_starter(self, robot: str, on: Connection | None = None) -> None:
        """Open the ready-made pilot, and run it on that device, or else on its simulated robot."""

        def fly(task: Task[None]) -> None:
            self.open(genome := _load(GENOMES / f"{robot}.json"))
            self._fly(genome, device, task.asked_at)

        device = on or self.station.connect_simulated(robot)
        self._do_now(fly)

    def _fly(self, genome: "Genome", on: Connection, asked_at: Moment | None = None) -> Pilot:
        def await_kernels() -> None:
            for module in (KERNELS, ROVER_KERNELS) if genome.recipe.looming else (KERNELS,):
                self.station.tasks.compile(module)

        self.start_job(pilot := Pilot(genome, await_kernels=await_kernels), on, asked_at)
        return pilot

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
