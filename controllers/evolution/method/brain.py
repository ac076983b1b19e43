"""One sensory-motor cycle, the same for batch trials and a live robot."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.network import (
    Networks,
    motor_command,
    new_networks,
    run_cycle,
)
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.senses import LEFT, RIGHT, Senses, encode, new_senses
from lobula.controllers.evolution.method.wiring import Wiring
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import LANES, aligned_zeros, minimum, store_row


class Brains(NamedTuple):
    """The caller fills `senses`, calls `think`, and reads `motors`."""

    senses: Senses
    networks: Networks
    motors: npt.NDArray[np.float32]


def new_brains(
    recipe: Recipe, wiring: Wiring, rng: np.random.Generator, record_potentials: bool = False
) -> Brains:
    networks = new_networks(recipe.network, wiring, rng, bool(recipe.cue_names), record_potentials)
    return Brains(new_senses(recipe, rng), networks, aligned_zeros((2, LANES), np.float32))


@kernel
def think(brains: Brains) -> None:
    encode(brains.senses, brains.networks.receptors)
    run_cycle(brains.networks)
    left, right = (
        motor_command(brains.networks, 2 * LEFT),
        motor_command(brains.networks, 2 * RIGHT),
    )
    if brains.senses.levels_are_nearness:  # a rover shares its room, and cannot see behind it
        backing = minimum((left + right) / 2, 0.0)
        left, right = left - backing, right - backing
    store_row(brains.motors, LEFT, left)
    store_row(brains.motors, RIGHT, right)
