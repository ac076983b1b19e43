"""The Recipe and Room panels."""

import PIL.Image
import pytest
from PySide6.QtCore import QPoint, Qt

from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.store.field_notes import note_on
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan
from tests.genomes import load_recipe, recipe_with

LEFT = Qt.MouseButton.LeftButton


def save_as(user, panel, path):
    user.click(panel.bar.save_as)
    user.answer_dialog(path)
    user.until(lambda: f"Saved {path}" in panel.notice.text())


def tick(user, section):
    user.click(section, QPoint(8, 8))


def test_quitting_asks_about_a_draft_that_another_has_covered(user):
    (editor := user.evolution.room).start("hall", {"name": "hall"})
    editor.edit({"name": "long hall"})
    editor.start("yard", {"name": "yard"})
    assert editor.losses_on_quitting() == ["The room hall is not saved."]


def test_a_recipe_is_changed_corrected_saved_and_used(user, tmp_path):
    setup = user.panel("Evolution").setup
    user.click(setup.options)
    user.choose(setup.recipe, "paper")
    user.click(setup.edit_recipe)
    form = (panel := user.panel("Recipe")).form
    user.until(lambda: form.inputs["network.neurons"].text() == "10")
    assert [place for place in form.mistakes if not note_on(place).why] == []

    for place, text, complaint in (
        ("network.threshold", "0,2", "Should be a valid number"),
        ("genetic.parents", "61", "exceeds the population (60)"),
    ):
        user.type_in(form.inputs[place], text)
        user.until(lambda at=place, said=complaint: said in form.mistakes[at].text())
        assert not panel.bar.save.isEnabled()
        user.click(panel.bar.undo)
        user.until(panel.bar.save.isEnabled)
    tick(user, form.sections["motion"])
    user.until(form.inputs["motion.memory_s"].isVisible)
    for key in ", 9":  # the panel is refreshed between keys, and must leave the text alone
        user.bot.keyClicks(form.inputs["motion.memory_s"], key)
        panel.refresh()
    tick(user, form.sections["strategy"])
    user.until(lambda: not form.sections["genetic"].isChecked())
    assert user.evolution.losses_on_quitting() == ["The recipe paper is not saved."]

    save_as(user, panel, path := tmp_path / "mine.toml")
    saved = Recipe.from_toml(path)
    assert (saved.motion.memory_s, saved.genetic) == ((0.2, 1, 4, 9), None)
    assert saved.network == load_recipe("paper").network
    user.type_in(form.inputs["selection.population"], "8")
    user.click(panel.bar.save)  # it knows its file now
    user.until(lambda: not user.evolution.losses_on_quitting())
    user.panel("Evolution")
    user.until(lambda: setup.recipe.currentText() == "mine.toml")
    assert Recipe.from_toml(path).selection.population == 8


def test_the_default_recipe_is_saved_as_it_was_opened(user, tmp_path):
    user.until((panel := user.panel("Recipe")).bar.save.isEnabled)
    user.type_in(panel.form.inputs["on_robot.trials.count"], "1")
    save_as(user, panel, path := tmp_path / "mine.toml")
    assert Recipe.from_toml(path) == recipe_with("robust")


@pytest.fixture
def room(user):
    setup = user.panel("Evolution").setup
    user.pick(setup.room, setup.edit_room)
    panel = user.panel("Room")
    user.window.activateWindow()  # after the menu, or no shortcut would work
    user.until(lambda: panel.canvas.polygons and user.window.isActiveWindow())
    return panel


def drag(user, room, start_m, end_m):
    canvas = room.canvas
    start, end = (canvas.on_screen(each).toPoint() for each in (start_m, end_m))
    user.bot.mousePress(canvas, LEFT, pos=start)
    for point in ((start + end) / 2, end):
        user.bot.mouseMove(canvas, point)
        room.refresh()
    user.bot.mouseRelease(canvas, LEFT, pos=end)


def test_a_room_is_drawn_tried_saved_and_used(user, room, tmp_path):
    drag(user, room, (0.1, 0.1), (0.2, 0.2))  # an obstacle
    drag(user, room, (0.15, 0.15), (0.16, 0.13))  # moved
    drag(user, room, (0.6, 0.1), (0.68, 0.15))  # a wall
    drag(user, room, (0.34, 0.4), (0.3, 0.45))  # a new corner
    user.type_in(room.corner[1], "0.456", enter=True)
    drag(user, room, (0.4, 0.1), (0.5, 0.2))
    user.bot.mouseClick(
        room.canvas, Qt.MouseButton.RightButton, pos=room.canvas.on_screen((0.45, 0.15)).toPoint()
    )
    save_as(user, room, path := tmp_path / "room.toml")
    plan = FloorPlan.load(path)
    assert plan.outline == ((0, 0), (0.68, 0), (0.68, 0.4), (0.3, 0.456), (0, 0.4))
    assert plan.obstacles == (((0.11, 0.08), (0.21, 0.08), (0.21, 0.18), (0.11, 0.18)),)

    user.click(room.try_it)
    user.until(lambda: user.activity and len(user.station.current.snapshot.scene.outlines) == 2)
    setup = user.panel("Evolution").setup
    user.until(lambda: setup.request.robot.endswith("room.toml"))


def test_a_rooms_mistakes_are_named_and_one_undo_takes_back_a_whole_drag(user, room):
    user.panel("Genome")  # which has an undo of its own
    user.panel("Room")
    before = room.canvas.polygons
    drag(user, room, (0, 0), (0.68, 0.2))
    assert "The outline: two walls cross" in room.notice.text()
    assert not room.bar.save.isEnabled()
    user.bot.keyClick(room.canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    user.until(lambda: room.canvas.polygons == before and room.notice.isHidden())
    drag(user, room, (0.1, 0.4), (0.1, 0.05))
    assert "too tight" in room.notice.text()
    assert not room.try_it.isEnabled()


@pytest.mark.slow
def test_a_rooms_picture_is_found_from_wherever_the_room_is_saved(user, room, tmp_path):
    PIL.Image.linear_gradient("L").rotate(90).save(picture := tmp_path / "wall.png")
    user.click(room.picture)
    user.answer_dialog(picture)
    save_as(user, room, beside := tmp_path / "room.toml")
    assert FloorPlan.from_toml(beside).texture.image == "wall.png"
    user.pick(room.bar.open, "A file")
    user.answer_dialog(beside)
    (tmp_path / "other").mkdir()
    save_as(user, room, elsewhere := tmp_path / "other" / "room.toml")
    assert FloorPlan.load(elsewhere).texture.levels == FloorPlan.load(beside).texture.levels != ()
