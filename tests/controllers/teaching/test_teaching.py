import csv
import json
import shutil
import sys
import threading
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, unwatched
from lobula.controllers.teaching.controller import TeachingController
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.method.action_selection import ActionSelector, ExtractorSelection
from lobula.controllers.teaching.method.extractors import Extractor
from lobula.controllers.teaching.service import learning, simulated
from lobula.controllers.teaching.store.demonstrations import (
    read_folder,
    write_recording,
)
from lobula.controllers.teaching.store.skills import load_skill
from lobula.drivers.address import Address
from lobula.drivers.cameras.files import open_path
from lobula.drivers.device import STOP, Actuator, Command, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from tests.demonstrations import DOOR, ROBOT, learned, ready, recording
from tests.fake_dino import fake_patches
from tests.support import AHEAD, ROOT, eventually, striped_image


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    place = ["--workspace", str(folder / "workspace"), "--no-pretrained"]
    assert run(["teach", "demonstrate", "sim://door", "--seed", "2", "--out", str(folder)]) == 0
    assert run(["teach", "learn", str(folder), "--out", str(folder / "door.skill"), *place]) == 0
    return folder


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


def test_it_keeps_its_teachers_speed_and_asks_after_too_long_a_wait(taught):
    skill, (drive, *_) = load_skill(taught / "door.skill"), read_folder(taught, unwatched)[0]
    slow = ready(skill.model_copy(update={"speed_limit": 0.25}))
    command = slow.step(Reading(drive.thumbnails[30]), replace(ROBOT, speed_limit=0.5))
    assert (command.left + command.right) / 2 == pytest.approx(0.3, abs=0.005)
    job, waited = ready(skill), []
    for _ in range(2 * skill.longest_wait_steps + 45):
        waited.append((job.step(Reading(drive.thumbnails[-1]), ROBOT), job.asks))
    assert (waited[skill.longest_wait_steps], waited[-1]) == ((STOP, False), (STOP, True))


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


def test_a_skill_needs_a_drive_unless_it_is_tried_on_a_file(taught, capsys):
    command = ["teach", "run", "--seconds", "0.5", str(taught / "door.skill")]
    assert run([*command, "sim://gimbal"]) == 1
    assert "has no drive" in capsys.readouterr().err
    assert run([*command, str(taught / "teacher 1.mcap")]) == 0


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


def test_a_task_that_is_named_after_any_file_opens_again(taught, station, tmp_path):
    controller = TeachingController(station)
    controller.load_skill(Path(shutil.copy(taught / "door.skill", tmp_path / "hall 12:30?.skill")))
    eventually(lambda: controller.state.taught.skill and not controller.busy)
    name = controller.state.taught.name
    controller.open("Other")
    controller.open(name)
    eventually(lambda: not controller.busy)
    assert (controller.state.taught.name, controller.state.notice) == (name, None)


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
