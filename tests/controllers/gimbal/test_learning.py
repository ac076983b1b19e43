import csv
import re

import cv2
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.exploring import explorer
from lobula.controllers.gimbal.method.identification import measure
from lobula.controllers.gimbal.method.learning import Fit
from lobula.controllers.gimbal.method.networks import first_weights, q_values
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import Trials
from lobula.controllers.gimbal.service import learning
from lobula.controllers.gimbal.service.comparison import compare
from lobula.controllers.gimbal.service.learning import LearningPlan, learn, run_episodes
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig, run_trials
from lobula.controllers.gimbal.store.policies import read_policy, read_recipe
from lobula.controllers.gimbal.store.transitions import read_transitions, write_transitions
from lobula.controllers.networks.export import to_onnx
from lobula.controllers.networks.model import Model
from lobula.controllers.networks.training import JaxOps
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.gimbal_mechanics import STEP_S, Build, Gimbals
from lobula.resources import GIMBAL_POLICY, RECIPES
from tests.gimbals import lobula, policy_with
from tests.support import ROOT

DEFAULT = read_recipe("history")


def rig_at(options):
    return SimulatedRig(Build.at(Address.parse(f"sim://gimbal?{options}")))


def trials_of(policy, options="", **settings):
    gimbals = Gimbals(rig_at(options).build, 8, np.random.default_rng(7))
    return Trials(run_trials(policy.new_law(**settings), gimbals), STEP_S)


@pytest.mark.parametrize("name", ["denoised", "original", "linear"])
def test_the_exported_network_computes_what_was_trained(name):
    recipe, rng = read_recipe(name), np.random.default_rng(0)
    weights = {key: value * 10 for key, value in first_weights(recipe, rng).items()}
    states = rng.normal(size=(7, recipe.state_size)).astype(np.float32)
    onnx = to_onnx(
        lambda ops, x: q_values(recipe, weights, ops, x), ("n", recipe.state_size), ("n", 25), {}
    )
    assert Model(onnx)(states) == pytest.approx(
        np.asarray(q_values(recipe, weights, JaxOps(), states)), rel=1e-3, abs=1e-4
    )


def test_shake_is_the_change_of_the_targets_speed():
    steps = np.arange(20.0)
    gliding, speeding_up = (Trials(np.outer(x, (3, 4))[None], 0.5) for x in (steps, steps**2))
    assert (gliding.shake_deg_s, speeding_up.shake_deg_s) == pytest.approx((0, 20))


@pytest.mark.slow
def test_the_starter_is_closer_than_the_predictor_and_smoother_than_the_pid():
    results = compare(rig_at(""), read_policy(GIMBAL_POLICY), 40, 7)
    assert results["nfq"].rms_error_deg < results["predictor"].rms_error_deg < 0.95
    assert results["nfq"].shake_deg_s < results["pid"].shake_deg_s
    assert results["pid"].rms_error_deg < min(2, results["open-loop"].rms_error_deg)


def test_smoothness_trades_error_for_shake():
    close, calm = (trials_of(read_policy(GIMBAL_POLICY), smoothness=each) for each in (2, 8))
    assert close.rms_error_deg < 0.8 * calm.rms_error_deg
    assert calm.shake_deg_s < 0.8 * close.shake_deg_s


@pytest.mark.parametrize("options", ["delay=150", "target=jumpy"])
def test_a_policy_bears_a_later_picture_or_a_livelier_target_than_it_learned_with(options):
    assert trials_of(read_policy(GIMBAL_POLICY), options).rms_error_deg < 2.2


def test_a_policy_belongs_to_the_rig_whatever_its_target():
    read_policy(GIMBAL_POLICY).check(rig_at("target=jumpy&seed=4").name)
    policy_with(rig="Simulated gimbal (jumpy target)").check(rig_at("").name)
    policy_with(rig="Simulated gimbal (200 ms, jumpy target)").check(rig_at("delay=200").name)
    with pytest.raises(LobulaError, match=r"this is Simulated gimbal \(coarse\)"):
        read_policy(GIMBAL_POLICY).check(rig_at("rig=coarse").name)


def test_a_policy_of_the_first_version_steers_as_it_did():
    policy = read_policy(ROOT / "tests/workspaces/policy-1.onnx")
    assert (policy.takes_smoothness, policy.facts.motion_s) == (False, None)
    assert trials_of(policy).rms_error_deg < 1


def test_a_policy_without_its_model_is_refused():
    with pytest.raises(LobulaError, match="model of the gimbal is missing"):
        policy_with(model=None)


@pytest.mark.parametrize("options", ["turn=90&reverse=tilt&delay=300", "rig=coarse&turn=180"])
def test_random_motion_shows_the_mount_and_the_delay(options):
    rig, rng = rig_at(f"{options}&target=slow"), np.random.default_rng(0)
    laws = [explorer(DEFAULT, None, rig.motors, rng) for _ in range(4)]
    episodes = tuple(rig.run_episode(law, rng, None) for law in laws)
    measured = measure(Experience(rig.name, rig.motors, episodes=episodes)).geometry
    assert measured.to_motors == pytest.approx(rig.build.to_motors, abs=0.2)
    assert measured.delay_steps == pytest.approx(rig.build.delay_steps, abs=1)


@pytest.mark.slow
def test_it_learns_a_coarse_and_reversed_rig_better_than_the_predictor_is_tuned(tmp_path):
    rig, path = rig_at("rig=coarse&reverse=pan"), tmp_path / "steps.npz"
    fitted_once = DEFAULT.model_copy(update={"reflex_steps": 10_000})
    policy = Policy(learn(rig, LearningPlan(fitted_once, 8, 3, path)).onnx)
    assert read_transitions(path).motors == rig.motors
    assert policy.facts.model.sight.backlash_deg == pytest.approx(2, abs=0.5)
    results = compare(rig, policy, 20, 7)
    assert results["nfq"].rms_error_deg < 0.85 * results["predictor"].rms_error_deg
    assert results["predictor"].rms_error_deg < results["pid"].rms_error_deg


@pytest.mark.slow
def test_a_first_version_recipe_learns_a_reversed_turned_and_slow_rig_and_resumes(tmp_path):
    options, path = "reverse=tilt&turn=90&delay=200", tmp_path / "steps.npz"
    for episodes in (9, 3):
        learned = learn(rig_at(options), LearningPlan(read_recipe("denoised"), episodes, 3, path))
    assert len(read_transitions(path).episodes) == 12
    policy = Policy(learned.onnx)
    assert policy.geometry.delay_steps == 4
    assert trials_of(policy, options).rms_error_deg < 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "episodes", "last_fits"),
    [("denoised", 38, [31, 33, 35, 37, 38]), ("history", 9, [5, 9])],
)
def test_a_long_plan_refits_less_often_but_ends_on_every_episode(
    recipe, episodes, last_fits, tmp_path
):
    fitted, fit = [], Fit((ROOT / "tests/workspaces/policy-1.onnx").read_bytes())

    def refit(recipe, experience, earlier, seed, report):
        fitted.append(len(experience.episodes))
        return fit

    plan = LearningPlan(read_recipe(recipe), episodes, 1, tmp_path / "steps.npz")
    run_episodes(rig_at(""), plan, refit)
    assert fitted[-5:] == last_fits


@pytest.mark.parametrize("name", ["linear", "history"])
def test_a_recipe_may_be_in_capitals(name, tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        (RECIPES / f"gimbal/{name}.toml").read_text().upper().replace("FALSE", "false")
    )
    assert read_recipe(str(path)) == read_recipe(name)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 2", "version = 3", "newer Lobula"),
        ("horizon_s", "horizon", "Did you mean horizon_s"),
    ],
)
def test_a_bad_recipe_is_named(old, new, cause, tmp_path):
    text = (RECIPES / "gimbal/history.toml").read_text()
    (path := tmp_path / "mine.toml").write_text(text.replace(old, new))
    with pytest.raises(LobulaError, match=cause):
        read_recipe(str(path))


@pytest.mark.slow
def test_the_commands_learn_through_pictures_refit_offline_and_save_stills(tmp_path, capsys):
    policy, address = tmp_path / "policy.onnx", "sim://gimbal?seed=2&reverse=pan"
    line = f"gimbal learn {address} --live --by-colour --episodes 3 --recipe denoised"
    stored = lobula(capsys, *line.split(), "--out", policy)["transitions"]
    line = f"gimbal learn nowhere:// --episodes 0 --transitions {stored} --out {policy}"
    assert run(line.split()) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert re.search(r"0\.\d min of the gimbal's motion, and \d+ s of computing", said)
    report = tmp_path / "errors.csv"
    figures = lobula(
        capsys, "gimbal", "compare", policy, address, "--trials", 4, "--report", report
    )
    errors, shakes = figures["rms_error_deg"], figures["shake_deg_s"]
    assert errors["nfq"] < min(errors["open-loop"], errors["pid"])
    assert shakes["nfq"] < shakes["predictor"]
    assert len(report.read_text().splitlines()) == 1 + 4 * 4 * 180
    result = lobula(
        capsys, "track", address, "--steer", policy, "--stills", tmp_path / "scan", "--seconds", 5
    )
    assert (result["lost"], result["stills"] > 2) == (0, True)
    rows = list(csv.DictReader((tmp_path / "scan" / "stills.csv").read_text().splitlines()))
    assert [row["image"] for row in rows] == sorted(
        path.name for path in (tmp_path / "scan" / "images").iterdir()
    )
    assert cv2.imread(str(tmp_path / "scan" / "images" / rows[0]["image"])).shape == (360, 480, 3)


@pytest.mark.slow
def test_a_seed_gives_the_same_episodes_through_pictures(tmp_path, capsys):
    line = "gimbal learn sim://gimbal?seed=2 --live --by-colour --episodes 3 --recipe denoised"
    logs = []
    for name in ("first.npz", "second.npz"):
        lobula(
            capsys, *line.split(), "--transitions", tmp_path / name, "--out", tmp_path / "p.onnx"
        )
        logs.append(np.vstack([each.log for each in read_transitions(tmp_path / name).episodes]))
    np.testing.assert_array_equal(*logs)


@pytest.mark.slow
def test_it_learns_and_tracks_through_the_onvif_driver(onvif, tmp_path, capsys):
    camera, policy = onvif("password", scene="gimbal"), tmp_path / "policy.onnx"
    line = f"gimbal learn {camera.address_as()} --by-colour --episodes 3 --out {policy}"
    assert lobula(capsys, *line.split())["motion_s"] > 10
    geometry = read_policy(policy).geometry
    assert geometry.to_motors == pytest.approx(np.diag([1, -1]), abs=0.4)
    assert 6 <= geometry.delay_steps <= 16
    camera.dome.body.new_trial()
    report = tmp_path / "boxes.csv"
    line = f"track {camera.address_as()} --by-colour --steer {policy} --aim 25,50 --seconds 7"
    assert lobula(capsys, *line.split(), "--report", report)["lost"] == 0
    x, y, width, height = np.loadtxt(report, delimiter=",", skiprows=1)[-60:, 1:5].mean(axis=0)
    assert (x + width / 2, y + height / 2) == pytest.approx((120, 180), abs=40)
    assert not camera.dome.is_moving


def test_interrupted_learning_names_its_transitions(tmp_path, workspace, capsys, monkeypatch):
    def interrupted(path, experience):
        write_transitions(path, experience)
        raise KeyboardInterrupt

    monkeypatch.setattr(learning, "write_transitions", interrupted)
    assert run(["gimbal", "learn", "sim://gimbal", "--out", str(tmp_path / "p.onnx")]) == 130
    (stored,) = workspace.folder.glob("gimbal/*.npz")
    assert f"--transitions {stored}" in capsys.readouterr().err
