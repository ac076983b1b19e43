import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.tasks import TaskState
from lobula.widgets.genome.matrix import FIRST_SENDER, ON, SIGN
from tests.genomes import forward_genome, random_genome, recipe_with
from tests.support import ROOT
from tests.widgets.user import cell


def test_one_click_evolves_a_pilot_that_then_steers(user):
    panel = user.panel("Evolution")
    panel.setup.recipe.setCurrentText("paper")
    user.type_in(panel.setup.seed, "1")
    user.click(panel.stack.start)
    user.until(lambda: cell(panel.runs.table, 0, 4) == "30/30")
    mean = panel.curves.content.lines["mean"].getOriginalDataset()[1]
    assert mean[-1] > 3 * mean[0]
    assert panel.population.table.model().rowCount() == 60
    user.until(lambda: user.command.left > 0 and user.command.right > 0)
    user.until(lambda: panel.population.run.text() == "Stop")
    user.click(panel.population.run)
    assert not user.station.under_command


def test_choosing_the_blimp_connects_and_flies_it(user):
    user.choose(user.panel("Evolution").setup.robot, "Simulated blimp")
    user.evolve_to_the_end()
    user.until(lambda: user.activity)
    assert (
        user.evolution.state.loop.connection.name == user.station.current.name == "Simulated blimp"
    )


@pytest.mark.slow
def test_pause_cancel_and_resume(user):
    panel = user.panel("Evolution")
    user.evolve(generations=9999)
    user.until(lambda: user.evolution.state.view.generation)
    user.click(panel.task_bar.pause)
    assert user.evolution.task.state is TaskState.PAUSED
    user.until(lambda: panel.task_bar.pause.text() == "Resume")
    paused_at = user.evolution.state.view.shown.generations_done
    user.click(panel.task_bar.pause)
    user.until(lambda: user.evolution.state.view.shown.generations_done > paused_at + 3)
    user.click(panel.task_bar.cancel)
    user.until(lambda: not user.evolution.busy)
    assert not user.evolution.state.pilot
    cancelled_at = user.evolution.state.view.shown.generations_done
    user.click(panel.runs.resume)
    user.until(lambda: user.evolution.state.view.shown.generations_done > cancelled_at)


def test_a_second_request_waits_its_turn_and_a_save_does_not(user, tmp_path):
    panel = user.panel("Evolution")
    user.evolve(generations=9999)
    user.evolution.evolve(RunRequest("sim://khepera", "paper", generations=2))
    user.until(lambda: user.evolution.state.view.generation)
    user.pick(panel.runs.export, "A table")
    user.answer_dialog(path := tmp_path / "a.csv")
    user.until(path.exists)
    assert len(user.evolution.state.view.runs) == 1
    user.click(panel.task_bar.cancel)
    user.until(lambda: cell(panel.runs.table, 0, 4) == "2/2" and user.activity)


def test_a_pilot_on_another_kind_of_robot_is_pointed_out(user):
    user.evolution.open(forward_genome("blimp"))
    user.click((panel := user.panel("Genome")).run)
    user.until(lambda: "evolved for a blimp, not for Simulated Khepera" in panel.notice.text())


@pytest.mark.slow
def test_old_runs_reopen_overlay_and_delete(user, open_window):
    user.evolve_to_the_end(generations=2)
    user.evolve_to_the_end(generations=4)
    user.window.close()
    user = open_window()
    panel = user.panel("Evolution")
    user.click_row(panel.runs.table, 0, tick=True)
    user.click_row(panel.runs.table, 1)
    user.until(lambda: list(panel.curves.content.overlays) == [2])
    assert len(panel.curves.content.lines["best"].getOriginalDataset()[0]) == 2
    assert len(panel.curves.content.overlays[2]["best"].getOriginalDataset()[0]) == 4

    user.bot.keyClick(panel.population.generation, Qt.Key.Key_Down)
    user.until(lambda: user.evolution.state.view.generation.number == 1)
    panel.refresh()
    user.click_row(panel.population.table, 4)
    user.click(panel.population.run)
    assert user.evolution.state.pilot.genome.name.endswith("generation 1, rank 5")
    user.pick(panel.runs.delete, panel.runs.confirm_delete)
    user.until(lambda: [run.id for run in user.evolution.state.view.runs] == [2])


@pytest.mark.slow
def test_the_best_so_far_drives_until_the_user_stops_it(user):
    def driver():
        return (pilot := user.evolution.state.pilot) and pilot.genome.name

    arena, curves = user.panel("Arena"), user.panel("Evolution").curves.content
    user.evolve(generations=9999, recipe="robust")
    user.until(lambda: "generation" in arena.driver.text() and user.command.left > 0)
    first = driver()
    user.until(lambda: driver() != first)
    user.until(lambda: np.any(curves.lines["crossed"].getOriginalDataset()[1]))  # None until drawn
    assert "diversity" not in curves.lines
    user.evolution.stop_job()
    stopped_at = user.evolution.state.view.shown.generations_done
    user.until(lambda: user.evolution.state.view.shown.generations_done > stopped_at + 1)
    assert not driver()


def test_the_recipe_follows_the_robot_and_a_rover_is_offered_its_pilot(user):
    setup = user.panel("Evolution").setup
    for robot, recipe in (("rover", "rover"), ("blimp", "robust")):
        user.choose(setup.robot, f"Simulated {robot}")
        user.until(lambda recipe=recipe: setup.recipe.currentText() == recipe)
    genome = user.panel("Genome")
    assert genome.rover_starter.isHidden()
    user.connect("sim://park")
    user.until(lambda: user.station.current.name in genome.rover_starter.text())
    user.evolution.open(forward_genome())
    user.click(genome.run)
    user.until(lambda: "ready-made rover pilot is for" in genome.notice.text())


def import_genome(user, genome, path):
    genome.save(path)
    user.click((panel := user.panel("Genome")).import_button)
    user.answer_dialog(path)
    user.until(lambda: panel.matrix.genome == genome)
    return panel


def flip(user, matrix, neuron, column):
    user.click(matrix, matrix.cell(neuron, column).center().toPoint())


def test_silencing_a_neuron_is_retested_and_reaches_the_running_pilot(user, tmp_path):
    panel = import_genome(user, forward_genome(), tmp_path / "g.json")
    user.click(panel.run)
    user.until(lambda: user.command.left > 0 and panel.activity.isVisible())
    user.until(lambda: panel.activity.spikes.image[..., 3].any())
    assert panel.activity.potential.getOriginalDataset()[1].max() > 0.1

    flip(user, panel.matrix, 0, ON)
    user.until(
        lambda: cell(panel.scores, 0, 1).startswith("0.000") and "±" in cell(panel.scores, 1, 1)
    )
    assert not cell(panel.scores, 1, 1).startswith("0.00")
    user.until(lambda: user.command.left == 0 and user.command.right > 0)
    user.click(panel.undo)
    user.until(lambda: user.command.left > 0)


def test_bits_flip_by_mouse_and_keys_and_are_exported(user, tmp_path):
    panel = import_genome(user, genome := random_genome(), tmp_path / "g.json")
    flip(user, panel.matrix, 6, SIGN)
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Return):
        user.bot.keyClick(panel.matrix, key)
    flip(user, panel.matrix, 9, FIRST_SENDER + 27)
    assert "not saved" in user.evolution.losses_on_quitting()[0]
    user.click(panel.export)
    user.answer_dialog(tmp_path / "edited")
    user.until(lambda: "Saved" in panel.notice.text())
    assert not user.evolution.losses_on_quitting()
    expected = genome.with_sign_flipped(6).with_synapse_flipped(5, 0).with_synapse_flipped(9, 27)
    assert Genome.load(tmp_path / "edited.json") == expected
    user.click_tab(panel.tabs, 2)
    user.click(panel.circuit, panel.circuit.centres()[3].toPoint())
    assert panel.matrix.neuron == 3


@pytest.mark.slow
def test_two_genomes_are_compared_even_of_different_sizes(user, tmp_path):
    first, second = random_genome(1), random_genome(1).with_sign_flipped(2)
    panel = import_genome(user, first, tmp_path / "1.json")
    user.pick(panel.compare, panel.pin)
    import_genome(user, second, tmp_path / "2.json")
    user.until(lambda: "genes changed: 1" in cell(panel.scores, 0, 4))
    import_genome(
        user, random_genome(recipe=recipe_with(network={"neurons": 100})), tmp_path / "3.json"
    )
    user.until(
        lambda: "another size" in cell(panel.scores, 0, 4) and "±" in cell(panel.scores, 0, 1)
    )


def test_a_bad_genome_file_is_explained_and_changes_nothing(user, tmp_path):
    panel = import_genome(user, random_genome(), path := tmp_path / "g.json")
    path.write_text(path.read_text().replace('"sign":1', '"sign":2', 1))
    user.click(panel.import_button)
    user.answer_dialog(path)
    user.until(lambda: ".sign: should be 1 or -1" in panel.notice.text())
    assert user.evolution.state.opened.genome == random_genome()


def test_a_first_start_can_show_a_ready_made_pilot_and_change_its_weights(user):
    user.click(user.panel("Evolution").starter)
    user.until(lambda: user.command.left + user.command.right > 0)
    panel, genome = user.panel("Genome"), Genome.load("khepera")
    user.until(lambda: panel.matrix.genome == genome and "±" in cell(panel.scores, 0, 1))
    panel.matrix.setFocus()
    user.bot.keyClick(panel.matrix, Qt.Key.Key_Minus)
    assert user.evolution.state.pilot.genome.weight(0, 0) == genome.weight(0, 0) - 1


@pytest.mark.slow
def test_no_save_replaces_an_input_or_a_file_of_the_users(user, tmp_path):
    panel = user.panel("Evolution")
    user.evolve_to_the_end()

    def refused(panel, name):
        """The dialog adds the suffix, and its own question gets a yes."""
        before = (path := tmp_path / name).read_bytes()
        dialog = next(each for each in panel.findChildren(QFileDialog) if each.isVisible())
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        user.answer_dialog(path.with_suffix(""))
        user.until(lambda: f"{path} " in panel.notice.text() and "Choose" in panel.notice.text())
        assert path.read_bytes() == before

    for name in ("a.csv", "a.png", "a.toml"):
        (tmp_path / name).write_text("mine")
    for kind, name in (("A table", "a.csv"), ("A picture", "a.png")):
        user.pick(panel.runs.export, kind)
        refused(panel, name)
    user.click((editor := user.panel("Recipe")).bar.save)
    refused(editor, "a.toml")
    assert panel.setup.recipe.findText("a.toml") < 0
    panel = import_genome(user, random_genome(), tmp_path / "a.json")
    user.click(panel.export)
    refused(panel, "a.json")


def test_a_study_shows_its_median_and_spread_and_is_exported(user, tmp_path):
    panel = user.panel("Evolution")
    user.type_in(panel.setup.runs, "3")
    user.evolve_to_the_end(generations=4)
    user.until(lambda: cell(panel.runs.table, 0, 4) == "4/4")
    bests = sorted(curve[-1, 1] for curve in user.evolution.state.view.study_curves.values())
    user.until(lambda: panel.curves.content.lines["best"].getOriginalDataset()[1][-1] == bests[1])
    low, high = (edge.getData()[1][-1] for edge in panel.curves.content.bands["best"].edges)
    assert bests[0] < low < high < bests[2]
    for kind, name, start in (
        ("A table", "a.csv", b"generation,best_q1"),
        ("A picture", "a.png", b"\x89PNG"),
    ):
        user.pick(panel.runs.export, kind)
        user.answer_dialog(path := tmp_path / name)
        user.until(path.exists)
        assert path.read_bytes().startswith(start)


@pytest.mark.slow
def test_the_default_recipe_in_a_room_file_ends_with_finals(user):
    panel = user.panel("Evolution")
    user.evolve_to_the_end()
    user.pick(panel.setup.room, panel.setup.room_file)
    user.answer_dialog(ROOT / "docs" / "examples" / "room.toml")
    user.evolve_to_the_end(generations=2, recipe="robust")
    user.until(lambda: panel.population.generation.text() == "Finals" and user.activity)
    assert user.evolution.state.loop.connection.name == "Simulated Khepera in the room of run 2"
    user.until(lambda: len(user.panel("Arena").view.scene.outlines) == 2)
    user.bot.keyClick(panel.population.generation, Qt.Key.Key_Down)
    user.until(lambda: panel.population.table.model().rowCount() == 32)


def test_the_same_button_evolves_on_a_real_robot_and_pauses_at_a_lost_link(user, bench):
    user.connect((robot := bench("lobula")).address)
    panel = user.panel("Evolution")
    user.until(lambda: "It will move Emulated rover for up to" in panel.setup.estimate.text())
    user.type_in(panel.setup.generations, "2", enter=True)
    assert not user.evolution.busy, "only the button sets a real robot moving"
    user.click(panel.setup.evolve)
    user.until(lambda: robot.moving)
    robot.unplug()
    user.until(lambda: "Paused, since the link" in panel.notice.text())
    robot.plug_in()
    user.until(
        lambda: not user.station.current.is_stale and panel.task_bar.pause.text() == "Resume"
    )
    assert not robot.moving
    user.click(panel.task_bar.pause)
    user.until(lambda: robot.moving and panel.notice.isHidden())
    user.bot.keyClick(panel, Qt.Key.Key_Escape)
    user.until(lambda: not user.evolution.busy and not robot.moving)
    assert cell(panel.runs.table, 0, 1) == "Real Khepera"
