"""Where a simulated robot is and has been, as the Arena panel shows it."""

import numpy as np
import numpy.typing as npt

from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.device import Scene

_STEPS_KEPT = 600


class TrackedBody:
    """A robot's outline and pose, with its recent places and its contacts, for one trial."""

    def __init__(self, length_m: float, width_m: float, view_rad: float) -> None:
        self._length_m, self._width_m, self._view_rad = length_m, width_m, view_rad
        self.x_m = self.y_m = self.heading_rad = 0.0
        self.steps = self._steps_touching = 0
        self._trail = np.zeros((0, 3), np.float32)

    def end_step(self, touching: bool) -> None:
        self.steps += 1
        self.mark_trail(touching)

    def mark_trail(self, touching: bool) -> None:
        self._steps_touching = self._steps_touching + 1 if touching else 0
        place = [self.x_m, self.y_m, touching]
        self._trail = np.concatenate([self._trail[1 - _STEPS_KEPT :], [place]], dtype=np.float32)

    def scene(self, stripes: npt.NDArray[np.float32], *outlines: npt.NDArray[np.float64]) -> Scene:
        return Scene(
            stripes=stripes,
            outlines=outlines,
            x_m=self.x_m,
            y_m=self.y_m,
            heading_rad=self.heading_rad,
            length_m=self._length_m,
            width_m=self._width_m,
            view_rad=self._view_rad,
            trail=self._trail,
            elapsed_s=self.steps * PERIOD_S,
            touching_s=self._steps_touching * PERIOD_S,
        )
