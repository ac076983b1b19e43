"""Recipes: all that defines an experiment except the robot and the seed."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from controllers.documents import Section, check_version
from controllers.evolution.catalogue import MAX_GENERATIONS, MOTOR_NEURONS, recipe_path
from drivers.errors import LobulaError
from drivers.sim.bodies import BODIES

VERSION = 1
CYCLE_MS = 100
MAX_NEURONS = 127  # what reaches a neuron in one step has to fit a signed byte
MAX_TRIAL_S = 3600
MAX_POPULATION_BITS = 200_000_000

Chance = Annotated[float, Field(ge=0, le=1)]


class Network(Section):
    neurons: int = Field(ge=len(MOTOR_NEURONS), le=MAX_NEURONS)
    threshold: float = Field(gt=0, le=1000)
    membrane_ms: float = Field(ge=1, le=1000)
    synapse_ms: float = Field(ge=1, le=1000)
    delay_ms: int = Field(ge=1, le=50)
    motor_window_ms: int = Field(ge=1, le=CYCLE_MS)


class Receptors(Section):
    photoreceptors: int = Field(ge=3, le=64)
    wheel_error: bool


class Trials(Section):
    count: int = Field(ge=1, le=1000)
    seconds: float = Field(ge=CYCLE_MS / 1000, le=MAX_TRIAL_S)


class Selection(Section):
    population: int = Field(ge=2, le=100_000)
    parents: int = Field(ge=1)
    elites: int = Field(ge=0)
    crossover: Chance
    mutation: Chance
    generations: int = Field(ge=1, le=MAX_GENERATIONS)

    @model_validator(mode="after")
    def _within_population(self) -> Self:
        for name, count in (("parents", self.parents), ("elites", self.elites)):
            if count > self.population:
                raise ValueError(f"{name} ({count}) exceeds population ({self.population})")
        return self


class Fitness(Section):
    turn_penalty: float = Field(ge=0, le=1000)
    contact_penalty: float = Field(ge=0, le=1000)
    end_at_contact: bool


class Recipe(Section):
    version: int = Field(ge=1)
    network: Network
    receptors: Receptors
    trials: Trials
    selection: Selection
    fitness: Fitness

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, given: Any) -> Any:
        return check_version(given, VERSION)

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        """A recipe that ships with Lobula, by name, or a TOML file. Raises `LobulaError`."""
        return cls.from_toml(recipe_path(name_or_path))

    def lasting(self, generations: int | None) -> Self:
        """The same recipe with another number of generations, where one is given."""
        if generations is None:
            return self
        fields = self.model_dump()
        fields["selection"]["generations"] = generations
        return self.checked(fields, "The recipe")

    def body_receptors(self, robot: str) -> tuple[str, ...]:
        """The receptors that follow the photoreceptors."""
        has_them = self.receptors.wheel_error and not BODIES[robot].flies
        return ("left wheel error", "right wheel error") if has_them else ()

    def receptor_count(self, robot: str) -> int:
        return self.receptors.photoreceptors + len(self.body_receptors(robot))

    def gene_count(self, robot: str) -> int:
        """Each neuron has a sign bit, a bit for each neuron, and a bit for each receptor."""
        return self.network.neurons * (1 + self.network.neurons + self.receptor_count(robot))

    def check_camera(self, robot: str) -> None:
        if self.receptors.photoreceptors > (pixels := BODIES[robot].pixels):
            raise LobulaError(
                f"receptors.photoreceptors: the {robot}'s camera has {pixels} pixels."
            )

    def check_fits(self, robot: str) -> None:
        """Raises `LobulaError` if this cannot be evolved on that robot."""
        self.check_camera(robot)
        if self.selection.population * self.gene_count(robot) > MAX_POPULATION_BITS:
            raise LobulaError(
                f"selection.population: with {self.gene_count(robot):,} bits a genome, the most is "
                f"{MAX_POPULATION_BITS // self.gene_count(robot):,}."
            )
