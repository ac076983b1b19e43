"""Training a segmenter on photos from the disk, with DINOv2 where it can be had."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lobula.controllers.pretrained.catalogue import DINO
from lobula.controllers.pretrained.loading import weights_of
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.backbone import Backbone
from lobula.controllers.walkway.method.features import PHOTO_SIZE
from lobula.controllers.walkway.method.head import SegmenterHead
from lobula.controllers.walkway.method.masks import Mask, coverage, in_colour
from lobula.controllers.walkway.method.segmenter_training import fit_large, fit_light
from lobula.controllers.walkway.method.training_photos import (
    KEPT_SIZE,
    TrainingPhoto,
    evenly,
    split,
)
from lobula.controllers.walkway.method.training_result import TrainingResult
from lobula.controllers.walkway.method.validation import TrainingMonitor
from lobula.controllers.walkway.store.datasets import Example, Examples
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError

MOST_FOR_THE_LARGE, MOST_FOR_THE_LIGHT, MOST_TAUGHT = 120, 5000, 100

_log = logging.getLogger(__name__)


def train_large(
    examples: Examples, seed: int, steps_offline: int, report: Report
) -> TrainingResult:
    """Where DINOv2 cannot be had, it trains the light model, and says so."""
    dino, excuse = _backbone(report)
    if dino is None:
        trained = train_light(replace(examples, unlabelled=[]), seed, steps_offline, report)
        return replace(trained, summary=excuse + trained.summary)
    samples = _read_labelled(examples.labelled, MOST_FOR_THE_LARGE, dino, report)
    rng = np.random.default_rng(seed)
    return fit_large(samples, dino.define, rng, report)


def train_light(examples: Examples, seed: int, steps: int, report: Report) -> TrainingResult:
    """It needs no download. With DINOv2 at hand, a large model labels more photos for it."""
    samples = _read_labelled(examples.labelled, MOST_FOR_THE_LIGHT, None, report)
    rng = np.random.default_rng(seed)
    dino, excuse = _backbone(report) if examples.unlabelled else (None, "")
    taught = _taught(examples, split(samples)[1], dino, rng, report) if dino else []
    trained = fit_light(samples, taught, steps, rng, report)
    return replace(trained, summary=excuse + trained.summary)


def _backbone(report: Report) -> tuple[Backbone | None, str]:
    try:
        return Backbone(weights_of(DINO, report)), ""
    except LobulaError as error:
        return None, f"{error} "


def _taught(
    examples: Examples,
    held: list[TrainingPhoto],
    dino: Backbone,
    rng: np.random.Generator,
    report: Report,
) -> list[TrainingPhoto]:
    """Unlabelled photos, with the masks of a large model that has not seen the held-out ones."""
    unseen = {sample.name for sample in held}
    lessons = [each for each in examples.labelled if each.name not in unseen]
    teacher = SegmenterHead(_read_labelled(lessons, MOST_FOR_THE_LARGE // 3, dino, report), rng)
    monitor = TrainingMonitor([], teacher.steps, "Training the teacher", report)
    monitor.fit(teacher.trainer, teacher.batches(), teacher.steps)
    pupils = _read(dict.fromkeys(evenly(examples.unlabelled, MOST_TAUGHT)), dino, report)
    return [TrainingPhoto(each.name, each.small, teacher.shares(each)) for each in pupils]


def _read_labelled(
    labelled: list[Example], most: int, dino: Backbone | None, report: Report
) -> list[TrainingPhoto]:
    masks = {each.photo: each.mask for each in evenly(labelled, most) if each.photo}
    samples = _read(masks, dino, report)
    if not any(sample.shares.any() for sample in samples):
        raise LobulaError("There is nothing to learn from: no accepted mask shows a walkway.")
    return samples


def _read(
    masks: Mapping[Path, Callable[[], Mask] | None], dino: Backbone | None, report: Report
) -> list[TrainingPhoto]:
    samples = []
    for place, (path, mask) in enumerate(masks.items()):
        report(Progress(place, len(masks), f"Reading photo {place + 1} of {len(masks)}"))
        try:
            photo = read_photo(path, PHOTO_SIZE[1] * 2)
        except LobulaError as error:
            _log.warning("Skipped: %s", error)
            continue
        views = [photo, np.ascontiguousarray(photo[:, ::-1])] if mask else [photo]
        patches = np.array([dino(view) for view in views], np.float16) if dino else None
        shares = coverage(mask(), *KEPT_SIZE) if mask else np.zeros(KEPT_SIZE, np.float32)
        samples.append(TrainingPhoto(path.name, in_colour(photo, *KEPT_SIZE), shares, patches))
    return samples
