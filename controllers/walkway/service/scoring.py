"""Scoring any model on labelled examples."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.method.class_table import IGNORED, WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.evaluation import (
    Evaluation,
    SegmentationTally,
    SortedMask,
    steering_evaluation,
)
from lobula.controllers.walkway.method.masks import within
from lobula.controllers.walkway.method.objects import ClassImage, resampled
from lobula.controllers.walkway.method.segmenter import (
    GreyFilter,
    ModelSegmenter,
    Segmenter,
    square,
)
from lobula.controllers.walkway.method.steering import SteeringClassifier
from lobula.controllers.walkway.store.datasets import Example, Examples
from lobula.controllers.walkway.store.models import open_model
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, UnreadableImage

_WORK_PX = 720
_log = logging.getLogger(__name__)


def score(model: str | Path, examples: Examples, report: Report = unwatched) -> Evaluation:
    """Of a segmenter, `starter`, `grey`, or a steering classifier."""
    opened = open_model(model)
    if not isinstance(opened, SteeringClassifier):
        return score_segmenter(opened, examples.labelled, report)
    if not (masks := sorted_masks(examples.labelled, False, report)):
        raise LobulaError("No accepted mask is sorted as left, right or straight.")
    return steering_evaluation(masks, [opened.action(each.view) for each in masks])


def score_segmenter(segmenter: Segmenter, examples: list[Example], report: Report) -> Evaluation:
    """Class by class if the labels have classes of the model's, and else on the walkway."""
    table = segmenter.table if isinstance(segmenter, ModelSegmenter) else WALKWAY_ONLY
    if table != WALKWAY_ONLY and not all(_has_classes_of(table, each) for each in examples):
        table = WALKWAY_ONLY
    tally = SegmentationTally(table)
    for example, photo, true in labelled_photos(examples, table, report):
        assert example.photo
        if isinstance(segmenter, ModelSegmenter) and table != WALKWAY_ONLY:
            tally.add(example.photo, photo, true, segmenter.classes(photo))
        else:
            tally.add(example.photo, photo, true, segmenter.mask(photo).view(np.uint8))
    return tally.evaluation()


def _has_classes_of(table: ClassTable, example: Example) -> bool:
    return not np.isin(table.places(example.legend), (0, IGNORED)).all()


def labelled_photos(
    examples: list[Example], table: ClassTable, report: Report
) -> Iterator[tuple[Example, Image, ClassImage]]:
    """Those that can be read, at a handy size, each with its pixels' places in the table."""
    for place, each in enumerate(examples):
        report(Progress(place, len(examples), f"Photo {place + 1} of {len(examples)}"))
        if each.photo is None:
            raise LobulaError("A segmenter needs photos, and these are only sorted masks.")
        try:
            photo = within(read_photo(each.photo, _WORK_PX), _WORK_PX)
        except UnreadableImage as error:
            _log.warning("Skipped: %s", error)
            continue
        if each.classes and table != WALKWAY_ONLY:
            classes = table.places(each.legend)[resampled(each.classes(), *photo.shape[:2])]
        else:
            classes = resampled(each.mask().view(np.uint8), *photo.shape[:2])
        yield each, photo, classes


def sorted_masks(examples: list[Example], by_filter: bool, report: Report) -> list[SortedMask]:
    """With `by_filter`, what the grey filter makes of a photo stands for its mask."""
    masks, grey, chosen = [], GreyFilter(), [each for each in examples if each.action]
    for place, each in enumerate(chosen):
        report(Progress(place, len(chosen), f"Reading mask {place + 1} of {len(chosen)}"))
        photo = read_photo(each.photo, 640) if by_filter and each.photo else None
        view = square(each.mask()) if photo is None else grey.view(grey.mask(photo))
        masks.append(SortedMask(each.name, each.photo, view, each.action))
    return masks
