"""With the real SAM and DINOv2, which are downloaded if need be."""

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.encoding import WITH_BOTH
from lobula.controllers.walkway.service.park import render_dataset
from lobula.controllers.walkway.store.collection import Collection
from tests.photos import done, opened
from tests.support import eventually

pytestmark = pytest.mark.outside


def read(path):
    return np.asarray(PIL.Image.open(path)) == 255


def walkway(*words):
    assert run(["walkway", *map(str, words)]) == 0


def test_clicks_boxes_and_suggestions_in_the_commands_and_the_panel(station, workspace, tmp_path):
    render_dataset(data := tmp_path / "park", 3, 3, 3)
    *lessons, photo = sorted((data / "images").iterdir())
    truth, out = read(data / "masks" / f"{photo.stem}.png"), tmp_path / "found.png"
    ys, xs = np.nonzero(truth)
    x, y = int(np.median(xs)), int(np.median(ys))
    walkway("click", photo, "--on", f"{x},{y}", "--out", out)
    assert overlap(read(out), truth) > 0.8
    box = f"{xs.min()},{ys.min()},{np.ptp(xs) + 1},{np.ptp(ys) + 1}"
    walkway("click", photo, "--box", box, "--out", out)
    assert overlap(read(out), truth) > 0.8

    for lesson in lessons:
        label = done(read(data / "masks" / f"{lesson.stem}.png"))
        Collection(workspace, data).save(lesson.name, label)
    walkway("suggest", photo, "--out", out)
    suggested = read(out)
    assert overlap(suggested, truth) > 0.8
    editor = opened(controller := WalkwayController(station), data).editor
    eventually(lambda: controller.state.encoder.is_settled, "the models load")
    assert controller.state.encoder.status == WITH_BOTH
    eventually(lambda: np.array_equal(editor.mask, suggested), "the same suggestion")
    walkway("click", photo, "--from-suggestion", "--on", f"{x},{y}", "--out", out)
    editor.click(x, y, True)
    assert np.array_equal(editor.mask, read(out))


def test_training_the_large_segmenter(tmp_path, capsys):
    render_dataset(data := tmp_path / "park", 8, 7, 3)
    stem = max((data / "masks").iterdir(), key=lambda path: read(path).sum()).stem
    walkway("train", data, "--out", model := tmp_path / "a.onnx")
    assert "A large model from 7 photos" in capsys.readouterr().out
    walkway("segment", model, data / "images" / f"{stem}.jpg", "--out", found := tmp_path / "found")
    assert overlap(read(found / f"{stem}.png"), read(data / "masks" / f"{stem}.png")) > 0.9
