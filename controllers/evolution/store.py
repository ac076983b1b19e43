"""Runs and their generations in the workspace."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import numpy.typing as npt

from controllers.evolution.breeding import diversity
from controllers.evolution.genome import Genome
from controllers.evolution.recipe import Recipe
from controllers.evolution.wiring import Genes, decode
from controllers.workspace import Workspace
from drivers.errors import LobulaError

CURVE = ("generation", "best", "mean", "diversity")

_SCORE_TYPE = "<f4"
_RUNS = """
    SELECT id, started, robot, recipe_name, recipe, seed, coalesce(number, 0), best FROM runs
    LEFT JOIN generations
    ON run = id AND number = (SELECT max(number) FROM generations WHERE run = id)"""


@dataclass(frozen=True)
class Run:
    id: int
    started: datetime
    robot: str
    recipe_name: str
    recipe: Recipe
    seed: int
    generations_done: int
    best: float | None
    """The best fitness of the last generation."""

    @property
    def generations_planned(self) -> int:
        return self.recipe.selection.generations

    def summary(self) -> dict[str, object]:
        return {
            "run": self.id,
            "started": self.started.isoformat(),
            "robot": self.robot,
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
    """From 1."""
    genes: Genes
    scores: npt.NDArray[np.float32]
    """By individual: its means of `trials.SCORES`."""

    def name(self, run: Run, rank: int) -> str:
        return (
            f"{run.recipe_name[:100]}, seed {run.seed}, generation {self.number}, rank {rank + 1}"
        )

    def genome(self, run: Run, rank: int = 0) -> Genome:
        wiring = decode(self.genes[rank : rank + 1], run.recipe.network.neurons)
        return Genome.from_wiring(wiring, run.recipe, run.robot, self.name(run, rank))


class RunStore:
    """For one thread. Each method that writes has committed when it returns."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace) -> Iterator["RunStore"]:
        with workspace.database() as database:
            yield cls(database)

    def create(self, robot: str, recipe_name: str, recipe: Recipe, seed: int) -> Run:
        recipe.check_fits(robot)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        cursor = self._database.execute(
            "INSERT INTO runs (started, robot, recipe_name, recipe, seed) VALUES (?, ?, ?, ?, ?)",
            (started, robot, recipe_name, recipe.model_dump_json(), seed),
        )
        return self.run(cursor.lastrowid or 0)

    def plan(self, run: Run, generations: int) -> Run:
        """Change the number of generations at which the run ends."""
        if generations < run.generations_done:
            raise LobulaError(f"Run {run.id} has {run.generations_done} generations already.")
        recipe = run.recipe.lasting(generations).model_dump_json()
        self._database.execute("UPDATE runs SET recipe = ? WHERE id = ?", (recipe, run.id))
        return self.run(run.id)

    def delete(self, run_id: int) -> None:
        self._database.execute("DELETE FROM runs WHERE id = ?", (run_id,))

    def runs(self) -> list[Run]:
        """Newest first."""
        return self._select("ORDER BY id DESC")

    def run(self, run_id: int) -> Run:
        if not (found := self._select("WHERE id = ?", run_id)):
            raise LobulaError(f"This workspace has no run {run_id}. `lobula runs` lists them.")
        return found[0]

    def add(self, run: Run, generation: Generation) -> None:
        fitness = generation.scores[:, 0]
        # Two programs that resume one run compute the same generations, so either's copy will do.
        self._database.execute(
            "INSERT OR IGNORE INTO generations VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                *(run.id, generation.number),
                *(float(fitness.max()), float(fitness.mean()), diversity(generation.genes)),
                generation.scores.astype(_SCORE_TYPE).tobytes(),
                np.packbits(generation.genes, axis=1).tobytes(),
            ),
        )

    def generation(self, run: Run, number: int) -> Generation | None:
        row = self._database.execute(
            "SELECT scores, genes FROM generations WHERE run = ? AND number = ?", (run.id, number)
        ).fetchone()
        if row is None:
            return None
        size = run.recipe.selection.population
        packed = np.frombuffer(row[1], np.uint8).reshape(size, -1)
        genes = np.unpackbits(packed, axis=1, count=run.recipe.gene_count(run.robot)).view(bool)
        return Generation(number, genes, np.frombuffer(row[0], _SCORE_TYPE).reshape(size, -1))

    def curve(
        self, run_id: int, known: npt.NDArray[np.float64] | None = None
    ) -> npt.NDArray[np.float64]:
        """One row of `CURVE` for each generation. Rows that are `known` are not read again."""
        rows = self._database.execute(
            """SELECT number, best, mean, diversity FROM generations
            WHERE run = ? AND number > ? ORDER BY number""",
            (run_id, 0 if known is None else len(known)),
        )
        new = np.array(rows.fetchall(), float).reshape(-1, len(CURVE))
        return new if known is None else np.concatenate([known, new])

    def _select(self, clause: str, *values: object) -> list[Run]:
        return [
            Run(
                run_id,
                datetime.fromisoformat(started),
                robot,
                recipe_name,
                Recipe.checked(json.loads(recipe), f"Run {run_id}"),
                *rest,
            )
            for run_id, started, robot, recipe_name, recipe, *rest in self._database.execute(
                f"{_RUNS} {clause}", values
            )
        ]
