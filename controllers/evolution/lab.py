"""The genome in hand: edit it, retest it, compare it and run it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.controller import Notice
from lobula.controllers.devices.connection import Connection
from lobula.controllers.evolution import KERNELS
from lobula.controllers.evolution.pilot import Activity, Pilot
from lobula.controllers.loop import ControlLoop
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import now
from lobula.controllers.safety import ENDED_BY_STOP, STOP_IS_LATCHED
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.turns import Chores
from lobula.drivers.device import Actuator
from lobula.drivers.sim.catalogue import simulated_robot
from lobula.resources import GENOMES

if TYPE_CHECKING:
    from lobula.controllers.evolution.evaluation import Evaluation
    from lobula.controllers.evolution.genome import Genome

RETEST_TRIALS = 128

_UNDO_DEPTH = 200


@dataclass(frozen=True)
class Bench:
    genome: "Genome"
    reference: "Genome | None" = None
    """What it is compared with: a pinned genome, or else itself before the first edit."""
    pinned: bool = False


def _load(path: Path) -> "Genome":
    from lobula.controllers.evolution.genome import Genome

    return Genome.load(path)


class GenomeLab:
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.chores = Chores(station.tasks)
        self.evaluations: dict[Genome, Evaluation] = {}
        self._benches: tuple[Bench, ...] = ()
        self._flight: tuple[Pilot, ControlLoop] | None = None
        self._files_read: set[Path] = set()
        self._retesting = threading.Lock()
        self._changing = threading.RLock()

    @property
    def bench(self) -> Bench | None:
        benches = self._benches
        return benches[-1] if benches else None

    @property
    def can_undo(self) -> bool:
        return len(self._benches) > 1

    def open(self, genome: "Genome") -> None:
        """Unsaved edits are not lost: `undo` goes back to them."""
        with self._changing:
            if not (bench := self.bench) or genome != bench.genome:
                pinned = bench.reference if bench and bench.pinned else None
                self._push(Bench(genome, pinned, pinned is not None))

    def edit(self, change: Callable[["Genome"], "Genome"]) -> None:
        """A pilot that is running the genome takes the edit at once."""
        with self._changing:
            if bench := self.bench:
                self._push(
                    Bench(change(bench.genome), bench.reference or bench.genome, bench.pinned)
                )
                self._hand_over(bench)

    def undo(self) -> None:
        with self._changing:
            if self.can_undo:
                undone, self._benches = self._benches[-1], self._benches[:-1]
                self._hand_over(undone)
                self._retest()

    def pin(self, reference: "Genome | None") -> None:
        """Compare every genome that is opened from now on with this one."""
        with self._changing:
            if bench := self.bench:
                self._push(Bench(bench.genome, reference, reference is not None))

    def import_file(self, path: Path) -> None:
        self._files_read.add(path)
        self.chores.start(lambda _: self.open(_load(path)))

    def fly_starter(self, robot: str) -> None:
        """Open the ready-made pilot, and run it on its simulated robot."""
        stage, asked_at = self._station.connect_simulated(robot), now()

        def fly(_task: Task[None]) -> None:
            self.open(_load(GENOMES / f"{robot}.json"))
            if not self._station.stop.pressed_since(asked_at):
                self.fly(stage)

        self.chores.start(fly)

    def pin_file(self, path: Path) -> None:
        self._files_read.add(path)
        self.chores.start(lambda _: self.pin(_load(path)))

    def export_file(self, path: Path) -> None:
        if bench := self.bench:
            outputs = Outputs(self._station.workspace, *self._files_read)
            self.chores.start(lambda _: bench.genome.save(path, outputs), f"Saved {path}.")

    @property
    def loop(self) -> ControlLoop | None:
        """The last pilot's, which may have ended."""
        return self._flight[1] if self._flight else None

    @property
    def flying(self) -> "Genome | None":
        return self._flight[0].genome if self._flight and self._flight[1].running else None

    @property
    def activity(self) -> Activity | None:
        return self._flight[0].activity if self._flight and self._flight[1].running else None

    @property
    def bench_is_flying(self) -> bool:
        """Whether the genome in hand is running on the current device."""
        bench, loop = self.bench, self.loop
        here = loop is not None and loop.connection is self._station.current
        return here and bench is not None and self.flying == bench.genome

    @property
    def flight_notice(self) -> Notice | None:
        """Why the pilot ended, or what the user should know about the device that it is on."""
        if self._flight is None:
            return None
        pilot, loop = self._flight
        name, description = loop.connection.name, loop.connection.description
        if not loop.running:
            ordinary = loop.ended_because in ("", STOP_IS_LATCHED, ENDED_BY_STOP)
            explained = not ordinary or self._station.stop.latched
            return Notice(loop.ended_because, True) if loop.ended_because and explained else None
        if description and Actuator.DRIVE not in description.actuators:
            return Notice(f"{name} has no motors: the pilot sees its pictures and steers nothing.")
        if simulated_robot(loop.connection.address) not in (None, pilot.genome.robot):
            return Notice(f"This pilot was evolved for a {pilot.genome.robot}, not for {name}.")
        return None

    def fly(self, connection: Connection | None = None) -> None:
        """Run the genome in hand, in place of the one that is running.

        By default it gets the current device, or with none open, its own simulated robot.
        """
        with self._changing:
            if (bench := self.bench) is None:
                return
            self.stop_flying()
            station = self._station
            connection = connection or station.current
            if connection is None or not connection.is_open:
                connection = station.connect_simulated(bench.genome.robot)
            pilot = Pilot(bench.genome, await_kernels=lambda: station.tasks.compile(KERNELS))
            self._flight = pilot, station.run(pilot, connection)

    def stop_flying(self) -> None:
        if loop := self.loop:
            loop.stop()

    def _push(self, bench: Bench) -> None:
        self._benches = (*self._benches[-_UNDO_DEPTH:], bench)
        self._retest()

    def _hand_over(self, before: Bench) -> None:
        after = self._benches[-1].genome
        if self._flight and self.flying == before.genome and after.name == before.genome.name:
            self._flight[0].genome = after

    def _untested(self) -> list["Genome"]:
        bench = self._benches[-1]
        wanted = [genome for genome in (bench.genome, bench.reference) if genome]
        self.evaluations = {key: value for key, value in self.evaluations.items() if key in wanted}
        return [genome for genome in wanted if genome not in self.evaluations]

    def _retest(self) -> None:
        def retest(task: Task[None]) -> None:
            from lobula.controllers.evolution.evaluation import evaluate

            tasks = self._station.tasks
            tasks.compile(KERNELS)
            # Quick edits queue here, and all but the newest find nothing left to do.
            with self._retesting:
                while untested := self._untested():
                    result = tasks.in_worker(task, evaluate, untested[0], None, RETEST_TRIALS)
                    self.evaluations = {**self.evaluations, untested[0]: result}

        self.chores.start(retest)
