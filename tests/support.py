"""What many tests share."""

import contextlib
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import psutil

from lobula.controllers.devices.connection import Host
from lobula.controllers.loop import Job
from lobula.drivers.bodies import BODIES
from lobula.drivers.device import Actuator, Command, Description, Device, Reading
from lobula.drivers.errors import DeviceError

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
LOBULA = [sys.executable, "-m", "lobula"]
PATIENCE_S = 30
AHEAD = Command(0.5, 0.5)
STRIPED_ROBOTS = [name for name, body in BODIES.items() if not body.sees_pictures]


def eventually(condition, message="it never happened"):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, message
        time.sleep(0.005)
    return result


def guardians():
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [child] * ("guardian" in str(child.cmdline()))
    return found


def write_video(path, images, rate_hz=20):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate_hz, {"crf": "5", "preset": "ultrafast"})
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def striped_image(shift=0, height=48, width=64):
    row = (np.arange(width) + shift) // 8 % 2 * 255
    return np.broadcast_to(row[None, :, None], (height, width, 3)).astype(np.uint8)


class FakeRobot(Device):
    """It notes what it is told, and can be made to hang or fail."""

    def __init__(self, actuators=(Actuator.DRIVE,), rate_hz=100, sensors=None):
        self.description = Description("Fake", rate_hz, True, frozenset(actuators), speed_limit=1)
        self.sensors = sensors or {}
        self.commands = []
        self.closed = self.broken = False
        self.answering = threading.Event()
        self.answering.set()

    def read(self):
        self.answering.wait(PATIENCE_S)
        if self.broken:
            raise DeviceError("The cable is out.")
        return Reading(striped_image(), dict(self.sensors))

    def write(self, command):
        self.commands.append(command)

    def close(self):
        self.closed = True


class FakeHost(Host):
    def __init__(self, robot):
        self.robot = robot

    def open(self, address):
        return self.robot

    def guard(self, address):
        return lambda stop_is_owed: None


class Cruise(Job):
    title, rate_hz = "Cruise", 50

    def __init__(self):
        self.then = lambda: None

    def prepare(self, description):
        return frozenset({Actuator.DRIVE})

    def step(self, reading, description):
        self.then()
        return AHEAD
