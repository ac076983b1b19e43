"""The network alone on one core, beside JAX and Brian2 on the same networks and input."""

import numpy as np

from lobula.controllers.evolution.method.breeding import first_population
from lobula.controllers.evolution.method.network import new_networks, run_cycle
from lobula.controllers.evolution.method.wiring import decode
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import LANES, load_row, store_row
from tests.benchmarks import peers
from tests.benchmarks.timing import best_seconds, use_one_core
from tests.genomes import load_recipe

NETWORKS, CYCLES, RECEPTORS = 128, 200, 18


def experiment(neurons, cycles):
    rng = np.random.default_rng(0)
    wiring = decode(first_population(NETWORKS, neurons * (1 + neurons + RECEPTORS), rng), neurons)
    return wiring, rng.random((cycles, RECEPTORS, NETWORKS)) < 0.15


@kernel
def run_cycles(networks, inputs):
    """Like the peers, it runs all its cycles in one call."""
    for cycle in range(len(inputs)):
        for receptor in range(RECEPTORS):
            store_row(networks.receptors, receptor, load_row(inputs[cycle], receptor))
        run_cycle(networks)


def in_lobula(wiring, receptor_spikes):
    model = load_recipe("paper").network.model_copy(update={"neurons": wiring.signs.shape[1]})
    blocks = []
    for lanes in np.arange(NETWORKS).reshape(-1, LANES):
        networks = new_networks(model, wiring.take(lanes), np.random.default_rng(0))
        blocks.append((networks, receptor_spikes[..., lanes].astype(np.float32, order="C")))

    def run():
        for networks, inputs in blocks:
            run_cycles(networks, inputs)

    def count_spikes():
        fired = 0
        for networks, inputs in blocks:
            for one_cycle in inputs[:, None]:
                run_cycles(networks, one_cycle)
                fired += np.count_nonzero(networks.spikes)
        return fired

    return run, count_spikes


def against_peers():
    wiring, receptor_spikes = experiment(10, CYCLES)
    sensed = np.einsum("nir,crn->cni", wiring.from_receptors.astype(int), receptor_spikes)
    ours, count_spikes = in_lobula(wiring, receptor_spikes)
    jax = peers.in_jax(wiring.weights, sensed)
    brian2 = peers.in_brian2(wiring.weights, sensed)
    brian2_runs = [brian2() for _ in range(5)]
    spikes = count_spikes(), jax(), brian2_runs[0][0]
    assert np.ptp(spikes) < 0.02 * spikes[0], f"the models differ: {spikes} spikes"
    times_s = *best_seconds(ours, jax, rounds=15), min(time_s for _, time_s in brian2_runs)
    for name, time_s, count in zip(("Lobula", "JAX", "Brian2"), times_s, spikes, strict=True):
        step_ns = time_s / (NETWORKS * CYCLES * 100) * 1e9
        ratio = time_s / times_s[0]
        print(f"{name}: {step_ns:.2f} ns a network step, {ratio:.1f}x, {count:.0f} spikes")


def by_size():
    for neurons in (10, 30, 100):
        (time_s,) = best_seconds(in_lobula(*experiment(neurons, 50))[0])
        synapse_ps = time_s / (NETWORKS * 50 * 100 * neurons**2) * 1e12
        print(f"{neurons} neurons: {synapse_ps:.1f} ps a synapse and step")


if __name__ == "__main__":
    use_one_core()
    against_peers()
    by_size()
