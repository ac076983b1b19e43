"""The copied program, without Lobula's libraries: on gpiozero's pins and in DonkeyCar's loop."""

import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.driving.job import Steady
from lobula.controllers.station import Station
from lobula.drivers.device import Command
from lobula.drivers.registry import open_device
from tests.outside.environments import python_with
from tests.outside.isolation import isolated
from tests.support import LOBULA, PATIENCE_S, ROOT, eventually

pytestmark = pytest.mark.outside

HERE = Path(__file__).parent
ON_LOOPBACK = ("--listen", "127.0.0.1", "--port", "0")
DONKEYCAR = ("donkeycar==5.3.0", "numpy", "pillow", "prettytable", "pyfiglet", "wcwidth")
NEUTRAL = 370


@pytest.fixture
def folder(tmp_path):
    assert run(["rover", "--out", str(tmp_path / "pi")]) == 0
    return tmp_path / "pi"


class Robot:
    """A program that prints its port, and its outputs as they change."""

    def __init__(self, process, key):
        self.process, self.outputs, self.history, self.address = process, {}, [], None
        self._key = key

    def listen(self):
        for line in self.process.stdout:
            if line.startswith("{"):
                self.history.append(change := json.loads(line))
                self.outputs = self.outputs | change
            elif port := re.search(r"Waiting for Lobula on port (\d+)", line):
                self.address = f"lobula+tcp://127.0.0.1:{port[1]}?key={self._key}"
            else:
                print(line, end="")

    @property
    def live_pins(self):
        return {pin: level for pin, level in self.outputs.items() if level}


@contextmanager
def started(folder, *line):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, **streams) as process:
        robot = Robot(process, (folder / "lobula_rover.key").read_text().strip())
        (listener := threading.Thread(target=robot.listen)).start()
        try:
            eventually(lambda: robot.address or process.poll() is not None)
            assert robot.address
            yield robot
        finally:
            process.kill()
            listener.join()


def on_mock_pins(folder, options):
    python, program = python_with("gpiozero", "gpiozero"), folder / "lobula_rover.py"
    return python, HERE / "rover_on_mock_pins.py", program, *ON_LOOPBACK, *options.split()


@pytest.fixture
def pitanq(folder):
    with started(folder, *on_mock_pins(folder, "--pitanq")) as robot:
        yield robot


@pytest.fixture
def car(folder):
    if sys.version_info[:2] != (3, 11):
        pytest.skip("DonkeyCar 5.3 installs only on Python 3.11")
    python = python_with("donkeycar", "--no-deps", *DONKEYCAR)
    with started(folder, python, HERE / "donkey_car.py", folder) as robot:
        yield robot


def drive(station, robot, command):
    connection = station.connect(robot.address)
    connection.wait_open(PATIENCE_S)
    connection.speed_limit = 1.0
    return station.run(Steady("Drive", command), connection)


@pytest.fixture
def station(workspace):
    """With no guardians, which would wait for ever for a robot whose program has ended."""
    with Station(workspace) as station:
        station.guard = lambda _: lambda stop_is_owed: None
        yield station


def test_two_motors_with_enable_pins_and_the_watchdog(folder):
    line = on_mock_pins(folder, "--left 17 18 4 --right 22 23 5")
    with started(folder, *line) as robot, closing(open_device(robot.address)) as rover:
        assert not rover.description.camera_address
        rover.write(Command(0.25, -1))
        eventually(lambda: {"GPIO17": 0.25} in robot.history and {"GPIO23": 1} in robot.history)
        eventually(lambda: robot.live_pins == {"GPIO4": 1, "GPIO5": 1})


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP", "SIGKILL"])
def test_a_pitanq_stops_however_its_program_ends(name, pitanq, station):
    drive(station, pitanq, Command(0.5, -0.25))
    # Header pins 36 and 38, which PiTanq's PiConf.py calls left forward and right backward.
    eventually(lambda: pitanq.live_pins == {"GPIO16": 0.5, "GPIO20": 0.25})
    pitanq.process.send_signal(signal.Signals[name])
    assert pitanq.process.wait(PATIENCE_S) == (-9 if name == "SIGKILL" else 0)
    eventually(lambda: not pitanq.live_pins)


def test_a_hung_station_is_stopped_by_a_guardian_that_has_the_key(folder):
    program = folder / "lobula_rover.py"  # with the watchdog out of the way
    program.write_text(program.read_text().replace("> WATCHDOG_S", "> 1000"))
    with started(folder, *on_mock_pins(folder, "--pitanq")) as robot:
        line = [*LOBULA, "drive", robot.address, "--left", "1", "--right", "1", "--seconds", "60"]
        with subprocess.Popen(line) as station:
            eventually(lambda: robot.live_pins)
            station.send_signal(signal.SIGSTOP)
            try:
                eventually(lambda: not robot.live_pins)
                # Cutting the link sets four pins. The guardian's own two stops set eight more.
                last = max(at for at, change in enumerate(robot.history) if any(change.values()))
                eventually(lambda: len(robot.history) - last > 12)
            finally:
                station.kill()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--left 17 --right 22 23", "two or three pins"),
        ("--left 17 18 --right 17 23", "pins cannot be used"),
        ("--left 99 18 --right 22 23", "pins cannot be used"),
        ("--pitanq --camera pi", "No module named 'picamera2'"),
    ],
)
def test_a_bad_set_up_is_named(folder, options, cause):
    line = on_mock_pins(folder, options)
    done = subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE_S)
    assert (done.returncode != 0, "Traceback" in done.stderr) == (True, False)
    assert cause in done.stderr


def test_a_donkeycar_obeys_lobula_alone_and_stops_when_its_loop_hangs(car, station):
    loop = drive(station, car, Command(0.5, 0))
    eventually(lambda: car.outputs == {"steering": 290, "throttle": 435})
    seen = eventually(lambda: loop.connection.camera and loop.connection.camera.snapshot)
    assert np.allclose(seen.reading.image, (250, 0, 0), atol=6)
    car.process.send_signal(signal.SIGUSR1)
    eventually(lambda: car.outputs["throttle"] == NEUTRAL)
    assert "woke" not in car.outputs
    eventually(lambda: "loop has stalled" in loop.ended_because)
    eventually(lambda: "woke" in car.outputs and car.outputs["steering"] == 375)
    assert car.outputs["throttle"] == NEUTRAL
    drive(station, car, Command(0, -0.5))
    eventually(lambda: (car.outputs["steering"], car.outputs["throttle"]) == (460, 295))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL", "SIGUSR2"])
def test_a_donkeycar_stops_when_it_is_ended_or_a_part_fails(name, car, station):
    drive(station, car, Command(0.5, 0.5))
    eventually(lambda: car.outputs["throttle"] == 435)
    car.process.send_signal(signal.Signals[name])
    car.process.wait(PATIENCE_S)
    eventually(lambda: car.outputs["throttle"] == NEUTRAL)


_SEARCH = """
import threading
from lobula.drivers import discovery
from lobula.drivers.robots.rover_search import search
from lobula.resources.firmware.lobula_rover import RoverServer
from tests.outside.isolation import is_isolated

assert is_isolated()
rover = RoverServer(bytes(16), lambda *_: None, None, "Pi", listen="127.255.255.255")
threading.Thread(target=rover.serve, daemon=True).start()
print(search(["127.0.0.1"], ("127.255.255.255", rover.port)))
print(discovery.raspberry_pi_rovers())  # it is not listening to the whole network
"""


def test_a_broadcast_finds_the_robot_in_a_network_of_its_own():
    said = subprocess.check_output(isolated(sys.executable, "-c", _SEARCH), cwd=ROOT, text=True)
    assert said.splitlines() == ["{'127.0.0.1:7580': 'Pi'}", "[]"]
