import csv
import json
import subprocess

import cv2
import pytest

from lobula.app.main import run
from lobula.controllers.station import Station
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.service import watching
from lobula.controllers.surveillance.store.alarms import AlarmKind
from lobula.drivers.registry import open_device
from tests.alarms import stored_alarms, visit_video
from tests.rigs import MjpegServer
from tests.support import LOBULA, eventually
from tests.webhooks import WebhookServer

FIXED = "sim://room?mount=fixed&seed=1"


def test_a_lost_stream_is_an_alarm_and_the_watch_goes_on(station, store, workspace):
    room = open_device(FIXED)
    with MjpegServer(picture=lambda _: room.read().image) as camera:
        connection = station.connect(camera.address)
        session = watching.start_watch(station, store, connection, WatchOptions())
        station.on_close += [session.wait, session.stop]
        eventually(lambda: session.pipeline and session.pipeline.frames > 10)
        camera.mode = "silent"
        eventually(lambda: AlarmKind.LOST in session.pipeline.alarms.ongoing_kinds)
        camera.mode = "live"
        eventually(lambda: not session.pipeline.alarms.ongoing)
        assert session.running
        station.close()
    assert [alarm.kind for alarm in stored_alarms(workspace)] == [AlarmKind.LOST]


def test_a_time_limit_holds_across_a_patrol_that_is_stopped(workspace, store):
    def stop_the_patrol(number, *_):
        if number == 10:
            session.patrol(False)

    with Station(workspace, hurried=True) as station:
        options = WatchOptions(seconds=3, on_frame=stop_the_patrol)
        session = watching.start_watch(station, store, station.connect("sim://room"), options)
        session.wait(20)
        assert (session.running, session.patrols, session.error) == (False, False, "")
    assert session.pipeline.frames == pytest.approx(30, abs=2)


@pytest.mark.parametrize("answers_at_first", [True, False])
def test_a_time_limit_holds_while_a_camera_is_away(station, store, answers_at_first):
    with MjpegServer() as camera:
        camera.mode = "live" if answers_at_first else "refusing"
        connection = station.keep_open(camera.address)
        session = watching.start_watch(station, store, connection, WatchOptions(seconds=0.5))
        station.on_close += [session.wait, session.stop]
        if answers_at_first:
            eventually(lambda: session.pipeline and session.pipeline.frames)
            camera.mode = "silent"
        session.wait(20)
        assert (session.running, session.error) == (False, "")


def test_the_command_reports_each_frame_of_a_video(tmp_path, capsys):
    video, report, masks = visit_video(tmp_path), tmp_path / "report.csv", tmp_path / "masks"
    assert (
        run(
            [
                "watch",
                str(video),
                "--learn-frames",
                "50",
                "--report",
                str(report),
                "--masks",
                str(masks),
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["alarms"] == 1
    rows = list(csv.DictReader(report.read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == list(range(100))
    assert [row["alarm"] for row in rows] == ["0"] * 71 + ["1"] * 19 + ["0"] * 10
    mask = cv2.imread(str(masks / "000080.png"), cv2.IMREAD_GRAYSCALE)
    assert (mask.shape, mask[120, 160], mask[120, 40]) == ((240, 320), 255, 0)
    assert run(["alarms"]) == 0
    assert ": visit.mp4 at 0:00:03." in capsys.readouterr().out
    assert run(["watch", str(video), "--learn-frames", "500"]) == 1
    assert "still being learned" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sim://khepera"], "line camera"),
        (["sim://room", "--mqtt", "me:secret@broker"], "should look like mqtt://"),
        (["sim://room", "--webhook", "hooks.invalid/secret"], "should look like https://"),
        (["sim://room", "sim://park", "--masks", "x"], "single source"),
        (["sim://room", "--mqtt", "mqtt://127.0..1"], "should look like mqtt://"),
        (["sim://room", "--seconds", "1"], "still being learned"),
        (["nowhere.mp4"], "no such file"),
    ],
)
def test_bad_input_is_named(arguments, cause, capsys):
    assert run(["watch", *arguments]) == 1
    assert cause in (said := capsys.readouterr().err)
    assert "secret" not in said


def test_a_refused_password_is_an_alarm_and_is_not_tried_over_and_over(capsys):
    with MjpegServer() as camera, WebhookServer() as hook:
        camera.mode = "refusing"
        address = camera.address.replace("//", "//me:secret@")
        assert run(["watch", address, "--webhook", hook.address]) == 1
    assert "wants the right name and password" in capsys.readouterr().err
    assert [post["kind"] for post in hook.posts] == ["lost"]
    assert camera.sent < 5


def test_two_cameras_of_one_server_get_two_names_and_no_secret(workspace, capsys):
    room = open_device(FIXED).read().image
    with MjpegServer(picture=lambda number: room + number % 2) as camera:
        place = f"127.0.0.1:{camera.server_port}"
        addresses = [f"http://me:s3cret#?/@{place}/s3cret?token=s3cret{end}" for end in "ab"]
        assert run(["watch", *addresses, "--learn-frames", "10", "--seconds", "1.5"]) == 0
    said = capsys.readouterr().err
    assert {f"Camera {n} at {place}: armed." for n in (1, 2)} <= set(said.splitlines())
    files = [path.read_bytes() for path in workspace.folder.glob("lobula.*")]
    assert b"s3cret" not in b"".join([said.encode(), *files])


@pytest.mark.slow
def test_a_kill_loses_no_raised_alarm(tmp_path, workspace):
    command = [*LOBULA, "watch", str(visit_video(tmp_path)), "--learn-frames", "50"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        assert any("Intruder" in line for line in process.stderr)
        process.kill()
    assert len(stored_alarms(workspace)) == 1
