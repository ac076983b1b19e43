"""Small kernels on lanes that the simulators and the networks share, random numbers among them."""

import numpy as np
import numpy.typing as npt

from drivers.kernels.jit import kernel
from drivers.kernels.lanes import (
    LANES,
    Lanes,
    convert,
    fma,
    load_row,
    maximum,
    minimum,
    store_row,
)

Generators = npt.NDArray[np.int32]
"""One multiplicative congruential generator per lane. Each state is odd."""

# 5 modulo 8, which gives the longest period: 2**30. Only the well-mixed high bits are used.
_MULTIPLIER = 0x93D765DD


def new_generators(rng: np.random.Generator, *rows: int) -> Generators:
    return np.asarray(rng.integers(-(2**31), 2**31, (*rows, LANES), np.int32) | 1)


@kernel
def load(field: npt.NDArray[np.generic]) -> Lanes:
    return load_row(field, 0)


@kernel
def store(field: npt.NDArray[np.generic], value: Lanes) -> None:
    store_row(field, 0, value)


@kernel
def clip(value: Lanes, low: float, high: float) -> Lanes:
    """A NaN becomes `low`."""
    return minimum(maximum(value, low), high)


@kernel
def uniform(generators: Generators, low: float, high: float) -> Lanes:
    state = load(generators) * _MULTIPLIER
    store(generators, state)
    return fma(convert(state, np.float32), (high - low) * 2.0**-32, (low + high) / 2)
