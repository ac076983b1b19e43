"""Looking into a running pilot: its senses, pausing it, its spikes, and which neurons it needs."""

import csv

import numpy as np
import pytest

from lobula.controllers.evolution.store.genome import Genome
from lobula.drivers.device import STOP
from lobula.widgets.genome.matrix import ON
from tests.genomes import forward_genome
from tests.widgets.user import cell


def running(user, genome):
    user.evolution.open(genome)
    user.click((panel := user.panel("Genome")).run)
    user.until(lambda: user.activity and user.activity.genome == genome)
    return panel


def test_the_camera_panel_shows_the_senses_of_the_pilot_that_runs(user):
    view = user.panel("Camera").view

    def captions():
        view.grab()
        return [band.caption for band in view.bands(view.image)][2:-1]

    user.until(lambda: view.image is not None)
    assert captions() == []
    running(user, Genome.load("khepera"))
    user.until(lambda: captions() == ["Edges", "Flicker", "Flow", "Own motion", "Mean over"])
    running(user, forward_genome())
    user.until(lambda: captions() == ["Contrast", "Spikes", "Wheels"])


@pytest.mark.slow
def test_the_camera_panel_shows_a_rovers_distances(user):
    view = user.panel("Camera").view
    user.evolution.fly_starter("rover")
    user.until(lambda: view.activity and user.command.left > 0)
    view.grab()
    assert [band.caption for band in view.bands(view.image)][:2] == ["Free (m)", "Nearness"]
    assert user.evolution.pilot_notice is None or "sees too" in user.evolution.pilot_notice.text


def test_a_paused_blimp_hangs_still_steps_once_and_its_spikes_are_exported(user, tmp_path):
    blimp = user.connect("sim://blimp")
    panel = running(user, Genome.load("blimp"))
    user.until(lambda: len(user.activity.cycles) > 3)
    user.click(panel.pilot_controls.pause)
    user.until(lambda: blimp.world_stands)
    user.wait_readings(2)
    scene, cycles = blimp.snapshot.scene, len(user.activity.cycles)
    user.wait_readings()
    assert blimp.snapshot.scene is scene
    assert not blimp.is_stale

    user.click(panel.pilot_controls.step)
    user.until(lambda: blimp.snapshot.scene is not scene and blimp.world_stands)
    user.wait_readings()
    assert len(user.activity.cycles) == cycles + 1
    assert blimp.snapshot.scene.elapsed_s - scene.elapsed_s < 0.25

    user.click(panel.export_spikes)
    user.answer_dialog(path := tmp_path / "spikes.csv")
    user.until(path.exists)
    with path.open(newline="") as file:
        steps = np.array(list(csv.reader(file))[1:], float)
    assert steps[:, 0].tolist() == list(range(100 * (cycles + 1)))
    assert np.array_equal(steps[-300:, 3:11], user.activity.spikes)
    np.testing.assert_allclose(steps[-300:, 11:], user.activity.potentials, rtol=1e-5)

    scene = blimp.snapshot.scene
    user.click(panel.run)
    user.until(lambda: blimp.snapshot.scene is not scene)  # no pilot holds the world now


def test_a_paused_pilot_stops_a_real_robot(user, bench):
    user.connect((robot := bench("khepera")).address)
    panel = running(user, Genome.load("khepera"))
    user.until(lambda: robot.moving)
    user.click(panel.pilot_controls.pause)
    user.until(lambda: not robot.moving and panel.pilot_controls.pause.text() == "Resume")
    user.wait_readings()
    assert (user.command, robot.moving) == (STOP, False)
    user.click(panel.pilot_controls.pause)
    user.until(lambda: robot.moving)


@pytest.mark.slow
def test_one_click_ranks_the_neurons_until_the_genome_changes(user):
    user.evolution.open(forward_genome().with_silence_flipped(9))
    user.click_tab((panel := user.panel("Genome")).tabs, 1)
    user.click(panel.ranking.stack.start)
    table = panel.ranking.table
    user.until(lambda: table.isVisible() and table.model().rowCount() == 10)
    needed = {cell(table, row, 0) for row in (1, 2)}
    assert needed == {"neuron 1 (left forward)", "neuron 3 (right forward)"}
    assert float(cell(table, 2, 1)) > 0.02 > float(cell(table, 3, 1)) == 0
    user.click_row(table, 3)
    assert panel.matrix.neuron == 1
    user.click(panel.matrix, panel.matrix.cell(4, ON).center().toPoint())
    user.until(panel.ranking.stack.start.isVisible)


def test_the_chip_button_exports_a_sketch_or_the_c_file(user, tmp_path):
    user.evolution.open(forward_genome())
    panel = user.panel("Genome")
    for entry, chosen, written in (
        ("One C file", tmp_path / "mine", "mine.c"),
        ("An Arduino", tmp_path, "lobula_pilot/pilot.c"),
    ):
        user.pick(panel.chip, entry)
        user.answer_dialog(chosen)
        user.until(lambda: "On an Uno or Nano it needs" in panel.notice.text())
        user.until((tmp_path / written).exists)
