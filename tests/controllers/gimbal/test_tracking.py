import csv
import itertools
import json
import re
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from onnx import load as load_onnx

from lobula.app.main import run
from lobula.controllers.boxes import Box
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.rig_facts import geometry_of, rig_name
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.networks import first_weights, q_values
from lobula.controllers.gimbal.method.policy import FACT, Policy
from lobula.controllers.gimbal.method.steering import TargetSighting, focal_widths_at, rms
from lobula.controllers.gimbal.service import learning
from lobula.controllers.gimbal.service.comparison import compare
from lobula.controllers.gimbal.service.learning import LearningPlan, learn, run_episodes
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
from lobula.controllers.gimbal.service.tracking import steering_for
from lobula.controllers.gimbal.store.policies import (
    RECIPE_NAMES,
    PolicyStore,
    read_policy,
    read_recipe,
)
from lobula.controllers.gimbal.store.stills import StillsWriter
from lobula.controllers.gimbal.store.transitions import read_transitions, write_transitions
from lobula.controllers.networks.export import to_onnx
from lobula.controllers.networks.model import Model
from lobula.controllers.networks.training import JaxOps
from lobula.controllers.station import Station
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.address import Address
from lobula.drivers.sim.gimbal_device import SimulatedGimbal
from lobula.drivers.sim.gimbal_mechanics import Build
from lobula.resources import GIMBAL_POLICY, PARK_MODEL, RECIPES


def lobula(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def policy_with(**changes):
    model = load_onnx(GIMBAL_POLICY)
    (facts,) = (each for each in model.metadata_props if each.key == FACT)
    facts.value = json.dumps(json.loads(facts.value) | changes)
    return Policy(model.SerializeToString())


@pytest.mark.parametrize("name", RECIPE_NAMES)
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


def test_the_starter_policy_halves_the_open_loop_and_beats_the_pid():
    errors = compare(SimulatedRig(Build()), read_policy(GIMBAL_POLICY), 20, 7).errors_deg
    assert rms(errors["nfq"]) < min(rms(errors["open-loop"]) / 2, rms(errors["pid"]))


@pytest.mark.slow
def test_it_learns_a_reversed_turned_and_slow_rig_and_resumes(tmp_path):
    build, path = Build("tilt", 90, 4), tmp_path / "steps.npz"
    for episodes in (9, 3):
        onnx = learn(SimulatedRig(build), LearningPlan(read_recipe("history"), episodes, 3, path))
    assert len(read_transitions(path).episodes) == 12
    policy = Policy(onnx)
    assert policy.geometry.delay_steps == 4
    errors = compare(SimulatedRig(build), policy, 20, 7).errors_deg
    assert rms(errors["nfq"]) < rms(errors["pid"])


@pytest.mark.slow
def test_a_long_plan_refits_less_often_but_ends_on_every_episode(tmp_path):
    fitted, onnx = [], GIMBAL_POLICY.read_bytes()

    def refit(recipe, experience, weights, seed):
        fitted.append(len(experience.episodes))
        return {}, onnx

    run_episodes(
        SimulatedRig(Build()),
        LearningPlan(read_recipe("history"), 38, 1, tmp_path / "steps.npz"),
        refit,
    )
    assert fitted[-6:] == [30, 31, 33, 35, 37, 38]


def test_a_recipe_may_be_in_capitals(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        (RECIPES / "gimbal" / "linear.toml").read_text().replace('"linear"', '"Linear"')
    )
    assert read_recipe(str(path)) == read_recipe("linear")


@pytest.mark.slow
def test_the_commands_learn_through_pictures_refit_offline_and_save_stills(tmp_path, capsys):
    policy, address = tmp_path / "policy.onnx", "sim://gimbal?seed=2&reverse=pan"
    line = f"gimbal learn {address} --live --by-colour --episodes 8"
    stored = lobula(capsys, *line.split(), "--out", policy)["transitions"]
    line = "gimbal learn nowhere:// --episodes 0"
    lobula(capsys, *line.split(), "--transitions", stored, "--out", policy)
    report = tmp_path / "errors.csv"
    errors = lobula(
        capsys, "gimbal", "compare", policy, address, "--trials", 4, "--report", report
    )["rms_error_deg"]
    assert errors["nfq"] < min(errors["open-loop"], errors["pid"])
    assert len(report.read_text().splitlines()) == 1 + 3 * 4 * 180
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
    line, logs = "gimbal learn sim://gimbal?seed=2 --live --by-colour --episodes 3", []
    for name in ("first.npz", "second.npz"):
        lobula(
            capsys, *line.split(), "--transitions", tmp_path / name, "--out", tmp_path / "p.onnx"
        )
        logs.append(np.vstack([each.log for each in read_transitions(tmp_path / name).episodes]))
    np.testing.assert_array_equal(*logs)


def test_stills_pass_over_blurred_off_centre_and_unchanged_views(tmp_path):
    sharp = np.random.default_rng(0).integers(255, size=(200, 200, 3), dtype=np.uint8)
    stills, middle = StillsWriter(tmp_path, patient=True), Box(80, 80, 40, 40)
    for step in range(8):
        stills.offer(sharp, middle, step, (0, 0))
    stills.offer(cv2.blur(sharp, (5, 5)), middle, 9, (20, 0))
    stills.offer(sharp, Box(0, 0, 40, 40), 10, (20, 0))
    assert stills.count == 1
    stills.offer(sharp, middle, 11, (20, 0))
    stills.close()
    assert (tmp_path / "stills.csv").read_text().splitlines()[-1].endswith("11.000,20.00,0.00")


@pytest.mark.parametrize(
    ("options", "tuning"),
    [
        ("reverse=pan", Tuning(inverted=frozenset({"pan"}))),
        ("turn=180", Tuning(rotation_deg=180)),
        ("turn=90", Tuning(rotation_deg=90, inverted=frozenset({"tilt"}))),
        ("turn=0", Tuning(rotation_deg=270)),
    ],
)
def test_the_baselines_steer_a_simulator_as_it_is_set_up(options, tuning, workspace, capsys):
    AddressBook(workspace).save(Address.parse(uri := f"sim://gimbal?seed=2&{options}"), tuning)
    line = f"track {uri} --by-colour --steer pid --seconds 3"
    assert lobula(capsys, *line.split())["lost"] == 0
    assert run(["gimbal", "compare", "starter", uri]) == 1
    assert re.search("but this is .* with .*(inverted|turned)", capsys.readouterr().err)


def test_the_commands_steer_by_the_workspaces_policy_and_its_geometry(workspace, capsys):
    assert (
        lobula(capsys, *["track", "sim://gimbal?seed=2", "--steer", "nfq", "--seconds", 1])["lost"]
        == 0
    )
    with Station(workspace) as station:
        device = station.connect("sim://room?mount=pan-tilt")
        device.wait_open()
        target_on_the_right = TargetSighting(
            np.array([[0.1, 0]]), np.zeros((1, 2)), np.zeros((1, 2))
        )
        told = []
        open_loop = partial(steering_for, workspace, device, "open-loop", None, told.append)
        assert open_loop()(target_on_the_right)[0, 0] > 0
        measured = policy_with(rig=rig_name(device), to_motors=[[-1, 0], [0, -1]])
        PolicyStore(workspace, rig_name(device)).adopt("linear", measured)
        assert open_loop()(target_on_the_right)[0, 0] < 0
        (assumed,) = told
        assert "taken to be upright" in assumed


def test_the_rate_the_lens_and_the_delay_are_the_described_ones(workspace):
    with Station(workspace) as station:
        device = station.connect("sim://gimbal?delay=300")
        device.wait_open()
        assert geometry_of(device, None).delay_steps == 6
        device.offered = replace(device.offered, rate_hz=10, field_of_view_deg=90)
        geometry = geometry_of(device, read_policy(GIMBAL_POLICY))
        assert (geometry.step_s, geometry.delay_steps) == (0.1, 3)
        assert geometry.error_deg(np.array([[0.5, 0]]))[0] == pytest.approx([45, 0])
        job = Tracking(Tracker(None), None)
        for described_hz, rate_hz in ((10, 10), (100, 20), (None, 20)):
            job.prepare(replace(device.offered, rate_hz=described_hz))
            assert job.rate_hz == rate_hz


@pytest.mark.parametrize("tilts", [1, 0])
def test_an_unknown_lens_is_the_one_that_learning_measured(tilts, workspace, bench):
    size = focal_widths_at(60) / focal_widths_at(30)
    with Station(workspace) as station:
        device = station.connect(bench("maestro").address)
        device.wait_open()
        measured = policy_with(to_motors=[[size, 0], [0, -size * tilts]], delay_steps=5)
        geometry = geometry_of(device, measured)
    assert geometry.delay_steps == 5
    assert geometry.error_deg(np.array([[0.5, 0]]))[0] == pytest.approx([15, 0])


def test_a_dead_camera_ends_tracking_and_the_report_is_kept(tmp_path, capsys, monkeypatch):
    read, numbers = SimulatedGimbal.read, itertools.count()

    def failing(device):
        reading, number = read(device), next(numbers)
        if number == 5:
            device.cue("Hide or show the ball")
        return reading if number < 15 else replace(reading, image=None)

    monkeypatch.setattr(SimulatedGimbal, "read", failing)
    line = "track sim://gimbal?seed=1 --by-colour --steer open-loop --seconds 9 --report"
    assert run([*line.split(), str(report := tmp_path / "boxes.csv")]) == 1
    said = capsys.readouterr().err
    assert said.count("the target is lost. The gimbal holds still.") == 1
    assert "camera has stopped sending pictures" in said
    assert len(report.read_text().splitlines()) == 1 + 14


def test_interrupted_learning_names_its_transitions(tmp_path, workspace, capsys, monkeypatch):
    def interrupted(path, experience):
        write_transitions(path, experience)
        raise KeyboardInterrupt

    monkeypatch.setattr(learning, "write_transitions", interrupted)
    assert run(["gimbal", "learn", "sim://gimbal", "--out", str(tmp_path / "p.onnx")]) == 130
    (stored,) = workspace.folder.glob("gimbal/*.npz")
    assert f"--transitions {stored}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "track sim://gimbal --box 900,0,50,50 --steer pid",
            "outside the picture, which is 480 × 360",
        ),
        ("track sim://gimbal --box 1,2,3", "is no box"),
        ("gimbal compare starter sim://gimbal --box 900,0,50,50", "outside the picture"),
        ("track sim://gimbal?turn=90 --steer starter", "was learned on Simulated gimbal, but"),
        ("track sim://gimbal?turn=90 --steer nfq", "no policy for this gimbal"),
        ("track sim://park --steer pid", "no pan-tilt unit"),
        (f"gimbal compare {PARK_MODEL} sim://gimbal", "not a gimbal policy"),
        ("gimbal learn sim://gimbal --out p.onnx --recipe best", "no recipe"),
        (
            f"gimbal learn sim://gimbal --out p.onnx --transitions {PARK_MODEL}",
            "is no file of transitions",
        ),
    ],
)
def test_bad_input_is_named(line, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(line.split()) == 1
    assert cause in capsys.readouterr().err
