import csv
import json
import threading

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from lobula.app.main import run
from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.detector import DetectedThing
from lobula.controllers.tracking import errands
from lobula.controllers.tracking.blob_tracker import vivid_box
from lobula.controllers.tracking.features import gradients
from lobula.controllers.tracking.targets import AnyOf, Click, TrackState, parse_wanted
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import Command
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from tests.stages import Stage, standing
from tests.support import SHARED_DATA, eventually, write_video


def lobula(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("by_colour", [False, True])
def test_a_tracker_knows_that_it_has_lost_the_target_and_finds_it_elsewhere(by_colour):
    device = open_device("sim://gimbal?seed=1")
    tracker = Tracker(None, device.read().image, by_colour)

    def misses_px(steps):
        for _ in range(steps):
            box = tracker.update(device.read().image).box
        return box and np.hypot(*(box.middle - (240, 180) - 480 * device.gimbals.offsets()[0]))

    assert misses_px(10) < 5
    device.cue("Hide or show the ball")
    assert misses_px(25) is None
    assert all(misses_px(1) is None for _ in range(10))
    device.new_trial()
    assert misses_px(20) < 8
    device.write(Command(pan=0.3))
    assert misses_px(50) is None


def test_a_report_has_every_frame_and_an_empty_box_while_lost(tmp_path, capsys):
    device, images = open_device("sim://gimbal?seed=1"), []
    for _ in range(2):
        images += [device.read().image for _ in range(25)]
        device.cue("Hide or show the ball")
    box = ",".join(map(str, vivid_box(images[0])))
    lobula(
        capsys,
        "track",
        write_video(tmp_path / "ball.mp4", images),
        "--box",
        box,
        "--report",
        tmp_path / "boxes.csv",
    )
    rows = list(csv.DictReader((tmp_path / "boxes.csv").read_text().splitlines()))
    assert (len(rows), bool(rows[24]["w"]), rows[49]["w"]) == (50, True, "")


def test_a_box_may_be_typed_in_several_ways():
    assert (
        parse_wanted("1,2,30,40") == parse_wanted("(1, 2, 30.0, 40)") == parse_wanted("1\t2;30 40")
    )


@pytest.fixture
def slow_detector(monkeypatch):
    """It finds red things, and answers only when it is let."""
    let = threading.Semaphore(0)

    def detect(image, least_score):
        assert let.acquire(timeout=10)
        red = cv2.inRange(image, (150, 0, 0), (255, 60, 60))
        left, _, width, _ = cv2.boundingRect(red)
        body = DetectedThing(standing(left + width / 2), "person", 0.99)
        return [DetectedThing(Box(0, 0, 150, 90), "car", 0.99), *[body] * bool(red.any())]

    monkeypatch.setattr(errands, "DetrDetector", lambda *_: detect)
    return let


def test_a_slow_detector_holds_nothing_up_and_its_find_is_caught_up_with(slow_detector):
    stage, tracker = Stage(), Tracker(AnyOf("person"))
    tracker.open()
    for x in range(60, 200):
        assert tracker.update(stage.with_target(standing(x))) == (TrackState.SEARCHING, None)
    slow_detector.release()
    eventually(lambda: tracker.update(stage.with_target(standing(200))).box)
    assert tracker.update(stage.with_target(standing(200))).box.overlap(standing(200)) > 0.7


def test_any_person_waits_for_one_and_then_for_the_next(slow_detector):
    slow_detector.release(100)
    stage, tracker = Stage(), Tracker(AnyOf("person"), waits=True)
    another = stage.red.copy()
    another[50:, :, :3] = 230

    def after(count, *things):
        return [tracker.update(stage.picture(*things)) for _ in range(count)][-1]

    assert after(3).state is TrackState.SEARCHING
    assert after(12, (stage.red, standing(90))).box.overlap(standing(90)) > 0.7
    assert after(25).state is TrackState.LOST
    assert after(12, (another, standing(300))).box.overlap(standing(300)) > 0.7


def test_any_person_with_no_detector_says_why(capsys):
    assert run(["track", "sim://gimbal", "--any", "person"]) == 1
    assert "DETR (ResNet-50) cannot be downloaded" in capsys.readouterr().err


@pytest.mark.parametrize("model", ["none", pytest.param("sam", marks=pytest.mark.outside)])
def test_a_click_on_a_thing_starts_following_it(model, tmp_path, capsys):
    stage, boxes = Stage(), [standing(x, height=120) for x in range(100, 150, 4)]
    film = write_video(tmp_path / "walk.mp4", list(map(stage.with_target, boxes)))
    lobula(capsys, "track", film, "--click", "100,105", "--report", report := tmp_path / "out.csv")
    last = np.loadtxt(report, delimiter=",", skiprows=1)[-1]
    assert Box(*last[1:5]).overlap(boxes[-1]) > (0.7 if model == "sam" else 0.3)


@pytest.mark.outside
def test_the_detector_finds_a_real_person_to_follow(tmp_path, capsys):
    if not (clip := SHARED_DATA / "track" / "tlp_bike").exists():
        pytest.skip("the footage is absent")
    options = "--any", "person", "--seconds", 1, "--report", (report := tmp_path / "out.csv")
    lobula(capsys, "track", clip / "video.mp4", *options)
    number, *box, _ = np.loadtxt(report, delimiter=",", skiprows=1)[-1]
    truth = np.loadtxt(clip / "groundtruth.txt", delimiter=",")[int(number)]
    assert Box(*box).overlap(Box(*truth)) > 0.5


def test_a_flat_patch_is_no_target():
    white = np.full((120, 160, 3), 255, np.uint8)
    with pytest.raises(LobulaError, match="nothing to follow"):
        Tracker(Box(40, 40, 30, 30), white)
    with pytest.raises(LobulaError, match="No thing stands out"):
        Tracker(Click(50, 50), waits=True).update(white)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--click 900,20", "point lies outside the picture, which is 480 × 360"),
        ("--click 1,2,3", "is no point"),
        ("--click nan,2", "is no point"),
        ("--box 5,5,2,50", "at least 4 pixels"),
        ("--any ghost", "Choose from: person, vehicle, animal"),
        ("--any person --click 1,2", "in one way only"),
    ],
)
def test_a_badly_named_target_is_refused(options, cause, capsys):
    assert run(["track", "sim://gimbal", *options.split()]) == 1
    assert cause in capsys.readouterr().err


@given(arrays(np.uint8, (16, 24, 3)))
def test_half_a_turn_reverses_each_gradient_and_keeps_its_line(patch):
    own, turned = gradients(patch), gradients(patch[::-1, ::-1].copy())[:, ::-1, ::-1]
    np.testing.assert_allclose(turned[:18], np.roll(own[:18], 9, axis=0), atol=1e-4)
    np.testing.assert_allclose(turned[18:], own[18:], atol=1e-4)
