"""The spiking engine: Spike Response Model networks, one per lane, in steps of 1 ms.

A spike sent s ms ago adds its weight times exp(-d/τm)·(1 - exp(-d/τs)), where d = s - delay.
That is the difference of two exponentials, so two decaying traces hold the sum over all spikes.
A third holds the neuron's own spikes, which are subtracted after scaling by a fresh random number.

Receptors act once a cycle: as spikes in its first millisecond, or as a current that lasts it.
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import CYCLE_MS, Network
from lobula.controllers.evolution.method.wiring import Wiring
from lobula.drivers.kernels.basics import clip, load, new_generators, store, uniform
from lobula.drivers.kernels.jit import apart, kernel
from lobula.drivers.kernels.lanes import (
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
    [(name, np.float32, LANES) for name in (*_TRACES, "threshold", "current", "margin")]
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
    receptors: npt.NDArray[np.float32]
    """For the caller to set: 1 for a spike, or the strength of a current."""
    arriving: npt.NDArray[np.int8]
    """Room for the sum of the spikes that reach each neuron, in two steps."""
    spikes: npt.NDArray[np.int8]
    """The last cycle's, by millisecond, then neuron."""
    potentials: npt.NDArray[np.float32]
    """Like `spikes`, or empty where they are not recorded."""
    slow_decay: float
    fast_decay: float
    delay_ms: int
    motor_window_ms: int
    motor_gain: float
    least_reset: float
    most_reset: float
    sustained: bool


def new_networks(
    settings: Network,
    wiring: Wiring,
    rng: np.random.Generator,
    sustained: bool = False,
    record_potentials: bool = False,
) -> Networks:
    """At rest. The wiring has one network for each lane, or one for all."""
    _, neurons, receptors = wiring.from_receptors.shape
    networks = Networks(
        neurons=aligned_zeros((neurons,), _NEURON),
        weights=aligned_zeros((neurons, neurons, LANES), np.int8),
        receptor_weights=aligned_zeros((neurons, receptors, LANES), np.int8),
        receptors=aligned_zeros((receptors, LANES), np.float32),
        arriving=aligned_zeros((2, neurons, LANES), np.int8),
        spikes=aligned_zeros((CYCLE_MS, neurons, LANES), np.int8),
        potentials=aligned_zeros((CYCLE_MS * record_potentials, neurons, LANES), np.float32),
        slow_decay=math.exp(-1 / settings.membrane_ms),
        fast_decay=math.exp(-1 / settings.membrane_ms - 1 / settings.synapse_ms),
        delay_ms=settings.delay_ms,
        motor_window_ms=settings.motor_window_ms,
        motor_gain=float(settings.motor_gain),
        least_reset=float(settings.reset * (1 - settings.reset_noise)),
        most_reset=float(settings.reset),
        sustained=sustained,
    )
    networks.neurons["random"] = new_generators(rng, neurons)
    rewire(networks, settings, wiring)
    return networks


def rewire(networks: Networks, settings: Network, wiring: Wiring) -> None:
    """Their potentials, and the spikes on their way, stay as they are."""
    networks.neurons["threshold"] = np.where(wiring.silenced, np.inf, settings.threshold).T
    networks.weights[:] = wiring.weights.transpose(1, 2, 0)
    networks.receptor_weights[:] = wiring.from_receptors.transpose(1, 2, 0)


@kernel
def _earlier(ms: int, by_ms: int) -> int:
    """`spikes` is a ring: early in a cycle, its last rows are still the last cycle's."""
    return ms - by_ms if ms >= by_ms else ms - by_ms + CYCLE_MS


@kernel
def _gather(networks: Networks, ms: int) -> None:
    """For each neuron, the sums of the weights whose spikes arrive in this step and in the next.

    Loads are what it costs, so two neurons and two steps share each one.
    """
    weights, spikes, sums = networks.weights, networks.spikes, networks.arriving
    count = len(weights)
    row, next_row = (
        _earlier(ms, networks.delay_ms) * count,
        _earlier(ms + 1, networks.delay_ms) * count,
    )
    for first in range(0, count, 2):
        second = min(first + 1, count - 1)
        first_now = second_now = first_next = second_next = full(0, np.int8)
        for sender in range(count):
            fired, fired_next = load_row(spikes, row + sender), load_row(spikes, next_row + sender)
            to_first = load_row(weights, first * count + sender)
            to_second = load_row(weights, second * count + sender)
            first_now += to_first & fired
            second_now += to_second & fired
            first_next += to_first & fired_next
            second_next += to_second & fired_next
        store_row(sums, first, first_now)
        store_row(sums, second, second_now)
        store_row(sums, count + first, first_next)
        store_row(sums, count + second, second_next)


@kernel
def _flush(trace: npt.NDArray[np.float32]) -> None:
    """A product, since a choice becomes a masked store, which is slow on AMD's processors."""
    store(trace, load(trace) * where(abs(load(trace)) < _NEGLIGIBLE, 0.0, 1.0))


@apart
def _run_steps(networks: Networks, first_ms: int, end_ms: int) -> None:
    neurons, spikes, count = networks.neurons, networks.spikes, len(networks.neurons)
    slow_decay = full(networks.slow_decay, np.float32)
    fast_decay = full(networks.fast_decay, np.float32)
    for ms in range(first_ms, end_ms):
        previous_row = _earlier(ms, 1) * count
        # With a delay of one step, what arrives in the next has yet to be sent.
        arriving_row = (ms - first_ms) % 2 * count if networks.delay_ms > 1 else 0
        if not arriving_row:
            _gather(networks, ms)
        for index in range(count):
            # Each trace is stored as soon as it is known, and the spikes are loaded twice. Held to
            # the end of the step, they would not fit the registers, and cost a fifth more.
            neuron = neurons[index]
            arriving = convert(load_row(networks.arriving, arriving_row + index), np.float32)
            slow = fma(load(neuron.slow), slow_decay, arriving)
            store(neuron.slow, slow)
            fast = fma(load(neuron.fast), fast_decay, arriving)
            store(neuron.fast, fast)
            excitation = slow - fast
            own_spike = convert(load_row(spikes, previous_row + index), np.float32)
            refractory = (load(neuron.refractory) + own_spike) * slow_decay
            store(neuron.refractory, refractory)
            reset = uniform(neuron.random, networks.least_reset, networks.most_reset)
            potential = fma(refractory, reset, excitation)
            is_above = convert(potential > load(neuron.margin), np.int8)
            fires = is_above & ~load_row(spikes, previous_row + index)
            store_row(spikes, ms * count + index, fires)
            if len(networks.potentials):
                store_row(networks.potentials, ms * count + index, potential + load(neuron.current))


@kernel
def _sensed(networks: Networks, neuron: int) -> Lanes:
    count, total = len(networks.receptors), full(0, np.float32)
    for receptor in range(count):
        weight = convert(load_row(networks.receptor_weights, neuron * count + receptor), np.float32)
        total = fma(weight, load_row(networks.receptors, receptor), total)
    return total


@kernel
def run_cycle(networks: Networks) -> None:
    """Advance every network by one cycle."""
    for index in range(len(networks.neurons)):
        neuron = networks.neurons[index]
        if networks.sustained:
            store(neuron.current, _sensed(networks, index))
        store(neuron.margin, load(neuron.threshold) - load(neuron.current))
        _flush(neuron.slow)
        _flush(neuron.fast)
        _flush(neuron.refractory)
    # A spike adds nothing in the step in which it arrives, so the receptors' can follow that step.
    _run_steps(networks, 0, networks.delay_ms + 1)
    for index in range(0 if networks.sustained else len(networks.neurons)):
        neuron, sensed = networks.neurons[index], _sensed(networks, index)
        store(neuron.slow, load(neuron.slow) + sensed)
        store(neuron.fast, load(neuron.fast) + sensed)
    _run_steps(networks, networks.delay_ms + 1, CYCLE_MS)


@kernel
def motor_command(networks: Networks, forward_neuron: int) -> Lanes:
    """One neuron's spikes less the next one's, for each millisecond of the motor window."""
    balance = full(0, np.int8)
    for ms in range(CYCLE_MS - networks.motor_window_ms, CYCLE_MS):
        row = ms * len(networks.neurons) + forward_neuron
        balance += load_row(networks.spikes, row + 1) - load_row(networks.spikes, row)
    share = convert(balance, np.float32) / networks.motor_window_ms
    return clip(share * networks.motor_gain, -1.0, 1.0)
