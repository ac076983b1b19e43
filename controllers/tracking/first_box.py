"""From a click, or the detector's finds, to the box that tracking starts from."""

import math

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.detector import Detector
from lobula.controllers.pretrained.sam import Sam, SamPoint
from lobula.controllers.tracking.features import cut_out, is_flat
from lobula.controllers.tracking.outliner import box_around, main_pieces
from lobula.controllers.tracking.palette import palette_of
from lobula.controllers.tracking.targets import Click
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

LEAST_SIDE_PX = 4

_MOST_SHARE = 0.5
"""Of the picture. Anything larger is the ground, a wall or the sky."""
_SIDE_SHARES, _SHAPES = np.geomspace(0.08, 0.6, 8), (0.65, 1.0, 1.3)
_INSIDE_PX, _RIM_PX = 30, 9
_AREA_POWER = 0.12
"""Of a box's area, in its merit, so that a whole thing wins over a vivid part of it."""
_NOTHING_THERE = "No thing stands out where you clicked. Click on its middle, or draw a box."


def _whole(image: Image) -> Box:
    return Box(0, 0, *image.shape[1::-1])


def checked(box: Box, image: Image, needs_detail: bool) -> Box:
    """Its part in the picture. Raises `LobulaError` if that will not do."""
    if min(box.size) < LEAST_SIDE_PX:
        raise LobulaError(f"The box should be at least {LEAST_SIDE_PX} pixels each way.")
    inside = box.inside(image)
    if inside.size.prod() < box.size.prod() / 2:
        raise outside("box", image)
    if needs_detail and is_flat(image, inside):
        raise LobulaError(
            "The box holds nothing to follow. Take in the target's edges, or track by colour."
        )
    return inside


def outside(what: str, image: Image) -> LobulaError:
    height, width = image.shape[:2]
    return LobulaError(f"The {what} lies outside the picture, which is {width} × {height} pixels.")


def outlined_by_sam(sam: Sam, image: Image, click: Click) -> Box:
    """SAM offers a thing, a part and a detail. Somebody who clicks on a shirt means the person."""
    answers = sam.decode(sam.encode(image), [SamPoint(*click)])
    things = []
    for logits, quality in zip(answers.logits[1:], answers.ious[1:], strict=True):
        mask = main_pieces(logits, sam.size_px)
        box = box_around(mask, _whole(image))
        if mask.any() and box.overlap(_whole(image)) < _MOST_SHARE:
            things.append((quality * mask.mean(), box))
    if not things:
        raise LobulaError(_NOTHING_THERE)
    return max(things)[1]


def outlined_by_colour(image: Image, click: Click) -> Box:
    """Of boxes of many sizes and shapes about the click, the one most unlike its surroundings."""
    is_inside = np.pad(np.ones((_INSIDE_PX, _INSIDE_PX), bool), _RIM_PX)

    def merit(box: Box) -> float:
        patch = cut_out(image, box.scaled(len(is_inside) / _INSIDE_PX), *is_inside.shape)
        contrast = 1 - palette_of(patch, is_inside) @ palette_of(patch, ~is_inside)
        return float(contrast * box.size.prod() ** _AREA_POWER)

    sides = np.multiply(_SIDE_SHARES, math.sqrt(_whole(image).size.prod()))
    sizes = (side * np.array([shape, 1 / shape]) for side in sides for shape in _SHAPES)
    box = max((Box.around(np.array(click), size) for size in sizes), key=merit).inside(image)
    if is_flat(image, box):
        raise LobulaError(_NOTHING_THERE)
    return box


def most_prominent(detector: Detector, image: Image, kind: str) -> Box | None:
    """The largest that the detector is sure of, since that is likely the nearest."""
    boxes = (each.box for each in detector(image, TUNING.least_score) if each.kind == kind)
    fit = (each for each in boxes if min(each.size) >= LEAST_SIDE_PX)
    return max(fit, key=lambda each: each.size.prod(), default=None)
