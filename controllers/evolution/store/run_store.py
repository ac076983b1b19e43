"""Runs and their generations in the workspace."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.breeding import diversity
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.runs import Generation, Run
from lobula.controllers.evolution.method.strategy import Search
from lobula.controllers.evolution.store.curves import CURVE, RunsView
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan

_SCORE_TYPE, _SEARCH_TYPE = "<f4", "<f8"
# A strategy goes on from its centre alone. Its whole populations would take 90 MB a run.
_KEPT_OF_A_STRATEGY = 32
_RUNS = """
    SELECT id, coalesce(study, id) AS study, started, robot, device, room, recipe_name, recipe,
        seed, coalesce(number, 0) AS generations_done, best, is_final AS has_finals
    FROM runs LEFT JOIN generations ON generations.rowid = (
        SELECT rowid FROM generations WHERE run = id AND number > 0
        ORDER BY number DESC, is_final DESC LIMIT 1)"""


@lru_cache(maxsize=64)
def _recipe(text: str) -> Recipe:
    return Recipe.checked(json.loads(text), "A stored recipe")


@lru_cache(maxsize=64)
def _room(text: str | None) -> FloorPlan | None:
    return FloorPlan.checked(json.loads(text), "A stored room") if text else None


def _run(row: sqlite3.Row) -> Run:
    fields = dict(row)
    fields["started"] = datetime.fromisoformat(row["started"])
    fields["room"] = _room(row["room"])
    fields["recipe"] = _recipe(row["recipe"])
    fields["has_finals"] = bool(row["has_finals"])
    return Run(**fields)


def genome_of(run: Run, generation: Generation, rank: int = 0) -> Genome:
    name = generation.name(run, rank)
    return Genome.from_genes(generation.genes[rank:], run.recipe, run.robot, name)


def save_room(workspace: Workspace, name: str, room: FloorPlan) -> Path:
    """As a file that a simulator's address can name."""
    path = workspace.folder / Place.ROOMS / f"{name}.json"
    write_text(path, room.model_dump_json())
    return path


class RunStore:
    """For one thread. Each method that writes has committed when it returns."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace) -> Iterator["RunStore"]:
        with workspace.database() as database:
            yield cls(database)

    def create(
        self,
        robot: str,
        recipe_name: str,
        recipe: Recipe,
        seeds: Sequence[int],
        device: str = "",
        room: FloorPlan | None = None,
        ancestors: Generation | None = None,
    ) -> Run:
        """A study of one run for each seed, all or none. Returns the first."""
        started, study = datetime.now(UTC).isoformat(timespec="seconds"), None
        texts = (room.model_dump_json() if room else None, recipe_name, recipe.model_dump_json())
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            for seed in seeds:
                run_id = self._database.execute(
                    "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (study, started, robot, device, *texts, seed),
                ).lastrowid
                study = study or run_id
                if ancestors and run_id:
                    self.add(self.run(run_id), ancestors)
        return self.run(study or 0)

    def plan(self, run: Run, generations: int) -> Run:
        """Change the number of generations at which the run, and all of its study, ends."""
        for each in self.study(run.id):
            if generations < each.generations_done:
                raise LobulaError(f"Run {each.id} has {each.generations_done} generations already.")
        recipe = run.recipe.lasting(generations).model_dump_json()
        self._database.execute(
            "UPDATE runs SET recipe = ? WHERE coalesce(study, id) = ?", (recipe, run.study)
        )
        return self.run(run.id)

    def needs_robot(self, run: Run, generations: int | None) -> bool:
        """Whether taking its study to that many generations means trials on a real robot."""
        is_at_its_end = all(each.finished for each in self.study(run.id))
        is_extended = generations not in (None, run.generations_planned)
        return bool(run.device) and (is_extended or not is_at_its_end)

    def move(self, run: Run, device: str) -> None:
        """Note the address at which a study's real robot now is."""
        self._database.execute(
            "UPDATE runs SET device = ? WHERE coalesce(study, id) = ?", (device, run.study)
        )

    def delete(self, run_id: int) -> None:
        self._database.execute("DELETE FROM runs WHERE id = ?", (run_id,))

    def runs(self) -> list[Run]:
        """Newest first."""
        return self._select("ORDER BY id DESC")

    def study(self, run_id: int) -> list[Run]:
        return self._select("WHERE coalesce(study, id) = ? ORDER BY id", self.run(run_id).study)

    def run(self, run_id: int) -> Run:
        if not (found := self._select("WHERE id = ?", run_id)):
            raise LobulaError(f"This workspace has no run {run_id}. `lobula runs` lists them.")
        return found[0]

    def add(self, run: Run, generation: Generation) -> None:
        fitness, _, clean, crossed = generation.scores.T
        genes, search = generation.genes, generation.search
        kept = slice(_KEPT_OF_A_STRATEGY if search else None)
        # Two programs that resume one run compute the same generations, so either's copy will do.
        self._database.execute(
            "INSERT OR IGNORE INTO generations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                run.id,
                generation.number,
                generation.is_final,
                len(genes[kept]),
                float(fitness.max()),
                float(fitness.mean()),
                diversity(genes),
                generation.scores[kept].astype(_SCORE_TYPE).tobytes(),
                (np.packbits(genes, axis=1) if run.recipe.genetic else genes[kept]).tobytes(),
                np.array(search[:-1], _SEARCH_TYPE).tobytes() if search else None,
                search.age if search else None,
                float(clean.mean()),
                float(crossed.mean()),
            ),
        )
        if run.device:
            self._database.execute("DELETE FROM robot_trials WHERE run = ?", (run.id,))

    def generation(self, run: Run, number: int, is_final: bool = False) -> Generation | None:
        row = self._database.execute(
            """SELECT size, scores, genes, search, search_age FROM generations
            WHERE run = ? AND number = ? AND is_final = ?""",
            (run.id, number, is_final),
        ).fetchone()
        if row is None:
            return None
        size, scores, stored_genes, stored_search, age = row
        genes, search = np.frombuffer(stored_genes, np.uint8).reshape(size, -1), None
        if run.recipe.genetic:
            genes = np.unpackbits(genes, axis=1, count=run.recipe.gene_count(run.robot))
        if stored_search:
            shape = (3, run.recipe.network.neurons, -1)
            centre, momentum, scale = np.frombuffer(stored_search, _SEARCH_TYPE).reshape(shape)
            search = Search(centre, momentum, scale, age)
        scores = np.frombuffer(scores, _SCORE_TYPE).reshape(size, -1)
        return Generation(number, genes.view(np.int8), scores, search, is_final)

    def latest(self, run: Run) -> Generation | None:
        """The finals where they have been held. The first of it is the run's best."""
        return self.generation(run, run.generations_done, run.has_finals)

    def winner(self, run_id: int) -> Genome:
        """The run's best so far."""
        run = self.run(run_id)
        if not run.generations_done or (latest := self.latest(run)) is None:
            raise LobulaError(f"Run {run_id} has no generation yet.")
        return genome_of(run, latest)

    def add_trial(self, run: Run, key: str, scores: npt.NDArray[np.float32]) -> None:
        """A generation takes a real robot an hour, so its trials are kept until it ends."""
        self._database.execute(
            "INSERT OR REPLACE INTO robot_trials VALUES (?, ?, ?)",
            (run.id, key, scores.astype(_SCORE_TYPE).tobytes()),
        )

    def trial(self, run: Run, key: str) -> npt.NDArray[np.float32] | None:
        row = self._database.execute(
            "SELECT scores FROM robot_trials WHERE run = ? AND key = ?", (run.id, key)
        ).fetchone()
        return np.frombuffer(row[0], _SCORE_TYPE) if row else None

    def curve(
        self, run_id: int, known: npt.NDArray[np.float64] | None = None
    ) -> npt.NDArray[np.float64]:
        """One row of `CURVE` for each generation. Rows that are `known` are not read again."""
        rows = self._database.execute(
            """SELECT number, best, mean, diversity, clean, crossed FROM generations
            WHERE run = ? AND number > ? AND NOT is_final ORDER BY number""",
            (run_id, 0 if known is None else len(known)),
        )
        new = np.array(rows.fetchall(), float).reshape(-1, len(CURVE))
        return new if known is None else np.concatenate([known, new])

    def view(
        self,
        known: RunsView,
        run_id: int | None,
        number: int | None = None,
        overlaid: Collection[int] = (),
    ) -> RunsView:
        """Of that run and generation, or else the newest. What is `known` is not read again."""
        if not (runs := tuple(self.runs())):
            return RunsView()
        shown = next((run for run in runs if run.id == run_id), runs[0])
        wanted = (run.id for run in runs if run.study == shown.study or run.id in overlaid)
        curves = {each: self.curve(each, known.curves.get(each)) for each in wanted}
        is_final = shown.has_finals and number is None
        number = min(number or shown.generations_done, shown.generations_done)
        generation = known.generation if known.shown and known.shown.id == shown.id else None
        if not generation or (generation.number, generation.is_final) != (number, is_final):
            generation = self.generation(shown, number, is_final) if number else None
        return RunsView(runs, shown, generation, curves)

    def _select(self, clause: str, *values: object) -> list[Run]:
        rows = self._database.execute(f"{_RUNS} {clause}", values)
        return [_run(sqlite3.Row(rows, row)) for row in rows]
