"""Simulated trials, spread over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Self

import numpy as np

from lobula.controllers.evolution.method.generations import Scores, Seed, Tell
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.runs import Run
from lobula.controllers.evolution.method.scoring import SCORES
from lobula.controllers.evolution.method.trials import Arena, Block, run_trials
from lobula.controllers.evolution.method.wiring import Genes, Wiring, decode
from lobula.drivers.kernels.jit import usable_cores
from lobula.drivers.kernels.lanes import LANES

_BLOCKS_AHEAD = 4  # for each thread: enough to keep it busy, few enough to bound memory


class TrialRunner:
    """A trial's outcome depends on the seed and its place in the list, not on the threads."""

    def __init__(self, recipe: Recipe, arena: Arena, threads: int | None = None) -> None:
        recipe.check_camera(arena.robot)
        self._recipe, self._arena = recipe, arena
        self._threads = threads or usable_cores()
        self._pool = ThreadPoolExecutor(self._threads, "trials")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(
        self, wiring: Wiring, trials_each: int, seed: tuple[int, ...], side_by_side: bool = False
    ) -> Iterator[Block]:
        """All the trials of the first network, then all of the second, and so on.

        `side_by_side`, each run of `LANES` networks shares its trials: room, start and noise.
        """
        count = len(wiring.signs)
        if side_by_side:
            heats = np.split(np.arange(count), range(LANES, count, LANES)) * trials_each
        else:
            places = np.arange(count * trials_each)
            heats = np.split(places // trials_each, places[LANES::LANES])
        run = partial(run_trials, self._recipe, self._arena, wiring)
        return self._in_order(
            partial(run, networks, (*seed, block), side_by_side)
            for block, networks in enumerate(heats)
        )

    def _in_order(self, blocks: Iterable[Callable[[], Block]]) -> Iterator[Block]:
        pending: deque[Future[Block]] = deque()
        for block in blocks:
            pending.append(self._pool.submit(block))
            if len(pending) >= self._threads * _BLOCKS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class SimulatedJudge(TrialRunner):
    """Scores a run's individuals in its simulated room."""

    def __init__(self, run: Run, threads: int | None = None) -> None:
        recipe = run.recipe
        arena = Arena(run.robot, recipe.trials.seconds, run.room, recipe.variation)
        super().__init__(recipe, arena, threads=threads)

    def score(self, genes: Genes, trials_each: int, seed: Seed, paired: bool, tell: Tell) -> Scores:
        sums, done = np.zeros((len(genes), len(SCORES)), np.float32), 0
        wiring = decode(genes, self._recipe.network.neurons)
        for block in self.run(wiring, trials_each, seed, paired):
            tell(done / (len(genes) * trials_each))
            np.add.at(sums, block.networks, block.scores)
            done += len(block.networks)
        return sums / np.float32(trials_each)
