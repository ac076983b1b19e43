"""Nothing replaces or deletes a label that it has not seen."""

import threading

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import State, read_label
from lobula.controllers.walkway.store.label_store import LabelConflict
from tests.photos import SIZE, done, draw_mask, opened, path_mask, photo_folder, stored
from tests.support import eventually

WATCH_S = "lobula.controllers.walkway.controller.labeller._WATCH_S"


@pytest.fixture
def folder(tmp_path):
    return photo_folder(tmp_path / "photos", 6)


@pytest.fixture
def windows(station, offline, folder, monkeypatch):
    """Two, which notice nothing of each other until `notice` is called."""
    monkeypatch.setattr(WATCH_S, 1e9)
    monkeypatch.setattr(
        "lobula.controllers.walkway.service.encoding.PhotoEncoder.load", lambda *_: None
    )
    pair = WalkwayController(station), WalkwayController(station)
    for window in pair:
        opened(window, folder)
    return pair


@pytest.fixture
def notice(monkeypatch):
    def notice(window):
        stale = window.state.labeller.editor
        monkeypatch.setattr(WATCH_S, 0.01)
        eventually(lambda: window.state.labeller.editor not in (None, stale))

    return notice


def edit(window, *changes):
    for change in changes:
        with window.state.labeller.lock:
            change(window.state.labeller.editor)
    return stored(window, "0.png")


def draw(editor):
    draw_mask(editor, path_mask())


def dab(editor):
    editor.paint([(5, 5)], 3, True)


@pytest.mark.parametrize(
    "key", [dab, MaskEditor.mark_no_walkway, lambda editor: editor.sort("left")]
)
def test_a_second_window_neither_replaces_nor_deletes_an_accepted_mask(windows, notice, key):
    first, second = windows
    edit(first, draw, MaskEditor.accept)
    for change in (key, MaskEditor.undo, MaskEditor.redo):
        label = edit(second, change)
        assert (label.status, is_the_path(label)) == ((State.DONE, ""), True)
    mine = second.state.labeller.editor.label
    notice(second)
    assert second.state.labeller.state("0.png") is State.DONE
    assert is_the_path(edit(second, MaskEditor.undo))
    label = edit(second, MaskEditor.redo)
    assert (label.status, np.array_equal(label.mask([WALKWAY]), mine.mask([WALKWAY]))) == (
        mine.status,
        True,
    )
    assert not second.state.autosaver.refusals
    assert is_the_path(edit(second, MaskEditor.undo))


def is_the_path(label):
    return np.array_equal(label.mask([WALKWAY]), path_mask())


def test_undo_spares_a_label_that_only_looks_like_its_own(windows):
    first, second = windows
    edit(first, MaskEditor.mark_no_walkway)
    edit(second, MaskEditor.mark_no_walkway)
    assert edit(second, MaskEditor.undo).state is State.NO_WALKWAY


def test_undo_stops_at_what_another_window_did(windows, notice):
    first, second = windows
    edit(first, draw)
    notice(second)
    stale = first.state.labeller.editor
    edit(second, MaskEditor.accept)
    eventually(lambda: first.state.labeller.editor not in (None, stale))
    assert edit(first, MaskEditor.undo).state is State.DONE


def test_refused_strokes_outlive_the_window(windows, station, workspace):
    first, second = windows
    edit(first, draw, MaskEditor.accept)
    dab(second.state.labeller.editor)
    station.close()
    (path,) = workspace.folder.glob("walkway/refused/*/0.png.png")
    assert read_label(path, "").mask([WALKWAY])[5, 5]
    assert str(path) in next(iter(second.state.autosaver.refusals.values())).message


def test_a_window_keeps_what_a_command_imported_beside_it(windows, notice, folder, tmp_path):
    PIL.Image.fromarray(path_mask()).save(mask := tmp_path / "0.png")
    assert run(["walkway", "import", str(folder), str(mask)]) == 0
    assert edit(windows[0], dab, MaskEditor.undo, dab).imported
    notice(windows[1])
    assert not edit(windows[1], dab).imported


def test_an_import_keeps_a_label_that_came_after_it_looked(workspace, folder):
    importer = Collection(workspace, folder)
    assert importer.label("0.png") is None
    Collection(workspace, folder).save("0.png", done(path_mask()))
    for label in (done(~path_mask()), None):
        with pytest.raises(LabelConflict):
            importer.save("0.png", label)
    assert is_the_path(importer.label("0.png"))


def test_writers_that_race_lose_no_stroke(workspace, folder):
    def paint_row(row):
        collection, column = Collection(workspace, folder), 0
        while column < 10:
            label = collection.label("0.png")
            (mask := label.mask([WALKWAY]).copy() if label else np.zeros(SIZE, bool))[
                row, column
            ] = True
            try:
                collection.save("0.png", done(mask))
            except LabelConflict:
                continue
            column += 1

    threads = [threading.Thread(target=paint_row, args=(row,)) for row in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Collection(workspace, folder).label("0.png").mask([WALKWAY]).sum() == 30
