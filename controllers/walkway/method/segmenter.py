"""From a picture to its walkway: by an ONNX model, or by PiTanq's grey filter."""

from collections.abc import Iterable
from typing import Protocol

import cv2
import numpy as np

from lobula.controllers.networks.model import Array, Model
from lobula.controllers.walkway.method.class_table import WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.evaluation import SCORE_FACT
from lobula.controllers.walkway.method.masks import (
    Mask,
    above,
    coverage,
    in_colour,
    resized,
    within,
)
from lobula.controllers.walkway.method.objects import ClassImage, resampled
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

MASK_PX = 64
OUTPUT_FACT, CLASSES_FACT = "lobula_output", "lobula_classes"

_FREE_SIZE = (240, 320)
_EDGE_WORK_PX, _EDGE_RADIUS_PX, _EDGE_SOFTNESS = 512, 5, 200.0


class Segmenter(Protocol):
    """What finds the walkway in a picture."""

    least_share: float
    """With less walkway in its view than this, the robot stops."""

    def chances(self, image: Image) -> Array:
        """Of walkway, over the whole image at any size. It is quicker than `mask`."""

    def mask(self, image: Image) -> Mask:
        """At the image's size."""

    def view(self, mask: Mask) -> Mask:
        """The square of `MASK_PX` that a steering classifier gets."""


def as_input(image: Image, height: int, width: int) -> Array:
    return np.asarray(in_colour(image, height, width).transpose(2, 0, 1)[None] / np.float32(255))


def recorded_score(model: Model) -> float | None:
    """From its validation, if Lobula trained it and could hold anything out."""
    return float(model.facts[SCORE_FACT]) if SCORE_FACT in model.facts else None


def square(mask: Mask) -> Mask:
    return coverage(mask, MASK_PX, MASK_PX) > 0.5


def _sharpened(maps: Iterable[Array], image: Image) -> list[Array]:
    """Enlarged, with their edges drawn to those of the image."""
    guide = within(image, _EDGE_WORK_PX)
    radius_px = max(round(_EDGE_RADIUS_PX * max(guide.shape) / _EDGE_WORK_PX), 1)
    guided = cv2.ximgproc.createGuidedFilter(guide, radius_px, _EDGE_SOFTNESS)
    return [np.asarray(guided.filter(resized(each, *guide.shape[:2])), np.float32) for each in maps]


class ModelSegmenter:
    """A segmenter that runs an ONNX model."""

    least_share = 0.05

    def __init__(self, model: Model) -> None:
        """Raises `LobulaError` unless the model takes an RGB picture and gives a map of it."""
        self._model = model
        shape = model.input_shape
        if len(shape) != 4 or shape[0] not in (1, None) or 3 not in (shape[1], shape[3]):
            raise LobulaError(
                f"{model.name} takes {shape}, but a walkway model takes one RGB picture: "
                "(1, 3, height, width) or (1, height, width, 3)."
            )
        self._channels_last = shape[1] != 3
        height, width = shape[1:3] if self._channels_last else shape[2:]
        self._size = height or _FREE_SIZE[0], width or _FREE_SIZE[1]
        self._gives_logits = model.facts.get(OUTPUT_FACT) == "logits"
        listed = model.facts.get(CLASSES_FACT)
        self.table = ClassTable.from_json(listed) if listed else WALKWAY_ONLY
        self.name, self.score = model.name, recorded_score(model)
        self._class_chances(np.zeros((*self._size, 3), np.uint8))

    def chances(self, image: Image) -> Array:
        if not any(self.table.walkable):
            raise LobulaError(
                f"{self.name} finds no walkway, since none of its classes was walkable in training."
            )
        return np.asarray(self._class_chances(image)[list(self.table.walkable)].sum(axis=0))

    def mask(self, image: Image) -> Mask:
        (chances,) = _sharpened([self.chances(image)], image)
        return above(chances, 0.5, *image.shape[:2])

    def classes(self, image: Image) -> ClassImage:
        """Places in its `table`, at the image's size."""
        likeliest = np.argmax(_sharpened(self._class_chances(image), image), axis=0)
        return resampled(likeliest.astype(np.uint8), *image.shape[:2])

    def _class_chances(self, image: Image) -> Array:
        """A map for each class of its table."""
        picture = as_input(image, *self._size)
        raw = self._model(picture.transpose(0, 2, 3, 1) if self._channels_last else picture)
        maps = np.squeeze(raw)
        if self.table != WALKWAY_ONLY:
            odds = np.exp(maps - maps.max(axis=0))
            return np.asarray(odds / odds.sum(axis=0))
        if maps.ndim == 3 and 2 in (maps.shape[0], maps.shape[2]):
            background, walkway = maps if maps.shape[0] == 2 else np.moveaxis(maps, 2, 0)
            self._gives_logits = maps.min() < 0 or not np.allclose(
                background + walkway, 1, atol=0.01
            )
            maps = walkway - background if self._gives_logits else walkway
        if maps.ndim != 2:
            raise LobulaError(
                f"{self.name} gives {raw.shape}, but a walkway model gives one map, "
                "(1, 1, height, width), or two for background and walkway."
            )
        self._gives_logits |= bool(maps.min() < 0 or maps.max() > 1)
        walkway = 0.5 + np.tanh(maps / 2) / 2 if self._gives_logits else maps
        return np.array([1 - walkway, walkway], np.float32)

    def view(self, mask: Mask) -> Mask:
        return square(mask)


class GreyFilter:
    """The PiTanq robot's: walkway is what is grey, and about as bright as the first frame."""

    least_share = 0.1

    def __init__(self) -> None:
        self._brightness: float | None = None

    def mask(self, image: Image) -> Mask:
        height, width = image.shape[:2]
        side = min(height, width)
        blurred = cv2.medianBlur(in_colour(image, height, width), 15)[:side, -side:]
        small = np.sort(in_colour(np.asarray(blurred), MASK_PX, MASK_PX), axis=2).astype(np.float32)
        if self._brightness is None:
            self._brightness = 1.1 * float(small[..., 2].mean())
        is_grey = np.linalg.norm(np.diff(small, axis=2), axis=2) < 25
        found = (is_grey & (abs(small.mean(axis=2) - self._brightness) < 25)).astype(np.uint8)
        found[:21] = 0
        mask = np.zeros((height, width), bool)
        mask[:side, -side:] = above(cv2.medianBlur(found, 7).astype(np.float32), 0.5, side, side)
        return mask

    def chances(self, image: Image) -> Array:
        return self.mask(image).astype(np.float32)

    def view(self, mask: Mask) -> Mask:
        side = min(mask.shape)
        return square(np.ascontiguousarray(mask[:side, -side:]))
