"""One sensory-motor cycle, the same for batch trials and a live robot."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from controllers.evolution.network import Networks, motor_command, new_networks, run_cycle
from controllers.evolution.recipe import Recipe
from controllers.evolution.vision import laplace_contrast
from controllers.evolution.wiring import Wiring
from drivers.kernels.basics import Generators, new_generators, uniform
from drivers.kernels.jit import kernel
from drivers.kernels.lanes import LANES, Lanes, aligned_zeros, convert, load_row, store_row

LEFT, RIGHT = 0, 1

_contrast = kernel(laplace_contrast)


class Brains(NamedTuple):
    """The caller fills `levels` and `wheel_errors`, calls `think`, and reads `motors`."""

    networks: Networks
    random: Generators
    levels: npt.NDArray[np.float32]
    wheel_errors: npt.NDArray[np.float32]
    """Commanded less measured speed, as a share of top speed."""
    motors: npt.NDArray[np.float32]


def new_brains(
    recipe: Recipe, wiring: Wiring, rng: np.random.Generator, record_potentials: bool = False
) -> Brains:
    return Brains(
        networks=new_networks(recipe.network, wiring, rng, record_potentials),
        random=new_generators(rng),
        levels=aligned_zeros((recipe.receptors.photoreceptors, LANES), np.float32),
        wheel_errors=aligned_zeros((2, LANES), np.float32),
        motors=aligned_zeros((2, LANES), np.float32),
    )


@kernel
def _fire(brains: Brains, receptor: int, chance: Lanes) -> None:
    spike = convert(uniform(brains.random, 0.0, 1.0) < chance, np.int8)
    store_row(brains.networks.receptor_spikes, receptor, spike)


@kernel
def think(brains: Brains) -> None:
    levels, eyes = brains.levels, len(brains.levels)
    for eye in range(eyes):
        left, right = load_row(levels, max(eye - 1, 0)), load_row(levels, min(eye + 1, eyes - 1))
        _fire(brains, eye, _contrast(left, load_row(levels, eye), right))
    for wheel in range(len(brains.networks.receptor_spikes) - eyes):
        _fire(brains, eyes + wheel, abs(load_row(brains.wheel_errors, wheel)))
    run_cycle(brains.networks)
    for side in (LEFT, RIGHT):
        store_row(brains.motors, side, motor_command(brains.networks, 2 * side))
