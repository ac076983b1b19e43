"""The paper's network in JAX and in Brian2.

Each takes weights by network, receiver and sender, and the sum of receptor spikes that reaches
each neuron by cycle, network and neuron. It returns a function that runs every cycle and gives
the number of spikes.
"""

import math

import numpy as np

from tests.benchmarks.timing import SCRATCH

THRESHOLD, DELAY_MS = 0.1, 2
SLOW, FAST = math.exp(-1 / 4), math.exp(-1 / 4 - 1 / 10)


def in_jax(weights, sensed):
    import jax
    import jax.numpy as jnp

    # Networks last, and the sum over senders unrolled: the quickest of the layouts tried.
    weights = weights.transpose(1, 2, 0).astype("f4")
    sensed = jnp.asarray(sensed.transpose(0, 2, 1), "f4")

    def cycle(state, receptors):
        def step(ms, state):
            slow, fast, refractory, fired, in_transit, noise, count = state
            arriving = jnp.where(ms == DELAY_MS, receptors, 0.0)
            for sender, spikes in enumerate(in_transit):
                arriving += weights[:, sender] * spikes
            slow, fast = slow * SLOW + arriving, fast * FAST + arriving
            refractory = (refractory + fired) * SLOW
            noise = noise * jnp.uint32(0x93D765DD)
            potential = slow - fast - refractory * (noise >> 8).astype("f4") * 2.0**-24
            fires = ((potential > THRESHOLD) & (fired == 0)).astype("f4")
            return slow, fast, refractory, fires, fired, noise, count + fires

        return jax.lax.fori_loop(0, 100, step, state), None

    @jax.jit
    def simulate(sensed, noise):
        rest = jnp.zeros(noise.shape, "f4")
        return jax.lax.scan(cycle, (*[rest] * 5, noise, rest), sensed)[0][-1]

    noise = np.random.default_rng(0).integers(0, 2**32, sensed.shape[1:], np.uint32) | 1
    return lambda: float(np.asarray(simulate(sensed, noise), float).sum())


def in_brian2(weights, sensed):
    """Its function also gives the seconds of the simulation loop, by Brian2's own clock."""
    import brian2 as b2

    b2.set_device("cpp_standalone", directory=str(SCRATCH / "brian2"), build_on_run=False)
    b2.prefs.core.default_float_dtype = np.float32
    b2.defaultclock.dt = b2.ms
    networks, neurons, _ = weights.shape
    receptors = b2.TimedArray(sensed.reshape(len(sensed), -1).astype("f4"), dt=100 * b2.ms)
    names = {"SLOW": SLOW, "FAST": FAST, "THRESHOLD": THRESHOLD, "receptors": receptors}
    cells = b2.NeuronGroup(
        networks * neurons,
        "slow: 1\nfast: 1\nown: 1\nfired: 1",
        threshold="slow - fast - own * rand() > THRESHOLD",
        reset="own += 1; fired += 1",
        refractory=2 * b2.ms,
        namespace=names,
    )
    cells.run_regularly("slow *= SLOW; fast *= FAST; own *= SLOW")
    # An arrival adds nothing in its own step, so input at the start of the next is the same.
    cells.run_regularly(
        "given = receptors(t, i); slow += given; fast += given", dt=100 * b2.ms, when="end"
    )
    synapses = b2.Synapses(cells, cells, "w: 1", "slow += w; fast += w", delay=DELAY_MS * b2.ms)
    network, receiver, sender = np.nonzero(weights)
    synapses.connect(i=network * neurons + sender, j=network * neurons + receiver)
    synapses.w = weights[network, receiver, sender]
    b2.Network(cells, synapses).run(len(sensed) * 100 * b2.ms)
    b2.device.build(directory=str(SCRATCH / "brian2"), run=False, with_output=False)

    def run():
        b2.device.run(with_output=False)
        return float(np.sum(cells.fired[:], dtype=float)), b2.device._last_run_time

    return run
