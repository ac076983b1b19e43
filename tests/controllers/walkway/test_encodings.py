import os
import threading
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.pretrained.catalogue import SAM, ModelUnavailable
from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.prompts import Click
from lobula.controllers.walkway.service import encoders
from lobula.controllers.walkway.service.clicking import find_mask
from lobula.controllers.walkway.service.encoding import PhotoEncoder
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.encodings import EncodingCache
from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.walkway.store.label import Label, State
from tests.fake_sam import FakeSam, rectangle
from tests.photos import lean_of, opened, path_mask, photo_folder
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("offline")

SEEN_BY_SAM = rectangle(60, 80, 40, 30)
ARRAYS = [np.arange(1000, dtype=np.float16), np.ones((2, 3))]


def picture(digest, orientation=1):
    return Picture(digest, orientation, 10, 10)


@pytest.fixture
def sam(monkeypatch):
    """It is at hand, and DINOv2 is not. It encodes while its gate is open."""
    sam = SimpleNamespace(gate=threading.Event(), encoded=0)
    sam.gate.set()

    def load(encoder, model, *_):
        if model != SAM:
            raise ModelUnavailable("No DINOv2.")
        encoder._decoder = SimpleNamespace(for_photo=lambda _: FakeSam(SEEN_BY_SAM))

    def encode(*_):
        sam.gate.wait(10)
        sam.encoded += 1
        return ARRAYS

    monkeypatch.setattr(PhotoEncoder, "_load", load)
    monkeypatch.setattr(encoders, "encode", encode)
    return sam


def test_an_encoding_is_found_only_for_its_own_picture_and_model():
    EncodingCache().write("sam", picture("a"), ARRAYS)
    np.testing.assert_equal(EncodingCache().read("sam", picture("a")), ARRAYS)
    for other in (("dino", picture("a")), ("sam", picture("b")), ("sam", picture("a", 6))):
        assert EncodingCache().read(*other) is None


def test_the_longest_unused_encoding_makes_room():
    cache = EncodingCache(limit_bytes=6000)
    for age_s, digest in ((200, "a"), (100, "b")):
        cache.write("sam", picture(digest), ARRAYS)
        (path,) = cache.folder.glob(f"{digest}-*")
        os.utime(path, (0, path.stat().st_mtime - age_s))
    cache.read("sam", picture("a"))
    cache.write("sam", picture("c"), ARRAYS)
    assert sorted(path.name[0] for path in cache.folder.iterdir()) == ["a", "c"]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[:900], lambda b: b[:900] + b"xx" + b[902:]]
)
def test_a_damaged_encoding_is_never_used(damage):
    (cache := EncodingCache()).write("sam", picture("a"), ARRAYS)
    (path,) = cache.folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read("sam", picture("a")) is None


def test_a_cache_that_cannot_be_written_is_only_slower(sam, workspace, tmp_path):
    (folder := EncodingCache().folder).parent.mkdir()
    folder.touch()
    photo = photo_folder(tmp_path / "photos", 1) / "0.png"
    found = find_mask(workspace, photo, [Click(80, 100, True)], True, None, unwatched)
    assert overlap(found.mask, SEEN_BY_SAM) > 0.95
    assert found.notes[0] == "No DINOv2. Suggestions go by colour and texture."


def test_an_early_click_is_answered_at_once_and_again_by_sam(sam, station, tmp_path):
    sam.gate.clear()
    editor = opened(WalkwayController(station), photo_folder(tmp_path / "photos", 1)).editor
    editor.click(80, 100, True)
    assert overlap(editor.mask, path_mask()) > 0.9
    sam.gate.set()
    eventually(lambda: overlap(editor.mask, SEEN_BY_SAM) > 0.95)
    editor.undo()
    assert not editor.mask.any()


def test_the_next_photos_are_encoded_ahead_and_only_once(sam, station, workspace, tmp_path):
    opened(WalkwayController(station), folder := photo_folder(tmp_path / "photos", 10))
    eventually(lambda: len(list(EncodingCache().folder.glob("[!.]*"))) == 9)
    station.close()
    renamed = (folder / "8.png").rename(tmp_path / "renamed.png")
    find_mask(workspace, renamed, [Click(80, 100, True)], False, None, unwatched)
    assert sam.encoded == 9


def test_the_commands_give_the_panels_suggestion(station, workspace, tmp_path, capsys):
    def found(*words):
        photo, out = folder / "1.png", tmp_path / "found.png"
        assert run(["walkway", words[0], str(photo), *words[1:], "--out", str(out)]) == 0
        return np.asarray(PIL.Image.open(out)) == 255

    folder, grass = photo_folder(tmp_path / "photos", 2), ClassStore(workspace).add("grass").id
    assert not found("suggest").any()
    assert "no mask has been accepted" in capsys.readouterr().err
    classes = np.where(path_mask(), 1, grass).astype(np.uint8)
    Collection(workspace, folder).save("0.png", Label.of_classes(classes, State.DONE))
    editor = opened(WalkwayController(station), folder).editor
    eventually(lambda: editor.proposal)
    assert np.array_equal(suggested := found("suggest"), editor.mask)
    assert overlap(suggested, path_mask(lean_of(1))) > 0.9
    assert np.array_equal(found("suggest", "--class", "grass"), ~suggested)
    editor.click(80, 110, False)
    assert np.array_equal(found("click", "--from-suggestion", "--off", "80,110"), editor.mask)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--box 1,2,3", "is no X,Y,W,H"),
        ("--box 1,2,0,4", "is empty"),
        ("--box 150,2,11,4", "not within the photo's 160 × 120"),
        ("--on -1,2", "is no X,Y"),
        ("--off 1,2", "at least one --on"),
        ("--on 1,2 --class cat", "no class 'cat'"),
    ],
)
def test_a_bad_prompt_is_refused_by_name(words, cause, tmp_path, capsys):
    photo, out = photo_folder(tmp_path / "photos", 1) / "0.png", tmp_path / "found.png"
    assert run(["walkway", "click", str(photo), *words.split(), "--out", str(out)]) != 0
    assert cause in capsys.readouterr().err
    assert not out.exists()


def test_other_users_cannot_read_the_encodings():
    (encodings := EncodingCache()).folder.mkdir(0o755, parents=True)
    encodings.write("sam", picture("a"), ARRAYS)
    assert encodings.folder.stat().st_mode & 0o777 == 0o700
