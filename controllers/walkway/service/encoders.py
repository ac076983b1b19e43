"""Running DINOv2 and SAM, in this process or in a worker. They are imported on first use."""

from collections.abc import Callable

import numpy as np

from lobula.controllers.pretrained.catalogue import DINO, Pretrained
from lobula.controllers.progress import Report
from lobula.controllers.walkway.method.features import unit
from lobula.controllers.walkway.store.encodings import Arrays
from lobula.drivers.device import Image

_DINO_LAYERS = (9, 12)
_DINO_GRID = (30, 40)  # a coarser one misses distant pavements, and a finer one saves no click

_encoders: dict[Pretrained, Callable[[Image], Arrays]] = {}


def prepare(model: Pretrained, report: Report) -> None:
    """The process keeps it for `encode`. Raises `ModelUnavailable`."""
    if model not in _encoders:
        _encoders[model] = _dino(report) if model == DINO else _sam(report)


def encode(model: Pretrained, photo: Image, report: Report) -> Arrays:
    prepare(model, report)
    return _encoders[model](photo)


def _dino(report: Report) -> Callable[[Image], Arrays]:
    from lobula.controllers.pretrained.dino import Dino

    dino = Dino(_DINO_LAYERS, report=report)
    return lambda photo: [np.concatenate(unit(dino(photo, *_DINO_GRID)), axis=2, dtype=np.float16)]


def _sam(report: Report) -> Callable[[Image], Arrays]:
    from lobula.controllers.pretrained.sam import Sam

    sam = Sam(report=report)
    return lambda photo: list(sam.encode(photo)[:3])
