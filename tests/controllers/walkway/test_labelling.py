import subprocess
import sys
import threading
import time

import numpy as np
import PIL.Image
import pytest

from lobula.controllers.walkway.controller import labeller as labeller_module
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.walkway.store.label_store import LabelStore
from lobula.controllers.walkway.store.sources import captures_folder
from lobula.drivers.errors import LobulaError
from tests.photos import (
    SIZE,
    done,
    draw_mask,
    lean_of,
    opened,
    path_mask,
    path_photo,
    photo_folder,
    save_sideways,
    stored,
)
from tests.support import eventually, write_video

BLANK = np.zeros(SIZE, bool)


@pytest.fixture
def walkway(station, offline):
    return WalkwayController(station)


def test_accepted_masks_teach_the_next_suggestion(walkway, tmp_path):
    labeller = opened(walkway, photo_folder(tmp_path / "photos"))
    assert not labeller.go_to_least_certain()
    draw_mask(labeller.editor, path_mask())
    assert labeller.editor.accept()
    labeller.step(1)
    eventually(
        lambda: labeller.editor and overlap(labeller.editor.mask, path_mask(lean_of(1))) > 0.9
    )
    assert [labeller.state(name) for name in ("0.png", "1.png")] == [State.DONE, State.SUGGESTED]
    assert stored(walkway, "1.png") is None, "a suggestion is no label"
    eventually(labeller.go_to_least_certain)
    assert labeller.index > 1


def test_a_failed_download_is_said_and_labelling_goes_on(walkway, tmp_path):
    labeller = opened(walkway, photo_folder(tmp_path / "photos"))
    eventually(lambda: walkway.state.encoder.is_settled)
    assert "cannot be downloaded" in walkway.state.encoder.status
    assert "colour and texture" in walkway.state.encoder.status
    labeller.editor.click(80, 100, True)
    assert overlap(stored(walkway, "0.png").mask([WALKWAY]), path_mask()) > 0.9


def test_awkward_files_each_keep_their_own_label_and_are_never_changed(walkway, tmp_path):
    (folder := tmp_path / "фото é").mkdir()
    save_sideways(folder / "a.JPG", path_photo(0.5))
    PIL.Image.fromarray(path_photo(-0.5)).save(folder / "a.png")
    (folder / "a0 empty.jpg").touch()
    (folder / "b cut.png").write_bytes((folder / "a.png").read_bytes()[:900])
    PIL.Image.fromarray(path_photo()[..., 0]).save(folder / "道.PNG")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    labeller = opened(walkway, folder)
    for name in ("a.JPG", "a.png", "道.PNG"):
        eventually(lambda name=name: labeller.editor and labeller.editor.name == name)
        labeller.editor.click(80, 110, True)
        labeller.step(1)
    assert set(labeller.problems) == {"a0 empty.jpg", "b cut.png"}
    assert overlap(stored(walkway, "a.JPG").mask([WALKWAY]), path_mask(0.5)) > 0.85
    assert overlap(stored(walkway, "a.png").mask([WALKWAY]), path_mask(-0.5)) > 0.85
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
def test_a_late_result_never_lands_on_another_photo(walkway, tmp_path, monkeypatch):
    labeller = opened(walkway, photo_folder(tmp_path / "photos", 9))
    draw_mask(labeller.editor, path_mask())
    labeller.editor.accept()
    read = labeller_module.read_photo
    monkeypatch.setattr(labeller_module, "read_photo", lambda *a: time.sleep(0.03) or read(*a))
    rng, seen = np.random.default_rng(0), 0
    while seen < 6:
        labeller.go_to(index := int(rng.integers(1, 9)))
        time.sleep(rng.uniform(0, 0.15))
        if (editor := labeller.editor) and editor.proposal is not None:
            seen += 1
            assert editor.name == f"{index}.png"
            assert overlap(editor.mask, path_mask(lean_of(index))) > 0.85
    assert list(labeller.states) == ["0.png"]


def test_undo_works_after_saving_and_stepping_away(walkway, tmp_path):
    labeller = opened(walkway, photo_folder(tmp_path / "photos", 6))
    labeller.editor.fill([(0, 0), (50, 0), (0, 50)], True)
    first = stored(walkway, "0.png").mask([WALKWAY])
    labeller.editor.paint([(10, 10)], 5, False)
    labeller.editor.accept()
    assert not stored(walkway, "0.png").mask([WALKWAY])[10, 10]
    for index in (4, 0):
        labeller.go_to(index)
        eventually(lambda: labeller.editor)
    labeller.editor.undo()
    labeller.editor.undo()
    assert np.array_equal(stored(walkway, "0.png").mask([WALKWAY]), first)
    labeller.editor.undo()
    assert stored(walkway, "0.png") is None
    labeller.editor.redo()
    assert stored(walkway, "0.png").state is State.EDITED


def test_an_emptied_mask_is_not_no_walkway(walkway, tmp_path):
    editor = opened(walkway, photo_folder(tmp_path / "photos")).editor
    editor.click(80, 100, True)
    editor.accept()
    editor.paint([(80, 60)], 200, False)
    assert not editor.accept()
    assert stored(walkway, "0.png").state is State.EDITED
    editor.mark_no_walkway()
    assert stored(walkway, "0.png").state is State.NO_WALKWAY


def test_a_failed_save_is_shown_kept_and_tried_again(walkway, tmp_path):
    labeller = opened(walkway, photo_folder(tmp_path / "photos", 6))
    (home := labeller.collection.store.folder).parent.mkdir(parents=True)
    home.touch()  # a file where its folder should be
    labeller.editor.click(80, 100, True)
    eventually(lambda: "cannot be written" in walkway.state.autosaver.error)
    for index in (4, 0):
        labeller.go_to(index)
        eventually(lambda: labeller.editor)
    assert (walkway.state.autosaver.unsaved, labeller.editor.mask.any()) == (1, True)
    home.unlink()
    assert stored(walkway, "0.png").mask([WALKWAY]).any()
    eventually(lambda: not walkway.state.autosaver.error)


def test_closing_saves_what_is_waiting(walkway, station, tmp_path, monkeypatch):
    labeller, gate = opened(walkway, photo_folder(tmp_path / "photos")), threading.Event()
    replace = LabelStore.replace
    monkeypatch.setattr(LabelStore, "replace", lambda *a: gate.wait(0.2) or replace(*a))
    labeller.editor.click(80, 100, True)
    labeller.editor.sort("left")
    station.close()
    assert labeller.collection.states() == {"0.png": (State.EDITED, "left")}


def test_a_kill_in_mid_save_leaves_a_whole_label(workspace, tmp_path):
    folder = photo_folder(tmp_path / "photos", 1)
    script = f"""
import itertools, pathlib, numpy
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.workspace import Workspace
collection = Collection(Workspace.find(), pathlib.Path({str(folder)!r}))
noise = numpy.random.default_rng(0).random((1500, 2000)) < 0.5
collection.label("0.png")
for count in itertools.count():
    collection.save("0.png", Label.of_mask(noise, State.DONE))
    print(flush=True)
"""
    for delay_s in (0.003, 0.011, 0.02):
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(delay_s)
            process.kill()
        label = Collection(workspace, folder).label("0.png")
        assert (label.state, label.mask([WALKWAY]).shape) == (State.DONE, (1500, 2000))


def test_an_import_never_overwrites_an_edit(walkway, tmp_path):
    labeller = opened(walkway, photo_folder(tmp_path / "photos"))
    labeller.editor.paint([(5, 5)], 3, True)
    (masks := tmp_path / "masks").mkdir()
    for number in (0, 1):
        PIL.Image.fromarray(path_mask()).save(masks / f"{number}.png")
    walkway.read_labels(masks)
    eventually(lambda: not walkway.busy)
    assert "imported: 1. Photos that keep your own label: 1" in walkway.state.notice.text
    assert stored(walkway, "0.png").mask([WALKWAY]).sum() < 60
    labeller.step(1)
    eventually(lambda: labeller.editor and np.array_equal(labeller.editor.mask, path_mask()))
    PIL.Image.fromarray(~path_mask()).save(masks / "1.png")
    walkway.read_labels(masks)  # an import that was never edited can be done again
    eventually(lambda: labeller.editor and np.array_equal(labeller.editor.mask, ~path_mask()))


def test_a_video_keeps_its_labels_when_it_is_moved(walkway, tmp_path):
    video = write_video(tmp_path / "walk.mp4", [path_photo()] * 25, rate_hz=10)
    labeller = opened(walkway, video)
    assert len(labeller.names) == 5
    labeller.collection.save(labeller.names[0], done(path_mask()))
    (tmp_path / "elsewhere").mkdir()
    assert opened(walkway, video.rename(tmp_path / "elsewhere" / "walk.mp4")).index == 1


def test_a_label_from_a_newer_lobula_is_left_alone(walkway, workspace, tmp_path, monkeypatch):
    folder = photo_folder(tmp_path / "photos", 2)
    with monkeypatch.context() as patch:
        patch.setattr("lobula.controllers.walkway.store.label.VERSION", 3)
        Collection(workspace, folder).save("0.png", done(path_mask()))
    labeller = opened(walkway, folder)
    assert labeller.editor.name == "1.png"
    assert "newer Lobula" in labeller.problems["0.png"]
    with pytest.raises(LobulaError, match="newer Lobula"):
        labeller.adopt("0.png", done(BLANK))


def test_a_damaged_label_is_set_aside(walkway, workspace, tmp_path):
    collection = Collection(workspace, folder := photo_folder(tmp_path / "photos", 1))
    collection.save("0.png", done(path_mask()))
    (path := collection.store.path_of(collection.photo("0.png").key)).write_bytes(b"half")
    editor = opened(walkway, folder).editor
    assert editor.label is None
    editor.mark_no_walkway()
    assert stored(walkway, "0.png").state is State.NO_WALKWAY
    assert path.with_suffix(".png.damaged").read_bytes() == b"half"


def test_a_moved_folder_gets_its_labels_back_whole(walkway, workspace, tmp_path):
    collection = Collection(workspace, folder := photo_folder(tmp_path / "photos", 2))
    collection.save("0.png", done(path_mask(), "left"))
    collection.save("1.png", Label.of_mask(BLANK, State.EDITED))
    before, labeller = collection.states(), opened(walkway, folder.rename(tmp_path / "moved"))
    assert len(before) == 2
    eventually(lambda: labeller.states == before)


def test_requests_while_busy_are_done_in_their_order(walkway, workspace, tmp_path):
    Collection(workspace, folder := photo_folder(tmp_path / "photos", 1)).save("0.png", done(BLANK))
    gate = threading.Event()
    walkway.enqueue(lambda _: gate.wait(10), "Busy")
    walkway.open(folder)
    walkway.export("png", tmp_path)
    assert (walkway.state.labeller, walkway.state.notice) == (None, None)
    gate.set()
    eventually(lambda: not walkway.busy)
    assert [path.name for path in tmp_path.glob("photos-png-*/masks/*")] == ["0.png"]


def test_labels_offered_for_one_folder_never_reach_the_next(walkway, tmp_path):
    opened(walkway, photo_folder(tmp_path / "photos", 1))
    PIL.Image.fromarray(path_mask().astype(np.uint8) + 1).save(mask := tmp_path / "0.png")
    walkway.read_labels(mask)
    eventually(lambda: walkway.state.offered)
    gate = threading.Event()
    walkway.enqueue(lambda _: gate.wait(10))
    walkway.open(photo_folder(tmp_path / "others", 1))
    walkway.take_class("2")
    gate.set()
    eventually(lambda: not walkway.busy)
    assert "Nothing was imported" in walkway.state.notice.text
    assert stored(walkway, "0.png") is None


def test_a_capture_is_saved_without_waiting_its_turn(walkway, workspace):
    park = walkway.connect_park()
    eventually(lambda: park.eye.snapshot and not park.eye.is_stale)
    walkway.enqueue(lambda task: task.cancelled.wait(10), "Busy")
    walkway.capture()
    eventually(lambda: list(captures_folder(workspace).glob("capture-*.jpg")))
    assert walkway.task.title == "Busy"


def test_a_robot_that_sees_a_line_is_left_for_the_park(walkway, station):
    robot = station.connect("sim://khepera")
    eventually(lambda: robot.eye.snapshot and not robot.eye.is_stale)
    walkway.follow("grey", None)
    assert eventually(lambda: walkway.state.loop).connection.address.simulator == "park"
    assert "line camera" in walkway.state.notice.text
