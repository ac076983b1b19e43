"""Patrols of the simulated room, with intruders whose true place is known."""

import math
from dataclasses import dataclass, field

import numpy as np

from lobula.controllers.surveillance.job.motors import PatrolMotors
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Visibility
from lobula.controllers.surveillance.method.geometry import working_size
from lobula.controllers.surveillance.method.patrol import PatrolCalibration
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Reading
from lobula.drivers.registry import open_device
from lobula.drivers.sim import scenery
from lobula.drivers.sim.room import BRIGHT, DARK, Intruder

SMALL_M = (0.65, 1.28)
"""A figure from this height to that fills 1% of the picture."""
KINDS = {
    f"{size} {shade}": (colours, z_m)
    for size, z_m in (("large", (0, 1.7)), ("1%", SMALL_M))
    for shade, colours in (("bright", BRIGHT), ("dark", DARK))
}


class Beat:
    """A detector on patrol, stepped by hand."""

    def __init__(self, address, parts=None, seed=0):
        self.address, self.calibration = Address.parse(address), PatrolCalibration()
        self.room, self.rng = open_device(address), np.random.default_rng(seed)
        self.image, self.command = self.room.read().image, STOP
        self.detector = ChangeDetector(working_size(self.image), parts)
        self.motors = PatrolMotors(self.room.description)
        self.patrol = self.motors.patrol(self.calibration, self.rng)
        self.steps, self.lens = 0, lambda image: image

    def step(self):
        self.room.write(self.command)
        reading = self.room.read()
        self.image, self.steps = self.lens(reading.image), self.steps + 1
        self.done = self.motors.done(Reading(None, reading.sensors, self.command))
        self.detection = self.detector.see(self.image, self.done)
        if self.patrol:
            self.command = self.motors.command(self.patrol.step(self.detection))
        return self.detection

    def learn(self, each=lambda: None):
        while not (self.calibration.has_learned if self.patrol else self.steps >= 150):
            self.step()
            each()
        self.detector.arm()
        return self

    def send_in(self, kind, walks=False, stays_s=math.inf):
        """Just inside the side of the picture that the camera is turning to, or ahead of it."""
        colours, z_m = KINDS[kind]
        turning = self.command.pan + self.command.left - self.command.right
        bearing_rad = self.room.heading_rad - np.sign(turning) * self.rng.uniform(0.15, 0.4)
        speed_rad_s = walks * self.rng.uniform(-0.25, 0.25)
        figure = scenery.figure(self.rng, *colours)
        self.room.intruders = [Intruder(figure, bearing_rad, speed_rad_s, z_m, stays_s)]

    def is_on_the_intruder(self, box):
        corners = self.room.camera.project(self.room.intruders[0].panel.corners)
        places = corners[:, :2] / corners[:, 2:]
        return (places.min(0) < np.add(box[:2], box[2:])).all() and (places.max(0) > box[:2]).all()


@dataclass
class Tally:
    caught: dict = field(default_factory=lambda: {kind: [] for kind in KINDS})
    quiet: list = field(default_factory=list)

    @property
    def false_alarms(self):
        """Alarmed frames that are under 3 s apart are one alarm."""
        return int((np.diff(np.flatnonzero(self.quiet), prepend=-100) > 30).sum())

    def __str__(self):
        shares = ", ".join(f"{kind} {np.mean(each):.0%}" for kind, each in self.caught.items())
        every = np.mean([one for each in self.caught.values() for one in each])
        return (
            f"caught {every:.1%} ({shares}); {self.false_alarms} false alarms and "
            f"{np.mean(self.quiet):.2%} of frames in {len(self.quiet) / 600:.0f} quiet minutes"
        )


def ours(beat):
    """A detector: whether it alarms, and its boxes."""
    detection = beat.detection
    tampered = detection.jolted or detection.visibility is not Visibility.CLEAR
    return tampered or bool(detection.intruders), [each.box for each in detection.intruders]


def contest(beat, detectors, quiet_minutes, intrusions, each_minute=lambda: None):
    """Each detector sees every frame of one patrol: first a quiet spell, then intrusions of 1 s."""
    tallies = [Tally() for _ in detectors]

    def step():
        beat.step()
        return [detect(beat) for detect in detectors]

    for number in range(round(quiet_minutes * 600)):
        if number % 600 == 300:
            each_minute()
        for tally, (alarm, _) in zip(tallies, step(), strict=True):
            tally.quiet.append(alarm)
    for number in range(intrusions):
        beat.send_in(kind := list(KINDS)[number % len(KINDS)], walks=number // len(KINDS) % 2)
        hits = [
            [any(map(beat.is_on_the_intruder, boxes)) for _, boxes in step()] for _ in range(10)
        ]
        for tally, caught in zip(tallies, np.any(hits, axis=0), strict=True):
            tally.caught[kind].append(caught)
        beat.room.intruders = []
        for _ in range(beat.rng.integers(10, 30)):
            step()
    return tallies
