"""The robust recipe: its cues, its search and its pilots."""

import csv
from itertools import islice

import numpy as np
import pytest

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method import strategy
from lobula.controllers.evolution.method.senses import encode, new_senses
from lobula.controllers.evolution.method.trials import Arena
from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.service.search import continue_run, start_run
from lobula.controllers.evolution.service.trial_runner import TrialRunner
from lobula.controllers.evolution.store.catalogue import genome_path
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore, genome_of
from lobula.controllers.loop import run_offline
from lobula.drivers.address import Address
from lobula.drivers.bodies import BODIES
from lobula.drivers.errors import LobulaError
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.sim.line_camera.robot import SimulatedRobot
from tests.genomes import crosses, load_recipe, recipe_with
from tests.support import ROOT, STRIPED_ROBOTS

STRIPES = np.tile([50, 50, 50, 245, 245, 245], 4)


def cues_after(*views):
    recipe = recipe_with("robust", motion={"memory_s": [0]})
    senses, names = new_senses(recipe, np.random.default_rng(0)), recipe.receptor_names("blimp")
    receptors = np.zeros((len(names), LANES), np.float32)
    for view in views:
        senses.levels[:] = np.asarray(view[:16])[:, None]
        encode(senses, receptors)
    return {
        cue: receptors[[name.startswith(cue) for name in names], 0].mean()
        for cue in ("edges", "flicker", "flow")
    }


def test_cues_tell_edges_flicker_and_direction_in_any_light():
    blank, still = cues_after([245] * 16), cues_after(STRIPES, STRIPES)
    leftward, rightward = cues_after(STRIPES, STRIPES[1:]), cues_after(STRIPES[1:], STRIPES)
    assert still["edges"] > blank["edges"] + 1
    assert still["flicker"] == blank["flicker"] < leftward["flicker"] - 1
    assert leftward["flow"] < -1 < still["flow"] == 0 < 1 < rightward["flow"]
    assert cues_after(STRIPES * 0.4, STRIPES[1:] * 0.4) == pytest.approx(leftward, abs=1e-5)
    assert cues_after([245] * 16, [40, 60] * 8)["edges"] == blank["edges"], "noise is no edge"


def test_the_strategy_climbs_a_known_hill():
    recipe, rng = load_recipe("robust"), np.random.default_rng(0)
    search = strategy.first_search(recipe, "khepera", rng)
    summit = strategy.as_genes(search.centre[None] + 0.5, recipe).astype(float)
    for _ in range(60):
        genes, directions = strategy.scatter(search, recipe, rng)
        search = strategy.moved(search, directions, -((genes - summit) ** 2).sum(axis=1), recipe)
    assert abs(strategy.as_genes(search.centre[None], recipe) - summit).mean() < 0.7


def test_a_genome_lends_its_own_recipe(workspace):
    run = start_run(workspace, "sim://blimp", genome_path("blimp"))
    assert run.recipe == Genome.load("blimp").recipe != load_recipe("robust")
    assert run.recipe.strategy.decay == 0, "it was stored before that field existed"


def test_decay_shrinks_every_weight_but_the_bias():
    recipe, rng = load_recipe("robust"), np.random.default_rng(0)
    search = strategy.first_search(recipe, "khepera", rng)
    genes, directions = strategy.scatter(search, recipe, rng)
    kept = strategy.moved(search, directions, np.zeros(len(genes)), recipe).centre / search.centre
    np.testing.assert_allclose(kept[:, :-1], 1 - 0.06 * 0.1, atol=1e-5)
    assert (kept[:, -1] == 1).all()


@pytest.mark.slow
def test_a_short_run_of_the_default_recipe_crosses_rooms_and_holds_finals(workspace):
    best = continue_run(workspace, start_run(workspace, "sim://khepera", seed=1, generations=40).id)
    assert evaluate(best, trials=200).crossed_share > 0.8
    with RunStore.open(workspace) as store:
        run = store.run(1)
        finals = store.latest(run)
        assert (run.recipe_name, run.finished, finals.is_final) == ("robust", True, True)
        assert len(finals.genes) == run.recipe.selection.finalists
        assert (genome_of(run, finals), run.best) == (best, finals.scores[:, 0].max())
        assert not store.plan(run, 41).finished
    assert continue_run(workspace, 1) != best


@pytest.mark.parametrize("robot", STRIPED_ROBOTS)
def test_the_ready_made_pilots_cross_by_sight(robot, tmp_path):
    genome, path = Genome.load(robot), tmp_path / "trace.csv"
    assert (genome.robot, genome.recipe.network) == (robot, load_recipe("robust").network)
    assert evaluate(genome, trials=300).crossed_share >= 0.97
    assert evaluate(genome, scramble_vision=True).crossed_share < 0.1

    other = Genome.load("blimp" if robot == "epuck" else "epuck")  # one that often fails here
    result = evaluate(other, f"sim://{robot}", trials=64, trace=path)
    with path.open(newline="") as file:
        steps = np.array(list(csv.reader(file))[1:], float).reshape(64, 600, 6)
    judged = [crosses(each[:, [2, 3, 5]], BODIES[robot].room_length_m) for each in steps]
    assert result.crossed_share == np.mean(judged)


@pytest.mark.parametrize("robot", STRIPED_ROBOTS)
def test_the_live_pilot_senses_what_a_batch_trial_does(robot):
    body = BODIES[robot]
    trails = []
    for seed in range(6):
        device = SimulatedRobot(Address("sim", robot, options={"seed": str(seed)}))
        pilot = Pilot(Genome.load(robot), np.random.default_rng(seed))
        list(islice(run_offline(pilot, device), 601))
        trails.append(device.scene().trail)
    with TrialRunner(pilot.genome.recipe, Arena(robot, 60, traced=True)) as runner:
        (block,) = runner.run(pilot.genome.wiring, LANES, (0,))
    live_m, batch_m = (
        np.hypot(*np.diff(paths, axis=1).T).mean()
        for paths in (np.array(trails)[..., :2], block.trace[..., :2])
    )
    assert live_m == pytest.approx(batch_m, rel=0.1)
    assert sum(crosses(trail, body.room_length_m) for trail in trails) >= 5


def test_a_turned_room_is_crossed_as_often(tmp_path):
    outline = "[[0, 0], [0.424, 0.424], [0.141, 0.707], [-0.283, 0.283]]"
    (room := tmp_path / "room.toml").write_text(
        f"version = 1\noutline = {outline}\n[stripes]\ndark = 60"
    )
    assert evaluate(Genome.load("khepera"), f"sim://khepera?room={room}").crossed_share > 0.95


def test_a_run_keeps_its_room_and_can_start_from_another(workspace, tmp_path):
    (room := tmp_path / "room.toml").write_text((ROOT / "docs/examples/room.toml").read_text())
    first = start_run(workspace, f"sim://khepera?room={room}", "paper", 1, 8)
    room.unlink()
    continue_run(workspace, first.id)
    heir = start_run(workspace, "sim://khepera", generations=1, start_from=first.id)
    continue_run(workspace, heir.id)
    with RunStore.open(workspace) as store:
        assert len(store.run(first.id).room.outline) == 6
        elite = store.generation(first, 8).genes[0]
        assert (store.generation(heir, 1).genes == elite).all(axis=1).any()
        assert len(store.curve(heir.id)) == 1
    with pytest.raises(LobulaError, match="not the blimp"):
        start_run(workspace, "sim://blimp", start_from=first.id)
    with pytest.raises(LobulaError, match=r"another \[network\]"):
        start_run(workspace, "sim://khepera", "robust", start_from=first.id)
