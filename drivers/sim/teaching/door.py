"""`sim://door`: follow the red path, wait until the door has opened, and stop at the path's end."""

import math
from dataclasses import replace

import numpy as np

from lobula.drivers.device import STOP, Command, Image, Scene
from lobula.drivers.sim import scenery
from lobula.drivers.sim.renderer import Surface
from lobula.drivers.sim.teaching.task import HIGH_M, LOW_M, PLASTER, RED, TeachingTask, painted_line

_XS_M = np.linspace(-0.4, 5.6, 121)
_PATH_M = np.column_stack(
    [_XS_M, np.interp(_XS_M, (0, 0.7, 1.9, 3.9, 5.1), (0, 0, 0.7, 0.7, 0.05))]
)
_PATH_M[8:-8, 1] = np.convolve(_PATH_M[:, 1], np.ones(17) / 17, "valid")
_PATH_WIDTH_M = 0.2
_DOOR_X_M, _DOOR_Y_M, _DOOR_WIDTH_M = 3.3, 0.7, 0.8
_WAIT_AT_M, _NOTICED_AT_M = 0.62, 0.8
_DELAY_STEPS, _OPENING_STEPS = (15, 65), 10
_GOAL_M, _GOAL_RADIUS_M, _RESTING_STEPS = _PATH_M[-1] - (0.5, 0), 0.3, 15
_MARKS = (
    ("Stop", _DOOR_X_M - _WAIT_AT_M, _DOOR_Y_M, _NOTICED_AT_M - _WAIT_AT_M),
    ("Goal", float(_GOAL_M[0]), float(_GOAL_M[1]), _GOAL_RADIUS_M),
)


def _wall(left_m: float, right_m: float, texture: Image, behind_m: float = 0.0) -> Surface:
    x_m = _DOOR_X_M + behind_m
    return Surface.upright((x_m, left_m), (x_m, right_m), (0, HIGH_M[2]), texture)


class DoorTask(TeachingTask):
    """The door starts to slide open a random while after the rover has come near."""

    title, most_steps = "door", 500

    def set_stage(self, floor: Image) -> None:
        painted_line(floor, _PATH_M, RED, _PATH_WIDTH_M)
        paint = np.random.default_rng(0)
        self._plaster = scenery.mottled(paint, 40, 30, PLASTER, 8, 0.04)
        self._door = scenery.mottled(paint, 40, 60, (70, 96, 140), 10, 0.06)
        self._door[4::10] = self._door[5::10] = (34, 46, 70)
        self._delay_steps = int(self.rng.integers(*_DELAY_STEPS))
        self._noticed_at: float = math.inf

    @property
    def _openness(self) -> float:
        if self.rover.x_m > _DOOR_X_M - _NOTICED_AT_M:
            self._noticed_at = min(self._noticed_at, self.rover.steps)
        opening_steps = self.rover.steps - self._noticed_at - self._delay_steps
        return min(max(opening_steps / _OPENING_STEPS, 0.0), 1.0)

    def things(self) -> list[Surface]:
        left_m, right_m = _DOOR_Y_M + _DOOR_WIDTH_M / 2, _DOOR_Y_M - _DOOR_WIDTH_M / 2
        things = [_wall(HIGH_M[1], left_m, self._plaster), _wall(right_m, LOW_M[1], self._plaster)]
        if (openness := self._openness) < 1:  # what has slid to the left is inside the wall
            outside = self._door[:, int(openness * self._door.shape[1]) :]
            things.append(_wall(left_m, right_m + openness * _DOOR_WIDTH_M, outside, behind_m=0.05))
        return things

    @property
    def has_arrived(self) -> bool:
        """It has come to rest at the goal."""
        is_there = math.dist(self.place_m, _GOAL_M) < _GOAL_RADIUS_M
        return is_there and self.steps_still >= _RESTING_STEPS

    def teach(self) -> Command:
        at_the_door = self.rover.x_m > _DOOR_X_M - _WAIT_AT_M and self._openness < 1
        return STOP if at_the_door or self.rover.x_m > _GOAL_M[0] else self.along(_PATH_M)

    def scene(self) -> Scene:
        path = np.hstack([_PATH_M[:-4:4], _PATH_M[4::4], np.full((30, 1), 200)]).astype(np.float32)
        scene = super().scene()
        things = np.vstack([path, scenery.from_above(self.things(), 110)])
        return replace(scene, things=things, marks=_MARKS)
