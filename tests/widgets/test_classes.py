import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QInputDialog, QLineEdit

from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import State
from lobula.widgets.walkway.class_list import WALKABLE
from lobula.widgets.walkway.filmstrip import CELL_PX
from tests.photos import SIZE, done
from tests.widgets.test_walkway import CONTROL, LEFT, RIGHT, Key, editor, panel  # noqa: F401

# ruff: noqa: F811  # the fixtures above


def answer(user, kind, text):
    (dialog,) = (each for each in user.window.findChildren(kind) if each.isVisible())
    user.until(dialog.isActiveWindow)
    user.type_in(dialog.findChildren(QLineEdit)[-1], text, enter=True)
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)


def drag(editor, start, end):
    bot, canvas = editor.user.bot, editor.canvas
    bot.mousePress(canvas, LEFT, pos=editor.at(*start))
    bot.mouseMove(canvas, editor.at(*end))
    bot.mouseRelease(canvas, LEFT, pos=editor.at(*end))


def polygon(editor, *corners):
    for corner in (*corners, corners[0]):
        editor.click(*corner)


def is_red(widget, point):
    colour = QColor(widget.grab().toImage().pixel(point))
    return colour.red() > colour.green() + 30


def test_a_class_is_added_edited_removed_and_brought_back(user, panel, editor):
    view, store = panel.labelling.tool_box.classes, ClassStore(user.station.workspace)
    user.click(view.add)
    answer(user, QInputDialog, "rod")
    user.until(lambda: view.rows.currentItem().text(1) == "rod")
    user.pick(view.edit, "Rename")
    answer(user, QInputDialog, "<b>road")
    user.until(lambda: view.rows.currentItem().text(1) == "<b>road")
    user.pick(view.edit, "Colour")
    answer(user, QColorDialog, "#ff0000")
    editor.press(Key.Key_B)
    editor.click(20, 20)
    user.until(lambda: is_red(editor.canvas, editor.at(20, 20)))
    tick = view.rows.visualRect(view.rows.model().index(1, WALKABLE))
    user.click(view.rows.viewport(), QPoint(tick.left() + 10, tick.center().y()))
    user.until(lambda: store.read().walkable_ids == (1, 2))
    user.pick(view.edit, "Remove")
    user.until(lambda: view.rows.topLevelItemCount() == 1)
    assert not is_red(editor.canvas, editor.at(20, 20))
    user.pick(view.edit, "Bring back")
    user.until(lambda: is_red(editor.canvas, editor.at(20, 20)))


def test_keys_corners_boxes_and_selecting(user, panel, editor):
    ClassStore(user.station.workspace).ensure(["road", "car"])  # as another window would
    user.until(lambda: panel.labelling.tool_box.classes.rows.topLevelItemCount() == 3)

    def at(x, y):
        return editor.canvas.editor.shown.classes[y, x]

    editor.press(Key.Key_3)
    editor.press(Key.Key_P)
    for corner in ((10, 10), (30, 10), (90, 90)):
        editor.click(*corner)
    editor.press(Key.Key_Backspace)
    drag(editor, (30, 10), (50, 10))
    for corner in ((50, 40), (10, 40), (10, 10)):
        editor.click(*corner)
    assert (at(45, 15), at(60, 60)) == (3, 0)
    drag(editor, (30, 40), (30, 70))
    assert at(30, 60) == 3
    polygon(editor, (100, 10), (140, 10), (140, 40))
    assert editor.canvas.editor.label.class_ids == (3, 3)

    editor.press(Key.Key_S)
    editor.click(20, 20)
    editor.click(30, 69, RIGHT)
    editor.press(Key.Key_2)
    assert (at(20, 20), at(30, 60), at(135, 15)) == (2, 0, 3)
    editor.press(Key.Key_Delete)
    assert (at(20, 20), at(135, 15)) == (0, 3)
    editor.press(Key.Key_Z, CONTROL)
    editor.press(Key.Key_C)
    editor.press(Key.Key_1)
    drag(editor, (40, 60), (120, 119))
    assert (at(20, 20), at(80, 100)) == (2, WALKWAY)
    editor.press(Key.Key_O)
    editor.press(Key.Key_B)
    editor.click(80, 100)
    user.until(lambda: panel.labelling.saved.text() == "Saved")
    assert editor.labeller.collection.label("0.png").class_ids == (2, 3, WALKWAY, WALKWAY)


def test_thumbnails_show_labels_and_prelabels_wait_to_be_accepted(user, panel, editor):
    workspace, strip = user.station.workspace, panel.labelling.filmstrip.viewport()
    ClassStore(workspace).edit(WALKWAY, colour="#ff0000")
    user.until(lambda: editor.labeller.thumbnail("3.png"))
    middle = QPoint(strip.width() // 2, 3 * CELL_PX + 30)
    assert not is_red(strip, middle)
    other = Collection(workspace, editor.labeller.collection.folder)
    other.save("3.png", done(np.ones(SIZE, bool)))
    user.until(lambda: is_red(strip, middle))

    user.pick(panel.labelling.verdicts.prelabel, "The starter")
    user.until(lambda: "walkway: 8. Photos that keep their label: 1" in panel.notice.text())
    user.until(lambda: "Stripes are a suggestion" in panel.labelling.caption.text())
    user.window.activateWindow()
    user.until(editor.canvas.hasFocus)
    editor.press(Key.Key_Return)
    user.until(lambda: panel.labelling.saved.text() == "Saved")
    states = [other.states()[f"{number}.png"][0] for number in range(4)]
    assert states == [State.DONE, State.SUGGESTED, State.SUGGESTED, State.DONE]
