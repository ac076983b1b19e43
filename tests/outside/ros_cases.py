"""The station against real rclpy nodes. test_ros.py runs these, in a network of their own."""

import json
import math
import signal
import subprocess
import time
from contextlib import closing

import cv2
import numpy as np
import psutil
import pytest

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.driving.job import Steady
from lobula.drivers import discovery
from lobula.drivers.emulators.catalogue import emulate
from lobula.drivers.registry import open_device
from tests.outside.isolation import is_isolated
from tests.outside.ros_rig import DOMAIN, RosRobot
from tests.support import AHEAD, LOBULA, Cruise, eventually

ADDRESS = f"ros2://{DOMAIN}"
RED = [255, 0, 0]


@pytest.fixture(scope="session")
def _compiled_kernels():
    """In place of the one that compiles every job's."""


@pytest.fixture(autouse=True)
def _apart(monkeypatch, tmp_path):
    assert is_isolated(), "ROS 2 would announce itself on a real network"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


@pytest.fixture
def start():
    robots = []

    def start(**choices):
        robots.append(RosRobot(**choices))
        return robots[-1]

    yield start
    for robot in robots:
        robot.kill()


def connect(station, address=ADDRESS):
    (connection := station.connect(address)).wait_open()
    return connection


def test_a_robot_is_sensed_in_silence_and_then_driven_and_stopped(start, station):
    robot, connection = start(), connect(station)
    reading = eventually(lambda: (r := connection.snapshot.reading).image is not None and r)
    assert reading.image.shape == (48, 64, 3)
    assert reading.image[0, 0].tolist() == RED
    assert reading.sensors == pytest.approx(
        {"x": 1.5, "y": -2, "heading": 30, "speed": 0, "turn_rate": 0, "range": 1.25}
        | {"battery": 50, "battery_voltage": 12}
    )
    assert not connection.description.has_watchdog
    assert not robot.commands, "somebody else may be driving it"

    loop = station.run(Cruise(), connection)
    eventually(lambda: connection.snapshot.reading.sensors["speed"] == pytest.approx(0.075))
    onlooker = start(parts=[])
    eventually(lambda: len(onlooker.commands) > 10)
    assert loop.running, "a new listener is no restart"
    station.stop.press()
    eventually(lambda: not (robot.moving or connection.may_be_moving))
    connection.wait_snapshot(connection.snapshot.number + 3, 5)
    count = len(robot.commands)
    connection.wait_snapshot(connection.snapshot.number + 5, 5)
    station.close()
    assert len(robot.commands) == count, "it is silent again, also on leaving"


def test_a_stamped_best_effort_robot_with_a_wrong_clock_from_the_command_line(start, tmp_path):
    cv2.imwrite(jpeg := str(tmp_path / "red.jpg"), np.full((24, 32, 3), RED[::-1], np.uint8))
    other = start(namespace="other", parts=["odom", "scan"])
    robot = start(
        namespace="rover",
        drive="TwistStamped",
        best_effort=True,
        deadline_s=1,
        parts=["odom", "sonar", "raw"],
        jpegs=[jpeg],
        clock_ahead_s=3600,
    )
    line = f"drive {ADDRESS}/rover?speed=2&turn=90 --left 0 --right 1 --seconds 1 --json"
    more = ["--speed-limit", "100", "--record", path := tmp_path / "a.mcap"]
    done = subprocess.run([*LOBULA, *line.split(), *more], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["sensors"]["range"] == 0.75
    assert (robot.commands[0]["forward"], robot.commands[0]["turn"]) == (1, math.radians(45))
    assert all(abs(command["age_s"]) < 5 for command in robot.commands)
    assert not robot.moving
    assert not other.commands
    with closing(open_device(str(path))) as recording:
        while (image := recording.read().image) is None:
            pass
    assert image.shape == (24, 32, 3), "the compressed topic is preferred"
    assert image[0, 0] == pytest.approx(RED, abs=5)

    assert [each.address() for each in discovery.ros_robots(DOMAIN)] == [
        f"{ADDRESS}/other",
        f"{ADDRESS}/rover",
    ]


@pytest.mark.parametrize("choices", [{}, {"best_effort": True, "parts": []}])
def test_the_guardian_stops_it_after_a_kill(start, choices):
    robot = start(**choices)
    line = f"drive {ADDRESS} --left 1 --right 1 --seconds 60"
    with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(robot.commands) > 5)
        children = psutil.Process(process.pid).children()
        process.kill()
    try:
        eventually(lambda: not robot.moving)
        assert not psutil.wait_procs(children, 20)[1], "the guardian knows that it got through"
    finally:
        for child in filter(psutil.Process.is_running, children):
            child.kill()


def test_a_restarted_robot_gets_a_stop_and_nothing_else(start, station):
    robot, connection = start(), connect(station)
    loop = station.run(Cruise(), connection)
    eventually(lambda: robot.moving)
    robot.kill()
    eventually(lambda: connection.state is LinkState.LOST and not loop.running)
    assert connection.owes_stop
    again = start(parts=["odom"])
    eventually(lambda: connection.state is LinkState.CONNECTED and again.commands)
    start(parts=["raw"], drive="")  # its camera is slower to start
    eventually(lambda: connection.snapshot.reading.image is not None)
    assert not any(command["forward"] for command in again.commands)
    station.close()


def test_a_robot_with_nothing_to_say_is_lost_only_when_the_link_is_cut(start, station):
    robot, connection = start(parts=[]), connect(station)
    loop = station.run(Steady("The drive", AHEAD), connection)
    connection.wait_snapshot(40, 10)
    assert loop.running
    assert robot.moving
    subprocess.run(["ip", "link", "set", "lo", "down"], check=True)
    try:
        eventually(lambda: connection.state is LinkState.LOST)
        time.sleep(1)  # for the stop on closing to fail too
        assert connection.owes_stop
        assert robot.moving
    finally:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    eventually(lambda: connection.state is LinkState.CONNECTED and not robot.moving)
    robot.process.send_signal(signal.SIGSTOP)
    eventually(lambda: connection.state is LinkState.LOST)
    assert not connection.owes_stop
    station.close()


def test_a_wrong_message_type_domain_or_interface_is_named_in_one_line(start):
    start(drive="Range")
    line = [*LOBULA, "drive", "--left", "1", "--right", "1", "--seconds", "1"]
    expected = {
        ADDRESS: "/cmd_vel carries sensor_msgs/msg/Range",
        "ros2://8": "No ROS 2 program answers in domain 8",
        f"{ADDRESS}?interface=absent0": "'absent0'",
    }
    runs = [subprocess.Popen([*line, each], stderr=subprocess.PIPE, text=True) for each in expected]
    for run, words in zip(runs, expected.values(), strict=True):
        (said,) = run.communicate()[1].splitlines()
        assert run.returncode
        assert words in said


def test_the_emulator_drives_and_is_held_to_loopback(station):
    with closing(emulate("ros2", seed=1)) as emulator:
        connection = connect(station, emulator.address)
        eventually(lambda: connection.snapshot.reading.image is not None)
        before = connection.snapshot.reading.sensors
        station.run(Cruise(), connection)
        eventually(lambda: connection.snapshot.reading.sensors["x"] > before["x"] + 0.1)
        assert before["battery"] == 100
        sockets = subprocess.run(["ss", "-Huan"], capture_output=True, text=True).stdout
        places = [line.split()[3].rpartition(":")[0] for line in sockets.splitlines()]
        assert set(places) == {"127.0.0.1", "0.0.0.0%lo"}
        station.close()
