"""The genetic algorithm: truncation selection, one-point crossover, mutation and elitism."""

import numpy as np
import numpy.typing as npt

from controllers.evolution.recipe import Selection
from controllers.evolution.wiring import Genes


def first_population(size: int, gene_count: int, rng: np.random.Generator) -> Genes:
    return rng.integers(0, 2, (size, gene_count), dtype=bool)


def ranking(fitness: npt.NDArray[np.float32]) -> npt.NDArray[np.intp]:
    """Best first. Among equals, the earlier comes first."""
    return np.argsort(-fitness, kind="stable")


def next_population(ranked: Genes, selection: Selection, rng: np.random.Generator) -> Genes:
    """`ranked` has the best first."""
    size, gene_count = ranked.shape
    children: Genes = ranked[rng.permutation(np.arange(size) % selection.parents)]
    for pair in np.flatnonzero(rng.random(size // 2) < selection.crossover):
        tails = children[2 * pair : 2 * pair + 2, rng.integers(1, gene_count) :]
        tails[:] = tails[::-1].copy()
    children ^= rng.random(children.shape, np.float32) < selection.mutation
    children[: selection.elites] = ranked[: selection.elites]
    return children


def diversity(genes: Genes) -> float:
    """The mean share of bits in which two individuals differ: 0.5 at random, 0 for clones."""
    size, ones = len(genes), genes.sum(axis=0)
    return float((2 * ones * (size - ones)).mean() / (size * (size - 1)))
