import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.loop import run_offline
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.controllers.walkway.method.course import Caution, Halt, find_course
from lobula.controllers.walkway.method.segmenter import square
from lobula.controllers.walkway.service.following import new_follower
from lobula.controllers.walkway.service.park import run_trials
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.migration import old_home
from lobula.controllers.walkway.store.models import open_classifier, saved_models
from lobula.drivers.device import RANGE, STOP, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.park import BOX, CLEAR, PERSON, Park
from tests.photos import brightness_model, done, path_mask, path_photo, photo_folder

ROVER = Park.description
ROWS, COLUMNS = np.indices((120, 160))


def course_of(chances):
    return find_course(np.asarray(chances, np.float32), Caution())


def first_command(follower, reading=None):
    follower.prepare(ROVER)
    return follower.step(reading or Reading(path_photo()), ROVER)


def test_only_walkway_that_is_joined_to_the_ground_ahead_counts():
    far_pavement = (ROWS > 50) & (COLUMNS > ROWS + 60)
    assert course_of(far_pavement).halt is Halt.NO_WALKWAY
    both = course_of(path_mask(-0.3) | far_pavement)
    assert (both.halt, both.speed, both.walkway[square(far_pavement)].any()) == (None, 1, False)


@pytest.mark.parametrize(
    ("hidden", "halt"),
    [
        ((ROWS < 85) & (abs(COLUMNS - 80) < 8), Halt.OBSTACLE),  # a person
        (ROWS < 88, Halt.OBSTACLE),  # a gate
        ((ROWS < 62) & (abs(COLUMNS - 80) < 5), None),  # a person who is still far off
        (np.hypot(ROWS - 90, COLUMNS - 80) < 3, None),  # a leaf
        (np.hypot(ROWS - 180, COLUMNS - 80) < 75, None),  # the robot's bonnet
        (COLUMNS > 85, None),  # the verge
    ],
)
def test_what_is_in_the_way(hidden, halt):
    assert course_of(path_mask() & ~hidden).halt is halt


def test_it_slows_and_then_stops_as_it_grows_unsure():
    sure, unsure, lost = (course_of(np.where(path_mask(), p, 1 - p)) for p in (0.99, 0.85, 0.6))
    assert 1 == sure.speed > 0.9 > unsure.speed > lost.speed == 0
    assert lost.halt is Halt.UNSURE


def test_a_range_finder_stops_it_and_it_waits_a_second_after(tmp_path):
    follower = WalkwayFollower(brightness_model(tmp_path / "m.onnx", lobula_score="0.9"))
    assert first_command(follower, Reading(path_photo(), {RANGE.name: 0.3})) == STOP
    clear = Reading(path_photo(), {RANGE.name: 2.0})
    assert [follower.step(clear, ROVER) == STOP for _ in range(11)] == [True] * 10 + [False]


def test_a_model_that_failed_drives_only_if_it_is_trusted(tmp_path, capsys):
    model = brightness_model(tmp_path / "bad.onnx", lobula_score="0.02")
    line = ["walkway", "follow", str(model), "sim://park", "--seconds", "0.2"]
    assert run(line) != 0
    assert "bad.onnx failed its validation: it scored 0.02" in capsys.readouterr().err
    assert run([*line, "--trust"]) == 0
    assert not WalkwayFollower(model).prepare(replace(ROVER, actuators=frozenset()))


def test_the_starter_drives_a_real_robot_only_if_it_is_trusted(workspace):
    with pytest.raises(LobulaError, match="only the simulated park"):
        first_command(new_follower(workspace, "Starter", None, trusted=False))
    assert first_command(new_follower(workspace, "starter", None, trusted=True)) != STOP


def test_a_model_with_no_score_keeps_to_half_speed(tmp_path):
    follower = WalkwayFollower(model := brightness_model(tmp_path / "own.onnx"))
    assert first_command(follower).left == pytest.approx(0.5, abs=0.02)
    assert "no validation score" in follower.warning
    assert first_command(WalkwayFollower(model, trusted=True)).left > 0.95


def test_an_old_model_is_scored_on_the_folder_that_it_came_from(tmp_path, workspace):
    folder = photo_folder(tmp_path / "My lane", 1)
    Collection(workspace, folder).save("0.png", done(path_mask()))
    (home := old_home(workspace, folder)).mkdir(parents=True)
    (home / "photos.txt").write_text(f"{folder}\n")
    path = workspace.folder / "walkway/models/20270101-110000 My lane.light.onnx"
    assert first_command(new_follower(workspace, brightness_model(path), None, False)).left > 0.95
    with pytest.raises(LobulaError, match="failed its validation"):
        first_command(new_follower(workspace, brightness_model(path, gain=-60), None, False))


def test_the_models_of_0_2_0_still_drive(workspace):
    stored = Path(__file__).parents[2] / "workspaces" / "walkway-models-1.zip"
    shutil.unpack_archive(stored, workspace.folder)
    steering, light = saved_models(workspace)
    actions = [open_classifier(steering).action(square(path_mask(lean))) for lean in (-0.6, 0, 0.6)]
    assert actions == ["left", "straight", "right"]
    park = Park(np.random.default_rng(3))
    park._place(20, 0, 0)
    assert first_command(new_follower(workspace, light, steering, False), park.read()).left > 0.2


@pytest.mark.slow
@pytest.mark.parametrize("season", ["autumn", "summer"])
def test_the_starter_model_completes_a_path_without_any_download(season):
    assert run_trials("starter", None, trials=1, seed=7, season=season).completed_share == 1


@pytest.mark.parametrize("kind", [PERSON, BOX])
def test_it_stops_short_of_an_obstacle_and_goes_on_when_that_has_gone(kind):
    park = Park(np.random.default_rng(3))
    park._place(20, 0, 0)
    park.obstruct(kind, 2.5, 0)
    follower = WalkwayFollower("starter")
    commands = [command for _, command in run_offline(follower, park, 2.5)]
    assert commands[0] != STOP == commands[-1]
    assert (follower.decision.action, park.clearance_m > 0.5) == (Halt.OBSTACLE, True)
    park.cue(CLEAR)
    assert [command for _, command in run_offline(follower, park, 1.3)][-1] != STOP


def test_it_does_not_swerve_and_brush_past_a_person():
    park = Park(np.random.default_rng(3))
    park._place(20, 0, 0)
    park.obstruct(PERSON, 2.5, 0.35)
    assert all(park.clearance_m > 0.5 for _ in run_offline(WalkwayFollower("starter"), park, 3))


@pytest.mark.parametrize(
    ("sensors", "halt"), [({"range": 0.3}, Halt.OBSTACLE), ({}, Halt.NO_RANGE)]
)
def test_a_range_finder_stops_it_by_a_near_reading_or_by_silence(sensors, halt):
    follower, image = WalkwayFollower("starter"), Park(np.random.default_rng(3)).read().image
    follower.prepare(ROVER)
    assert follower.step(Reading(image), ROVER) != STOP
    assert follower.step(Reading(image, {"range": 2.0}), ROVER) != STOP
    assert (follower.step(Reading(image, sensors), ROVER), follower.decision.action) == (STOP, halt)


def test_it_turns_towards_the_walkway_and_stops_without_one():
    follower, park = WalkwayFollower("starter"), Park(np.random.default_rng(3))
    follower.prepare(ROVER)
    for turned_rad in (0.5, -0.5):
        park._place(20, 0, turned_rad)
        command = follower.step(park.read(), ROVER)
        assert (command.left - command.right) * turned_rad > 0.05
    park._place(20, 15, 1.5)
    assert follower.step(park.read(), ROVER) == STOP
    assert follower.decision.action == Halt.NO_WALKWAY
    with pytest.raises(LobulaError, match="line camera"):
        follower.step(Reading(np.zeros((1, 64), np.uint8)), ROVER)
