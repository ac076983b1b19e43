"""From one generation to the next, and the finals, wherever the trials are held."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method import strategy
from lobula.controllers.evolution.method.breeding import first_population, next_population, ranking
from lobula.controllers.evolution.method.runs import Generation, Run
from lobula.controllers.evolution.method.wiring import Genes

Scores = npt.NDArray[np.float32]
Seed = tuple[int, ...]
Tell = Callable[[float], None]
"""Is told the share of the trials that is done. It may block, and raise `Cancelled`."""

# Seeds are (run's seed, stream, generation): no random state has to outlive a generation.
_BREEDING, _TRIALS, _FINALS = 1, 2, 4


class Judge(Protocol):
    """Holds the trials, in simulation or on a robot."""

    def score(self, genes: Genes, trials_each: int, seed: Seed, paired: bool, tell: Tell) -> Scores:
        """Each individual's means of `SCORES`. `paired` neighbours should meet the same trials."""


def next_generation(run: Run, last: Generation | None, judge: Judge, tell: Tell) -> Generation:
    recipe, number = run.recipe, last.number + 1 if last else 1
    rng, search = np.random.default_rng((run.seed, _BREEDING, number)), None
    if recipe.strategy:
        search = last.search if last else None
        search = search or strategy.first_search(recipe, run.robot, rng)
        genes, directions = strategy.scatter(search, recipe, rng)
    elif last and recipe.genetic:
        genes = next_population(last.genes, recipe.selection.population, recipe.genetic, rng)
    else:
        genes = first_population(recipe.selection.population, recipe.gene_count(run.robot), rng)
    seed = (run.seed, _TRIALS, number)
    scores = judge.score(genes, recipe.trials.count, seed, search is not None, tell)
    if search:
        search = strategy.moved(search, directions, scores[:, 0], recipe)
    order = ranking(scores[:, 0])
    return Generation(number, genes[order], scores[order], search)


def generations_in_finals(run: Run) -> range:
    """A strategy's finalists are its centres over the last tenth; otherwise they are the best."""
    last, count = run.generations_done, run.recipe.selection.finalists
    if not run.recipe.strategy:
        return range(last, last + 1) if count else range(0)
    return range(last, 0, -max(last // (10 * count or 1), 1))[: count or 1]


def hold_finals(
    run: Run, generations: Sequence[Generation], judge: Judge, tell: Tell
) -> Generation:
    """Every finalist gets the same trials, which no generation has met."""
    selection, last = run.recipe.selection, generations[0]
    genes = last.genes[: selection.finalists]
    if centres := [each.search.centre for each in generations if each.search]:
        genes = strategy.as_genes(np.array(centres), run.recipe)

    def score(place: int) -> Scores:
        def tell_all(share: float) -> None:
            tell((place + share) / len(genes))

        seed = (run.seed, _FINALS, last.number)
        return judge.score(genes[place : place + 1], selection.final_trials, seed, False, tell_all)

    scores = np.concatenate([score(place) for place in range(len(genes))])
    order = ranking(scores[:, 0])
    return Generation(last.number, genes[order], scores[order], is_final=True)
