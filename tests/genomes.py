"""Recipes, genomes and runs for tests."""

import numpy as np

from lobula.controllers.evolution.method.breeding import first_population
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.store.catalogue import recipe_path
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore


def load_recipe(name_or_path):
    return Recipe.from_toml(recipe_path(name_or_path))


def recipe_with(name="paper", **sections):
    fields = load_recipe(name).model_dump()
    for section, changes in sections.items():
        fields[section] = (fields[section] or {}) | changes
    return Recipe.checked(fields, "test")


def recipe_file(folder, *replacements, name="paper"):
    """A recipe as a user's copy, with each pair of old and new text replaced."""
    text = recipe_path(name).read_text()
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (path := folder / "mine.toml").write_text(text)
    return path


def history(workspace, run_id):
    with RunStore.open(workspace) as store:
        run = store.run(run_id)
        stored = [store.generation(run, number + 1) for number in range(run.generations_done)]
        if run.has_finals:
            stored.append(store.latest(run))
        return [(each.genes.tobytes(), each.scores.tobytes()) for each in stored]


def small_robot_recipe(folder, seconds):
    """The robust recipe, with one generation of four on a real robot, spread widely."""
    text = recipe_path("robust").read_text().partition("[on_robot")[0]
    text = text.replace("spread = 0.15", "spread = 0.2")
    text += f"[on_robot]\ntrials = {{ count = 1, seconds = {seconds} }}\n"
    text += "selection = { population = 4, generations = 1, finalists = 1 }"
    (path := folder / "small.toml").write_text(text)
    return path


def crosses(trail, room_length_m):
    """Whether rows of x, y and contact span half the room, and a quarter in their last 20 s."""
    span_m, late_span_m = (np.ptp(part[:, :2], axis=0).max() for part in (trail, trail[-200:]))
    return (
        not trail[:, 2].any() and span_m >= room_length_m / 2 and late_span_m >= room_length_m / 4
    )


def random_genome(seed=0, robot="khepera", recipe=None):
    recipe = recipe or load_recipe("paper")
    genes = first_population(1, recipe.gene_count(robot), np.random.default_rng(seed))
    return Genome.from_genes(genes, recipe, robot, f"random {seed}")


def forward_genome(robot="khepera"):
    """Its two forward neurons keep themselves firing once any photoreceptor has."""
    genome = random_genome(robot=robot)
    wiring = genome.wiring
    wiring.signs[:], wiring.from_neurons[:], wiring.from_receptors[:] = 1, 0, 0
    for neuron in (0, 2):
        wiring.from_neurons[0, neuron, [0, 2]] = wiring.from_receptors[0, neuron, :16] = 1
    return Genome.from_wiring(wiring, genome.recipe, robot, "forward")
