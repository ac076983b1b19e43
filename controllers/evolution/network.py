"""The spiking engine: Spike Response Model networks, one per lane, in steps of 1 ms.

A spike sent s ms ago adds its weight times exp(-d/τm)·(1 - exp(-d/τs)), where d = s - delay.
That is the difference of two exponentials, so two decaying traces hold the sum over all spikes.
A third holds the neuron's own spikes, which are subtracted after scaling by a fresh U(0, 1).
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from controllers.evolution.recipe import CYCLE_MS, Network
from controllers.evolution.wiring import Wiring
from drivers.kernels.basics import load, new_generators, store, uniform
from drivers.kernels.jit import kernel
from drivers.kernels.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    convert,
    fma,
    full,
    load_row,
    store_row,
    where,
)

_TRACES = ("slow", "fast", "refractory")
_NEURON = np.dtype(
    [(name, np.float32, LANES) for name in (*_TRACES, "threshold", "sensed")]
    + [("random", np.int32, LANES)]
)
# Arithmetic on denormal numbers is very slow. A trace above this cannot decay to one in a cycle.
_NEGLIGIBLE = 1e-12


class Networks(NamedTuple):
    """The last axis of every array is the lanes. A spike is -1, so that it masks a weight."""

    neurons: npt.NDArray[np.void]
    weights: npt.NDArray[np.int8]
    """By receiver, then sender."""
    receptor_weights: npt.NDArray[np.int8]
    receptor_spikes: npt.NDArray[np.int8]
    """For the caller to set. They are sent in the first millisecond of the cycle."""
    spikes: npt.NDArray[np.int8]
    """The last cycle's, by millisecond, then neuron."""
    potentials: npt.NDArray[np.float32]
    """Like `spikes`, or empty where they are not recorded."""
    slow_decay: float
    fast_decay: float
    delay_ms: int
    motor_window_ms: int


def new_networks(
    settings: Network, wiring: Wiring, rng: np.random.Generator, record_potentials: bool = False
) -> Networks:
    """At rest. The wiring has one network for each lane, or one for all."""
    _, neurons, receptors = wiring.from_receptors.shape
    networks = Networks(
        neurons=aligned_zeros((neurons,), _NEURON),
        weights=aligned_zeros((neurons, neurons, LANES), np.int8),
        receptor_weights=aligned_zeros((neurons, receptors, LANES), np.int8),
        receptor_spikes=aligned_zeros((receptors, LANES), np.int8),
        spikes=aligned_zeros((CYCLE_MS, neurons, LANES), np.int8),
        potentials=aligned_zeros((CYCLE_MS * record_potentials, neurons, LANES), np.float32),
        slow_decay=math.exp(-1 / settings.membrane_ms),
        fast_decay=math.exp(-1 / settings.membrane_ms - 1 / settings.synapse_ms),
        delay_ms=settings.delay_ms,
        motor_window_ms=settings.motor_window_ms,
    )
    networks.neurons["random"] = new_generators(rng, neurons)
    networks.neurons["threshold"] = np.where(wiring.silenced, np.inf, settings.threshold).T
    networks.weights[:] = wiring.weights.transpose(1, 2, 0)
    networks.receptor_weights[:] = wiring.from_receptors.transpose(1, 2, 0)
    return networks


@kernel
def _weighted_sum(
    weights: npt.NDArray[np.int8],
    receiver: int,
    spikes: npt.NDArray[np.int8],
    first_row: int,
) -> Lanes:
    senders = weights.shape[1]
    total = full(0, np.int8)
    for sender in range(senders):
        weight = load_row(weights, receiver * senders + sender)
        total += weight & load_row(spikes, first_row + sender)
    return convert(total, np.float32)


@kernel
def _flush(trace: npt.NDArray[np.float32]) -> None:
    store(trace, where(abs(load(trace)) < _NEGLIGIBLE, 0.0, load(trace)))


@kernel
def run_cycle(networks: Networks) -> None:
    """Advance every network by one cycle."""
    neurons, weights, spikes = networks.neurons, networks.weights, networks.spikes
    count, slow_decay = len(neurons), full(networks.slow_decay, np.float32)
    fast_decay = full(networks.fast_decay, np.float32)
    for index in range(count):
        neuron = neurons[index]
        sensed = _weighted_sum(networks.receptor_weights, index, networks.receptor_spikes, 0)
        store(neuron.sensed, sensed)
        _flush(neuron.slow)
        _flush(neuron.fast)
        _flush(neuron.refractory)

    for ms in range(CYCLE_MS):
        # `spikes` is a ring: early in a cycle, these rows are still the last cycle's.
        arriving_row = (ms - networks.delay_ms) % CYCLE_MS * count
        previous_row = (ms - 1) % CYCLE_MS * count
        for index in range(count):
            neuron = neurons[index]
            arriving = _weighted_sum(weights, index, spikes, arriving_row)
            if ms == networks.delay_ms:
                arriving += load(neuron.sensed)
            just_fired = load_row(spikes, previous_row + index)
            slow = fma(load(neuron.slow), slow_decay, arriving)
            fast = fma(load(neuron.fast), fast_decay, arriving)
            refractory = (load(neuron.refractory) + convert(just_fired, np.float32)) * slow_decay
            potential = fma(refractory, uniform(neuron.random, 0.0, 1.0), slow - fast)
            fires = convert(potential > load(neuron.threshold), np.int8) & ~just_fired

            store(neuron.slow, slow)
            store(neuron.fast, fast)
            store(neuron.refractory, refractory)
            store_row(spikes, ms * count + index, fires)
            if len(networks.potentials):
                store_row(networks.potentials, ms * count + index, potential)


@kernel
def motor_command(networks: Networks, forward_neuron: int) -> Lanes:
    """One neuron's spikes less the next one's, for each millisecond of the motor window."""
    balance = full(0, np.int8)
    for ms in range(CYCLE_MS - networks.motor_window_ms, CYCLE_MS):
        row = ms * len(networks.neurons) + forward_neuron
        balance += load_row(networks.spikes, row + 1) - load_row(networks.spikes, row)
    return convert(balance, np.float32) / networks.motor_window_ms
