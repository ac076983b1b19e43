import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.controllers.evolution.service.search import start_run
from lobula.controllers.evolution.store.catalogue import recipe_path
from lobula.controllers.evolution.store.genome import Genome
from lobula.drivers.errors import LobulaError
from tests.genomes import load_recipe, random_genome, recipe_file, recipe_with


def test_the_paper_recipe_has_the_papers_genome():
    assert load_recipe("Paper").gene_count("khepera") == 290
    assert load_recipe("paper").gene_count("blimp") == 270


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("neurons = 10", "neurons = 3", "network.neurons: should be greater than or equal to 4"),
        ("neurons = 10", "nuerons = 10", "network: unknown field 'nuerons'. Did you mean neurons"),
        ("neurons = 10", "", "network.neurons: is missing"),
        ("neurons = 10", "neurons = true", "network: neurons should be a number"),
        ("neurons = 10", "neurons = 10\nNeurons = 12", "neurons is given twice"),
        ("mutation = 0.05", "mutation = 5", "genetic.mutation"),
        ("mutation = 0.05", "mutation = nan", "genetic.mutation"),
        ("mutation = 0.05", "mutation = 0,05", r"not valid TOML.*line \d+"),
        ("parents = 15", "parents = 61", r"parents \(61\) exceeds the population"),
        ("version = 1", "version = 2\nnovelty = 1", "newer Lobula"),
        ("receptors = 16", "receptors = 50", "receptors.photoreceptors.*48 pixels"),
        ("version = 1", "version = " + "[" * 5000, "nested too deeply"),
        ("version = 1", "#" * 2_000_000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_recipe_names_its_field(workspace, tmp_path, old, new, message):
    with pytest.raises(LobulaError, match=message):
        start_run(workspace, "sim://blimp", recipe_file(tmp_path, old, new))


def test_a_population_too_large_for_memory_is_refused():
    with pytest.raises(LobulaError, match=r"selection\.population"):
        recipe_with(network={"neurons": 100}, selection={"population": 90_000}).check_fits("blimp")


def test_a_recipe_as_notepad_saves_it_and_people_type_it(tmp_path):
    text = recipe_path("paper").read_text().replace("[network]", "[Network]")
    text = text.replace("delay_ms = 2", 'Delay-MS = "2"').replace("= 40.0", "= 40")
    (path := tmp_path / "été.TOML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path) == load_recipe("paper")


@given(
    st.integers(0, 99),
    st.integers(4, 20),
    st.sampled_from(["khepera", "blimp"]),
    st.text(max_size=20),
)
def test_a_genome_survives_its_file(seed, neurons, robot, name):
    genome = random_genome(seed, robot, recipe_with(network={"neurons": neurons}))
    genome = genome.with_silence_flipped(seed % neurons).model_copy(update={"name": name})
    assert Genome.checked(json.loads(genome.to_json()), "") == genome


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_genome_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "g.json").write_text(random_genome().to_json(), encoding, newline="\r\n")
    assert Genome.load(path) == random_genome()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda fields: fields.pop("robot"), "robot: is missing"),
        (lambda fields: fields.update(robot="tank"), "robot: should be khepera"),
        (lambda fields: fields.update(format="other"), "format: should be"),
        (lambda fields: fields.update(version=99), "newer Lobula"),
        (lambda fields: fields["neurons"].pop(), "neurons: has 9 entries"),
        (lambda fields: fields["neurons"][2].update(sign=0), r"neurons\[2\].sign"),
        (lambda fields: fields["neurons"][4]["from_receptors"].pop(), r"\[4\].from_receptors"),
        (lambda fields: fields["recipe"]["network"].update(delay_ms=0), "recipe.network.delay_ms"),
    ],
)
def test_a_bad_genome_names_its_field(tmp_path, damage, message):
    damage(fields := json.loads(random_genome().to_json()))
    (path := tmp_path / "g.json").write_text(json.dumps(fields))
    with pytest.raises(LobulaError, match=message):
        Genome.load(path)


def test_an_edit_changes_one_bit_and_a_second_restores_it():
    genome = random_genome()
    edited = genome.with_synapse_flipped(3, 12)
    assert (edited.wiring.from_receptors != genome.wiring.from_receptors).nonzero()[1:] == (3, 2)
    assert edited.with_synapse_flipped(3, 12) == genome
    assert genome.with_sign_flipped(5).neurons[5].sign == -genome.neurons[5].sign
