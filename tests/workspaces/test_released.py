"""Workspaces as each database format's release wrote them. An archive is never made again."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mcap.reader import make_reader

from lobula.app.main import run
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.gimbal.store.policies import read_policy
from lobula.controllers.gimbal.store.transitions import read_transitions
from lobula.controllers.surveillance.store import scenes
from lobula.controllers.surveillance.store.alarm_store import Tables
from lobula.controllers.surveillance.store.alarms import AlarmFilter, box_at
from lobula.controllers.surveillance.store.settings import read_settings
from lobula.controllers.teaching.store.demonstrations import read_demonstration
from lobula.controllers.teaching.store.library import library
from lobula.controllers.teaching.store.skills import load_skill
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.sources import captures_folder
from lobula.controllers.workspace.schema import VERSION
from lobula.drivers.address import Address
from lobula.drivers.registry import open_device
from tests.alarms import stored_alarms, visit_video
from tests.genomes import history
from tests.support import LOBULA


def unpack(workspace, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), workspace.folder)


def pictures_in(recording):
    with recording.open("rb") as file:
        found = make_reader(file).iter_messages("/camera")
        return [(message.log_time, message.data) for _, _, message in found]


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_runs_connections_labels_and_recordings_open(workspace, version):
    unpack(workspace, version)
    assert len(history(workspace, 1)) == 2
    assert Genome.load(workspace.folder / "pilot.json").robot == "khepera"
    tuning = AddressBook(workspace).entries()["khepera+serial://COM3"]
    assert (tuning.name, tuning.trim, tuning.inverted) == ("Käfer", 0.1, {"left"})
    label = Collection(workspace, captures_folder(workspace)).label("a.jpg")
    assert (label.mask([WALKWAY]).mean(), label.action) == (0.5, "left")
    with closing(open_device(str(workspace.folder / "recordings" / "drive.mcap"))) as recording:
        assert [recording.read().command.right for _ in range(5)][-1] == 0.5
    assert run(["alarms"]) == 0


@pytest.mark.parametrize("version", range(2, VERSION + 1))
def test_alarms_scenes_policies_and_skills_open(workspace, version):
    unpack(workspace, version)
    folder, (alarm,) = workspace.folder, stored_alarms(workspace)
    assert (alarm.camera_name, alarm.kept, alarm.clip(workspace).exists()) == ("Hall", True, True)
    assert scenes.read(*folder.glob("surveillance/scenes/*.npz"))[0].armed
    assert AddressBook(workspace).entries()["maestro+serial://COM4"].limits_deg[1] == (-5, 20)
    assert len(read_transitions(folder / "gimbal" / "steps.npz").episodes) == 2
    assert read_policy(folder / "gimbal" / "policy.onnx").facts.episodes == 2
    assert load_skill(folder / "teaching/tasks/Hall/task.skill").speed_limit == 0.5
    assert len(*read_demonstration(folder / "teaching/tasks/Hall/a.mcap")) == 14
    assert library(workspace)[-1].name == "mine"


def test_labels_boxes_watches_and_the_settings_of_cameras_open(workspace):
    unpack(workspace, 3)
    (alarm,) = stored_alarms(workspace)
    with workspace.database() as database:
        tables, hall = Tables.of(workspace, database), read_settings(database).of(alarm.camera)
        (lane,) = tables.timeline.read(AlarmFilter(day=alarm.started.date()), []).lanes
        assert box_at(tables.alarms.boxes(alarm.key), 0.2) == (0.25, 0.25, 0.5, 0.5)
    assert (alarm.headline, len(lane.watched), len(lane.marks)) == (
        "Intruder (person) in Door: Hall.",
        1,
        1,
    )
    assert (hall.muted_labels, hall.zones[0].effect) == (["animal"], "watch")


def test_the_secrets_that_version_2_stored_are_put_away(workspace, passwords):
    shutil.unpack_archive(Path(__file__).with_name("secrets-2.zip"), workspace.folder)
    whole = "http://me:hunter2@127.0.0.1:37089/S3CRETalias?user=admin&pw=S3CRETpw"
    passwords[whole.replace("hunter2", "***")] = whole
    recording = workspace.folder / "recordings" / "hall.mcap"
    pictures, book, camera = (
        pictures_in(recording),
        AddressBook(workspace),
        "http://127.0.0.1:37089/***1",
    )

    assert [(each.name, each.camera) for each in book.entries().values()] == [
        ("Camera 1 at 127.0.0.1:37089", ""),
        ("Tank", camera),
    ]
    files = (path for path in workspace.folder.rglob("*") if path.is_file())
    assert not [path.name for path in files if b"S3CRET" in path.read_bytes()]
    assert pictures_in(recording) == pictures
    assert [alarm.camera_name for alarm in stored_alarms(workspace)] == [
        "Camera 1 at 127.0.0.1:1",
        "Camera 1 at 127.0.0.1:37089",
    ]
    with workspace.database() as database:
        settings = read_settings(database)
    assert (settings.watched, settings.sensitivities) == ([camera], {camera: 7})
    assert book.whole(Address.parse(settings.webhook)).target == "hooks.invalid/S3CREThook"
    assert str(book.whole(Address.parse(whole))) == camera
    assert book.whole(Address.parse(camera)).with_password() == whole
    assert book.camera_key(camera) == "68564f3c91e0", "as its scene and its topics were named"


@pytest.mark.slow
def test_two_programs_upgrade_and_use_one_workspace_at_once(workspace, offline, tmp_path):
    unpack(workspace, 1)
    watch = [*LOBULA, "watch", str(visit_video(tmp_path)), "--learn-frames", "50"]
    with subprocess.Popen(watch) as first, subprocess.Popen(watch) as second:
        pass
    assert (first.returncode, second.returncode, len(stored_alarms(workspace))) == (0, 0, 2)


def on_a_full_disk(*arguments):
    """A limit on the size of files stands in for it."""
    full = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000))"
    command = [sys.executable, "-B", "-c", f"{full}; import lobula.__main__", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_full_disk_raises_the_alarm_spoils_nothing_and_can_be_read(workspace, offline, tmp_path):
    unpack(workspace, VERSION)
    done = on_a_full_disk("watch", visit_video(tmp_path), "--learn-frames", 50)
    assert (done.returncode, "Intruder" in done.stderr) == (1, True)
    assert "Alarms cannot be saved" in done.stderr
    assert "Traceback" not in done.stderr
    (alarm,) = stored_alarms(workspace)
    assert alarm.headline in on_a_full_disk("alarms").stdout
