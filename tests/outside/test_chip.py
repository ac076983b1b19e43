"""Exported pilots: built by gcc beside our engine, and built for an Uno in simavr."""

import ctypes
import subprocess

import numpy as np
import pytest

from lobula.controllers.evolution.method.brain import new_brains, think
from lobula.controllers.evolution.method.vision import photoreceptors
from lobula.controllers.evolution.service.chip import UNO, needs_of
from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.store.c_source import USUAL_FRACTION_BITS, fraction_bits
from lobula.controllers.evolution.store.genome import Genome
from tests.genomes import random_genome, recipe_with
from tests.outside.arduino import Workshop
from tests.outside.chips import (
    CYCLES_PER_MS,
    PIXELS,
    HostPilot,
    for_host,
    host_repeats,
    on_an_uno,
    shares_on_host,
    trial_on,
)

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("arduino"), "pilot_board.c")


def views(count, seed=0):
    """Stripes that drift past, with noise."""
    rng = np.random.default_rng(seed)
    wall = np.repeat(rng.choice([50, 235], 400), 9)
    return [wall[3 * step :][:PIXELS] + rng.integers(-9, 9, PIXELS) for step in range(count)]


def weighted(name, robot="khepera", **sections):
    """With weights of both signs, and a silenced neuron."""
    genome, rng = random_genome(1, robot, recipe_with(name, **sections)), np.random.default_rng(1)
    wiring = genome.wiring
    if genome.recipe.motion:
        wiring.from_neurons[:] = rng.integers(-2, 3, wiring.from_neurons.shape)
        wiring.from_receptors[:] = rng.integers(-4, 5, wiring.from_receptors.shape)
        wiring.from_receptors[0, :, genome.recipe.receptor_names(robot).index("bias")] = 20
    else:
        wiring.signs[0, ::2], wiring.from_neurons[0, 3] = 1, 0
    wiring.silenced[0, 1] = True
    return Genome.from_wiring(wiring, genome.recipe, robot, 'a "name"\n#error */ ??/')


def beside_the_engine(genome, pictures, folder):
    """The receptors and motors of 32 copies in C, then of 32 lanes, by cycle and copy."""
    library, speeds = for_host(genome, folder), (0.2, 0.5)
    pilots = [HostPilot(library, seed) for seed in range(32)]
    brains = new_brains(genome.recipe, genome.wiring, np.random.default_rng(0))
    kind, in_c, in_lanes = ctypes.c_float * len(brains.networks.receptors), [], []
    for picture in pictures:
        motors = [pilot.step(picture, speeds)[1] for pilot in pilots]
        receptors = [list(kind.in_dll(pilot.library, "receptors")) for pilot in pilots]
        in_c.append(np.hstack([receptors, motors]))
        senses = brains.senses
        senses.levels[:] = photoreceptors(picture[None], len(senses.levels))[:, None]
        senses.commands[:], senses.speed[:] = brains.motors, np.mean(speeds)
        senses.wheel_errors[:] = brains.motors - np.array(speeds)[:, None]
        think(brains)
        in_lanes.append(np.vstack([brains.networks.receptors, brains.motors]).T)
    return np.array(in_c), np.array(in_lanes)


@pytest.mark.parametrize(
    "genome",
    [
        Genome.load("blimp"),
        weighted("paper"),
        weighted("paper", "blimp", network={"neurons": 7, "delay_ms": 1, "motor_window_ms": 100}),
        weighted(
            "robust",
            network={"neurons": 5, "delay_ms": 9, "reset_noise": 0.6, "motor_window_ms": 60},
            receptors={"photoreceptors": 23, "wheel_error": True},
            motion={"sectors": 5, "memory_s": [0, 30]},
        ),
    ],
    ids=["robust", "paper", "paper on a blimp", "motion cues with wheel errors"],
)
def test_the_c_senses_and_steers_as_the_engine_does(genome, tmp_path):
    in_c, in_lanes = beside_the_engine(genome, views(120), tmp_path)
    seen = ["sector" in name for name in genome.recipe.receptor_names(genome.robot)] + [False] * 2
    np.testing.assert_allclose(in_c[..., seen], in_lanes[..., seen], atol=1e-4)
    # The rest depends on random draws, so the copies' means are compared.
    np.testing.assert_allclose(in_c.mean((0, 1)), in_lanes.mean((0, 1)), atol=0.03)
    motors_in_c, motors = (each[..., -2:].mean(axis=1) for each in (in_c, in_lanes))
    noise = in_lanes[..., -2:].std(axis=1).mean() * (2 / 32) ** 0.5
    assert abs(motors_in_c - motors).mean() < 1.2 * noise + 0.002 < abs(motors).mean() / 4


def test_the_strongest_network_that_a_recipe_allows_does_not_overflow(tmp_path):
    extremes = {"neurons": 4, "membrane_ms": 1000, "synapse_ms": 1000, "reset": 0.1}
    genome = weighted("robust", network=extremes | {"motor_gain": 1})
    wiring = genome.wiring
    wiring.signs[:], wiring.from_neurons[:], wiring.silenced[0] = 1, 31, (0, 1, 0, 0)
    wiring.from_receptors[..., -1] = 127
    genome = Genome.from_wiring(wiring, genome.recipe, "khepera", "")
    assert fraction_bits(genome) < USUAL_FRACTION_BITS
    in_c, in_lanes = beside_the_engine(genome, views(80), tmp_path)
    assert in_c[-1, 0, -2:].tolist() == in_lanes[-1, 0, -2:].tolist() == [0.5, 0]


def test_the_c_allocates_nothing_and_crosses_rooms(tmp_path):
    genome = Genome.load("khepera")
    library = for_host(genome, tmp_path)
    assert "alloc" not in subprocess.check_output(["nm", "-D", library], text=True)
    crossed, _ = shares_on_host(library, "khepera", trials=128, delay=0.7)
    assert crossed == pytest.approx(evaluate(genome, None, 512, 60).crossed_share, abs=0.02)


@pytest.mark.parametrize(
    "genome",
    [Genome.load("blimp"), weighted("paper"), weighted("robust", network={"neurons": 12})],
    ids=["blimp", "paper", "the largest that fits"],
)
def test_an_uno_keeps_the_rate_and_gives_this_computers_commands(genome, workshop, tmp_path):
    with on_an_uno(genome, workshop) as uno:
        trail, heights_m = trial_on(uno, genome.robot, seed=1, cycles=60)
    reports, needs = uno.reports, needs_of(genome)
    assert host_repeats(uno, for_host(genome, tmp_path))
    np.testing.assert_allclose(reports["duties"][:, :2], reports["motors"] * 255, atol=0.51)
    assert np.ptp(trail[:, :2], axis=0).max() > 0
    periods_ms = np.diff(reports["started_at"]) / CYCLES_PER_MS
    np.testing.assert_allclose(periods_ms, 100, atol=1.1)  # its clock ticks every 1.024 ms
    assert uno.flash_bytes <= needs.flash_bytes
    assert uno.memory_bytes <= needs.memory_bytes
    assert 0.7 * needs.cycles < reports["busy"].max() <= needs.cycles <= UNO.cycles
    if genome.robot == "blimp":
        assert reports["speeds"][-1, 0] > 0.1, "by its anemometer"
        assert reports["duties"][-1, 2] > 0
        np.testing.assert_allclose(heights_m, 1.5, atol=0.1)


FAULTS = {
    "unplugged": lambda _: np.full(PIXELS, 255),
    "stuck, with the converter's noise": lambda view: 120 + view % 3,
    "covered": lambda view: view % 12,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_camera_stops_the_motors_at_once_and_soon_for_good(fault, workshop):
    good = views(12)
    with on_an_uno(Genome.load("blimp"), workshop) as uno:
        for view in (*good[:3], FAULTS[fault](good[3]), good[4], *map(FAULTS[fault], good[5:10])):
            uno.step(view, height_m=1.2)
        uno.step(good[10], height_m=1.2)
    moving = uno.reports["duties"].any(axis=1)
    assert moving.tolist() == [True] * 3 + [False, True] + [False] * 6
    assert (uno.reports["lamp"] != moving).all()


def test_a_frozen_picture_stops_the_motors_within_half_a_second(tmp_path):
    pilot, (view,) = HostPilot(for_host(Genome.load("khepera"), tmp_path)), views(1)
    steps = [pilot.step(view) for _ in range(7)]
    assert [(sees, any(motors)) for sees, motors in steps] == [(True,) * 2] * 5 + [(False,) * 2] * 2
