import threading
import time

import pytest

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.devices.device_loop import STALLED
from lobula.controllers.loop import ControlLoop
from lobula.controllers.safety import EmergencyStop
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Actuator, Command, Reading
from lobula.drivers.errors import DeviceError
from tests.support import AHEAD, Cruise, FakeHost, FakeRobot, eventually, striped_image, write_video


@pytest.fixture
def stop():
    return EmergencyStop()


@pytest.fixture
def connect(stop):
    made = []

    def connect(robot):
        made.append(Connection(Address("fake", ""), stop, FakeHost(robot)))
        made[-1].wait_open()
        return made[-1]

    yield connect
    for connection in made:
        connection.close()


@pytest.fixture
def cruising(connect):
    robot = FakeRobot()
    loop = ControlLoop(Cruise(), connect(robot))
    eventually(lambda: robot.commands[-1] == AHEAD)
    yield robot, loop
    loop.stop()


def test_a_connection_begins_and_ends_with_a_stop(cruising):
    robot, loop = cruising
    loop.connection.close()
    loop.wait()
    assert robot.commands[0] == robot.commands[-1] == STOP
    assert robot.closed
    assert (loop.connection.state, loop.ended_because) == (LinkState.DISCONNECTED, "")


def test_a_lost_link_ends_the_job_and_still_tries_a_stop(cruising):
    robot, loop = cruising
    robot.broken = True
    loop.wait()
    eventually(lambda: loop.connection.state is LinkState.LOST)
    assert loop.ended_because == "The cable is out."
    eventually(lambda: robot.commands[-1] == STOP)


def test_a_hung_job_stops_the_robot(cruising):
    robot, loop = cruising
    hang = threading.Event()
    loop.job.then = hang.wait
    eventually(lambda: robot.commands[-1] == STOP)
    hang.set()


def test_a_job_that_raises_stops_the_robot(cruising, caplog):
    robot, loop = cruising
    loop.job.then = lambda: 1 / 0
    loop.wait()
    eventually(lambda: robot.commands[-1] == STOP)
    assert "ZeroDivisionError" in loop.ended_because
    assert "Traceback" in caplog.text


def test_stale_readings_give_no_commands(cruising):
    robot, loop = cruising
    robot.answering.clear()
    eventually(lambda: loop.connection.is_stale and loop.connection.arbiter.command() == STOP)
    robot.answering.set()


def test_a_slow_job_moves_nothing_by_its_old_picture(connect, caplog):
    robot, job = FakeRobot(), Cruise()
    job.then = lambda: time.sleep(0.55)
    loop = ControlLoop(job, connection := connect(robot))
    eventually(lambda: len(loop.step_times_s) == 2)
    assert connection.arbiter.command() == STOP
    loop.stop()
    assert set(robot.commands) == {STOP}
    assert "over 0.5 s old" in caplog.text


class Panning(Cruise):
    steers_by_camera = False

    def prepare(self, description):
        return frozenset({Actuator.PAN_TILT})

    def step(self, reading, description):
        return STOP if reading.image is None else Command(pan=0.2)


@pytest.mark.parametrize("job", [Cruise, Panning])
def test_motors_wait_while_their_own_camera_is_frozen(connect, job):
    robot = FakeRobot((Actuator.DRIVE, Actuator.PAN_TILT))
    loop = ControlLoop(job(), connection := connect(robot))
    eventually(lambda: robot.commands[-1] != STOP)
    eventually(lambda: connection.is_stale and robot.commands[-1] == STOP)
    robot.read = lambda: Reading(striped_image(shift=4))
    eventually(lambda: robot.commands[-1] != STOP)
    loop.stop()


@pytest.mark.parametrize("moving", [True, False])
def test_a_job_does_not_go_on_after_the_computer_has_slept(cruising, monkeypatch, moving):
    robot, loop = cruising
    if not moving:
        loop.job.step = lambda *_: STOP
        eventually(lambda: not loop.connection.may_be_moving)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 60)
    eventually(lambda: not loop.running and robot.commands[-1] == STOP)
    assert loop.ended_because == STALLED


def test_the_emergency_stop_ends_a_job_for_good(cruising, stop):
    robot, loop = cruising
    stop.press()
    stop.release()
    loop.wait()
    eventually(lambda: robot.commands[-1] == STOP)
    assert "emergency stop" in loop.ended_because


def test_a_command_does_not_wait_for_the_next_reading(connect):
    robot = FakeRobot(rate_hz=1e-3)
    connection = connect(robot)
    connection.arbiter.manual(Actuator.DRIVE, AHEAD)
    eventually(lambda: AHEAD in robot.commands)
    assert connection.snapshot.number == 0


def test_lift_starts_with_driving_and_ends_with_the_stop(connect, stop):
    robot = FakeRobot((Actuator.DRIVE, Actuator.LIFT), sensors={"altitude": 0.0})
    connection = connect(robot)
    eventually(lambda: connection.snapshot.number > 5)
    assert set(robot.commands) == {STOP}
    connection.arbiter.manual(Actuator.DRIVE, AHEAD)
    eventually(lambda: robot.commands[-1] == Command(lift=1))
    stop.press()
    stop.release()
    seen = connection.snapshot.number
    eventually(lambda: connection.snapshot.number > seen + 5)
    assert robot.commands[-1] == STOP


def test_failed_is_not_lost(station):
    connection = station.connect("sim://nothing")
    with pytest.raises(DeviceError, match="not a known simulator"):
        connection.wait_open()
    assert connection.state is LinkState.FAILED
    assert station.events.empty()


def test_a_station_holds_several_devices_and_opens_each_once(station, tmp_path):
    clip = write_video(tmp_path / "a.mp4", [striped_image()] * 2, rate_hz=100)
    robot, video = station.connect("sim://khepera"), station.connect(str(clip))
    assert video.wait_snapshot(after=5, timeout_s=30), "a video starts again at its end"
    assert station.connect("sim://khepera") is robot is station.current
    station.disconnect(robot)
    assert station.connections == (video,)
    assert station.current is video
