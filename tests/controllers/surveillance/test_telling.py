"""Which visitors become alarms, and who hears of them. The detections are scripted."""

import base64
import contextlib
import json
import time
from datetime import datetime
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.boxes import Box
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.job.alarm_tracker import AlarmTracker
from lobula.controllers.surveillance.job.coverage import Coverage
from lobula.controllers.surveillance.job.notifiers import Notifiers
from lobula.controllers.surveillance.job.options import WatchedCamera
from lobula.controllers.surveillance.method.detection import Sighting, Visibility, VisitorLabel
from lobula.controllers.surveillance.service import outlets
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import AlarmFilter, AlarmKind
from lobula.controllers.surveillance.store.schedule import is_scheduled
from lobula.controllers.surveillance.store.timeline import TimelineTable
from lobula.drivers.device import Reading
from tests.alarms import stored_alarms
from tests.support import eventually
from tests.webhooks import WebhookServer

# Apprise imports this module of Python's own as it loads its services.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")

YARD = "sim://room"
LEFT, RIGHT = Box(20, 60, 30, 60), Box(240, 60, 30, 60)


class Yard:
    """A camera whose visitors are white boxes."""

    def __init__(self, workspace):
        self.heard, self.steps = {}, 0
        self.store = AlarmStore(workspace, lambda alarm: self.heard.update({alarm.key: alarm}))
        self.store.ready.wait()
        self.notifiers = Notifiers(self.store, YARD, "Yard", {"phone": None})
        self.tracker = AlarmTracker(self.store, WatchedCamera(YARD, "Yard"), self.notifiers)

    def run(self, steps, *sightings, visibility=Visibility.CLEAR):
        """Returns the titles of all that has been told."""
        image = np.zeros((180, 320, 3), np.uint8)
        for each in sightings:
            cv2.rectangle(image, each.box, (255, 255, 255), cv2.FILLED)
        detection = SimpleNamespace(
            intruders=sightings,
            visibility=visibility,
            score=1.0,
            view=0,
            pose=np.eye(3),
            **dict.fromkeys(("jolted", "light_switched", "out_of_sight"), False),
        )
        for _ in range(steps):
            self.steps += 1
            self.tracker.note(Reading(image), detection, (), self.steps / 4, armed=True)
        self.store.flush()
        return [alarm.title for alarm in self.heard.values()]

    def close(self):
        self.tracker.end_all()
        self.tracker.clips.close()
        self.store.flush()
        self.notifiers.close()
        self.store.close()


@pytest.fixture
def yard(workspace):
    with contextlib.closing(Yard(workspace)) as yard:
        yield yard


def test_visitors_who_overlap_in_time_are_an_alarm_each_with_their_best_picture(yard, workspace):
    man, car = Sighting(LEFT, 1, VisitorLabel.PERSON), Sighting(RIGHT, 2, VisitorLabel.VEHICLE)
    yard.run(3, man._replace(box=Box(0, 50, 40, 70)))  # larger, but cut off
    yard.run(3, man, car)
    yard.run(1, car)
    yard.run(2, Sighting(LEFT, 3), car)  # the same man, who was hidden for a moment
    yard.run(3, Sighting(Box(130, 60, 30, 60), 4))
    assert yard.run(21) == ["Person", "Vehicle", "Intruder"]
    first = stored_alarms(workspace)[-1]
    picture = cv2.imdecode(np.frombuffer(first.thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture.shape == (96, 96)
    assert (picture > 128).sum() == 30 * 60
    assert (first.seconds, first.is_ongoing) == (1.75, False)


@pytest.mark.parametrize(
    ("muted", "label", "at_once", "in_the_end"),
    [
        ([], VisitorLabel.ANIMAL, ["Intruder"], ["Animal"]),
        (["animal"], VisitorLabel.ANIMAL, [], []),
        (["animal"], VisitorLabel.PERSON, [], ["Person"]),
        (["animal", "vehicle", "person"], VisitorLabel.UNKNOWN, [], ["Intruder"]),
        ([""], VisitorLabel.UNKNOWN, [], []),
    ],
)
def test_labels_choose_who_is_told_of(yard, workspace, muted, label, at_once, in_the_end):
    yard.store.change(YARD, muted_labels=muted)
    assert yard.run(2, Sighting(LEFT, 1)) == at_once
    assert yard.run(8, Sighting(LEFT, 1, label)) == in_the_end
    (alarm,) = stored_alarms(workspace)
    assert (alarm.acknowledged, alarm.told) == (False, bool(in_the_end))


def test_one_who_waits_for_a_name_is_told_of_when_the_stream_ends(yard):
    yard.store.change(YARD, muted_labels=["animal"])
    yard.run(2, Sighting(LEFT, 1))
    yard.tracker.note_silence(1)
    assert yard.run(0) == ["Intruder", "Stream lost"]


def test_a_short_visit_tells_nobody(yard):
    yard.store.change(YARD, least_s=2)
    yard.run(6, Sighting(LEFT, 1))
    assert yard.run(25) == []
    assert yard.run(10, Sighting(LEFT, 2)) == ["Intruder"]


def test_a_covered_camera_is_told_through_a_snooze(yard):
    yard.store.change(YARD, snoozed_until_s=time.time() + 60)
    assert yard.run(8, visibility=Visibility.COVERED) == [AlarmKind.COVERED.words]


def test_darkness_is_told_through_a_snooze_and_once_the_camera_is_armed(yard):
    yard.store.change(YARD, armed=False, snoozed_until_s=time.time() + 60)
    assert yard.run(8, visibility=Visibility.DARK) == []
    yard.store.change(YARD, armed=True)
    assert yard.run(1, visibility=Visibility.DARK) == [AlarmKind.DARK.words]


@pytest.mark.parametrize(
    ("schedule", "inside", "outside"),
    [
        (
            "Mon-Fri 22:00-06:00",
            ["Mon 22:00", "Sat 05:59"],
            ["Mon 05:00", "Sat 06:00", "Sat 23:00"],
        ),
        ("sat, sun; 9:00 - 10:00", ["Sun 23:59", "Wed 09:30"], ["Mon 00:00", "Wed 10:00"]),
        ("Sun-Mon 23:00-24:00", ["Sun 23:30", "Mon 23:00"], ["Mon 00:00", "Tue 23:30"]),
        ("Sun 23:00-1:00", ["Mon 00:30"], ["Sun 00:30"]),
    ],
)
def test_a_schedule_wraps_round_midnight_and_the_week(schedule, inside, outside):
    days = {f"{datetime(2024, 1, day):%a}": day for day in range(1, 8)}
    for text in inside + outside:
        moment = datetime(2024, 1, days[text[:3]], int(text[4:6]), int(text[7:]))
        assert is_scheduled(schedule, moment) == (text in inside), text


def test_a_phone_gets_one_named_notice_with_the_picture_and_its_url_stays_secret(
    yard, workspace, monkeypatch, caplog
):
    monkeypatch.setattr("lobula.controllers.surveillance.job.outbox.FIRST_RETRY_S", 0.3)
    with WebhookServer() as phone:
        phone.is_down = True
        url = f"json://127.0.0.1:{phone.server_port}/s3cret?rto=1"
        outlets.set_notifier(yard.store, AddressBook(workspace), "phone", url)
        yard.notifiers.follow_settings()
        yard.run(3, Sighting(LEFT, 1))
        yard.run(3, Sighting(LEFT, 1, VisitorLabel.PERSON))
        faults = eventually(lambda: yard.notifiers.faults)
        phone.is_down = False
        eventually(lambda: not stored_alarms(workspace)[0].owed_to_phone)
    (notice,) = phone.posts
    assert notice["title"] == "Intruder (person): Yard."
    picture = base64.b64decode(notice["attachments"][0]["base64"])
    assert picture == stored_alarms(workspace)[0].thumbnail
    assert yard.store.settings.phone == "apprise://json/***1"
    files = [path.read_bytes() for path in workspace.folder.glob("lobula.*")]
    everything = b"".join([*files, *map(str.encode, [*faults, caplog.text])])
    assert b"s3cret" not in everything
    assert b"127.0.0.1" not in everything


def test_a_watch_that_never_ends_itself_claims_no_time_after_its_last_note(yard, monkeypatch):
    clock, now_s = SimpleNamespace(time=lambda: time_s), round(time.time())
    monkeypatch.setattr("lobula.controllers.surveillance.job.coverage.time", clock)
    coverage = Coverage(yard.store, YARD, "Yard")
    for time_s in (*range(now_s - 900, now_s - 800), *range(now_s - 500, now_s - 400)):  # noqa: B007
        coverage.extend()
    yard.store.close()
    with yard.store.workspace.database() as database:
        timeline = TimelineTable(database).read(AlarmFilter(), [])
    yard.store = AlarmStore(yard.store.workspace, print)
    _, asleep, killed = timeline.gaps(*timeline.lanes)
    assert asleep == (now_s - 801, now_s - 500)
    assert now_s - 407 < killed.from_s < now_s - 400
    assert killed.to_s == pytest.approx(time.time(), abs=5)


def test_the_commands_set_up_a_saved_camera(capsys):
    for line in (
        "add rtsp://me:s3cret@127.0.0.1:1/s3cret --name Gate",
        "set gate --mute animal --mute unnamed --least-seconds 2 --schedule Sat,Sun --disarm",
        "set gate --unmute unnamed",
        "zone gate Path 0,0 1,0 1,1 --watch",
        "zone gate Pond 0,0 1,0 1,1",
        "zone gate Pond --remove",
        "--json",
    ):
        assert run(["cameras", *line.split()]) == 0
    said = capsys.readouterr().out
    (gate,) = json.loads(said.splitlines()[-1])
    assert (gate["muted_labels"], gate["least_s"], gate["armed"]) == (["animal"], 2, False)
    assert [(zone["name"], zone["effect"]) for zone in gate["zones"]] == [("Path", "watch")]
    assert "s3cret" not in said
    assert (run(["cameras", "remove", "Gate"]), run(["watch"])) == (0, 1)
    assert "No camera is saved" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"cameras set {YARD} --schedule nights", "is no schedule"),
        (f"cameras set {YARD} --least-seconds nan", "must be from"),
        (f"cameras zone {YARD} Door 0,0 1,1", "from 3 to"),
        (f"cameras zone {YARD} Door 0,0 640,0 640,480", "from 0 to 1"),
        (f"cameras zone {YARD} Door --remove", "no zone called"),
        ("cameras set Nobody --arm", "No camera has that name"),
        ("cameras add night.mp4", "Only a live camera"),
        (f"watch {YARD} --phone s3cret://s3cret", "Apprise URL"),
        ("alarms --clips out", "has a clip"),
    ],
)
def test_bad_input_is_named(line, cause, capsys):
    assert run(line.split()) == 1
    assert cause in (said := capsys.readouterr().err)
    assert "s3cret" not in said
