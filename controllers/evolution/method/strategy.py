"""An evolution strategy: mirrored pairs are tried around a centre, which follows the better."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.wiring import Genes

Vector = npt.NDArray[np.float64]

# The whole weight that stands for 1 in the search, so that a step matters alike everywhere.
_NEURON_UNIT, _RECEPTOR_UNIT = 4, 16
_FIRST_BIAS, _FIRST_FORWARD_BIAS = 1.0, 2.0
_FIRST_SCATTER = 0.05
_MOMENTUM, _SCALE_MEMORY = 0.8, 0.98


class Search(NamedTuple):
    """All that one generation hands to the next. Steps follow Adam's rule."""

    centre: Vector
    momentum: Vector
    scale: Vector
    age: int
    """How many steps it has taken."""


def first_search(recipe: Recipe, robot: str, rng: np.random.Generator) -> Search:
    """Every neuron fires a little, and the robot goes forward."""
    neurons, names = recipe.network.neurons, recipe.receptor_names(robot)
    centre = rng.normal(0, _FIRST_SCATTER, (neurons, neurons + len(names)))
    if "bias" in names:
        centre[:, neurons + names.index("bias")] = _FIRST_BIAS
        centre[[0, 2], neurons + names.index("bias")] = _FIRST_FORWARD_BIAS
    return Search(centre, np.zeros_like(centre), np.zeros_like(centre), 0)


def as_genes(points: Vector, recipe: Recipe) -> Genes:
    """`points` are by individual, neuron, then sender. Signs are all +1: weights have their own."""
    neurons, heaviest = recipe.network.neurons, recipe.network.heaviest_weight
    genes = np.ones((*points.shape[:2], points.shape[2] + 1), np.int8)
    genes[..., 1 : 1 + neurons] = (
        (points[..., :neurons] * _NEURON_UNIT).round().clip(-heaviest, heaviest)
    )
    genes[..., 1 + neurons :] = (points[..., neurons:] * _RECEPTOR_UNIT).round().clip(-127, 127)
    return genes.reshape(len(points), -1)


def scatter(search: Search, recipe: Recipe, rng: np.random.Generator) -> tuple[Genes, Vector]:
    """A population, and the direction in which each pair lies from the centre."""
    assert recipe.strategy is not None
    directions = rng.standard_normal((recipe.selection.population // 2, *search.centre.shape))
    offsets = directions[:, None] * np.array([1, -1])[:, None, None] * recipe.strategy.spread
    return as_genes((search.centre + offsets).reshape(-1, *search.centre.shape), recipe), directions


def moved(
    search: Search, directions: Vector, fitness: npt.NDArray[np.float32], recipe: Recipe
) -> Search:
    """Steps shrink with age, so that the centre settles."""
    assert recipe.strategy is not None
    age = search.age + 1
    leads = (fitness[::2] - fitness[1::2]).astype(float)
    # A sum, since a matrix product's rounding depends on the machine.
    norm = max(float(np.sqrt((leads**2).sum())), 1e-9)
    slope = (directions * leads[:, None, None]).sum(axis=0) / norm
    momentum = _MOMENTUM * search.momentum + (1 - _MOMENTUM) * slope
    scale = _SCALE_MEMORY * search.scale + (1 - _SCALE_MEMORY) * slope**2
    step = recipe.strategy.step / (1 + (age / recipe.strategy.settling) ** 2)
    size = np.sqrt(scale / (1 - _SCALE_MEMORY**age)) + 1e-9
    # Weights that fitness hardly depends on would otherwise wander ever farther from 0.
    kept = np.full(search.centre.shape[1], max(1 - step * recipe.strategy.decay, 0))
    if recipe.cue_names:
        kept[recipe.network.neurons + len(recipe.cue_names) * len(recipe.memory_s)] = 1  # the bias
    return Search((search.centre + step * momentum / size) * kept, momentum, scale, age)
