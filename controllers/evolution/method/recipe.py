"""Recipes: all that defines an experiment except the robot and the seed."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lobula.controllers.evolution.method.limits import MAX_GENERATIONS
from lobula.controllers.evolution.method.wiring import MOTOR_NEURONS
from lobula.drivers.bodies import BODIES
from lobula.drivers.documents import Document, Section
from lobula.drivers.errors import LobulaError
from lobula.drivers.variation import Variation

CYCLE_MS = 100
MAX_NEURONS = 127  # what reaches a neuron in one step has to fit a signed byte
MAX_TRIAL_S = 3600
SECTOR_CUES = ("edges", "flicker", "flow")
BODY_CUES = ("drive", "steering", "speed")
LOOMING_SECTORS = 8
MAX_POPULATION_GENES = 200_000_000

Chance = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
MemorySpans = Annotated[
    tuple[Annotated[float, Field(ge=0, le=60)], ...], Field(min_length=1, max_length=4)
]


class Network(Section):
    """The Spike Response Model, and how its spikes drive the motors."""

    neurons: int = Field(ge=len(MOTOR_NEURONS), le=MAX_NEURONS)
    threshold: float = Field(gt=0, le=1000)
    membrane_ms: float = Field(ge=1, le=1000)
    synapse_ms: float = Field(ge=1, le=1000)
    delay_ms: int = Field(ge=1, le=50)
    motor_window_ms: int = Field(ge=1, le=CYCLE_MS)
    reset: float = Field(1, gt=0, le=1000)
    reset_noise: Chance = 1
    motor_gain: float = Field(1, gt=0, le=100)

    @property
    def heaviest_weight(self) -> int:
        """Between neurons."""
        return MAX_NEURONS // self.neurons


class Receptors(Section):
    """What the network is given to see and feel."""

    photoreceptors: int = Field(ge=3, le=64)
    wheel_error: bool = False


class Looming(Section):
    """The eye for an ordinary camera, which takes the place of the photoreceptors."""

    memory_s: MemorySpans


class Motion(Section):
    """The cues of motion that take the place of contrast spikes."""

    sectors: int = Field(ge=1, le=16)
    memory_s: MemorySpans


class Trials(Section):
    """Each individual's trials in each generation."""

    count: int = Field(ge=1, le=1000)
    seconds: float = Field(ge=CYCLE_MS / 1000, le=MAX_TRIAL_S)


class Selection(Section):
    """The size of the search, and of its finals."""

    population: int = Field(ge=2, le=100_000)
    generations: int = Field(ge=1, le=MAX_GENERATIONS)
    finalists: int = Field(0, ge=0, le=1000)
    final_trials: int = Field(1, ge=1, le=10_000)


class Genetic(Section):
    """The settings of the genetic algorithm."""

    parents: int = Field(ge=1)
    elites: int = Field(ge=0)
    crossover: Chance
    mutation: Chance


class Strategy(Section):
    """The settings of the evolution strategy."""

    spread: float = Field(gt=0, le=10)
    step: float = Field(gt=0, le=10)
    settling: int = Field(ge=1, le=MAX_GENERATIONS)
    decay: Chance = 0


class Fitness(Section):
    """The weights of a trial's rewards and penalties."""

    speed: Weight = 1
    enough_speed: Weight = 1000
    survival: Weight = 0
    roaming: Weight = 0
    span: Weight = 0
    clearance: Weight = 0
    turn_penalty: Weight = 0
    contact_penalty: Weight = 0
    end_at_contact: bool = False


class OnRobot(Section):
    """What takes the place of the trials and the selection on a real robot."""

    trials: Trials
    selection: Selection


class Recipe(Document):
    """An experiment, as its TOML file gives it."""

    version: int = Field(ge=1)
    network: Network
    receptors: Receptors = Receptors(photoreceptors=16)
    motion: Motion | None = None
    looming: Looming | None = None
    trials: Trials
    variation: Variation | None = None
    selection: Selection
    genetic: Genetic | None = None
    strategy: Strategy | None = None
    fitness: Fitness
    on_robot: OnRobot | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.genetic is None) == (self.strategy is None):
            raise ValueError("give a [genetic] or a [strategy] section, and not both")
        if self.looming and (self.motion or self.receptors.wheel_error):
            raise ValueError("[looming] takes the place of [motion] and [receptors]")
        if self.motion and 2 * self.motion.sectors > self.receptors.photoreceptors:
            raise ValueError("motion.sectors: each needs at least two photoreceptors")
        for size in (self.selection.population, self.for_a_real_robot().selection.population):
            for name in ("parents", "elites"):
                if (count := getattr(self.genetic, name, 0)) > size:
                    raise ValueError(f"genetic.{name} ({count}) exceeds the population ({size})")
            if self.strategy and size % 2:
                raise ValueError("selection.population: a strategy tries pairs, so it must be even")
        return self

    def lasting(self, generations: int | None) -> Self:
        """The same recipe with another number of generations, where one is given."""
        if generations is None:
            return self
        fields = self.model_dump()
        fields["selection"]["generations"] = generations
        return self.checked(fields, "The recipe")

    def for_a_real_robot(self) -> Self:
        return self.model_copy(update={**dict(self.on_robot or ()), "on_robot": None})

    @property
    def cue_names(self) -> tuple[str, ...]:
        """What the network gets as currents. There are none where it gets contrast spikes."""
        cues: tuple[str, ...]
        if self.looming:
            cues, sectors = ("nearness",), LOOMING_SECTORS
        elif self.motion:
            cues, sectors = SECTOR_CUES, self.motion.sectors
        else:
            return ()
        seen = (f"{cue} in sector {sector + 1}" for cue in cues for sector in range(sectors))
        return *seen, *BODY_CUES

    @property
    def memory_s(self) -> tuple[float, ...]:
        eye = self.looming or self.motion
        return eye.memory_s if eye else ()

    def receptor_names(self, robot: str) -> tuple[str, ...]:
        """In the order in which `senses` fills them."""
        names = [f"photoreceptor {eye + 1}" for eye in range(self.receptors.photoreceptors)]
        if self.cue_names:
            spans = (f"over {span_s:g} s" for span_s in self.memory_s)
            names = [f"{cue}, {span}" for span in spans for cue in self.cue_names] + ["bias"]
        if self.receptors.wheel_error and not BODIES[robot].flies:
            names += ["left wheel error", "right wheel error"]
        return tuple(names)

    def receptor_count(self, robot: str) -> int:
        return len(self.receptor_names(robot))

    def gene_count(self, robot: str) -> int:
        """Each neuron has a sign, a gene for each neuron, and a gene for each receptor."""
        return self.network.neurons * (1 + self.network.neurons + self.receptor_count(robot))

    def check_camera(self, robot: str) -> None:
        if BODIES[robot].sees_pictures and not self.looming:
            raise LobulaError(
                f"The {robot} has an ordinary camera, and this recipe's eye is for a line camera. "
                "Use one with a [looming] section, such as `rover`."
            )
        if self.looming and not BODIES[robot].sees_pictures:
            raise LobulaError(
                f"The {robot} has a line camera, and [looming] needs pictures. Use sim://rover."
            )
        if self.receptors.photoreceptors > (pixels := BODIES[robot].pixels):
            raise LobulaError(
                f"receptors.photoreceptors: the {robot}'s camera has {pixels} pixels."
            )

    def check_fits(self, robot: str) -> None:
        """Raises `LobulaError` if this cannot be evolved on that robot."""
        self.check_camera(robot)
        most = MAX_POPULATION_GENES // (10 if self.strategy else 1)
        if self.selection.population * self.gene_count(robot) > most:
            raise LobulaError(
                f"selection.population: with {self.gene_count(robot):,} genes each, the most is "
                f"{most // self.gene_count(robot):,}."
            )
