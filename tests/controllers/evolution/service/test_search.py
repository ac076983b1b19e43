import csv
from itertools import islice

import numpy as np
import pytest

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.trials import Arena
from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.service.search import continue_run, start_run
from lobula.controllers.evolution.service.trial_runner import TrialRunner
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Cancelled
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.line_camera.robot import SimulatedRobot
from tests.genomes import forward_genome, history, random_genome, recipe_file, recipe_with


@pytest.mark.parametrize("robot", ["khepera", "blimp"])
def test_the_paper_recipe_evolves(workspace, robot):
    run = start_run(workspace, f"sim://{robot}", "paper", seed=1)
    best = continue_run(workspace, run.id)
    with RunStore.open(workspace) as store:
        first, *_, last = curve = store.curve(run.id)
    assert len(curve) == 30
    assert last[2] > 3 * first[2], "mean fitness"
    assert last[3] < first[3] - 0.05, "diversity"
    assert 0 <= last[5] <= last[4] < 1, "crossed, and no contact"
    assert evaluate(best).fitness > 3 * first[2]


@pytest.mark.parametrize("recipe", ["paper", "robust"])
@pytest.mark.slow
def test_a_seed_gives_one_result_on_any_threads_and_across_a_stop(workspace, recipe):
    def stop_within_the_third(progress):
        if progress.done > 2.3:
            raise Cancelled

    whole, threaded, stopped, other = (
        start_run(workspace, "sim://khepera", recipe, seed, 4).id for seed in (7, 7, 7, 8)
    )
    continue_run(workspace, whole, threads=1)
    continue_run(workspace, threaded, threads=3)
    continue_run(workspace, other)
    with pytest.raises(Cancelled):
        continue_run(workspace, stopped, report=stop_within_the_third)
    assert len(history(workspace, stopped)) == 2
    continue_run(workspace, stopped, threads=2)
    expected = history(workspace, whole)
    assert history(workspace, threaded) == history(workspace, stopped) == expected
    assert history(workspace, other) != expected


def test_a_changed_recipe_changes_the_run(workspace, tmp_path):
    changes = (
        "neurons = 10",
        "neurons = 5",
        "receptors = 16",
        "receptors = 9",
        "count = 2",
        "count = 3",
    )
    path = recipe_file(
        tmp_path, *changes, "population = 60", "population = 17", "error = true", "error = false"
    )
    run = start_run(workspace, "sim://khepera", path, 1, 2)
    path.unlink()  # a run keeps its own copy
    assert continue_run(workspace, run.id).wiring.from_receptors.shape == (1, 5, 9)
    with RunStore.open(workspace) as store:
        assert store.generation(run, 2).genes.shape == (17, 5 * 15)


def test_a_run_can_be_extended_but_not_cut_and_deleted_whole(workspace):
    run = start_run(workspace, "sim://blimp", "paper", 1, 2)
    continue_run(workspace, run.id)
    with RunStore.open(workspace) as store:
        assert store.plan(store.run(run.id), 9).generations_planned == 9
        with pytest.raises(LobulaError, match="2 generations already"):
            store.plan(store.run(run.id), 1)
        store.delete(run.id)
        assert store.runs() == []
        assert store.generation(run, 1) is None


def test_each_individual_is_scored_on_its_own_trials():
    wiring = forward_genome().wiring.take(np.zeros(25, int))
    wiring.silenced[::2] = True
    with TrialRunner(recipe_with(), Arena("khepera", 5)) as runner:
        scores = np.concatenate([block.scores for block in runner.run(wiring, 3, (0,))])
    assert (scores[:, 0] > 0).tolist() == np.repeat(np.arange(25) % 2 == 1, 3).tolist()


def test_fitness_is_forward_speed_by_the_wheels_and_obeys_its_penalties():
    def fitness(wiring, **rules):
        genome = Genome.from_wiring(wiring, recipe_with(fitness=rules), "khepera", "")
        return evaluate(genome, trials=32, seconds=30).fitness

    forward, one_wheel = forward_genome().wiring, forward_genome().wiring
    one_wheel.silenced[0, 0] = True
    assert fitness(one_wheel) == 0
    assert fitness(one_wheel, turn_penalty=1) < -0.01
    assert 0.02 < fitness(forward) < 0.4, "it stalls at a wall"
    assert fitness(forward, contact_penalty=1) < 0
    assert fitness(forward, contact_penalty=1, end_at_contact=True) > 0.02


def test_the_trace_accounts_for_the_score(tmp_path):
    result = evaluate(forward_genome(), trials=40, seconds=8, trace=(path := tmp_path / "t.csv"))
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    steps = np.array(rows, float).reshape(40, 80, 6)
    assert header == ["trial", "t", "x", "y", "heading", "contact"]
    assert (np.arange(40) == steps[..., 0].T).all()
    np.testing.assert_allclose(steps[3, :, 1], np.arange(1, 81) / 10)
    assert 0 < result.clean_share == np.mean(~steps[..., 5].any(axis=1)) < 1
    travelled_m = np.hypot(*np.diff(steps[..., 2:4], axis=1).T).sum(axis=0)
    assert result.speed_m_s == pytest.approx(travelled_m.mean() / 8, rel=0.05)


def test_scrambled_vision_changes_the_trials():
    assert evaluate(forward_genome()) == evaluate(forward_genome())
    assert evaluate(forward_genome()) != evaluate(forward_genome(), scramble_vision=True)


def test_the_live_pilot_repeats_a_batch_trial_exactly():
    # With a photoreceptor on every pixel, both draw the same noise in the same order.
    genome = random_genome(2, recipe=recipe_with(receptors={"photoreceptors": 64}))
    with TrialRunner(genome.recipe, Arena("khepera", 30, traced=True)) as runner:
        (block,) = runner.run(genome.wiring, 1, (9,))

    robot = SimulatedRobot(Address("sim", "khepera"))
    robot._rng = np.random.default_rng((9, 0))
    robot.new_trial()
    list(islice(run_offline(Pilot(genome, robot._rng), robot), 301))
    assert np.ptp(block.trace[0, :, :2], axis=0).max() > 0.02
    assert np.array_equal(robot.scene().trail[1:], block.trace[0][:, [0, 1, 3]])
