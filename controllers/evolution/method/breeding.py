"""The genetic algorithm: truncation selection, one-point crossover, mutation and elitism."""

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import Genetic
from lobula.controllers.evolution.method.wiring import Genes

_DIVERSITY_SAMPLE = 128


def first_population(size: int, gene_count: int, rng: np.random.Generator) -> Genes:
    return rng.integers(0, 2, (size, gene_count), dtype=bool).view(np.int8)


def ranking(fitness: npt.NDArray[np.float32]) -> npt.NDArray[np.intp]:
    """Best first. Among equals, the earlier comes first."""
    return np.argsort(-fitness, kind="stable")


def next_population(ranked: Genes, size: int, genetic: Genetic, rng: np.random.Generator) -> Genes:
    """`ranked` has the best first."""
    gene_count = ranked.shape[1]
    children: Genes = ranked[rng.permutation(np.arange(size) % min(genetic.parents, len(ranked)))]
    for pair in np.flatnonzero(rng.random(size // 2) < genetic.crossover):
        tails = children[2 * pair : 2 * pair + 2, rng.integers(1, gene_count) :]
        tails[:] = tails[::-1].copy()
    children ^= rng.random(children.shape, np.float32) < genetic.mutation
    elites = ranked[: genetic.elites]
    children[: len(elites)] = elites
    return children


def diversity(genes: Genes) -> float:
    """The mean share of genes in which two individuals differ: 0.5 for random bits."""
    sample = genes[:: len(genes) // _DIVERSITY_SAMPLE + 1]
    (size, gene_count), lowest = sample.shape, int(sample.min())
    values = int(sample.max()) - lowest + 1
    counts = np.bincount((sample + (np.arange(gene_count) * values - lowest)).ravel())
    alike = float((counts * (counts - 1)).sum())
    return 1 - alike / (gene_count * size * (size - 1)) if size > 1 else 0.0
