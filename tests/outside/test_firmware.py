"""The reference sketch, compiled for an Uno and run in simavr, behind the real driver."""

import subprocess
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

from lobula.drivers.device import Actuator, Command
from lobula.drivers.registry import open_device
from lobula.drivers.robots.lobula_protocol import SET, Frame
from lobula.resources import SKETCH
from tests.outside.arduino import Workshop
from tests.support import eventually

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("arduino"), "board.c")

    @contextmanager
    def board(robot):
        line = [workshop.board, workshop.build(SKETCH, f"-DROBOT={robot}")]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            terminal = next(line for line in process.stdout if "terminal" in line).split()[-1]
            outputs = []
            lines = (list(map(int, line.split())) for line in process.stdout)
            (reader := threading.Thread(target=lambda: list(map(outputs.append, lines)))).start()
            try:
                with closing(open_device(f"lobula+serial://{terminal}")) as device:
                    yield device, outputs
            finally:
                process.kill()
                reader.join()

    return board


def test_the_rover_drives_senses_and_stops_by_its_watchdog(board):
    with board("ROVER") as (device, outputs):
        assert device.description.actuators == {Actuator.DRIVE, Actuator.PAN_TILT}
        assert device.description.has_watchdog
        reading = device.read()
        assert np.array_equal(reading.image, [2 * np.arange(128)]), "192 is escaped on the wire"
        expected = {"bumper_front_left": 1, "bumper_front_right": 0, "battery": 49, "range": 1.295}
        assert {name: reading.sensors[name] for name in expected} == pytest.approx(
            expected, rel=0.03
        )

        device.write(Command(0.5, -1))
        started_ms = eventually(lambda: outputs[-1][1:3] == [127, -255] and outputs[-1][0])
        spoiled = bytearray(Frame(SET, 1, b"\x01" * 8).encode())
        spoiled[4] ^= 1
        while outputs[-1][1:3] != [0, 0]:  # neither readings nor bad frames feed the watchdog
            device._link.send(bytes(spoiled) + b"x" * 40)
            device.read()
            assert outputs[-1][1] in (0, 127)
        assert 495 <= outputs[-1][0] - started_ms <= 560  # by the chip's own clock


def test_the_blimp_has_lift_and_an_anemometer(board):
    with board("BLIMP") as (device, outputs):
        eventually(lambda: device.read().sensors["airspeed"] == pytest.approx(0.25, abs=0.01))
        assert device.read().sensors["altitude"] == pytest.approx(1.295, rel=0.03)
        device.write(Command(lift=-0.2))
        eventually(lambda: outputs[-1][1:4] == [0, 0, -51])
        device.write(Command())
        eventually(lambda: outputs[-1][1:4] == [0, 0, 0])


def test_the_gimbal_turns_its_servos_to_their_limits(board):
    with board("GIMBAL") as (device, outputs):
        assert device.read().image is None
        while device.read().sensors["pan"] < 90:
            device.write(Command(pan=1, tilt=-1))
        eventually(lambda: outputs[-1][4:] == [2500, 1000])
