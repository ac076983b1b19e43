"""The rover as a device: the batch trials' wheels and walls, seen through a colour camera."""

import math

import numpy as np

from lobula.drivers.address import SIM, Address
from lobula.drivers.device import Image
from lobula.drivers.sim.furnished.interior import Interior
from lobula.drivers.sim.furnished.layout import furnished_plan
from lobula.drivers.sim.line_camera import robot
from lobula.drivers.sim.line_camera.floor_plan import start_places
from lobula.drivers.sim.line_camera.robot import SimulatedRobot
from lobula.drivers.variation import Variation

_BUILD = Variation(room=0, stripes=0, view=0, light=0, noise=0, motors=0, imbalance=0.04, delay=0.6)
"""No two rovers' motors are quite alike."""
_ENCODER_NOISE = 0.03
_WALL_GREY = 150


class SimulatedRover(SimulatedRobot):
    """Each trial is in a new room, unless the address names one."""

    def new_trial(self) -> None:
        self._begin(plan := self._plan or furnished_plan(self._rng), _BUILD)
        wallpaper = self.fleet.rooms.paint[0] if plan.stripes or plan.texture else None
        self._interior = Interior(plan, wallpaper, self._body.view_rad, self._rng)
        if wallpaper is None:
            self._stripes[:, -1] = _WALL_GREY

    def picture_from_anywhere(self) -> Image:
        """For a test of whether a pilot goes by what it sees."""
        x_m, y_m = self._rng.choice(start_places(self.plan)[0]).tolist()
        return self._interior.picture(x_m, y_m, self._rng.uniform(0, math.tau))

    def _photograph(self) -> Image:
        return self._interior.picture(*map(self._state, ("x_m", "y_m", "heading_rad")))

    def _sense(self) -> list[float]:
        speeds_m_s = np.array([self._state("left_speed"), self._state("right_speed")])
        return list(map(float, speeds_m_s * self._rng.normal(1, _ENCODER_NOISE, 2)))


def warm_up() -> None:
    robot.warm_up()
    SimulatedRover(Address(SIM, "rover")).read()
