"""Photos and masks in memory, small enough to train a segmenter on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lobula.controllers.networks.model import Array
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.backbone import Backbone
from lobula.controllers.walkway.examples import Examples, evenly, held_out
from lobula.controllers.walkway.features import PHOTO_SIZE
from lobula.controllers.walkway.masks import coverage, in_colour
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

KEPT_SIZE = (108, 144)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    name: str
    small: Image
    shares: Array
    """Of walkway, at the size of `small`."""
    patches: npt.NDArray[np.float16] | None = None
    """Of the photo and its mirror image, in half precision."""


def read_samples(
    photos: list[tuple[str, Path, Callable[[], Array] | None]],
    dino: Backbone | None,
    report: Report,
) -> list[Sample]:
    samples = []
    for place, (name, path, shares) in enumerate(photos):
        report(Progress(place, len(photos), f"Reading photo {place + 1} of {len(photos)}"))
        try:
            photo = read_photo(path, PHOTO_SIZE[1] * 2)
        except LobulaError as error:
            _log.warning("Skipped: %s", error)
            continue
        views = (photo, np.ascontiguousarray(photo[:, ::-1]))[: 2 if shares else 1]
        patches = np.array([dino(view) for view in views], np.float16) if dino else None
        known = shares() if shares else np.zeros(KEPT_SIZE, np.float32)
        samples.append(Sample(name, in_colour(photo, *KEPT_SIZE), known, patches))
    return samples


def labelled_samples(
    examples: Examples, most: int, dino: Backbone | None, report: Report
) -> list[Sample]:
    chosen = [each for each in evenly(examples.labelled, most) if each.photo]
    photos = [
        (each.name, each.photo, lambda each=each: coverage(each.mask(), *KEPT_SIZE))
        for each in chosen
    ]
    samples = read_samples(photos, dino, report)  # type: ignore[arg-type]
    if not any(sample.shares.any() for sample in samples):
        raise LobulaError("There is nothing to learn from: no accepted mask shows a walkway.")
    return samples


def split(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    held = held_out([sample.name for sample in samples])
    training = [sample for sample, is_held in zip(samples, held, strict=True) if not is_held]
    if not any(sample.shares.any() for sample in training):
        return samples, []
    return training, [sample for sample, is_held in zip(samples, held, strict=True) if is_held]
