"""With the real DINOv2, which is downloaded if need be."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.clicking import WITH_DINO
from lobula.controllers.walkway.service.park import render_dataset
from lobula.controllers.walkway.store.backbone import Backbone
from lobula.controllers.walkway.store.mask_files import read_mask
from tests.outside.dino_reference import PATCHES, picture
from tests.support import eventually

pytestmark = pytest.mark.outside


def test_the_conversion_gives_what_the_reference_implementation_gave():
    expected = json.loads(Path(__file__).with_name("dino_reference.json").read_text())
    np.testing.assert_allclose(
        Backbone(unwatched)(picture())[PATCHES, 384:768:48], expected, atol=0.01
    )


def test_clicking_training_and_segmenting(station, tmp_path, capsys):
    render_dataset(data := tmp_path / "park", 8, 7, 3)
    stem = max((data / "masks").iterdir(), key=lambda path: read_mask(path).sum()).stem
    photo, truth = data / "images" / f"{stem}.jpg", read_mask(data / "masks" / f"{stem}.png")
    y, x = (int(np.median(each)) for each in np.nonzero(truth))
    assert (
        run(["walkway", "click", str(photo), "--on", f"{x},{y}", "--out", str(tmp_path / "a.png")])
        == 0
    )
    clicked = read_mask(tmp_path / "a.png")
    assert overlap(clicked, truth) > 0.7

    (walkway := WalkwayController(station)).open(data)
    labeller = eventually(lambda: walkway.state.labeller)
    labeller.go_to(labeller.names.index(photo.name))
    eventually(lambda: labeller.editor).click(x, y, True)
    eventually(
        lambda: np.array_equal(labeller.editor.mask, clicked), "the panel's mask is the command's"
    )
    assert walkway.state.features.status == WITH_DINO

    model, found = str(tmp_path / "a.onnx"), tmp_path / "found"
    assert run(["walkway", "train", str(data), "--out", model]) == 0
    assert "A large model from 7 photos" in capsys.readouterr().out
    assert run(["walkway", "segment", model, str(photo), "--out", str(found)]) == 0
    assert overlap(np.asarray(PIL.Image.open(found / f"{stem}.png")) == 255, truth) > 0.9
