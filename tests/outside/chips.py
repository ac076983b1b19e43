"""An exported pilot, built for this computer and for an Uno, and put in the simulator's loop."""

import ctypes
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np

from lobula.controllers.evolution.service.chip import export_for_chip
from lobula.controllers.outputs import Outputs
from lobula.drivers.bodies import BODIES
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.sim.line_camera.fleet import advance, new_fleet, photograph, pixel_rays
from lobula.drivers.variation import Conditions
from tests.genomes import crosses

PIXELS, CYCLES_PER_MS = 128, 16_000
RANGE_M_PER_COUNT, AIR_M_PER_PULSE = 0.0127, 0.01
STRICT_C = ("gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2")
REPORT = np.dtype(
    [("pixels", "u1", PIXELS), ("speeds", "f4", 2), ("motors", "f4", 2), ("duties", "i4", 3)]
    + [(name, "u4") for name in ("lamp", "stack_bytes", "started_at", "pilot_cycles", "busy")]
)


class HostPilot:
    """The C file as a library. Its state is static, so each pilot loads a copy of its own."""

    def __init__(self, library, seed=1):
        copy = shutil.copy(library, library.with_name(f"{len([*library.parent.iterdir()])}.so"))
        self.library = ctypes.CDLL(copy)
        self.library.pilot_step.restype = ctypes.c_bool
        self.library.pilot_start(seed)

    def step(self, pixels, speeds=(0, 0)):
        """Whether it saw, and the motors."""
        motors, speeds = (ctypes.c_float * 2)(), (ctypes.c_float * 2)(*speeds)
        sees = self.library.pilot_step(np.asarray(pixels, np.uint8).tobytes(), speeds, motors)
        return sees, list(motors)


def for_host(genome, folder, *options):
    """A library in which nothing is private, so that a test can look at its receptors."""
    export_for_chip(genome, Outputs(None), source := folder / "pilot.c")
    source.write_text(source.read_text().replace("static float receptors", "float receptors"))
    line = (*STRICT_C, *options, "-shared", "-fPIC", source, "-o", folder / "pilot.so", "-lm")
    subprocess.run(line, check=True)
    return folder / "pilot.so"


class Uno:
    """The sketch in simavr, with a camera, a range sensor and an anemometer on its pins."""

    def __init__(self, process, flash_bytes, static_bytes):
        self._process, self.flash_bytes, self._static_bytes = process, flash_bytes, static_bytes
        self._reports = []

    def step(self, pixels, height_m=1.5, airspeed_m_s=0.0):
        pulse_us = AIR_M_PER_PULSE / airspeed_m_s * 1e6 if airspeed_m_s else 0
        sensors = np.array([height_m / RANGE_M_PER_COUNT + 0.5, pulse_us]).astype(np.int32)
        self._process.stdin.write(np.asarray(pixels, np.uint8).tobytes() + sensors.tobytes())
        self._process.stdin.flush()
        self._reports.append(np.frombuffer(self._process.stdout.read(REPORT.itemsize), REPORT)[0])
        return self._reports[-1]

    @property
    def reports(self):
        return np.array(self._reports)

    @property
    def memory_bytes(self):
        return self._static_bytes + int(self.reports["stack_bytes"].max())


@contextmanager
def on_an_uno(genome, workshop):
    export_for_chip(genome, Outputs(None), sketchbook=workshop.folder)
    firmware = workshop.build(workshop.folder / "lobula_pilot" / "lobula_pilot.ino")
    symbols = (line.split() for line in workshop.run("avr-nm", firmware).splitlines())
    address = next(words[0] for words in symbols if words[-1] == "pilot_step")
    code, data, zeros = map(int, workshop.run("avr-size", firmware).splitlines()[1].split()[:3])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([workshop.board, firmware, address], **pipes) as process:
        yield Uno(process, code + data, data + zeros)


def trails(robot, steer, seed, cycles=600, delay=0.0):
    """x, y and contact, by lane and cycle. `steer` gets each lane's pixels, and the robots."""
    body = BODIES[robot]
    fleet = new_fleet(body, np.random.default_rng(seed))
    fleet = fleet._replace(conditions=Conditions(delay=delay))
    rays, pixels = pixel_rays(body._replace(pixels=PIXELS)), np.empty((PIXELS, LANES), np.float32)
    steps = []
    for _ in range(cycles):
        photograph(fleet, rays, False, pixels)
        steer(pixels.T.astype(np.uint8, order="C"), fleet.robots)
        advance(fleet)
        steps.append(np.array([fleet.robots[name] for name in ("x_m", "y_m", "contact")]))
    return np.transpose(steps, (2, 0, 1))


def trial_on(uno, robot, seed, cycles=600):
    """The trail and the heights of a robot whose motors follow the chip's pins."""
    heights_m = []

    def steer(pixels, robots):
        report = uno.step(pixels[0], robots["altitude"][0], robots["airspeed"][0])
        robots["left"], robots["right"], robots["lift"] = report["duties"] / 255
        heights_m.append(robots["height_m"][0])

    return trails(robot, steer, seed, cycles)[0], np.array(heights_m)


def host_repeats(uno, library):
    """Whether this computer's build, given what the chip's was, gives the very same commands."""
    pilot, reports = HostPilot(library), uno.reports
    motors = [pilot.step(report["pixels"], report["speeds"])[1] for report in reports]
    return np.array_equal(motors, reports["motors"])


def shares_on_host(library, robot, trials, delay):
    """Of the trials that crossed, and that touched no wall, with the sketch's senses."""
    body, pilots, found = BODIES[robot], [HostPilot(library) for _ in range(LANES)], []

    def steer(pixels, robots):
        airspeeds = [robots["airspeed"] / body.top_speed_m_s] * 2
        speeds = np.transpose(airspeeds if body.flies else [robots["left"], robots["right"]])
        steps = zip(pilots, pixels, speeds.tolist(), strict=True)
        motors = [pilot.step(view, speed)[1] for pilot, view, speed in steps]
        robots["left"], robots["right"] = np.transpose(motors)

    for block in range(trials // LANES):
        for lane, pilot in enumerate(pilots):
            pilot.library.pilot_start(block * LANES + lane)
        for trail in trails(robot, steer, (1, block), delay=delay):
            found.append((crosses(trail, body.room_length_m), not trail[:, 2].any()))
    return np.mean(found, axis=0)
