"""An e-puck in the Enki simulator, behind our e-puck emulator. Enki counts in centimetres."""

import importlib.machinery
import importlib.util
import math
from contextlib import closing

import numpy as np

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.station import Station
from lobula.drivers.bodies import BODIES
from lobula.drivers.device import PROXIMITY, Description, Device, Reading
from lobula.drivers.emulators.catalogue import new_firmware
from lobula.drivers.emulators.wire import TcpWire
from lobula.drivers.emulators.world import World
from tests.genomes import crosses

ROOM = BODIES["epuck"]
ENKI_FOLDER = "/usr/lib/python3/dist-packages"
_TOP_CM_S = 12.8
_WALL_CM = 2.0
_INFRARED_ORDER = (5, 6, 7, 0, 1, 2, 3, 4)


def _enki():
    spec = importlib.machinery.PathFinder.find_spec("pyenki", [ENKI_FOLDER])
    return importlib.util.module_from_spec(spec)


class EnkiEPuck(Device):
    """Its camera, 60° wide and on the rim, its motors and its collisions are all Enki's own."""

    description = Description("Enki", 10, top_speed_m_s=_TOP_CM_S / 100)

    def __init__(self, seed):
        enki, rng = _enki(), np.random.default_rng(seed)
        self.size_cm = np.array([ROOM.room_length_m, ROOM.room_width_m]) * 100
        self.world = enki.World(*(self.size_cm + 4 * _WALL_CM))
        self.world.setRandomSeed(seed)
        self.stripes, self.trail = [], []
        for axis, side in np.ndindex(2, 2):
            start_cm, light = -_WALL_CM, rng.integers(2)
            while start_cm < self.size_cm[axis]:
                width_cm = 100 * rng.uniform(ROOM.narrowest_stripe_m, ROOM.widest_stripe_m)
                across_cm = side * (self.size_cm[1 - axis] + _WALL_CM) - _WALL_CM / 2
                order, grey = (1 if axis == 0 else -1), 0.9 if light else 0.15
                stripe = enki.RectangularObject(
                    *(width_cm, _WALL_CM)[::order], 10, -1, enki.Color(grey, grey, grey)
                )
                stripe.pos = tuple(
                    2 * _WALL_CM + each for each in (start_cm + width_cm / 2, across_cm)[::order]
                )
                self.stripes.append(stripe)
                self.world.addObject(stripe)
                start_cm, light = start_cm + width_cm, not light
        self.robot = enki.EPuck()
        self.robot.pos = tuple((2 * _WALL_CM + rng.uniform(0.25, 0.75, 2) * self.size_cm).tolist())
        self.robot.angle = rng.uniform(-math.pi, math.pi)
        self.world.addObject(self.robot)

    def write(self, command):
        self.robot.leftSpeed, self.robot.rightSpeed = (
            command.left * _TOP_CM_S,
            command.right * _TOP_CM_S,
        )

    def read(self):
        robot, touched = self.robot, False
        for _ in range(4):
            self.world.step(0.025)
            place_cm = np.array(robot.pos) - 2 * _WALL_CM
            touched |= min(*place_cm, *(self.size_cm - place_cm)) <= robot.radius + 0.02
        self.trail.append((*place_cm / 100, touched))
        levels = robot.proximitySensorValues
        sensors = {
            each.name: levels[place] / 1500
            for each, place in zip(PROXIMITY, _INFRARED_ORDER, strict=True)
        }
        sensors |= {
            "left_travel": robot.leftOdometry / 100,
            "right_travel": robot.rightOdometry / 100,
        }
        row = [round(255 * colour.toGray()) for colour in robot.cameraImage][::-1]
        return Reading(np.array([row], np.uint8), sensors)


class _LockstepStation(Station):
    def prepare(self, connection):
        connection.lockstep = True

    def guard(self, address):
        return lambda stop_is_owed: None


def crosses_in_enki(genome, workspace, seed):
    """One 60 s trial, steered through the real driver."""
    body = EnkiEPuck(seed)
    firmware = new_firmware("epuck", World(body, lockstep=True))
    firmware.calibration_s = 0
    with closing(TcpWire(firmware, paced=False)) as wire, _LockstepStation(workspace) as station:
        pilot = Pilot(genome, np.random.default_rng(seed))
        (connection := station.connect(wire.address)).wait_open()
        (loop := station.run(pilot, connection, seconds=60)).wait()
    assert not loop.ended_because
    assert len(body.trail) >= 600
    return crosses(np.array(body.trail), ROOM.room_length_m)
