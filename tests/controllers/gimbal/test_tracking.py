import itertools
import re
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.boxes import Box
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.rig_facts import geometry_of, rig_name, rig_of
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.framing import Framing
from lobula.controllers.gimbal.method.steering import TargetSighting, focal_widths_at
from lobula.controllers.gimbal.service.steering import steering_for
from lobula.controllers.gimbal.store.policies import (
    PolicyStore,
    read_policy,
)
from lobula.controllers.gimbal.store.stills import StillsWriter
from lobula.controllers.station import Station
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.address import Address
from lobula.drivers.sim.gimbal_device import SimulatedGimbal
from lobula.resources import GIMBAL_POLICY, PARK_MODEL
from tests.gimbals import lobula, policy_with


def test_stills_pass_over_blurred_off_centre_and_unchanged_views(tmp_path):
    sharp = np.random.default_rng(0).integers(255, size=(200, 200, 3), dtype=np.uint8)
    stills, middle = StillsWriter(tmp_path, patient=True), Box(80, 80, 40, 40)
    for step in range(8):
        stills.offer(sharp, middle, step, (0, 0), 0)
    stills.offer(cv2.blur(sharp, (5, 5)), middle, 9, (20, 0), 0)
    stills.offer(sharp, Box(0, 0, 40, 40), 10, (20, 0), 0.5)
    assert stills.count == 1
    stills.offer(sharp, middle, 11, (20, 0), 0)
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
        open_loop = partial(
            steering_for, workspace, device, "open-loop", None, Framing(), told.append
        )
        assert open_loop()(target_on_the_right)[0, 0] > 0
        measured = policy_with(rig=rig_name(device), to_motors=[[-1, 0], [0, -1]])
        PolicyStore(workspace, rig_of(device)).adopt("linear", measured)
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
        assert (geometry.motors.step_s, geometry.delay_steps) == (0.1, 3)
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
        ("track sim://gimbal --steer starter --aim 0.3,0.5", "from 15 to 85 percent"),
        ("track sim://gimbal --steer starter --aim left", "is no aim"),
        ("track sim://gimbal --steer starter --dead-zone nan", "from 0 to 30 percent"),
        ("track sim://gimbal --dead-zone 10", "Add --steer"),
        ("track sim://room?mount=pan-tilt --steer pid --keep-size", "has no zoom"),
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
