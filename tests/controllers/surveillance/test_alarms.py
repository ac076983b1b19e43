import contextlib
import csv
import gc
import socket
import time
import weakref
from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.service import watching
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, AlarmKind
from lobula.controllers.surveillance.store.settings import write_settings
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import Address
from lobula.drivers.device import Command, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from lobula.drivers.sim.room import Intruder
from tests.alarms import stored_alarms
from tests.support import eventually
from tests.webhooks import WebhookServer

FIXED = "sim://room?mount=fixed&seed=1"


class Watcher:
    def __init__(self, store, **choices):
        self.room, self.steps = open_device(FIXED), 0
        self.detections = detections = []
        options = WatchOptions(
            on_frame=lambda _, detection, __: detections.append(detection),
            **{"learn_frames": 25} | choices,
        )
        self.pipeline = CameraPipeline(store, WatchedCamera(FIXED, "Hall", hurried=True), options)
        self.pipeline.open()
        self.close = self.pipeline.close

    @property
    def faults(self):
        """Besides the lack of a detector."""
        return [text for text in self.pipeline.faults if text != self.pipeline.naming.fault]

    def run(self, steps, cue=None):
        if cue:
            self.room.cue(cue)
        for self.steps in range(self.steps + 1, self.steps + 1 + steps):  # noqa: B020
            self.pipeline.step(replace(self.room.read(), time_s=self.steps / 10))


def watcher(store, **choices):
    return contextlib.closing(Watcher(store, **choices))


def test_one_visit_is_one_alarm_with_five_seconds_on_each_side(store, workspace, heard):
    with watcher(store) as each:
        each.run(70)
        for _ in range(2):  # he steps out for two seconds
            each.run(10, "Standing intruder")
            each.run(20, "Everyone out")
        each.run(50)
        each.run(20, "Switch the light")
    light, visit = stored_alarms(workspace)
    assert (light.kind, light.acknowledged, light.clip_bytes) == (AlarmKind.LIGHT, True, 0)
    assert [alarm.key for alarm in heard] == [visit.key]
    assert visit.seconds == pytest.approx(3.8, abs=0.3)
    with av.open(str(visit.clip(workspace))) as clip:
        dark = [
            (frame.time, frame.to_ndarray(format="gray")[100:140, 150:170].mean() < 50)
            for frame in clip.decode(video=0)
        ]
    there_s = [time_s for time_s, is_dark in dark if is_dark]
    assert 5 <= there_s[0] < 5.7
    assert 4.9 <= dark[-1][0] - there_s[-1] < 5.7
    assert visit.clip_bytes == visit.clip(workspace).stat().st_size


@pytest.mark.parametrize("bearing_rad", [-0.45, -0.1], ids=["apart", "beside"])
def test_a_parcel_that_was_left_does_not_silence_the_next_visitor(store, heard, bearing_rad):
    with watcher(store) as each:
        each.run(30)
        parcel = Intruder(np.full((9, 9, 4), 255, np.uint8), bearing_rad, z_m=(0, 0.35))
        each.room.intruders = [parcel]
        each.run(120)
        each.run(10, "Standing intruder")
    assert len(heard) == 2


def test_a_first_patrol_waits_for_an_intruder_to_leave_and_does_not_learn_him(store):
    with watcher(store, learn_frames=None) as each:
        each.run(155)
        each.run(5, "Standing intruder")
        each.pipeline.learning.mount(
            open_device("sim://room?mount=pan-tilt").description, patrols=True
        )
        each.run(20)
        assert each.detections[-1].intruders
        each.run(60, "Everyone out")
        assert not each.pipeline.is_armed


@pytest.mark.parametrize(
    ("effect", "left", "zones"),
    [
        ("name", 0.3, [("Rug",)]),
        ("name", 0, [()]),
        ("watch", 0.3, [("Rug",)]),
        ("watch", 0, []),
        ("ignore", 0.3, []),
    ],
)
def test_a_named_zone_names_watches_or_ignores(store, workspace, effect, left, zones):
    corners = [[left, 0], [left + 0.35, 0], [left + 0.35, 1], [left, 1]]
    store.change(FIXED, zones=[NamedZone("Rug", corners, effect)])
    with watcher(store) as each:
        each.run(30)
        each.run(8, "Standing intruder")
    assert [alarm.zones for alarm in stored_alarms(workspace)] == zones


def test_a_named_zone_stays_on_the_scene_as_the_camera_turns(store):
    store.change(FIXED, zones=[NamedZone("Rug", [[0.4, 0.4], [0.6, 0.4], [0.5, 0.6]])])
    scene = cv2.resize(open_device(FIXED).read().image, (640, 480))
    with watcher(store) as each:
        for step, left in enumerate([0] * 5 + list(range(0, 124, 4))):
            image = scene[120:360, 100 + left : 420 + left].copy()
            each.pipeline.step(Reading(image, command=Command(pan=bool(left)), time_s=step / 10))
        ((_, outline),) = each.pipeline.detector.zones.outlines()
    assert outline[2] * (320, 240) == pytest.approx((160 - 120, 144), abs=4)


def test_an_alarm_that_outlasts_a_snooze_is_then_told(store, heard):
    store.change(snoozed_until_s=time.time() + 60)
    with watcher(store) as each:
        each.run(30)
        each.run(5, "Standing intruder")
        store.change(snoozed_until_s=0)
        each.run(5)
    assert len(heard) == 1


def test_a_camera_has_one_watcher(store):
    second = CameraPipeline(store, WatchedCamera(FIXED, "Hall"), WatchOptions())
    with (
        watcher(store),
        contextlib.closing(second),
        pytest.raises(LobulaError, match="another Lobula"),
    ):
        second.open()


def test_an_ended_watch_is_freed_without_a_collection(store, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    remains = []
    for _ in range(3):
        with watcher(store) as each:
            each.run(5)
        remains.append((weakref.ref(each.pipeline), weakref.ref(each.room)))
    # Loading the kernels may keep the first, and the store its latest reader.
    eventually(lambda: all(part() is None for part in remains[1]))


def test_retention_goes_by_the_stored_limits_from_the_start(workspace):
    with workspace.database() as database:
        write_settings(database, keep_days=365)
        AlarmTable(workspace, database).save(
            Alarm("old", "", "", AlarmKind.LOST, time.time() - 60 * 86400)
        )
    for _ in range(5):
        with contextlib.closing(AlarmStore(workspace, print)) as store:
            store.change(sound=False)
            store.flush()
            store.flush()
    assert len(stored_alarms(workspace)) == 1


def test_a_restart_is_armed_from_its_first_frames(store, workspace):
    with watcher(store) as each:
        each.run(30)
    with watcher(store, learn_frames=None) as each:
        each.run(3, "Standing intruder")
    assert [alarm.kind for alarm in stored_alarms(workspace)] == [AlarmKind.INTRUDER]


def test_a_snooze_still_lists_and_a_false_alarm_ends_it(store, workspace, heard):
    store.change(snoozed_until_s=time.time() + 60)
    with watcher(store) as each:
        each.run(30)
        each.run(5, "Standing intruder")
        (alarm,) = eventually(lambda: stored_alarms(workspace))
        with workspace.database() as database:  # as a window in another process would
            AlarmTable(workspace, database).mark_false(alarm.key)
        eventually(lambda: each.run(1) or not each.pipeline.alarms.ongoing)
        each.run(20)
        assert not each.detections[-1].intruders
    assert not heard
    assert not alarm.acknowledged
    assert [alarm.is_false for alarm in stored_alarms(workspace)] == [True]


def test_a_snooze_does_not_silence_a_lost_stream(store, heard):
    store.change(snoozed_until_s=time.time() + 60)
    with watcher(store) as each:
        each.pipeline.note_silence(5)
    assert [alarm.kind for alarm in heard] == [AlarmKind.LOST]


def test_with_a_disk_that_takes_nothing_the_alarm_is_raised_and_saved_later(workspace, heard):
    workspace.folder.write_text("in the way")
    with contextlib.closing(AlarmStore(workspace, heard.append)) as store, watcher(store) as each:
        each.run(30)
        each.run(5, "Standing intruder")
        eventually(lambda: heard and len(each.faults) == 2)
        assert "cannot be saved" in store.error
        workspace.folder.unlink()
        eventually(lambda: not store.error)
        each.run(60)
        eventually(lambda: [bool(alarm.clip_bytes) for alarm in stored_alarms(workspace)] == [True])


def test_a_dead_broker_delays_nothing_and_the_webhook_hears_once(store, caplog):
    with socket.create_server(("127.0.0.1", 0)) as gone:
        broker = Address.parse(f"mqtt://me:secret@127.0.0.1:{gone.getsockname()[1]}")
    with (
        WebhookServer() as hook,
        watcher(store, mqtt=broker, webhook=Address.parse(hook.address)) as each,
    ):
        each.run(30)
        each.run(20, "Standing intruder")
        (fault,) = eventually(lambda: hook.posts and each.faults)
    assert "cannot be reached" in fault
    assert "secret" not in fault + caplog.text
    assert [(post["kind"], post["camera"], len(post["box"])) for post in hook.posts] == [
        ("intruder", "Hall", 4)
    ]


class Clock:
    """The computer's, as the table of alarms reads it."""

    def __init__(self, workspace, table):
        self.now_s, self._workspace, self._table = 1.8e9, workspace, table

    def raise_alarm(self, key, **fields):
        self._table.save(alarm := Alarm(key, "", "", AlarmKind.INTRUDER, self.now_s, **fields))
        alarm.clip(self._workspace).touch()

    def run(self, days, leap_days=0, keep_bytes=1e9):
        self.now_s += leap_days * 86400
        self._table.prune(30, keep_bytes)
        for _ in range(days):
            self.now_s += 86400
            self._table.prune(30, keep_bytes)


@pytest.fixture
def clock(workspace, monkeypatch):
    (workspace.folder / Place.CLIPS).mkdir(parents=True)
    with workspace.database() as database:
        clock = Clock(workspace, AlarmTable(workspace, database))
        stand_in = SimpleNamespace(time=lambda: clock.now_s)
        monkeypatch.setattr("lobula.controllers.surveillance.store.alarm_table.time", stand_in)
        yield clock


def test_retention_spares_what_is_kept(workspace, clock):
    for key, days in (("old", 1), ("kept", 37), ("big", 1), ("new", 1)):
        clock.raise_alarm(key, clip_bytes=100, kept=key == "kept")
        clock.run(days, keep_bytes=150 if key == "new" else 1e9)
    assert [(each.key, each.clip_bytes) for each in stored_alarms(workspace)] == [
        ("new", 100),
        ("big", 0),
        ("kept", 100),
    ]
    assert sorted(path.stem for path in (workspace.folder / Place.CLIPS).iterdir()) == [
        "kept",
        "new",
    ]


@pytest.mark.parametrize("error_days", [-20_000, -31, 31, 4000])
def test_a_wrong_clock_deletes_nothing_early(workspace, clock, error_days):
    clock.raise_alarm("before")
    clock.run(1, leap_days=error_days)
    clock.raise_alarm("meanwhile")
    clock.run(28, leap_days=-error_days)
    assert len(stored_alarms(workspace)) == 2
    clock.run(3)
    assert [each.key for each in stored_alarms(workspace)] == ["meanwhile"] * (error_days > 0)


def test_a_webhook_gets_every_alarm_once_it_is_back_even_after_a_restart(store, monkeypatch):
    monkeypatch.setattr("lobula.controllers.surveillance.job.outbox.FIRST_RETRY_S", 0.001)
    monkeypatch.setattr(
        "lobula.controllers.surveillance.job.webhook.Webhook.longest_retry_s", 0.001
    )
    with WebhookServer() as hook:
        hook.is_down, address = True, Address.parse(hook.address)
        with watcher(store, webhook=address) as each:
            each.pipeline.note_silence(5)
        with watcher(store, webhook=address) as each:
            each.run(30)
            each.run(5, "Standing intruder")
            eventually(lambda: hook.refusals > 20)
            hook.is_down = False
            eventually(lambda: len(hook.posts) == 2)
        with watcher(store, webhook=address):
            pass
    assert [post["kind"] for post in hook.posts] == ["lost", "intruder"]


def test_an_export_follows_the_filter_and_keeps_names_as_text(workspace, tmp_path):
    with workspace.database() as database:
        table = AlarmTable(workspace, database)
        for number, kind in enumerate((AlarmKind.LOST, AlarmKind.INTRUDER)):
            table.save(Alarm(str(number), "", "=Hall, 'ü'", kind, 1e9))
        table.export(AlarmFilter(AlarmKind.LOST, "=Hall, 'ü'"), tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert (row["camera"], row["kind"]) == ("'=Hall, 'ü'", "lost")


def test_the_service_takes_up_a_saved_camera_once_it_is_let_go(station, store, monkeypatch):
    def tell(line):
        lines.append(line)
        if "another Lobula" in line:
            holder.close()
        elif line == "Hall: armed.":
            raise KeyboardInterrupt

    monkeypatch.setattr(watching, "_RETRY_S", 0)
    (holder := Watcher(store)).run(30)
    assert run(["cameras", "add", FIXED, "--name", "Hall"]) == 0
    eventually(lambda: store.settings.watched)
    lines, sessions = [], {}
    with pytest.raises(KeyboardInterrupt):
        watching.serve_saved_cameras(station, store, WatchOptions(seconds=30), sessions, tell)
    watching.end_watches(sessions.values())
    assert lines[0] == "Hall is left to another Lobula for now."
    assert not sessions[FIXED].patrols
