"""The ways in which one trial's world may differ from the standard one."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from lobula.drivers.documents import Section


class Conditions(NamedTuple):
    """Factors, but for `imbalance` and `delay`. The default is the standard world."""

    stripes: float = 1.0
    view: float = 1.0
    light: float = 1.0
    noise: float = 1.0
    motors: float = 1.0
    imbalance: float = 0.0
    """The share by which the left motor is stronger, and the right one weaker."""
    delay: float = 0.0
    """The share of each period for which the motors still obey the last command."""


class Variation(Section):
    """The most by which each may differ, as a share."""

    room: float = Field(0, ge=0, le=0.4)
    stripes: float = Field(0, ge=0, le=0.9)
    view: float = Field(0, ge=0, le=0.5)
    light: float = Field(0, ge=0, le=0.9)
    noise: float = Field(0, ge=0, le=1)
    motors: float = Field(0, ge=0, le=0.9)
    imbalance: float = Field(0, ge=0, le=0.5)
    delay: float = Field(0, ge=0, le=1)

    def draw(self, rng: np.random.Generator) -> Conditions:
        stripes, view, light, noise, motors, imbalance, delay = rng.uniform(-1, 1, 7).tolist()
        return Conditions(
            stripes=1 + self.stripes * stripes,
            view=1 + self.view * view,
            light=1 - self.light * abs(light),
            noise=1 + self.noise * noise,
            motors=1 + self.motors * motors,
            imbalance=self.imbalance * imbalance,
            delay=self.delay * abs(delay),
        )
