import pytest

from lobula.controllers.evolution.store.genome import Genome
from tests.outside.enki import crosses_in_enki

pytestmark = pytest.mark.outside


def test_a_pilot_from_our_simulator_crosses_rooms_in_enki(workspace):
    genome = Genome.load("epuck")
    assert sum(crosses_in_enki(genome, workspace, seed) for seed in range(40)) >= 0.8 * 40


def test_without_its_eyes_it_does_not(workspace):
    genome = Genome.load("epuck")
    wiring = genome.wiring
    wiring.from_receptors[
        ..., ["sector" in name for name in genome.recipe.receptor_names("epuck")]
    ] = 0
    blind = Genome.from_wiring(wiring, genome.recipe, "epuck", "blind")
    assert sum(crosses_in_enki(blind, workspace, seed) for seed in range(10)) <= 3
