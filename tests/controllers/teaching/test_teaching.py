import csv
import json
import math
import shutil
import sys
import threading
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import mcap.writer
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.app.main import run
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, unwatched
from lobula.controllers.teaching.controller import TeachingController
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.method.action_selection import ActionSelector, ExtractorSelection
from lobula.controllers.teaching.method.actions import Actions
from lobula.controllers.teaching.method.demonstration import Demonstration, at_one_limit
from lobula.controllers.teaching.method.extractors import TAPS, Extractor, FilterKind
from lobula.controllers.teaching.method.isodata import isodata
from lobula.controllers.teaching.service import learning, simulated
from lobula.controllers.teaching.store.demonstrations import (
    Trim,
    read_demonstration,
    read_folder,
    write_recording,
)
from lobula.controllers.teaching.store.library import add, library
from lobula.controllers.teaching.store.skills import load_skill
from lobula.drivers.address import Address
from lobula.drivers.cameras.files import open_path
from lobula.drivers.device import STOP, Actuator, Command, Description, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from tests.fake_dino import fake_patches
from tests.support import AHEAD, ROOT, eventually, striped_image

DOOR = Address.parse("sim://door")
ROBOT = Description("Robot", 10, True, frozenset({Actuator.DRIVE}))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    place = ["--workspace", str(folder / "workspace"), "--no-pretrained"]
    assert run(["teach", "demonstrate", "sim://door", "--seed", "2", "--out", str(folder)]) == 0
    assert run(["teach", "learn", str(folder), "--out", str(folder / "door.skill"), *place]) == 0
    return folder


def ready(skill):
    (job := SkillJob(skill)).prepare(ROBOT)
    return job


def learned(folder, workspace):
    return learning.learn(folder, False, workspace, unwatched).skill


def recording(path, commands, missing=()):
    readings = (
        Reading(None if step in missing else striped_image(step), {}, command, step / 10)
        for step, command in enumerate(commands)
    )
    write_recording(path, ROBOT, readings)
    return path


def test_three_demonstrations_teach_the_door(taught, tmp_path):
    arguments = [
        str(taught / "door.skill"),
        "sim://door",
        "--trials",
        "4",
        "--report",
        str(tmp_path / "out.csv"),
    ]
    assert run(["teach", "run", *arguments]) == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["arrived"], row["contact"]) for row in rows] == [("1", "0")] * 4
    assert 1 <= np.mean([float(row["extractors_per_step"]) for row in rows]) < 1.57


@pytest.mark.parametrize("uri", ["sim://stripes", "sim://stripes?seed=4"])
def test_the_teacher_goes_on_from_the_demonstrations_that_are_there(tmp_path, workspace, uri):
    (first,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    (second,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    first.rename(first := tmp_path / "kept.mcap")
    (third,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    assert (second.name, third.name) == ("teacher 2.mcap", "teacher 3.mcap")
    assert (
        len({read_demonstration(each)[0].commands.tobytes() for each in (first, second, third)})
        == 3
    )


def test_the_open_door_is_hidden_by_its_wall():
    door, blue_shares = open_device("sim://door?seed=1"), []
    while door.rover.x_m < 2.9:
        door.write(door.teach())
        red, _, blue = door.read().image.T.astype(float)
        blue_shares.append((blue > 1.5 * red + 10).mean())
    assert max(blue_shares) > 0.2
    assert max(blue_shares[-3:]) < 0.001


def test_a_robot_that_does_not_wait_hits_the_door():
    door = open_device("sim://door?seed=1")
    while not (door.is_over or door.has_touched):
        door.write(command if (command := door.teach()) != STOP else Command(1, 1))
        door.read()
    assert (door.has_touched, door.has_arrived) == (True, False)


@pytest.mark.parametrize("selection", list(ExtractorSelection))
def test_only_the_chosen_extractors_are_computed(taught, monkeypatch, selection):
    calls, pictures = [], Extractor.pictures
    monkeypatch.setattr(Extractor, "pictures", lambda *given: calls.append(1) or pictures(*given))
    selector, (drive, *_) = (
        ActionSelector(load_skill(taught / "door.skill"), selection),
        read_folder(taught, unwatched)[0],
    )
    decisions = [selector.decide(each) for each in drive.thumbnails]
    assert len(calls) == sum(len(each.pictures) for each in decisions)
    assert (len(calls) == 3 * len(drive)) == (selection is ExtractorSelection.ALL)
    assert any(each.subsets.any() for each in decisions) == (
        selection is ExtractorSelection.SUBSETS
    )


@pytest.mark.slow
def test_a_strange_sight_stops_it_and_a_correction_cures_that(taught, tmp_path, workspace):
    job, corrections, strange = (
        ready(load_skill(taught / "door.skill")),
        [],
        striped_image() * np.uint8([1, 0, 1]),
    )
    job.on_correction = corrections.append
    assert [job.step(Reading(strange), ROBOT) for _ in range(6)] == [STOP] * 6
    assert job.asks
    for step in range(40):
        job.is_overridden = lambda step=step: step < 20
        job.step(Reading(strange, {}, Command(0.8, 0.4) if step < 20 else STOP, step / 10), ROBOT)
    shutil.copytree(taught, tmp_path / "more")
    write_recording(tmp_path / "more" / "correction.mcap", ROBOT, *corrections)
    command = ready(learned(tmp_path / "more", workspace)).step(Reading(strange), ROBOT)
    assert command.left > command.right > 0


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("line", FilterKind.COLOUR),
        ("stripes", FilterKind.SPATIAL),
        ("crossing", FilterKind.TEMPORAL),
    ],
)
def test_each_simple_task_is_best_read_by_the_extractor_that_it_gave(
    tmp_path, workspace, task, kind
):
    simulated.demonstrate(Address.parse(f"sim://{task}"), 1, 5, tmp_path, workspace, unwatched)
    senses = learned(tmp_path, workspace).senses
    assert max(senses, key=lambda each: each.bits).extractor.kind is kind


@pytest.mark.slow
def test_a_generated_extractor_finds_the_colour_and_joins_the_library(tmp_path, workspace, capsys):
    rng, readings, command = np.random.default_rng(0), [], STOP
    for step in range(80):
        image, side = (
            rng.integers(60, 200, (54, 64, 1)).repeat(3, axis=2).astype(np.uint8),
            rng.integers(2),
        )
        image[:, 32 * side : 32 * side + 32, 2] += 40
        readings.append(Reading(image, {}, command, step / 10))
        command = Command(0.3 + 0.4 * side, 0.7 - 0.4 * side)
    write_recording(tmp_path / "blue" / "drive.mcap", ROBOT, readings)
    assert run(["teach", "generate", str(tmp_path / "blue"), "--kind", "Color", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["bits"] > 0.9
    assert abs(library(workspace)[-1].weights[2]) > 0.6


@given(st.sampled_from(list(FilterKind)), st.integers(0, 999))
def test_a_filter_is_the_weighted_sum_that_it_claims(kind, seed):
    rng = np.random.default_rng(seed)
    clip, weights = (
        rng.integers(255, size=(5, 54, 64, 3), dtype=np.uint8),
        rng.normal(size=TAPS[kind]),
    )
    balanced = clip / (clip.mean(axis=(1, 2), keepdims=True) + 4)
    grey = balanced.mean(axis=3)
    inputs = {
        FilterKind.SPATIAL: grey[-1, 9:12, 19:22].ravel(),
        FilterKind.COLOUR: balanced[-1, 10, 20],
        FilterKind.TEMPORAL: grey[::-1, 10, 20],
    }
    total = inputs[kind] @ weights
    found = Extractor(name="x", kind=kind, weights=weights.tolist()).pictures(clip[None])[0, 10, 20]
    assert found == pytest.approx(
        max(total, 0) if kind is FilterKind.COLOUR else abs(total), abs=1e-3
    )


def test_isodata_finds_how_many_clusters_there_are():
    rng = np.random.default_rng(0)
    points = np.vstack(
        [rng.normal(centre, 0.03, (50, 2)) for centre in ((0, 0), (1, 0.3), (0.2, 0.6), (1, 1))]
    )
    assert isodata(points, 0.1, 0.2, 5).tolist() == np.repeat(range(4), 50).tolist()


def test_a_slow_robots_commands_become_the_same_actions():
    commands = np.repeat([(0, 0), (0.6, 0.6), (0.4, 0.8), (0.5, -0.5)], 10, axis=0)
    assert (
        Actions.of(commands).names
        == Actions.of(commands / 10).names
        == ("Stop", "Spin right", "Left", "Forward")
    )


def test_gaps_between_taps_are_no_stops_but_a_wait_is(tmp_path):
    path = recording(tmp_path / "a.mcap", ([STOP] * 5 + [AHEAD] * 2) * 3 + [STOP] * 15 + [AHEAD])
    assert read_demonstration(path)[0].commands.any(axis=1).tolist() == [1] * 6 + [0] * 15 + [1]


def test_it_keeps_its_teachers_speed_and_asks_after_too_long_a_wait(taught):
    skill, (drive, *_) = load_skill(taught / "door.skill"), read_folder(taught, unwatched)[0]
    slow = ready(skill.model_copy(update={"speed_limit": 0.25}))
    command = slow.step(Reading(drive.thumbnails[30]), replace(ROBOT, speed_limit=0.5))
    assert (command.left + command.right) / 2 == pytest.approx(0.3, abs=0.005)
    job, waited = ready(skill), []
    for _ in range(2 * skill.longest_wait_steps + 45):
        waited.append((job.step(Reading(drive.thumbnails[-1]), ROBOT), job.asks))
    assert (waited[skill.longest_wait_steps], waited[-1]) == ((STOP, False), (STOP, True))


def test_a_picture_is_paired_with_the_command_after_it_and_trims_hold(tmp_path):
    path = recording(tmp_path / "a.mcap", [STOP] * 10 + [AHEAD] * 10 + [Command(0, 1)] * 10)
    assert read_demonstration(path)[0].commands[:, 0].tolist() == [0.5] * 10 + [0] * 10
    Trim(start_s=1.5, end_s=2.2).save(path)
    assert len(read_demonstration(path)[0]) == 7


@pytest.mark.parametrize(
    ("commands", "missing", "cause"),
    [
        ([AHEAD], (), "a.mcap is empty"),
        ([STOP] * 20, (), "never moves"),
        ([AHEAD] * 20, (), "only one action, forward, in a.mcap"),
        ([AHEAD] * 30, range(10, 20), "a.mcap has no pictures after 0.9 s"),
        ([AHEAD] * 30, range(10, 30), "a.mcap has no pictures after 0.9 s"),
    ],
)
def test_a_bad_demonstration_is_named(tmp_path, workspace, commands, missing, cause):
    recording(tmp_path / "a.mcap", commands, missing)
    with pytest.raises(LobulaError, match=cause):
        learned(tmp_path, workspace)


def test_a_newer_or_damaged_skill_is_refused(taught, tmp_path):
    fields = json.loads((taught / "door.skill").read_text())
    for change, cause in (
        ({"version": 3}, "newer Lobula"),
        ({"instances": [[999] * 6]}, "do not fit"),
        ({"memory": fields["memory"] | {"steps": "AAAA"}}, "memory.steps: it is not a whole array"),
        ({"memory": fields["memory"] | {"cells": fields["memory"]["shifts"]}}, "does not fit"),
    ):
        (tmp_path / "x.skill").write_text(json.dumps(fields | change))
        with pytest.raises(LobulaError, match=cause):
            load_skill(tmp_path / "x.skill")


@pytest.mark.parametrize("command", [["evaluate"], ["learn", "--out", "x.skill"]])
def test_an_unreadable_recording_is_named(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mcap").mkdir()
    assert run(["teach", *command, "."]) == 1
    assert "a.mcap cannot be played" in capsys.readouterr().err


def test_an_evaluation_sets_the_skill_beside_two_simple_guesses(tmp_path, capsys):
    recording(tmp_path / "a.mcap", [Command(0, 1)] * 10 + [AHEAD] * 30)
    assert run(["teach", "evaluate", str(tmp_path), "--no-generate", "--json"]) == 0
    shares = json.loads(capsys.readouterr().out)
    assert list(shares) == ["skill", "commonest_action", "nearest_thumbnail", "steering_explained"]
    assert shares["commonest_action"] == 1


def test_a_recording_is_no_skill(tmp_path):
    with pytest.raises(LobulaError, match="is a recording, not a skill"):
        load_skill(recording(tmp_path / "a.mcap", [AHEAD]))


def test_an_extractor_replaces_only_one_from_the_same_folder(tmp_path, workspace):
    shipped = len(library(workspace))
    for red, parent in enumerate(("monday", "tuesday", "monday")):
        made = Extractor(name="colour from laps", kind=FilterKind.COLOUR, weights=(red, 1, 1))
        add(made, tmp_path / parent / "laps", workspace)
    assert sorted(each.weights[0] for each in library(workspace)[shipped:]) == [1, 2]


def test_a_skill_needs_a_drive_unless_it_is_tried_on_a_file(taught, capsys):
    command = ["teach", "run", "--seconds", "0.5", str(taught / "door.skill")]
    assert run([*command, "sim://gimbal"]) == 1
    assert "has no drive" in capsys.readouterr().err
    assert run([*command, str(taught / "teacher 1.mcap")]) == 0


@pytest.mark.parametrize("task", ["line", "stripes", "crossing"])
def test_a_simple_task_tells_its_teacher_from_a_robot_that_does_not_look(task):
    def arrives(drive):
        course = open_device(f"sim://{task}?seed=1")
        while not course.is_over:
            course.read()
            course.write(drive(course))
        assert course.rover.steps == course.most_steps
        return course.has_arrived

    drivers = (lambda course: course.teach(), lambda _: STOP, lambda _: Command(0.6, 0.6))
    assert list(map(arrives, drivers)) == [True, False, False]


def being_corrected(taught, station):
    """Its controller, whose queue is kept busy until the event is set or the station closes."""
    controller, robot = TeachingController(station), station.connect("sim://door")
    controller.load_skill(taught / "door.skill")
    eventually(lambda: robot.snapshot and not controller.busy)
    controller.run(robot)
    controller.state.job.is_overridden = lambda: True
    free = threading.Event()

    def occupy(task):
        while not free.wait(0.01):
            task.report(Progress())

    def has_been_driven():
        robot.arbiter.manual(Actuator.DRIVE, Command(0.2, -0.2))
        return any(each.command != STOP for each in controller.state.job._correction[1:])

    controller.enqueue(occupy)
    eventually(has_been_driven)
    return controller, free


@pytest.mark.parametrize("ending", ["stop", "close"])
def test_a_correction_in_progress_is_saved_when_the_job_ends(taught, station, ending):
    controller, _ = being_corrected(taught, station)
    controller.stop_job() if ending == "stop" else station.close()
    eventually(lambda: list(station.workspace.folder.glob("teaching/tasks/*/correction *.mcap")))


def test_cancelling_the_learning_of_a_correction_ends_the_run_and_says_so(taught, station):
    controller, free = being_corrected(taught, station)
    controller.state.job.is_overridden = lambda: False
    eventually(lambda: controller.task)
    assert controller.state.loop.running
    controller.task.cancel()
    eventually(lambda: controller.state.notice)
    assert "saved but not learned" in controller.state.notice.text
    assert not controller.state.loop.running
    free.set()
    eventually(lambda: controller.state.taught.demonstrations)


def test_stored_pictures_need_no_drive_even_without_the_player(taught, tmp_path):
    PIL.Image.fromarray(striped_image()).save(tmp_path / "1.png")
    with av.open(tmp_path / "a.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 10)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(striped_image())) + stream.encode())
    for path in (tmp_path, tmp_path / "a.mp4", recording(tmp_path / "a.mcap", [AHEAD])):
        with closing(open_path(Address.parse(str(path)))) as source:
            assert len(list(run_offline(SkillJob(load_skill(taught / "door.skill")), source))) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege there.")
def test_a_link_to_nothing_is_listed_so_that_it_can_be_deleted(taught, station):
    folder = station.workspace.folder / "teaching" / "tasks" / "Hall"
    folder.mkdir(parents=True)
    shutil.copyfile(taught / "door.skill", folder / "task.skill")
    (folder / "a.mcap").symlink_to(folder / "gone")
    controller = TeachingController(station)
    eventually(lambda: not controller.busy)
    assert (len(controller.state.taught.demonstrations), controller.state.notice) == (1, None)
    assert controller.state.taught.skill


def decided(skill, source, out):
    assert run(["teach", "run", str(skill), str(source), "--decisions", str(out)]) == 0
    return list(csv.DictReader(out.read_text().splitlines()))


def test_it_steers_smoothly_and_knows_its_place_in_the_first_demonstration(taught, tmp_path):
    rows = decided(taught / "door.skill", taught / "teacher 1.mcap", tmp_path / "out.csv")
    assert [int(row["frame"]) for row in rows] == list(range(len(rows)))
    assert len({round(float(row["left"]) - float(row["right"]), 2) for row in rows}) > 20
    assert np.median([abs(int(row["place"]) - int(row["frame"])) for row in rows]) <= 1


def test_a_skill_of_version_1_still_gets_through_the_door(tmp_path):
    with zipfile.ZipFile(ROOT / "tests" / "workspaces" / "door-skill-1.zip") as stored:
        skill = load_skill(Path(stored.extract("door.skill", tmp_path)))
    (trial,) = simulated.run_trials(skill, DOOR, 1, 3, ExtractorSelection.SUBSETS, unwatched)
    assert (skill.version, trial.arrived, trial.contact) == (1, True, False)


def test_the_door_marks_where_its_teacher_stops():
    door, stops = open_device("sim://door?seed=1"), set()
    while not door.is_over:
        door.write(command := door.teach())
        for word, *place_m, radius_m in door.scene().marks if command == STOP else ():
            stops |= {word} if math.dist(door.place_m, place_m) < radius_m else set()
        door.read()
    assert stops == {"Stop", "Goal"}


def test_other_recordings_are_left_out_and_a_missing_model_is_named(tmp_path, workspace):
    recording(tmp_path / "drive.mcap", [Command(0, 1)] * 10 + [AHEAD] * 10)
    recording(tmp_path / "parked.mcap", [STOP] * 10)
    with (tmp_path / "foreign.mcap").open("wb") as file:
        (writer := mcap.writer.Writer(file)).start()
        writer.finish()
    skill, (foreign, parked, lacks) = learning.learn(tmp_path, True, workspace, unwatched)
    assert "foreign.mcap cannot be played: it was not recorded by Lobula" in foreign
    assert "parked.mcap the robot never moves" in parked
    assert "filters alone" in lacks
    assert len(skill.senses) == 3


def test_demonstrations_under_different_limits_keep_their_own_speeds():
    drives = [Demonstration("", None, np.array([[1, 0.5]]), None, limit) for limit in (0.2, 0.4)]
    slow, fast = at_one_limit(drives)
    assert (slow.speed_limit, fast.speed_limit) == (0.4, 0.4)
    assert (slow.commands.tolist(), fast.commands.tolist()) == ([[0.5, 0.25]], [[1, 0.5]])


@pytest.fixture
def watchful(taught, workspace, monkeypatch):
    """The door's skill, with a stand-in for DINOv2 that counts its calls."""
    calls = []
    monkeypatch.setattr(
        "lobula.controllers.teaching.store.library._dino",
        lambda layers, _: lambda *given: calls.append(layers) or fake_patches(*given),
    )
    skill, _ = learning.learn(taught, True, workspace, unwatched)
    calls.clear()
    return skill, calls


@pytest.mark.slow
def test_costly_extractors_are_asked_seldom_but_notice_another_place(taught, watchful):
    (skill, calls), ((drive, *_), _) = watchful, read_folder(taught, unwatched)
    job = ready(skill)
    assert all(job.step(Reading(each), ROBOT) != STOP for each in drive.thumbnails[:60])
    assert 60 / 7 <= len(calls) < 30
    upside_down = [job.step(Reading(each[::-1]), ROBOT) for each in drive.thumbnails[60:70]]
    assert (upside_down[-1], job.asks) == (STOP, True)
    assert job.step(Reading(drive.thumbnails[30]), ROBOT) != STOP


@pytest.mark.outside
def test_a_task_of_the_park_does_not_drive_off_on_another_path(tmp_path, workspace):
    home = "sim://route?park=1&seed=1&length=12&trees=no"
    simulated.demonstrate(Address.parse(home), 1, 1, tmp_path, workspace, unwatched)
    skill, _ = learning.learn(tmp_path, True, workspace, unwatched)
    for address, is_home in ((home, True), *((f"sim://park?seed={n}", False) for n in (2, 3, 4))):
        steps = run_offline(job := SkillJob(skill), open_device(address), seconds=1)
        commands = {command for _, command in steps}
        assert (commands != {STOP}, job.asks) == (is_home, not is_home)
