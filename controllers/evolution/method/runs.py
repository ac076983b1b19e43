"""A run of evolution, and one of its generations."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.strategy import Search
from lobula.controllers.evolution.method.wiring import Genes
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan


@dataclass(frozen=True)
class Run:
    """One search from one seed, and how far it has come."""

    id: int
    study: int
    """The first of the runs that were started with it, which differ by their seeds alone."""
    started: datetime
    robot: str
    device: str
    """The address of the real robot that it is on. Empty in simulation."""
    room: FloorPlan | None
    recipe_name: str
    recipe: Recipe
    seed: int
    generations_done: int
    best: float | None
    """The winner's fitness in the finals, or else the best of the last generation."""
    has_finals: bool

    @property
    def generations_planned(self) -> int:
        return self.recipe.selection.generations

    @property
    def finished(self) -> bool:
        owes_finals = (
            self.recipe.strategy or self.recipe.selection.finalists
        ) and not self.has_finals
        return self.generations_done >= self.generations_planned and not owes_finals

    def summary(self) -> dict[str, object]:
        return {
            "run": self.id,
            "study": self.study,
            "started": self.started.isoformat(),
            "robot": self.robot,
            "device": self.device or None,
            "recipe": self.recipe_name,
            "seed": self.seed,
            "generations": self.generations_done,
            "generations_planned": self.generations_planned,
            "best_fitness": self.best,
        }


@dataclass(frozen=True)
class Generation:
    """A population that has had its trials, best first."""

    number: int
    """From 1. Number 0 is a population that was taken over from another run."""
    genes: Genes
    scores: npt.NDArray[np.float32]
    """By individual: its means of `SCORES`."""
    search: Search | None = None
    """Where a strategy stands after it."""
    is_final: bool = False
    """Whether these are the finalists that followed that generation."""

    def name(self, run: Run, rank: int) -> str:
        stage = "finals" if self.is_final else f"generation {self.number}"
        return f"{run.recipe_name[:100]}, seed {run.seed}, {stage}, rank {rank + 1}"
