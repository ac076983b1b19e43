"""Small kernels on lanes that the simulators and the networks share, random numbers among them."""

import math

import numpy as np
import numpy.typing as npt

from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import (
    LANES,
    Lanes,
    convert,
    fma,
    load_row,
    maximum,
    minimum,
    rint,
    store_row,
    where,
)

Generators = npt.NDArray[np.int32]
"""One multiplicative congruential generator per lane. Each state is odd."""

# 5 modulo 8, which gives the longest period: 2**30. Only the well-mixed high bits are used.
_MULTIPLIER = 0x93D765DD
_ROUNDED_TAU = float(np.float32(math.tau))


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
def wrapped(angle_rad: Lanes) -> Lanes:
    """The same direction, from -π to π."""
    turns = rint(angle_rad * (1 / math.tau))
    return fma(turns, _ROUNDED_TAU - math.tau, fma(turns, -_ROUNDED_TAU, angle_rad))


@kernel
def _small_sine(x: Lanes) -> Lanes:
    series = x * 0 + 1
    for power in range(12, 0, -2):  # Taylor's, from its last term
        series = fma(series, x * x * (-1 / (power * (power + 1))), 1.0)
    return x * series


@kernel
def sin(angle_rad: Lanes) -> Lanes:
    """The C library's would take one lane at a time, and differ from one system to another."""
    x = wrapped(angle_rad)
    return _small_sine(where(abs(x) > math.pi / 2, where(x > 0, math.pi, -math.pi) - x, x))


@kernel
def cos(angle_rad: Lanes) -> Lanes:
    return _small_sine(math.pi / 2 - abs(wrapped(angle_rad)))


@kernel
def uniform(generators: Generators, low: float, high: float) -> Lanes:
    state = load(generators) * _MULTIPLIER
    store(generators, state)
    return fma(convert(state, np.float32), (high - low) * 2.0**-32, (low + high) / 2)
