"""What raises an alarm on a fixed camera, and what does not."""

import threading
import zipfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.detector import DetectedThing as Found
from lobula.controllers.surveillance.job.naming import Naming
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Visibility, VisitorLabel
from lobula.controllers.surveillance.method.geometry import working_size
from lobula.controllers.surveillance.method.patrol import PatrolCalibration
from lobula.controllers.surveillance.store import scenes
from tests.support import eventually, write_video
from tests.yards import HEIGHT, WIDTH, with_figure, yard

YARD = yard()
NOISE = np.random.default_rng(0).normal(0, 1.5, (17, HEIGHT, WIDTH, 1))
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH, :1][:2]


class Camera:
    def __init__(self, learning=(YARD,) * 40, naming=None):
        self.detector, self.frames = ChangeDetector(working_size(learning[0])), 0
        self.naming, self.learn_frames = naming, len(learning)
        self.see(learning)
        self.detector.arm()

    def see(self, pictures, gap_s=0.1):
        detections = []
        for picture in pictures:
            self.frames += 1
            noise = NOISE[self.frames % len(NOISE)] if len(picture) == HEIGHT else 0
            image = np.uint8(np.clip(np.rint(picture + noise), 0, 255))
            detections.append(self.detector.see(image, gap_s=gap_s))
            if self.naming:
                self.naming.step(self.detector, self.frames / self.learn_frames)
        return detections

    def alarms(self, pictures, gap_s=0.1):
        return [bool(each.intruders) for each in self.see(pictures, gap_s)]


def walk(picture=YARD, steps=10, **figure):
    return [with_figure(picture, 0.3 + step / 100, **figure) for step in range(steps)]


def finds_dark_figures(crop):
    box = Box(*cv2.boundingRect(np.uint8(crop[..., 1] < 50)))
    return [Found(box, "person", 0.9)] if box.width else []


def test_two_visitors_keep_their_numbers():
    pictures = [with_figure(each, 0.9 - step / 100) for step, each in enumerate(walk(steps=15))]
    for detection in Camera().see(pictures)[1:]:
        assert sorted(each.visitor for each in detection.intruders) == [1, 2]


def test_passers_by_are_not_learned():
    crowd = [with_figure(YARD, step * 0.03 % 0.7) for step in range(60)]
    camera = Camera(crowd)
    assert not any(camera.alarms([YARD] * 5))
    assert all(camera.alarms(walk())[1:])
    truth = walk()[-1][..., 1] < 70
    assert ((camera.detector.mask() > 0) & truth).sum() > 0.9 * truth.sum()


def test_a_ghost_is_learned_in_silence_and_hides_nobody():
    camera = Camera([with_figure(YARD, 0.3)] * 40)
    assert not any(camera.alarms([YARD] * 60))
    assert all(camera.alarms([with_figure(YARD, 0.3)] * 50)[1:])


def test_a_detector_keeps_somebody_who_stays_through_most_of_the_learning_out_of_it():
    standing = with_figure(YARD, 0.3)
    with closing(Naming(finds_dark_figures, waits=True)) as naming:
        camera = Camera([YARD] * 18 + [standing] * 46, naming)
        assert all(camera.alarms([standing] * 10)[1:])
    assert not any(Camera([YARD] * 18 + [standing] * 46).alarms([standing] * 10))


def insect(step):
    start = np.array([20, 30]) + step * np.array([30, 9])
    return cv2.line(
        YARD.copy(), start.tolist(), (start + np.array([22, 7])).tolist(), (255,) * 3, 3
    )


def rain(step):
    picture = YARD.copy()
    for x, y in np.random.default_rng(step).integers(WIDTH, size=(40, 2)).tolist():
        cv2.line(picture, (x, y), (x + 1, y + 8), (230,) * 3)
    return picture


def cloud(step):
    edge = np.hypot(COLUMNS - 4 * step, ROWS - 60) - 40
    return YARD * (1 - 0.5 / (1 + np.exp(edge / 6)))


def sun(_):
    return YARD * np.where((abs(COLUMNS - 110) < 25) & (abs(ROWS - 50) < 25), 1.25, 1)


@pytest.mark.parametrize(("weather", "frames"), [(insect, 4), (rain, 30), (cloud, 40), (sun, 30)])
def test_insects_and_weather_raise_no_alarm_and_hide_nobody(weather, frames):
    camera = Camera()
    assert not any(camera.alarms([weather(step) for step in range(frames)]))
    assert all(camera.alarms(walk(np.uint8(weather(frames)), steps=15))[9:])


def test_a_creeping_intruder_is_not_learned():
    creep = [with_figure(YARD, step / 4000 - 0.05, colour=(70, 70, 80)) for step in range(300)]
    assert all(Camera().alarms(creep)[200:])


def test_a_slow_camera_sees_somebody_whose_places_never_overlap():
    strides = [with_figure(YARD, 0.1 + step / 6) for step in range(5)]
    assert all(Camera().alarms(strides, gap_s=1)[2:])


def test_a_dim_scene_is_watched_and_a_dark_one_is_called_dark():
    camera = Camera([YARD * 0.08] * 40)
    assert all(camera.alarms([each * 0.08 for each in walk()])[2:])
    camera, rng = Camera(), np.random.default_rng(0)
    blotches = [cv2.resize(rng.normal(35, 10, (15, 20)), (WIDTH, HEIGHT)) for _ in range(50)]
    night = camera.see([np.dstack([each] * 3) for each in blotches])
    assert {each.visibility for each in night[1:]} == {Visibility.DARK}
    assert not any(each.intruders or each.jolted for each in night + camera.see([YARD] * 5))
    assert all(camera.alarms(walk())[1:])


def test_a_distant_figure_is_found_in_a_large_picture():
    large = yard(scale=9)
    camera = Camera([large] * 15)
    figure = with_figure(large, 0.5, height=60 / 1080)
    (sighting,) = camera.see([figure] * 3)[-1].intruders
    assert sighting.box.middle == pytest.approx((720, 540), abs=10)


def test_a_camera_that_tours_is_watched_at_each_view_and_is_not_knocked(tmp_path):
    views = [yard(seed=seed) for seed in range(3)]
    tour = [view for view in views for _ in range(20)]
    camera, path = Camera(tour * 2), tmp_path / "scene.npz"
    scenes.write(path, scenes.copy_of(camera.detector, PatrolCalibration()))
    camera.detector = scenes.read(path)[0]
    assert not any(each.intruders or each.jolted for each in camera.see(tour))
    for view in views:
        assert all(camera.alarms(walk(view, height=0.9))[1:])


def test_what_is_parked_becomes_scenery_but_a_person_never_does():
    standing = [with_figure(YARD, 0.3)] * 70
    parked = Camera().alarms(standing, gap_s=5)
    assert all(parked[1:59])
    assert not parked[-1]
    with closing(Naming(finds_dark_figures, waits=True)) as naming:
        assert all(Camera(naming=naming).alarms(standing, gap_s=5)[1:])


def test_the_original_sees_movement_and_loses_whoever_stands_still():
    camera = Camera()
    camera.detector.is_original = True
    pictures = [with_figure(YARD, 0.3 + step / 30) for step in range(6)]
    assert all(camera.alarms(pictures)[2:])
    assert not any(camera.alarms(pictures[-1:] * 5))


def test_a_visitor_is_named_from_a_crop_at_full_resolution_in_one_look():
    large, crops = yard(scale=6), []

    def detector(crop):
        crops.append(crop)
        return finds_dark_figures(crop)

    with closing(Naming(detector, waits=True)) as naming:
        camera = Camera([large] * 16, naming)
        crops.clear()
        detections = camera.see(walk(large, height=0.15))
    assert {each.intruders[0].label for each in detections[2:]} == {VisitorLabel.PERSON}
    (crop,) = crops
    assert len(crop) < len(large) / 2
    assert finds_dark_figures(crop)[0].box.height == pytest.approx(0.15 * len(large), abs=3)


def fails(crop):
    raise RuntimeError("no memory")


@pytest.mark.parametrize(
    "detector",
    [None, fails, lambda crop: [], lambda crop: [Found(Box(0, 0, *crop.shape[1::-1]), "car", 1)]],
    ids=["absent", "failing", "blind", "wrong"],
)
def test_no_detector_hides_a_change(detector):
    pictures = walk() + walk()[-1:] * 40
    with closing(Naming(detector, waits=True)) as naming:
        naming.open()
        assert all(Camera(naming=naming).alarms(pictures)[1:])
        assert ("not named" in naming.fault) is (detector in (None, fails))


def test_a_slow_detector_delays_the_name_and_not_the_alarm():
    may_answer, camera = threading.Event(), Camera()

    def detector(crop):
        may_answer.wait(30)
        return finds_dark_figures(crop)

    with closing(Naming(detector, waits=False)) as camera.naming:
        labels = {each.intruders[0].label for each in camera.see(walk())[1:]}
        may_answer.set()
        assert labels == {VisitorLabel.UNKNOWN}
        eventually(lambda: camera.see(walk()[-1:])[0].intruders[0].label is VisitorLabel.PERSON)


def test_the_report_has_labels_and_replaces_one_from_the_released_version(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "lobula.controllers.pretrained.yolo.YoloDetector", lambda path: finds_dark_figures
    )
    video, report = write_video(tmp_path / "a.mp4", [YARD] * 25 + walk()), tmp_path / "a.csv"
    report.write_text("frame,score,alarm\n0,0.000,0\n")
    options = "--learn-frames", "20", "--report", str(report), "--detector", "own.onnx"
    assert run(["watch", str(video), *options]) == 0
    lines = report.read_text().splitlines()
    assert lines[0] == "frame,score,alarm,labels"
    assert lines[25].endswith(",0,")
    assert lines[-1].endswith(",1,person")


def test_a_detector_that_cannot_be_read_is_refused_before_the_watch(tmp_path, capsys):
    (model := tmp_path / "own.onnx").write_text("no model")
    assert run(["watch", "sim://room", "--detector", str(model)]) == 1
    assert "own.onnx" in capsys.readouterr().err


@pytest.mark.parametrize(("x", "alarms"), [(0.25, False), (0.75, True)])
def test_a_released_scene_opens_armed_with_its_zones_and_gains_detail(tmp_path, x, alarms):
    """Version 0.2.0 learned it from this yard, and its left half was painted as ignored."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "workspaces" / "scene-1.zip") as packed:
        detector, calibration = scenes.read(Path(packed.extract("scene.npz", tmp_path)))
    large = yard(scale=4)
    for _ in ("as released", "as saved again"):
        assert not any(detector.see(large).intruders for _ in range(5))
        detections = [detector.see(with_figure(large, x)) for _ in range(2)]
        assert bool(detections[-1].intruders) is alarms
        scenes.write(tmp_path / "again.npz", scenes.copy_of(detector, calibration))
        detector = scenes.read(tmp_path / "again.npz")[0]
        assert detector.atlas.detail == 2
