"""A label follows its picture, and no other."""

import os
import shutil
import threading

import numpy as np
import PIL.Image
import pytest
from PIL.PngImagePlugin import PngInfo

from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.exporting import export_labels
from lobula.controllers.walkway.service.importing import import_labels
from lobula.controllers.walkway.store import identity, sources
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.reading import read_annotations
from lobula.controllers.walkway.store.label import State
from lobula.controllers.walkway.store.mask_files import read_mask
from lobula.controllers.walkway.store.sources import folder_of
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError
from tests.photos import (
    done,
    draw_mask,
    opened,
    path_mask,
    path_photo,
    photo_folder,
    stored,
    with_exif,
)
from tests.support import eventually, write_video

LEANS = {"a": 0.5, "b": -0.5}


@pytest.fixture
def walkway(station, offline, monkeypatch):
    monkeypatch.setattr("lobula.controllers.walkway.controller.labeller._WATCH_S", 0.01)
    return WalkwayController(station)


def labelled(workspace, folder, suffix):
    folder.mkdir()
    for stem, lean in LEANS.items():
        PIL.Image.fromarray(path_photo(lean)).save(folder / f"{stem}{suffix}")
        Collection(workspace, folder).save(f"{stem}{suffix}", done(path_mask(lean), "right"))
    assert len(Collection(workspace, folder).states()) == 2  # which also fills the index
    return folder


def exported(workspace, folder):
    """By stem, how the exported mask leans."""
    export_labels(Collection(workspace, folder), "png", out := folder.with_name("out"))
    leans = {
        path.stem: next(
            lean for lean in LEANS.values() if (path_mask(lean) == read_mask(path)).all()
        )
        for path in (out / "masks").iterdir()
    }
    shutil.rmtree(out)
    return leans


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp"])
def test_labels_follow_photos_that_are_swapped_copied_and_moved(workspace, tmp_path, suffix):
    folder = labelled(workspace, tmp_path / "photos", suffix)
    for old, new in ("ac", "ba", "cb"):
        (folder / f"{old}{suffix}").rename(folder / f"{new}{suffix}")
    swapped = {"a": LEANS["b"], "b": LEANS["a"]}
    assert exported(workspace, folder) == swapped
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "images").mkdir()
    assert exported(workspace, copy) == swapped
    assert exported(workspace, folder.rename(tmp_path / "moved")) == swapped


def test_a_new_photo_has_no_label_though_the_disk_tells_of_no_change(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(identity, "stamp_of", lambda path: "same")
    monkeypatch.setattr(
        "lobula.controllers.walkway.store.label_store.stamp_of", lambda path: "same"
    )
    folder = labelled(workspace, tmp_path / "photos", ".bmp")
    PIL.Image.fromarray(path_photo(seed=1)).save(folder / "a.bmp")
    assert exported(workspace, folder) == {"b": LEANS["b"]}


def test_a_label_comes_back_with_its_photo_of_the_same_size_and_date(workspace, tmp_path):
    folder = labelled(workspace, tmp_path / "photos", ".bmp")
    original, before = (path := folder / "a.bmp").read_bytes(), path.stat()
    for content, leans in ((original[:-3] + b"new", {"b": LEANS["b"]}), (original, LEANS)):
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert exported(workspace, folder) == leans


def test_metadata_is_no_part_of_a_picture(workspace, tmp_path):
    folder = labelled(workspace, tmp_path / "jpeg", ".jpg")
    with_exif(folder / "a.jpg", Rating=5)
    (folder / "b.jpg").write_bytes((folder / "b.jpg").read_bytes() + b"a phone's film")
    assert exported(workspace, folder) == LEANS
    folder = labelled(workspace, tmp_path / "png", ".png")
    (info := PngInfo()).add_text("Rating", "5")
    PIL.Image.fromarray(path_photo(LEANS["a"])).save(folder / "a.png", pnginfo=info, optimize=True)
    assert exported(workspace, folder) == LEANS


def grey_part(path):
    photo = read_photo(path).astype(int)
    return photo[..., 1] - photo[..., 2] < 45


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_label_turns_with_its_jpeg(workspace, tmp_path, orientation):
    folder = labelled(workspace, tmp_path / "photos", ".jpg")
    with_exif(folder / "a.jpg", Orientation=orientation)
    label = (collection := Collection(workspace, folder)).label("a.jpg")
    assert overlap(label.mask([WALKWAY]), grey_part(folder / "a.jpg")) > 0.95
    action = "left" if orientation in (2, 4, 5, 7) else "right"
    assert label.status == collection.states()["a.jpg"] == (State.DONE, action)
    collection.save("a.jpg", done(~label.mask([WALKWAY])))
    PIL.Image.fromarray(path_photo(LEANS["a"])).save(folder / "a.jpg")
    assert np.array_equal(collection.label("a.jpg").mask([WALKWAY]), ~path_mask(LEANS["a"]))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_label_turns_with_the_pixels_of_its_png(workspace, tmp_path, turns):
    folder = labelled(workspace, tmp_path / "photos", ".png")
    PIL.Image.fromarray(np.rot90(path_photo(LEANS["a"]), turns)).save(folder / "a.png")
    mask = Collection(workspace, folder).label("a.png").mask([WALKWAY])
    assert np.array_equal(mask, np.rot90(path_mask(LEANS["a"]), turns))


def test_identical_photos_share_one_label(walkway, tmp_path):
    folder = photo_folder(tmp_path / "photos", 1)
    shutil.copy(folder / "0.png", folder / "1.png")
    labeller = opened(walkway, folder)
    with labeller.lock:
        draw_mask(labeller.editor, path_mask())
    labeller.step(1)
    eventually(lambda: labeller.editor)
    with labeller.lock:
        assert labeller.editor.accept()
    assert stored(walkway, "0.png").state is State.DONE
    assert labeller.states == dict.fromkeys(["0.png", "1.png"], (State.DONE, ""))
    assert not walkway.state.autosaver.refusals


def test_an_import_lists_a_second_mask_for_one_picture(workspace, tmp_path):
    folder, masks = photo_folder(tmp_path / "photos", 1), tmp_path / "masks"
    shutil.copy(folder / "0.png", folder / "1.png")
    masks.mkdir()
    for name, lean in (("0.png", 0), ("1.png", 0.5)):
        PIL.Image.fromarray(path_mask(lean)).save(masks / name)
    collection = Collection(workspace, folder)
    result = import_labels(collection, read_annotations(masks), "1", lambda *_: True)
    assert result.taken == 1
    assert result.problems == ["1.png is the same picture as 0.png, but has another mask."]


def test_a_photo_that_is_replaced_in_an_open_window_starts_afresh(walkway, workspace, tmp_path):
    labeller = opened(walkway, folder := photo_folder(tmp_path / "photos", 2))
    draw_mask(labeller.editor, path_mask())
    labeller.editor.accept()
    eventually(
        lambda: labeller.thumbnail("0.png") is not None and labeller.editor.proposal is not None
    )
    PIL.Image.fromarray(path_photo(0.5, seed=7)).save(new := tmp_path / "new.png")
    shutil.copy(folder / "0.png", (old := photo_folder(tmp_path / "old", 0)))
    thumbnail, editor = labeller.thumbnail("0.png"), labeller.editor
    with labeller.lock:
        new.replace(folder / "0.png")
        editor.sort("left")  # on the picture that is still shown
    eventually(lambda: labeller.editor not in (None, editor))
    assert (labeller.editor.label, labeller.editor.history.past) == (None, [])
    assert (stored(walkway, "0.png"), labeller.states) == (None, {})
    assert Collection(workspace, old).label("0.png").action == "left"
    eventually(lambda: labeller.thumbnail("0.png") is not None)
    assert not np.array_equal(labeller.thumbnail("0.png"), thumbnail)
    eventually(lambda: labeller.editor in labeller.suggester.assisted)
    labeller.editor.click(80, 110, True)
    assert labeller.editor.clicker is not editor.clicker
    assert overlap(labeller.editor.mask, path_mask(0.5)) > 0.85


def test_a_photo_that_is_replaced_during_an_export_is_not_exported(workspace, tmp_path):
    folder, out = labelled(workspace, tmp_path / "photos", ".png"), tmp_path / "out"

    def replace_it(progress):
        if progress.note == "Exporting b.png":
            PIL.Image.fromarray(path_photo(seed=1)).save(folder / "b.png")

    with pytest.raises(LobulaError, match=r"b\.png changed while"):
        export_labels(Collection(workspace, folder), "png", out, replace_it)
    assert [path.name for path in out.glob("*/*")] == ["a.png", "a.png"]


def test_a_folder_opens_before_its_photos_are_read(walkway, workspace, tmp_path, monkeypatch):
    folder = photo_folder(tmp_path / "photos", 30)
    Collection(workspace, folder).save("29.png", done(path_mask()))
    gate, identify, read = threading.Event(), identity.identify, []

    def slowly(path):
        assert path.name != "28.png" or gate.wait(10)
        read.append(path.name)
        return identify(path)

    monkeypatch.setattr(identity, "identify", slowly)
    monkeypatch.setattr("lobula.controllers.walkway.controller.status_index._FIRST_LOOK_S", 0)
    labeller = opened(walkway, folder)
    assert (labeller.states, labeller.statuses.unread > 0) == ({}, True)
    gate.set()
    eventually(lambda: labeller.states and not labeller.statuses.unread)
    labeller.close()
    read.clear()
    labeller = opened(walkway, folder)
    eventually(lambda: not labeller.statuses.unread)
    assert list(labeller.states) == ["29.png"]
    assert set(read) <= {"0.png", "1.png", "29.png"}, "only those shown or learned from"


def test_frames_are_those_of_the_video_whatever_its_name(workspace, tmp_path, monkeypatch):
    def frames(video):
        return Collection(workspace, folder_of(workspace, video, unwatched))

    monkeypatch.setattr(sources, "_BLOCK_BYTES", 16)  # so both begin alike, as long ones may
    videos = [
        write_video(tmp_path / f"{lean}.mp4", [path_photo(lean)] * 6, 10).read_bytes()
        for lean in LEANS.values()
    ]
    first, second = (video.ljust(max(map(len, videos)) + 8, b"\0") for video in videos)
    (path := tmp_path / "walk.mp4").write_bytes(first)
    (collection := frames(path)).save(collection.names[0], done(path_mask(LEANS["a"])))
    assert frames(path.rename(tmp_path / "b.mp4")).folder == collection.folder
    path.write_bytes(second)
    assert not (other := frames(path)).states()
    assert other.folder.parent == collection.folder.parent
    assert overlap(grey_part(other.folder / other.names[0]), path_mask(LEANS["b"])) > 0.9
    assert frames(tmp_path / "b.mp4").states()


def test_an_export_stays_out_of_the_workspace_and_replaces_none_of_its_own_files(
    workspace, tmp_path
):
    collection = Collection(workspace, folder := labelled(workspace, tmp_path / "photos", ".png"))
    with pytest.raises(LobulaError, match="workspace keeps"):
        export_labels(collection, "png", workspace.folder / "walkway" / "models")
    shutil.copy(folder / "a.png", folder / "a.PNG")
    (folder / "b.png").rename(folder / "a_png.png")
    leans = exported(workspace, folder)
    assert leans["a_png"] == LEANS["b"]
    assert len({stem.casefold() for stem in leans}) == 3
