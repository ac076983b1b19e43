"""What goes wrong with real links, and what the station does about it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
import wakepy

from lobula.controllers import awake
from lobula.controllers.devices.connection import LinkState
from lobula.controllers.devices.device_loop import STALLED
from lobula.controllers.devices.gamepad import Gamepad
from lobula.controllers.devices.heartbeat import Heartbeat
from lobula.controllers.devices.tuning import Tuning
from lobula.drivers.arrivals import FIRST_SILENCE_S
from lobula.drivers.device import STOP, Actuator, Command
from lobula.drivers.registry import open_device
from tests.rigs import MjpegServer, number_in, virtual_gamepad
from tests.support import LOBULA, PATIENCE_S, Cruise, eventually, guardians


def cruise(station, robot, camera=""):
    connection = station.connect(robot.address)
    connection.wait_open()
    station.retune(connection, Tuning(camera=camera))
    loop = station.run(Cruise(), connection)
    eventually(lambda: robot.moving)
    return connection, loop


def readings_pass(connection, count=3):
    seen = connection.snapshot.number
    eventually(lambda: connection.snapshot.number >= seen + count)


@pytest.mark.parametrize(
    ("name", "tcp"), [("khepera", False), ("epuck", True), ("lobula", False), ("pitanq", True)]
)
def test_a_pulled_cable_is_lost_then_found_and_nothing_is_replayed(station, bench, name, tcp):
    robot = bench(name, tcp=tcp)
    connection, loop = cruise(station, robot)
    connection.speed_limit = 1.0
    connection.arbiter.manual(Actuator.DRIVE, Command(1, 1))
    eventually(lambda: robot.world.command.left > 0.9)
    robot.unplug()
    eventually(lambda: connection.state is LinkState.LOST and not loop.running)
    assert connection.owes_stop == (name in ("epuck", "pitanq"))
    assert "Lost" in station.events.get(timeout=5).message

    robot.heard.clear()
    robot.plug_in()
    eventually(lambda: connection.state is LinkState.CONNECTED)
    readings_pass(connection)
    assert set(robot.heard) == {STOP}
    assert (connection.owes_stop, connection.error) == (False, "")


@pytest.mark.parametrize("name", ["khepera", "epuck", "lobula"])
def test_a_robot_whose_replies_are_lost_is_still_stopped(station, bench, name):
    robot = bench(name)
    connection, _ = cruise(station, robot)
    robot.wire.tamper = lambda reply: b""
    eventually(lambda: connection.state is LinkState.LOST and robot.heard[-1] == STOP)
    robot.wire.tamper = lambda reply: reply
    eventually(lambda: connection.state is LinkState.CONNECTED)


def test_giving_up_on_a_robot_that_may_be_moving_is_announced(station, bench):
    connection, _ = cruise(station, robot := bench("epuck"))
    robot.unplug()
    station.events.get(timeout=5)
    station.disconnect(connection)
    assert "Switch it off" in station.events.get(timeout=5).message
    station.close()
    robot.plug_in()
    eventually(lambda: not robot.moving and not guardians(), "the guardian goes on trying")


def test_200_connections_leak_nothing(station, bench):
    robot, process = bench(paced=False), psutil.Process()

    def cycle(wait):
        connection = station.connect(robot.address)
        if wait:
            connection.wait_open()
        station.disconnect(connection)
        return connection

    def held():
        cycle(wait=True).close()
        return threading.active_count(), process.num_fds(), len(process.children())

    before = held()
    for count in range(200):
        cycle(wait=count % 4)
    assert held() == before


@pytest.mark.parametrize("name", ["khepera", "epuck", "pitanq"])
def test_the_guardian_stops_a_robot_whose_station_is_killed(bench, name):
    robot = bench(name)
    line = f"drive {robot.address} --left 1 --right 1 --seconds 60 --speed-limit 100"
    with subprocess.Popen(
        [*LOBULA, *line.split()], stderr=subprocess.DEVNULL, process_group=0
    ) as drive:
        eventually(lambda: robot.moving)
        (guardian,) = psutil.Process(drive.pid).children()
        os.killpg(drive.pid, signal.SIGKILL)
    eventually(lambda: robot.heard[-1] == STOP and has_ended(guardian))


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("tcp", [False, True])
def test_the_robot_of_a_suspended_station_is_stopped_and_its_job_ends(bench, tcp):
    robot = bench("epuck", tcp=tcp)
    line = f"drive {robot.address} --left 1 --right 1 --seconds 60"
    with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.PIPE) as drive:
        try:
            eventually(lambda: robot.moving)
            drive.send_signal(signal.SIGSTOP)
            eventually(lambda: not robot.moving)
        finally:
            drive.send_signal(signal.SIGCONT)
        assert b"Traceback" not in drive.stderr.read()
    assert drive.returncode
    assert not robot.moving


def test_a_station_that_wakes_in_mid_command_does_not_send_it_again(bench):
    robot, suspended = bench(), threading.Event()
    line = f"drive {robot.address} --left 1 --right 1 --seconds 60"
    with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.PIPE) as drive:

        def suspend(reply):
            if robot.moving and not suspended.is_set():
                drive.send_signal(signal.SIGSTOP)
                suspended.set()
            return reply

        robot.wire.tamper = suspend
        try:
            eventually(lambda: suspended.is_set() and robot.heard[-1] == STOP)
            robot.heard.clear()
        finally:
            drive.send_signal(signal.SIGCONT)
        assert b"Traceback" not in drive.stderr.read()
    assert set(robot.heard) == {STOP}


def test_a_killed_guardian_is_replaced_and_stops_a_robot_whose_link_thread_hangs(station, bench):
    connection, loop = cruise(station, robot := bench("epuck"))
    (first,) = guardians()
    first.kill()
    eventually(lambda: set(guardians()) - {first})
    hang = threading.Event()
    station.published = lambda *_: hang.wait(PATIENCE_S)
    eventually(lambda: not robot.moving)
    robot.heard.clear()
    hang.set()
    loop.wait()
    readings_pass(connection)
    assert loop.ended_because == STALLED
    assert set(robot.heard) == {STOP}


def test_a_robot_with_a_watchdog_is_still_sent_the_stop_that_it_is_owed(station, bench):
    connection, _ = cruise(station, robot := bench("lobula", tcp=True))
    robot.unplug()
    station.close()
    assert not connection.owes_stop
    robot.heard.clear()
    robot.plug_in()
    eventually(lambda: STOP in robot.heard and not guardians())


def test_a_waiting_guardian_gives_way_to_a_later_station(station, bench):
    connection, _ = cruise(station, robot := bench("lobula"))
    robot.wire.tamper = lambda reply: b""
    station.disconnect(connection)
    connection.close()
    (waiting,) = guardians()
    robot.heard.clear()
    eventually(lambda: robot.heard, "it holds the port for a try")
    waiting.suspend()
    robot.wire.tamper = lambda reply: reply
    later = station.connect(robot.address)
    threading.Timer(0.1, waiting.resume).start()
    later.wait_open()
    station.run(Cruise(), later)
    eventually(lambda: robot.moving)
    robot.heard.clear()
    eventually(lambda: has_ended(waiting))
    assert STOP not in robot.heard


def test_a_guardian_stands_down_once_another_station_has_the_robot(station, bench):
    connection, _ = cruise(station, robot := bench("lobula"))
    robot.wire.tamper = lambda reply: b""
    connection.close()
    robot.heard.clear()
    eventually(lambda: robot.heard)
    with contextlib.closing(Heartbeat(connection.address)) as heartbeat:
        heartbeat.beat(may_be_moving=True)
        eventually(lambda: not guardians())
        assert heartbeat.last_s, "it has not called the robot stopped"


def test_a_guardian_ends_with_its_pseudo_terminal(station, bench, tmp_path):
    robot = bench("lobula")
    robot.address = robot.address.replace(str(link := tmp_path / "tty0"), str(link.resolve()))
    connection, _ = cruise(station, robot)
    robot.unplug()
    connection.close()
    assert connection.may_be_moving
    eventually(lambda: not guardians())


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP"])
def test_a_signal_stops_the_robot_before_the_command_ends(bench, ending):
    robot = bench()
    line = f"drive {robot.address} --left 1 --right 1 --seconds 60"
    with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.PIPE) as drive:
        eventually(lambda: robot.moving)
        drive.send_signal(getattr(signal, ending))
        assert b"Traceback" not in drive.stderr.read()
    assert drive.returncode
    assert not robot.moving


def test_only_a_real_robot_has_a_guardian(station, bench):
    station.connect("sim://khepera").wait_open()
    assert not guardians()
    (connection := station.connect(bench().address)).wait_open()
    eventually(guardians)
    connection.close()
    assert not guardians()


@pytest.mark.parametrize("freeze", ["silent", "repeat"])
def test_a_frozen_stream_is_stale_and_stops_the_robot_that_steers_by_it(station, bench, freeze):
    with MjpegServer() as server:
        connection, _ = cruise(station, robot := bench(), camera=server.address)
        assert connection.snapshot.reading.image.shape == (48, 64, 3)
        server.mode = freeze
        eventually(lambda: connection.eye.is_stale and not robot.moving)
        readings_pass(connection)
        assert connection.eye.is_stale
        assert (robot.moving, connection.is_stale) == (False, False)
        server.mode = "live"
        eventually(lambda: not connection.eye.is_stale)
        station.disconnect(connection)
        assert station.connections == (), "the camera was opened for the robot alone"


def test_a_camera_that_is_only_watched_may_show_one_picture_for_ever(station):
    with MjpegServer(rate_hz=100) as server:
        server.mode = "repeat"
        (camera := station.connect(server.address)).wait_open()
        readings_pass(camera, 70)
        assert (camera.is_stale, camera.pictures_overdue) == (False, False)


def test_a_camera_that_falls_silent_is_overdue_and_lost(station, monkeypatch):
    monkeypatch.setattr("lobula.drivers.arrivals._LEAST_SILENCE_S", 0.2)
    with MjpegServer() as server:
        (camera := station.connect(server.address)).wait_open()
        readings_pass(camera, 6)
        server.mode, silent_s = "silent", time.monotonic()
        eventually(lambda: camera.pictures_overdue and camera.state is LinkState.LOST)
        assert time.monotonic() - silent_s < FIRST_SILENCE_S
        server.mode = "live"
        eventually(lambda: not camera.pictures_overdue)


def test_a_kept_camera_whose_password_is_refused_is_lost_and_tried_seldom(station):
    with MjpegServer() as server:
        server.mode = "refusing"
        camera = station.keep_open(server.address)
        eventually(lambda: camera.state is LinkState.LOST)
        tries = server.sent
        time.sleep(0.4)
        assert (camera.refused, server.sent) == (True, tries)
        server.mode = "live"
        camera.wake.set()
        eventually(lambda: camera.state is LinkState.CONNECTED)
        assert not camera.refused


def test_an_outside_camera_that_is_late_is_waited_for(station, bench):
    (connection := station.connect(bench().address)).wait_open()
    with MjpegServer() as server:
        server.mode = "closed"
        station.retune(connection, Tuning(camera=server.address))
        eventually(lambda: connection.eye.error)
        server.mode = "live"
        eventually(lambda: connection.snapshot.reading.image is not None)


def test_a_slow_reader_gets_the_newest_frame():
    with (
        MjpegServer(rate_hz=100) as server,
        contextlib.closing(open_device(server.address)) as stream,
    ):
        stream.read()
        eventually(lambda: server.sent > 60)
        server.mode = "repeat"
        time.sleep(0.2)
        assert number_in(stream.read().image) == server.sent % 256


@pytest.fixture
def gamepad(station):
    connection = station.connect("sim://khepera")
    with virtual_gamepad() as (tilt, unplug):
        gamepad = Gamepad(lambda: station.current)
        gamepad.window_has_focus = True
        gamepad.enable(True)
        eventually(lambda: gamepad._armed_for)
        tilt(0, 1)
        eventually(lambda: connection.arbiter.command() == Command(1, 1))
        yield gamepad, tilt, unplug
        gamepad.close()


def test_a_gamepad_unplugged_at_full_throttle_stops(station, gamepad):
    gamepad, _, unplug = gamepad
    unplug()
    eventually(lambda: gamepad.status == "None is plugged in.")
    assert not station.under_command


def test_after_a_stop_the_gamepad_must_be_centred_first(station, gamepad):
    gamepad, tilt, _ = gamepad
    station.stop.press()
    station.stop.release()
    readings_pass(station.current)
    assert not station.under_command
    tilt(0.05, -0.1)
    eventually(lambda: gamepad._armed_for)
    tilt(1, 0)
    eventually(lambda: station.current.arbiter.command() == Command(1, -1))


def test_without_its_extra_the_gamepad_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "sdl2", None)
    (gamepad := Gamepad(lambda: None)).enable(True)
    eventually(lambda: not gamepad.enabled)
    assert "`gamepad` extra" in gamepad.status


def test_the_computer_is_kept_awake_while_a_job_runs(station, monkeypatch):
    holds = []

    @contextlib.contextmanager
    def running(on_fail):
        holds.append(on_fail)
        yield
        holds.pop()

    monkeypatch.setattr(awake, "GRACE_S", 0)
    monkeypatch.setattr(wakepy.keep, "running", running)
    loop = station.run(Cruise(), station.connect("sim://khepera"))
    eventually(lambda: holds)
    loop.stop()
    eventually(lambda: not holds)


def test_an_emulated_blimp_holds_its_height_through_the_real_driver(station, bench):
    robot = bench("lobula-blimp")
    robot.world.body.fleet.robots["height_m"] = 0.5
    connection, _ = cruise(station, robot)
    eventually(lambda: robot.world.command.lift > 0.5)
    robot.world.body.fleet.robots["height_m"] = 2.5
    eventually(lambda: robot.world.command.lift < -0.5)
    station.stop.press()
    eventually(lambda: robot.heard[-1] == STOP and not connection.hover.engaged)
