"""Labels of version 1, which 0.2.0 filed by path. Their archive is never made again."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.identity import identify
from lobula.controllers.walkway.store.label import State
from lobula.controllers.walkway.store.label_store import LabelConflict
from lobula.controllers.walkway.store.sources import folder_of, save_photo
from tests.photos import done, opened, path_mask, path_photo, photo_folder
from tests.support import eventually

SIZE = (24, 32)
LABELS = {
    "a.jpg": (0.5, State.DONE, "right", False),
    "b.png": (-0.5, State.DONE, "", True),
    "c.jpg": (0, State.EDITED, "straight", False),
}


def home_of(workspace, folder):
    digest = hashlib.sha256(str(folder).encode()).hexdigest()[:10]
    return workspace.folder / "walkway" / "labels" / f"{folder.name}-{digest}"


def file_under(workspace, labels, folder):
    """As if these labels had just been made for the photos in that folder."""
    home = shutil.copytree(labels, home_of(workspace, folder))
    (home / "photos.txt").write_text(f"{folder}\n", encoding="utf-8")
    for path in folder.iterdir():
        os.utime(path, (time.time() - 100,) * 2)
    for path in home.iterdir():
        os.utime(path, (time.time() - 50,) * 2)
    return home


@pytest.fixture
def photos(workspace, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("labels-1.zip"), tmp_path)
    (labels,) = workspace.folder.glob("walkway/labels/photos-*")
    file_under(workspace, labels.rename(tmp_path / "labels"), folder := tmp_path / "photos")
    return folder


def assert_whole(workspace, folder):
    collection = Collection(workspace, folder)
    assert collection.states() == {name: facts[1:3] for name, facts in LABELS.items()}
    for name, (lean, *facts) in LABELS.items():
        label = collection.label(name)
        assert [label.state, label.action, label.imported] == facts
        assert np.array_equal(label.classes, np.where(path_mask(lean, SIZE), WALKWAY, 0))
    (only,) = ClassStore(workspace).read()
    assert (only.id, only.name, only.walkable) == (WALKWAY, "walkway", True)


def old_labels(workspace):
    return sorted(path.name for path in workspace.folder.glob("walkway/labels/*/[!.]*.*.png"))


def test_the_digests_that_labels_are_filed_under_never_change(photos):
    assert [identify(photos / name) for name in LABELS] == [
        ("06eeb8036d7fc7e9b522517abbc3d2c8", 6, *SIZE),
        ("4ad103e9f1839d9fb0fbfd546c5b996c", 3, *SIZE),
        ("8dd24092d0e57e52e698fae71fda67a3", 1, *SIZE),
    ]


def test_opening_any_folder_ties_every_old_label_to_its_picture(
    workspace, station, offline, photos, tmp_path
):
    shutil.copy(photos / "a.jpg", other := photo_folder(tmp_path / "other", 1))
    labeller = opened(WalkwayController(station), other)
    eventually(lambda: labeller.states == {"a.jpg": (State.DONE, "right")})
    assert not old_labels(workspace)
    assert_whole(workspace, photos.rename(tmp_path / "moved"))


def test_labels_wait_for_photos_that_are_away(workspace, photos, tmp_path):
    away = photos.rename(tmp_path / "unplugged")
    assert not Collection(workspace, photo_folder(tmp_path / "other", 1)).states()
    photos.mkdir()  # as a mount point
    assert not Collection(workspace, photos).states()
    assert old_labels(workspace) == [f"{name}.png" for name in LABELS]
    assert_whole(workspace, away.replace(photos))


def test_a_photo_that_was_replaced_gets_no_old_label(workspace, photos, tmp_path, caplog):
    PIL.Image.fromarray(path_photo(0, SIZE, seed=1)).save(photos / "a.jpg")
    PIL.Image.fromarray(path_photo(0, (48, 64))).save(photos / "b.png")
    os.utime(photos / "b.png", (0, 0))
    assert list(Collection(workspace, photos).states()) == ["c.jpg"]
    assert "photos have changed since: 2" in caplog.text
    assert old_labels(workspace) == ["a.jpg.png", "b.png.png"]


@pytest.mark.skipif(os.name != "posix", reason="only there does a rename leave a trace")
def test_photos_that_swapped_names_get_no_old_label(workspace, photos):
    for label in home_of(workspace, photos).iterdir():
        os.utime(label)
    labelled_ns = max(path.stat().st_mtime_ns for path in label.parent.iterdir())
    eventually(lambda: os.utime(photos) or photos.stat().st_mtime_ns > labelled_ns)
    for old, new in (("a.jpg", "spare"), ("c.jpg", "a.jpg"), ("spare", "c.jpg")):
        (photos / old).rename(photos / new)
    for _ in range(2):
        assert list(Collection(workspace, photos).states()) == ["b.png"]


def test_labels_that_were_left_out_can_be_imported_whole(workspace, photos):
    os.utime(photos / "a.jpg")
    (collection := Collection(workspace, photos)).states()
    assert str(home := home_of(workspace, photos)) in collection.doubts
    assert run(["walkway", "import", str(photos), str(home)]) == 0
    assert_whole(workspace, photos)
    collection.states()
    assert not collection.doubts


def test_copies_that_were_labelled_apart_each_keep_their_label(workspace, photos, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "copy")
    shutil.copy(tmp_path / "labels" / "c.jpg.png", tmp_path / "labels" / "a.jpg.png")
    file_under(workspace, tmp_path / "labels", copy)
    assert_whole(workspace, photos)
    assert not old_labels(workspace)
    label = Collection(workspace, copy).label("a.jpg")
    assert np.array_equal(label.mask([WALKWAY]), path_mask(0, SIZE))


def test_old_labels_are_read_where_nothing_can_be_written(workspace, photos, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    before = sorted(workspace.folder.rglob("*"))
    with monkeypatch.context() as patch:  # permissions do not hold back root
        patch.setattr(Path, "mkdir", refuse)
        assert_whole(workspace, photos)
        frames = folder_of(workspace, photos.with_name("walk.mp4"), unwatched)
        assert list(Collection(workspace, frames).states()) == ["frame-00000500.jpg"]
        (collection := Collection(workspace, photos)).label("a.jpg")
    assert sorted(workspace.folder.rglob("*")) == before
    collection.save("a.jpg", done(path_mask(0, SIZE), "left"))
    assert Collection(workspace, photos).states()["a.jpg"] == (State.DONE, "left")


def test_an_old_label_that_was_not_seen_is_not_replaced(workspace, photos):
    with pytest.raises(LabelConflict):
        Collection(workspace, photos).save("a.jpg", done(path_mask(0, SIZE)))
    assert_whole(workspace, photos)


def test_a_renamed_video_finds_its_old_frames_only_if_they_are_its_own(workspace, photos):
    video = photos.with_name("walk.mp4").rename(photos.with_name("renamed.mp4"))
    (old,) = workspace.folder.glob("walkway/photos/*/walk")
    frame = (old / "frame-00000500.jpg").read_bytes()
    save_photo(old / "frame-00000500.jpg", path_photo(-0.5, SIZE))
    new = folder_of(workspace, video, unwatched)
    assert new != old
    shutil.rmtree(new)
    (old / "frame-00000500.jpg").write_bytes(frame)
    assert folder_of(workspace, video, unwatched) == old
    label = Collection(workspace, old).label("frame-00000500.jpg")
    assert np.array_equal(label.mask([WALKWAY]), path_mask(0.5, SIZE))


MIGRATE = """
import os, pathlib, sys
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.workspace import Workspace

def die_at_it(event, arguments):
    if event == sys.argv[2] and any(str(each).endswith(sys.argv[3]) for each in arguments):
        os._exit(9)

print(flush=True), sys.stdin.read()
sys.addaudithook(die_at_it)
assert len(Collection(Workspace.find(), pathlib.Path(sys.argv[1])).states()) == 3
"""


def migrate(photos, *deaths):
    """Programs that start together. Each dies just before it renames or removes a given file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    programs = [
        subprocess.Popen([sys.executable, "-c", MIGRATE, photos, *death], **pipes)
        for death in deaths
    ]
    for program in programs:
        program.stdout.readline()
    for program in programs:
        program.stdin.close()
        program.stdout.close()
    return [program.wait() for program in programs]


@pytest.mark.parametrize(
    "death", [("os.rename", "4ad103e9f1839d9fb0fbfd546c5b996c.png"), ("os.remove", "b.png.png")]
)
def test_two_programs_finish_a_migration_that_was_killed(workspace, photos, death):
    assert migrate(photos, death) == [9]
    assert old_labels(workspace)[:2] == ["b.png.png", "c.jpg.png"]
    assert migrate(photos, ("", ""), ("", "")) == [0, 0]
    assert not old_labels(workspace)
    assert len(list(workspace.folder.glob("walkway/labels/by-picture/[!.]*.png"))) == 4
    assert_whole(workspace, photos)
