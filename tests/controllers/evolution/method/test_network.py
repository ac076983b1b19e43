import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lobula.controllers.evolution.method.brain import new_brains, think
from lobula.controllers.evolution.method.breeding import first_population
from lobula.controllers.evolution.method.network import new_networks, run_cycle
from lobula.controllers.evolution.method.recipe import Network
from lobula.controllers.evolution.method.vision import contrast_row, photoreceptors
from lobula.controllers.evolution.method.wiring import decode
from lobula.drivers.kernels.lanes import LANES
from tests.genomes import load_recipe, random_genome

CYCLES, RECEPTORS = 3, 7


def reference(model, wiring, lane, receptor_spikes, states, sustained):
    """The Spike Response Model as it is written down: kernels summed over spike times."""

    def epsilon(age_ms):
        late_ms = age_ms - model.delay_ms
        rise = 1 - math.exp(-late_ms / model.synapse_ms) if late_ms >= 0 else 0
        return rise and rise * math.exp(-late_ms / model.membrane_ms)

    neurons = range(model.neurons)
    fired = [[] for _ in neurons]
    sensed = [100 * np.flatnonzero(spikes) for spikes in receptor_spikes[:, :, lane].T]
    potentials = np.zeros((100 * CYCLES, model.neurons))
    for now in range(len(potentials)):
        effects = [sum(epsilon(now - then) for then in times) for times in fired + sensed]
        if sustained:
            effects[model.neurons :] = receptor_spikes[now // 100, :, lane]
        for neuron in neurons:
            weights = [*wiring.from_neurons[lane, neuron] * wiring.signs[lane]]
            weights += [*wiring.from_receptors[lane, neuron]]
            states[neuron] = (states[neuron] * 0x93D765DD + 2**31) % 2**32 - 2**31
            eta = -sum(math.exp(-(now - then) / model.membrane_ms) for then in fired[neuron])
            reset = model.reset * (1 - model.reset_noise * (0.5 - states[neuron] / 2**32))
            potentials[now, neuron] = np.dot(weights, effects) + eta * reset
        for neuron in np.flatnonzero(potentials[now] > model.threshold):
            if now - 1 not in fired[neuron] and not wiring.silenced[lane, neuron]:
                fired[neuron].append(now)
    return fired, potentials


models = st.builds(
    Network,
    neurons=st.integers(4, 13),
    threshold=st.floats(0.05, 0.4),
    membrane_ms=st.floats(2, 10),
    synapse_ms=st.floats(2, 20),
    delay_ms=st.integers(1, 6),
    motor_window_ms=st.just(20),
    reset=st.floats(0.5, 10),
    reset_noise=st.floats(0, 1),
    motor_gain=st.just(1),
)


@settings(max_examples=20)
@given(st.just(load_recipe("paper").network) | models, st.integers(0, 999), st.booleans())
def test_the_engine_matches_the_sum_over_spike_times(model, seed, sustained):
    rng = np.random.default_rng(seed)
    genes = first_population(LANES, model.neurons * (1 + model.neurons + RECEPTORS), rng)
    wiring = decode(genes, model.neurons)
    wiring.silenced[:] = rng.random(wiring.silenced.shape) < 0.1
    if sustained:
        wiring.from_neurons[:] = rng.integers(-3, 4, wiring.from_neurons.shape)
    receptor_spikes = rng.random((CYCLES, RECEPTORS, LANES)) < 0.6
    networks, lane = new_networks(model, wiring, rng, sustained, True), seed % LANES
    states = networks.neurons["random"][:, lane].tolist()

    spikes, potentials = [], []
    for sensed in receptor_spikes:
        networks.receptors[:] = sensed
        run_cycle(networks)
        spikes.extend(networks.spikes[..., lane].copy())
        potentials.extend(networks.potentials[..., lane].copy())

    expected_times, expected_potentials = reference(
        model, wiring, lane, receptor_spikes, states, sustained
    )
    assert [np.flatnonzero(train).tolist() for train in np.transpose(spikes)] == expected_times
    np.testing.assert_allclose(potentials, expected_potentials, atol=1e-3)


def test_the_largest_network_does_not_overflow():
    model = load_recipe("paper").network.model_copy(update={"neurons": 127})
    wiring = decode(np.ones((1, 127 * (1 + 127 + 66)), np.int8), 127)
    networks = new_networks(model, wiring, np.random.default_rng(0), record_potentials=True)
    networks.receptors[:] = 1
    run_cycle(networks)
    assert (networks.potentials[3:] > 1).all()


def test_receptors_fire_by_contrast_and_motors_count_the_last_20_ms():
    genome, rng = random_genome(3), np.random.default_rng(0)
    brains = new_brains(genome.recipe, genome.wiring, rng)
    levels = rng.uniform(0, 255, 16).astype(np.float32)
    brains.senses.levels[:], brains.senses.wheel_errors[:] = levels[:, None], [[-0.3], [0]]
    fired, moved = [], False
    for _ in range(300):
        think(brains)
        fired.append(brains.networks.receptors != 0)
        counts = (brains.networks.spikes[80:, :4] != 0).sum(axis=0)
        np.testing.assert_allclose(brains.motors, (counts[::2] - counts[1::2]) / 20, atol=1e-6)
        moved |= brains.motors.any()
    assert moved
    np.testing.assert_allclose(np.mean(fired, (0, 2)), [*contrast_row(levels), 0.3, 0], atol=0.02)


def test_contrast_is_the_laplace_filter_with_its_edges_repeated():
    levels = np.array([255, 0, 255, 255, 255, 51], np.float32)
    np.testing.assert_allclose(contrast_row(levels), [0.5, 1, 0.5, 0, 0.4, 0.4], atol=1e-6)


def test_photoreceptors_are_evenly_spaced_along_the_horizon():
    image = np.zeros((100, 160, 3), np.uint8)
    image[45:55] = np.arange(160)[:, None]
    np.testing.assert_allclose(photoreceptors(image), np.arange(5, 160, 10), atol=1e-3)
    assert photoreceptors(np.array([[7, 9]], np.uint8)).tolist() == [7] * 8 + [9] * 8
