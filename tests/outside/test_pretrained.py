"""The real models, which are downloaded if need be, against their reference implementations."""

import json

import numpy as np
import pytest

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.detr import DetrDetector
from lobula.controllers.pretrained.dino import Dino
from lobula.controllers.pretrained.sam import Sam, SamPoint, VideoSam, mask_from
from lobula.controllers.pretrained.sam.photos import SURE_LOGIT, coverage
from tests.outside import pretrained_reference as reference
from tests.outside.pretrained_reference import disc, picture

pytestmark = pytest.mark.outside


def assert_as_stored(name, values, tolerance):
    expected = json.loads(reference.STORED.read_text())[name]
    np.testing.assert_allclose(reference.sample(values), expected, atol=tolerance, err_msg=name)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize(("rows", "columns"), reference.DINO_GRIDS)
def test_dino_gives_what_the_reference_gave(rows, columns):
    ninth, last = Dino(after=(9, 12))(picture(rows * 14, columns * 14), rows, columns)
    assert last.shape == (rows, columns, 384)
    assert_as_stored(f"dino {rows} 9", ninth, 0.002)
    assert_as_stored(f"dino {rows} 12", last, 0.002)


def test_quantised_dino_describes_patches_nearly_as_the_exact_one_does():
    exact, quick = (Dino(quantised=each)(picture(126, 168), 9, 12) for each in (False, True))
    lengths = np.linalg.norm(exact, axis=-1) * np.linalg.norm(quick, axis=-1)
    assert 0.95 < ((exact * quick).sum(axis=-1) / lengths).mean() < 1


@pytest.mark.parametrize("size_px", [1024, 512])
def test_sam_gives_what_the_reference_gave(size_px):
    sam = Sam(size_px, quantised=False)
    encoding = sam.encode(picture(size_px, size_px))
    clicks = [SamPoint(x * size_px, y * size_px, inside) for x, y, inside in reference.CLICKS]
    left, top, right, bottom = np.multiply(reference.BOX, size_px)
    box = Box(left, top, right - left, bottom - top)
    answers = {
        "clicks": sam.decode(encoding, clicks),
        "box": sam.decode(encoding, box=box),
        "all": sam.decode(encoding, clicks, box, reference.rough_logits(size_px // 4)),
    }
    for name, masks in answers.items():
        assert_as_stored(f"sam {size_px} {name} logits", masks.logits, 0.02)
        assert_as_stored(f"sam {size_px} {name} ious", masks.ious, 0.002)


def test_sam_as_it_comes_outlines_an_object_in_a_photo_of_any_shape():
    sam, truth = Sam(), disc(300, 700)
    encoding = sam.encode(picture(300, 700))
    clicked = sam.decode(encoding, [SamPoint(280, 150)])
    assert iou(mask_from(clicked.logits[clicked.best(multimask=True)], 300, 700), truth) > 0.97
    drawn = (2 * coverage(truth, sam.size_px // 4) - 1) * SURE_LOGIT
    refined = sam.decode(encoding, [SamPoint(280, 150)], logits=drawn)
    assert iou(mask_from(refined.logits[refined.best(multimask=False)], 300, 700), truth) > 0.97


def followed(sam, frames):
    size_px = sam.size_px
    first = sam.remember(sam.encode(picture(size_px, size_px)), disc(size_px, size_px), 0)
    recent = []
    for number, frame in enumerate(frames, start=1):
        found = sam.follow(sam.encode(frame), number, [first], recent)
        recent.append(found.memory)
        yield found


def test_following_gives_what_the_reference_gave():
    size_px = reference.VIDEO_PX
    frames = [picture(size_px, size_px, n) for n in range(1, reference.VIDEO_FRAMES)]
    for found in followed(VideoSam(size_px, quantised=False), frames):
        # The reference rounds its memories to 8 bits of precision.
        assert_as_stored(f"sam video {found.memory.frame}", found.logits, 0.05)


def test_following_as_it_comes_loses_an_object_that_leaves_and_finds_it_again():
    frames = [picture(512, 512, n) for n in (1, 100, 3)]
    seen, gone, back = followed(VideoSam(), frames)
    assert iou(mask_from(seen.logits, 512, 512), disc(512, 512, 1)) > 0.95
    assert not mask_from(gone.logits, 512, 512).any()
    assert iou(mask_from(back.logits, 512, 512), disc(512, 512, 3)) > 0.95


def test_detr_gives_what_the_reference_gave():
    detector = DetrDetector(size_px=max(reference.DETR_SHAPE))
    chances, boxes = detector.candidates(picture(*reference.DETR_SHAPE))
    assert_as_stored("detr chances", np.log(chances), 0.005)
    assert_as_stored("detr boxes", boxes, 0.001)
