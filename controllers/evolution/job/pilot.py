"""The job that steers any device with a genome."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from lobula.controllers.camera_checks import check_camera, check_picture
from lobula.controllers.evolution.method.gearing import Gearing, Wheels
from lobula.controllers.evolution.method.vision import photoreceptors
from lobula.controllers.evolution.store.activity import Cycle
from lobula.controllers.loop import Job
from lobula.drivers.bodies import BODIES, PERIOD_S
from lobula.drivers.device import (
    AIRSPEED,
    LEFT_SPEED,
    RIGHT_SPEED,
    SPEED,
    STOP,
    Actuator,
    Command,
    Description,
    Reading,
)
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.evolution.method.rover_sight import RoverSight
    from lobula.controllers.evolution.store.genome import Genome

SHOWN_MS, KEPT_S = 300, 60
BLIND = "Stopped: it sees too little to judge by."

_CYCLES_SHOWN = round(SHOWN_MS / 1000 / PERIOD_S)


@dataclass(frozen=True)
class Activity:
    """What the network has just been given, and has lately done."""

    genome: "Genome"
    receptors: npt.NDArray[np.float32]
    """In the order of the recipe's `receptor_names`: 1 for a spike, or a current's strength."""
    cycles: tuple[Cycle, ...]
    """Of the last `KEPT_S`, oldest first."""

    @property
    def command(self) -> Command:
        return self.cycles[-1].command

    @property
    def spikes(self) -> npt.NDArray[np.bool_]:
        """By millisecond of the last `SHOWN_MS`, then neuron."""
        return np.concatenate([cycle.spikes for cycle in self.cycles[-_CYCLES_SHOWN:]])

    @property
    def potentials(self) -> npt.NDArray[np.float32]:
        return np.concatenate([cycle.potentials for cycle in self.cycles[-_CYCLES_SHOWN:]])


class Pilot(Job):
    """On a device with a camera and no drive, the network runs and its commands go nowhere."""

    title = "The evolved pilot"
    rate_hz = 1 / PERIOD_S

    def __init__(
        self,
        genome: "Genome",
        rng: np.random.Generator | None = None,
        await_kernels: Callable[[], None] = lambda: None,
    ) -> None:
        self.genome = genome
        """Another may be set at any time. It takes over with the next cycle."""
        self.activity: Activity | None = None
        self.sight: RoverSight | None = None
        """The eye of a rover's pilot, once it runs."""
        self._rng, self._await_kernels = rng or np.random.default_rng(), await_kernels
        self.paused = False
        """Any thread may set it."""
        self.on_cycle: Callable[[Cycle], None] = lambda _: None
        self._step_is_owed = False
        self._cycles: deque[Cycle] = deque(maxlen=round(KEPT_S / PERIOD_S))

    @property
    def is_paused(self) -> bool:
        return self.paused and not self._step_is_owed

    def step_once(self) -> None:
        """Take one more cycle, whose command lasts one period, and pause."""
        self._step_is_owed = self.paused = True

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        if not description.turns_on_the_spot:
            raise LobulaError(
                f"{description.name} cannot turn on the spot, as an evolved pilot does at a wall."
            )
        self._await_kernels()
        self._install(self.genome, description)
        return description.actuators & {Actuator.DRIVE}

    @property
    def is_blind(self) -> bool:
        """Whether it stands still because it sees too little to judge by."""
        return bool(self.sight and self.sight.is_blind)

    def _install(self, genome: "Genome", description: Description) -> None:
        from lobula.controllers.evolution.method.brain import new_brains, think
        from lobula.controllers.evolution.method.rover_sight import RoverSight

        self.sight = (self.sight or RoverSight(description)) if genome.recipe.looming else None
        self._installed, self._think = genome, think
        self._brains = new_brains(genome.recipe, genome.wiring, self._rng, record_potentials=True)
        self._cycles.clear()

    def _take_over(self, genome: "Genome", description: Description) -> None:
        """One that differs in its wiring alone goes on from where the network stands."""
        from lobula.controllers.evolution.method.network import rewire

        if (genome.recipe, genome.robot) != (self._installed.recipe, self._installed.robot):
            self._install(genome, description)
        rewire(self._brains.networks, genome.recipe.network, genome.wiring)
        self._installed = genome

    def step(self, reading: Reading, description: Description) -> Command:
        if self.genome is not self._installed:
            self._take_over(self.genome, description)
        self._step_is_owed = False
        assert reading.image is not None
        bred_m_s = BODIES[self._installed.robot].top_speed_m_s
        gearing = Gearing(bred_m_s, description.top_speed_m_s or bred_m_s)
        if sight := self.sight:
            check_picture(reading.image, description.name)
            if sight.is_stuck and Actuator.DRIVE in description.actuators:
                raise LobulaError(
                    f"{description.name} is stuck: its wheels turn, and it stays put."
                )
            gearing = sight.gearing(description)
        brains, networks, senses = self._brains, self._brains.networks, self._brains.senses
        told = np.array([reading.command.left, reading.command.right])
        wheels = self._wheels(reading.sensors, told, gearing.top_m_s)
        wheels = np.where(np.isfinite(wheels), wheels, told)
        commands, speeds = gearing.as_bred(told), gearing.as_bred(wheels)
        senses.commands[:], senses.wheel_errors[:] = commands[:, None], (commands - speeds)[:, None]
        senses.speed[:] = speeds.mean()
        if AIRSPEED.name in reading.sensors:
            senses.speed[:] = reading.sensors[AIRSPEED.name] / gearing.top_m_s / gearing.throttle
        if sight is None:
            senses.levels[:] = photoreceptors(reading.image, len(senses.levels))[:, None]
        elif sight.follow(reading.image, wheels * gearing.top_m_s, description):
            senses.levels[:] = sight.eye.nearness_per_m[:, None]
        elif self.activity:
            return self.activity.command
        self._think(brains)

        command = STOP if self.is_blind else gearing.command(brains.motors[:, 0].astype(float))
        spikes, potentials = networks.spikes[..., 0] != 0, networks.potentials[..., 0].copy()
        start_ms = self._cycles[-1].start_ms + len(spikes) if self._cycles else 0
        self._cycles.append(cycle := Cycle(start_ms, spikes, potentials, command))
        receptors = networks.receptors[:, 0].copy()
        self.activity = Activity(self._installed, receptors, tuple(self._cycles))
        self.on_cycle(cycle)
        return command

    def _wheels(self, sensors: Mapping[str, float], told: Wheels, top_m_s: float) -> Wheels:
        """Where it cannot tell, it takes its wheels to obey."""
        if LEFT_SPEED.name in sensors and RIGHT_SPEED.name in sensors:
            return np.array([sensors[each.name] / top_m_s for each in (LEFT_SPEED, RIGHT_SPEED)])
        if self.sight and SPEED.name in sensors:
            return np.asarray(told - told.mean() + sensors[SPEED.name] / top_m_s)
        return told
