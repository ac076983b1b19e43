"""What the looming eye would report, worked out from the room's plan with no picture.

Evolution takes tens of millions of steps, and the eye needs milliseconds for one. So it is bred on
true distances, spoiled as the eye spoils them, and is then tested on pictures.
"""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.looming import NEAREST_PER_M, SECTORS
from lobula.drivers.bodies import PERIOD_S
from lobula.drivers.kernels.basics import clip, cos, load, sin, uniform
from lobula.drivers.kernels.jit import apart
from lobula.drivers.kernels.lanes import convert, look_up, maximum, store_row, where
from lobula.drivers.sim.line_camera.fleet import Fleet, turned
from lobula.drivers.sim.line_camera.walls import first_hit

RAYS = 2 * SECTORS


class EyeErrors(NamedTuple):
    """Fitted to the eye's errors on pictures from `sim://rover`."""

    least_doubt_per_m: float = 0.1
    travel_doubt: float = 0.006
    """Over the metres travelled between two pictures, it adds to the above."""
    patterned: float = 0.5
    plain: float = 1.5
    """Factors on the doubt, before a patterned and a plain stretch of wall."""
    most_missed: float = 0.8
    """Now and then, a thing is taken for up to this share less near than it is."""
    blind_cycles: int = 8
    """Everything seems near at first, so that a pilot learns to set off after it has been blind."""


ERRORS = EyeErrors()


@apart
def estimate_nearness(
    fleet: Fleet, rays: npt.NDArray[np.float32], cycle: int, nearness_per_m: npt.NDArray[np.float32]
) -> None:
    """Each sector has two of the `rays`. The wallpaper's dark stripes stand for plain stretches."""
    _, rooms, robots, conditions = fleet
    x_m, y_m, heading_rad = load(robots.x_m), load(robots.y_m), load(robots.heading_rad)
    nose_x, nose_y = cos(heading_rad), sin(heading_rad)
    travel_m = abs(load(robots.left_speed) + load(robots.right_speed)) * (PERIOD_S / 2)
    doubt = ERRORS.least_doubt_per_m + ERRORS.travel_doubt / maximum(travel_m, 1e-4)
    if cycle < ERRORS.blind_cycles:
        doubt += 10 * NEAREST_PER_M
    for sector in range(SECTORS):
        ray_x, ray_y = turned(rays[2 * sector], nose_x, nose_y)
        left_m, texel = first_hit(rooms, x_m, y_m, ray_x, ray_y)
        ray_x, ray_y = turned(rays[2 * sector + 1], nose_x, nose_y)
        right_m, _ = first_hit(rooms, x_m, y_m, ray_x, ray_y)
        share = uniform(robots.random, 0.0, 1.0)
        true = share / left_m + (1 - share) / right_m
        shade = look_up(
            rooms.paint, convert(clip(texel, 0.0, rooms.paint.shape[1] - 1.0), np.int32)
        )
        # Powers of a uniform number are mostly small, and have a long tail.
        missed, extra = uniform(robots.random, 0.0, 1.0), uniform(robots.random, 0.0, 1.0)
        for _ in range(3):
            missed = missed * missed
        extra = (0.3 + 3 * extra * extra * extra) * doubt * conditions.noise
        extra *= where(shade > 128, ERRORS.patterned, ERRORS.plain)
        reported = true * (1 - missed * ERRORS.most_missed) + extra
        store_row(nearness_per_m, sector, clip(reported, 0.0, NEAREST_PER_M * 0.95))
