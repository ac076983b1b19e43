import shutil

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import State
from lobula.widgets.walkway.filmstrip import CELL_PX
from tests.photos import brightness_model, class_dataset, done, lean_of, path_mask, photo_folder

Key, LEFT, RIGHT = Qt.Key, Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def panel(offline, user):
    user.enter("Label")
    return user.panel("Walkway")


class Editor:
    def __init__(self, user, panel, folder):
        self.user, self.panel, self.canvas = user, panel, panel.labelling.canvas
        user.pick(panel.files.open, "A folder")
        user.answer_dialog(folder)
        user.until(lambda: self.canvas.editor and self.canvas.hasFocus())
        self.labeller = panel.controller.state.labeller

    def at(self, x, y):
        return self.canvas.to_screen(x, y).toPoint()

    def click(self, x, y, button=LEFT):
        self.user.bot.mouseClick(self.canvas, button, pos=self.at(x, y))

    def press(self, key, *modifier):
        self.user.bot.keyClick(self.canvas, key, *modifier)
        self.user.until(lambda: self.canvas.editor is self.labeller.editor is not None)

    @property
    def mask(self):
        return self.canvas.editor.shown.mask([WALKWAY])


@pytest.fixture
def editor(user, panel, tmp_path):
    return Editor(user, panel, photo_folder(tmp_path / "photos", 9))


def test_click_accept_and_take_the_suggestion(user, panel, editor):
    editor.press(Key.Key_Return)
    user.until(lambda: "press N" in panel.notice.text())
    editor.click(80, 100)
    assert overlap(editor.mask, path_mask()) > 0.9
    assert panel.labelling.verdicts.sorts["straight"].text() == "?"
    editor.press(Key.Key_Up)
    editor.press(Key.Key_Return)
    user.until(lambda: overlap(editor.mask, path_mask(lean_of(1))) > 0.9)
    editor.press(Key.Key_Return)
    editor.press(Key.Key_N)
    user.until(lambda: panel.labelling.saved.text() == "Saved")
    assert editor.labeller.collection.states() == {
        "0.png": (State.DONE, "straight"),
        "1.png": (State.DONE, ""),
        "2.png": (State.NO_WALKWAY, ""),
    }
    editor.press(Key.Key_A)
    assert "2.png, 3 of 9, 3 accepted" in panel.labelling.caption.text()
    user.click(panel.labelling.filmstrip.viewport(), QPoint(20, 5 * CELL_PX + 20))
    assert editor.labeller.index == 5


def test_brush_eraser_polygon_zoom_and_undo(user, editor):
    canvas = editor.canvas
    editor.press(Key.Key_P)
    for corner in ((20, 20), (100, 20), (100, 60), (20, 60)):
        editor.click(*corner)
    editor.press(Key.Key_Return)
    assert editor.mask.sum() == pytest.approx(81 * 41, rel=0.04)
    assert editor.labeller.index == 0

    place = QPointF(editor.at(60, 40))
    wheel = (QPoint(), QPoint(0, 480), Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(
        canvas, QWheelEvent(place, place, *wheel, Qt.ScrollPhase.NoScrollPhase, False)
    )
    assert (QPointF(editor.at(60, 40)) - place).manhattanLength() < 4
    editor.press(Key.Key_E)
    editor.press(Key.Key_BracketRight)
    assert canvas.brush_px > 14
    user.bot.mousePress(canvas, LEFT, pos=editor.at(50, 40))
    user.bot.mouseMove(canvas, editor.at(70, 40))
    user.bot.mouseRelease(canvas, LEFT, pos=editor.at(70, 40))
    assert (editor.mask[40, 50:70].any(), editor.mask[30, 50:70].all()) == (False, True)
    editor.press(Key.Key_Z, CONTROL)
    assert editor.mask[40, 50:70].all()
    editor.press(Key.Key_Y, CONTROL)
    assert not editor.mask[40, 50:70].any()
    editor.press(Key.Key_B)
    editor.click(60, 40)
    assert editor.mask[40, 60]
    editor.press(Key.Key_C)
    editor.click(60, 30, RIGHT)
    assert not editor.mask[30, 60]


def test_a_failed_save_never_shows_as_saved_and_holds_the_window_open(user, panel, editor):
    (home := editor.labeller.collection.store.folder).parent.mkdir(parents=True)
    home.touch()
    editor.click(80, 100)
    assert panel.labelling.saved.text() != "Saved"
    user.until(
        lambda: (
            panel.labelling.saved.text() == "Not saved" and "keeps trying" in panel.notice.text()
        )
    )
    assert not user.window.close()
    home.unlink()
    user.until(lambda: panel.labelling.saved.text() == "Saved")


def test_a_key_never_replaces_the_mask_of_another_window(user, panel, editor, monkeypatch):
    other = Collection(user.station.workspace, editor.labeller.collection.folder)
    with monkeypatch.context() as patch:
        patch.setattr("lobula.controllers.walkway.controller.labeller._WATCH_S", 1e9)
        other.save("0.png", done(path_mask()))
        editor.press(Key.Key_N)
        user.until(lambda: "0.png was changed in another window" in panel.notice.text())
        assert panel.labelling.saved.text() == "Not saved"
    editor.press(Key.Key_A)
    user.until(lambda: editor.canvas.editor and editor.mask.any())
    editor.press(Key.Key_Z, CONTROL)
    assert not panel.controller.state.autosaver.unsaved
    assert np.array_equal(other.label("0.png").mask([WALKWAY]), path_mask())
    editor.press(Key.Key_Y, CONTROL)
    user.until(lambda: panel.labelling.saved.text() == "Saved" and not panel.notice.isVisible())
    assert other.label("0.png").state is State.NO_WALKWAY


def test_half_an_outline_outlasts_a_label_from_another_window(user, editor):
    editor.press(Key.Key_P)
    for corner in ((0, 0), (30, 0), (30, 30)):
        editor.click(corner[0] + 5, corner[1] + 5)
    Collection(user.station.workspace, editor.labeller.collection.folder).save(
        "0.png", done(path_mask())
    )
    user.until(lambda: editor.canvas.editor and editor.mask.any())
    editor.press(Key.Key_Return)
    assert (editor.mask[10, 30], editor.mask[path_mask()].all()) == (True, True)


def test_import_a_class_sort_train_and_export(user, panel, editor, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    for number in range(9):
        PIL.Image.fromarray(path_mask(lean_of(number)).astype(np.uint8) + 1).save(
            masks / f"{number}.png"
        )
    user.pick(panel.files.import_button, "A folder")
    user.answer_dialog(masks)
    user.until(panel.files.classes.isVisible)
    user.bot.keyClick(panel.files.classes, Key.Key_Down)
    user.click(panel.files.take)
    user.until(
        lambda: "imported: 9" in panel.notice.text() and editor.canvas.editor and editor.mask.any()
    )
    editor.canvas.setFocus()
    for number in range(9):
        editor.press((Key.Key_Up, Key.Key_Right, Key.Key_Left)[number % 3])
        editor.press(Key.Key_D)
    user.pick(panel.files.export, "YOLO")
    user.answer_dialog(masks)
    user.until(lambda: len(list(masks.glob("*/labels/*.txt"))) == 9 and not panel.controller.busy)

    user.click_tab(panel.tabs, 1)
    panel.training.content.kind.setCurrentText("Steering classifier")
    user.click(panel.training.content.train)
    user.until(lambda: "Held out: 100% right on 3 masks" in panel.training.content.summary.text())
    assert panel.training.content.confusion.evaluation.confusion.tolist() == np.eye(3).tolist()
    user.click_tab(panel.tabs, 2)
    user.until(lambda: panel.following.steers.count() == 2)


def test_one_click_follows_in_the_park_and_its_pictures_can_be_captured(user, panel):
    user.click_tab(panel.tabs, 2)
    user.click(panel.following.stack.start)
    user.until(lambda: panel.following.view.decision and user.command.left > 0.3)
    assert panel.following.view.decision.mask.mean() > 0.1
    user.click(panel.following.run)
    assert not user.station.under_command
    user.click_tab(panel.tabs, 0)
    for count in (1, 2):
        user.click(panel.files.capture)
        user.until(
            lambda count=count: (
                f"{count} of {count}" in panel.labelling.caption.text()
                and not panel.controller.busy
            )
        )


def test_score_a_model_on_two_folders_and_go_from_its_worst_case_to_the_label(
    user, panel, tmp_path
):
    tab, folders = panel.training.content, [class_dataset(tmp_path / name, 3) for name in "ab"]
    for folder in folders:
        (folder / "classes.txt").write_text("unlabelled\nvoid\nwalkway\ncar\n")
    shutil.copy(folders[1] / "masks/1.png", folders[1] / "masks/2.png")
    user.click_tab(panel.tabs, 1)
    for folder in folders:
        user.click(tab.add_folder)
        user.answer_dialog(folder)
    user.pick(tab.score, "An ONNX file")
    user.answer_dialog(brightness_model(tmp_path / "mine.onnx"))
    user.until(lambda: "on 6 photos" in tab.summary.text())
    assert tab.worst.view.caption.startswith("2.png")
    assert tab.worst.view.frame.width() > 500
    user.click(tab.worst.open)
    user.until(lambda: (editor := panel.labelling.canvas.editor) and editor.name == "2.png")
    user.until(
        lambda: overlap(panel.labelling.canvas.editor.shown.mask([WALKWAY]), path_mask(0.5)) == 1
    )
    assert panel.labelling.isVisible()


def test_a_model_that_failed_needs_a_tick_to_drive(user, panel, tmp_path):
    user.click_tab(panel.tabs, 2)
    user.click(panel.following.load_sees)
    user.answer_dialog(brightness_model(tmp_path / "bad.onnx", lobula_score="0.02"))
    user.click(panel.following.run)
    user.until(lambda: "failed its validation" in panel.notice.text())
    assert not user.station.under_command
    user.click_box(panel.following.trust)
    user.click(panel.following.run)
    user.until(lambda: panel.following.view.decision)


def test_a_wrong_model_is_explained_in_place(user, panel, tmp_path):
    (path := tmp_path / "mine.onnx").write_text("no model")
    user.click_tab(panel.tabs, 2)
    user.click(panel.following.load_sees)
    user.answer_dialog(path)
    user.click(panel.following.run)
    user.until(lambda: "mine.onnx is not an ONNX model" in panel.notice.text())
