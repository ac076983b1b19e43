import itertools

import numpy as np
import pytest

from lobula.controllers.evolution.method.breeding import (
    diversity,
    first_population,
    next_population,
)
from lobula.controllers.evolution.method.wiring import decode
from tests.genomes import recipe_with


def bred(ranked, **changes):
    genetic = recipe_with(genetic=changes).genetic
    return next_population(ranked, len(ranked), genetic, np.random.default_rng(0))


@pytest.fixture
def ranked():
    return first_population(60, 290, np.random.default_rng(1))


def test_the_best_15_get_four_copies_each(ranked):
    children = bred(ranked, crossover=0, mutation=0, elites=0)
    copies = (children[:, None] == ranked).all(axis=2).sum(axis=0)
    assert copies.tolist() == [4] * 15 + [0] * 45


def test_one_bit_in_20_mutates_except_in_the_elite():
    children = bred(np.zeros((60, 290), bool))
    assert not children[0].any()
    assert children[1:].mean() == pytest.approx(0.05, abs=0.005)


def test_crossover_swaps_tails_at_one_point():
    two_kinds = np.repeat(np.arange(60)[:, None] % 2 == 0, 290, axis=1)
    children = bred(two_kinds, parents=2, crossover=1, mutation=0, elites=0)
    assert set(np.diff(children).sum(axis=1)) == {0, 1}
    assert (children.sum(axis=0) == 30).all()


def test_diversity_is_the_mean_distance_between_pairs(ranked):
    distances = [(a != b).mean() for a, b in itertools.combinations(ranked, 2)]
    assert diversity(ranked) == pytest.approx(np.mean(distances))


def test_a_neurons_bits_are_its_sign_then_neurons_then_receptors():
    genes = np.zeros((1, 290), bool)
    genes[0, [29, 29 + 1 + 3, 29 + 11 + 17]] = True
    wiring = decode(genes, 10)
    assert wiring.signs[0].tolist() == [-1, 1] + [-1] * 8
    assert np.argwhere(wiring.weights[0] == -1).tolist() == [[1, 3]]
    assert np.argwhere(wiring.from_receptors[0]).tolist() == [[1, 17]]
