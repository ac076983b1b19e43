"""Three simple tasks, each of which only one kind of extractor can do well."""

import math

import numpy as np

from lobula.drivers.device import STOP, Command, Image, Reading
from lobula.drivers.sim import scenery
from lobula.drivers.sim.renderer import Surface
from lobula.drivers.sim.teaching.task import AHEAD, RED, TeachingTask, painted_line

_BOARD_M, _BOARD_HEIGHTS_M = 1.0, (0.0, 0.7)
_TURNING_STEPS = (14, 24)
_LINE_WIDTH_M, _FAR_ENOUGH_M = 0.2, 3.5  # the teacher gets to about 4.2 m
_LEAST_OBEYED = 0.8  # never stopping, or never starting, gives about half


class LineTask(TeachingTask):
    """`sim://line`, for colour: follow a red line that is about as bright as the floor."""

    title, most_steps = "line", 150

    def set_stage(self, floor: Image) -> None:
        xs_m = np.linspace(-0.4, 6.2, 130)
        waves = [
            np.sin(xs_m * self.rng.uniform(1.2, 1.8) + phase) - math.sin(phase)
            for phase in self.rng.uniform(0, math.tau, 4)
        ]
        self._path_m, *others = (np.column_stack([xs_m, 0.3 * wave]) for wave in waves)
        for other, grey in zip(others, (80, 200, 110), strict=True):
            painted_line(floor, other, (grey,) * 3, _LINE_WIDTH_M)
        red, green, blue = (round(each * 137 / np.mean(RED) * 0.95) for each in RED)
        painted_line(floor, self._path_m, (red, green, blue), _LINE_WIDTH_M)

    @property
    def has_arrived(self) -> bool:
        """When the time is up, it is far along the line, and no more than its width from it."""
        off_m = float(np.linalg.norm(self._path_m - self.place_m, axis=1).min())
        is_far = self.rover.x_m > _FAR_ENOUGH_M
        return self.rover.steps >= self.most_steps and is_far and off_m < _LINE_WIDTH_M

    def teach(self) -> Command:
        return self.along(self._path_m)


class _Signalled(TeachingTask):
    """A board keeps its distance before the rover, and now and then tells it to wait."""

    most_steps = 150

    def set_stage(self, floor: Image) -> None:
        self.rover.heading_rad = 0.0
        self._changes = np.cumsum(self.rng.integers(*_TURNING_STEPS, self.most_steps))
        self._shown_at, self._obeyed_steps = -1, 0

    def read(self) -> Reading:
        if (self.rover.command == STOP) == self._says_wait:
            self._obeyed_steps += 1
        return super().read()

    @property
    def has_arrived(self) -> bool:
        """When the time is up, it has waited and driven as the board said on most steps."""
        steps = self.rover.steps
        return steps >= self.most_steps and self._obeyed_steps >= _LEAST_OBEYED * steps

    @property
    def _says_wait(self) -> bool:
        return bool(np.searchsorted(self._changes, self._shown_at, "right") % 2)

    def _board(self, texture: Image) -> list[Surface]:
        eye_m, grey = np.append(self.place_m, 0), np.dstack([texture] * 3)
        return [scenery.facing(eye_m, self.rover.heading_rad, _BOARD_M, _BOARD_HEIGHTS_M, grey)]

    def teach(self) -> Command:
        return STOP if self._says_wait else AHEAD


class StripesTask(_Signalled):
    """`sim://stripes`, for a spatial filter: wait while the stripes lie flat."""

    title = "stripes"

    def things(self) -> list[Surface]:
        self._shown_at = self.rover.steps
        places = np.indices((60, 120))[0 if self._says_wait else 1]
        waves = np.sin(places * self.rng.uniform(0.5, 0.9) + self.rng.uniform(0, math.tau))
        return self._board((130 + 80 * waves).astype(np.uint8))


class CrossingTask(_Signalled):
    """`sim://crossing`, for a temporal filter: wait while the pattern moves."""

    title = "crossing"

    def set_stage(self, floor: Image) -> None:
        super().set_stage(floor)
        self._pattern = scenery.mottled(self.rng, 600, 60, (130,) * 3, 7, 0.35)[..., 0]

    def things(self) -> list[Surface]:
        if self._shown_at != self.rover.steps:
            self._shown_at = self.rover.steps
            if self._says_wait:
                self._pattern = np.roll(self._pattern, 9, axis=1)
        return self._board(self._pattern[:, :120])
