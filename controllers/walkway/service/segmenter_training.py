"""Training a segmenter on photos from the disk, with DINOv2 where it can be had."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from lobula.controllers.networks.model import Model
from lobula.controllers.pretrained.catalogue import DINO, ModelUnavailable
from lobula.controllers.pretrained.loading import weights_of
from lobula.controllers.progress import Report
from lobula.controllers.walkway.method.class_table import IGNORED, WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.dino_head import LARGE, LIGHT, HeadLearner
from lobula.controllers.walkway.method.evaluation import LEAST_IOU, Evaluation, TrainingResult
from lobula.controllers.walkway.method.masks import in_colour
from lobula.controllers.walkway.method.objects import resampled
from lobula.controllers.walkway.method.segmenter import ModelSegmenter
from lobula.controllers.walkway.method.segmenter_training import Learner, fit_segmenter
from lobula.controllers.walkway.method.tiny_network import KEPT_SIZE, TinyLearner
from lobula.controllers.walkway.method.training_photos import TrainingPhoto, evenly, held_out
from lobula.controllers.walkway.service.scoring import labelled_photos, score_segmenter
from lobula.controllers.walkway.store.datasets import Example
from lobula.drivers.errors import LobulaError

MOST_ON_DINO, MOST_FOR_THE_TINY = 120, 5000

_ON_DINO = {"light": LIGHT, "large": LARGE}


def train_segmenter(
    examples: list[Example],
    table: ClassTable,
    kind: str,
    seed: int,
    steps: int | None,
    report: Report,
) -> TrainingResult:
    """Where DINOv2 cannot be had, it trains the tiny model, and says so."""
    rng, excuse = np.random.default_rng(seed), ""
    try:
        dino = weights_of(DINO, report) if kind in _ON_DINO else None
    except ModelUnavailable as error:
        dino, kind, excuse = None, "tiny", f"{error} "
    learner: Learner
    if dino is None:
        used, photos = _read(evenly(examples, MOST_FOR_THE_TINY), table, KEPT_SIZE, report)
        learner = TinyLearner(photos, table, steps, rng)
    else:
        settings = _ON_DINO[kind]
        used, photos = _read(evenly(examples, MOST_ON_DINO), table, settings.picture_size, report)
        learner = HeadLearner(photos, table, steps, rng, settings, dino, report)
    held = _held_out(used, photos)

    def evaluate(onnx: bytes) -> Evaluation:
        unseen = [each for each, is_held in zip(used, held, strict=True) if is_held]
        return score_segmenter(ModelSegmenter(Model(onnx)), evenly(unseen, MOST_ON_DINO), report)

    onnx, curve, evaluation = fit_segmenter(learner, table, held, evaluate, report)
    classes = "" if table == WALKWAY_ONLY else f" of {len(table.names) - 1} classes"
    made = f"{excuse}A {kind} model{classes} from {len(photos)} photos."
    return TrainingResult.of(onnx, made, curve, evaluation, LEAST_IOU)


def _read(
    examples: list[Example], table: ClassTable, size: tuple[int, int], report: Report
) -> tuple[list[Example], list[TrainingPhoto]]:
    used, photos = [], []
    for example, picture, classes in labelled_photos(examples, table, report):
        used.append(example)
        photos.append(TrainingPhoto(in_colour(picture, *size), resampled(classes, *size)))
    if not any(map(_shows_a_class, photos)):
        wanted = "a walkway" if table == WALKWAY_ONLY else "one of the listed classes"
        raise LobulaError(f"There is nothing to learn from: no accepted mask shows {wanted}.")
    return used, photos


def _shows_a_class(photo: TrainingPhoto) -> bool:
    return bool(((photo.classes > 0) & (photo.classes != IGNORED)).any())


def _held_out(examples: list[Example], photos: list[TrainingPhoto]) -> list[bool]:
    """Some of each folder, unless that would leave nothing to learn from."""
    folders: dict[Path | None, list[int]] = defaultdict(list)
    for place, each in enumerate(examples):
        folders[each.photo and each.photo.parent].append(place)
    held = np.zeros(len(examples), bool)
    for places in folders.values():
        held[places] = held_out([examples[place].name for place in places])
    is_left = any(_shows_a_class(photos[place]) for place in np.flatnonzero(~held))
    return [bool(each) for each in held & is_left]
