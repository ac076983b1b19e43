"""Masks: their size and their regions."""

from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.colour import as_rgb
from lobula.drivers.device import Image

Mask = npt.NDArray[np.bool_]
Scores = npt.NDArray[np.float32]

ACTIONS = ("left", "right", "straight")

_SAMPLES_A_CELL = 8  # along each side. More would only slow a large photo down
_OVERLAY, _OVERLAY_SHARE = (43, 143, 208), 0.55


def resized(picture: npt.NDArray[Any], height: int, width: int) -> npt.NDArray[Any]:
    shrinking = width < picture.shape[1] and height < picture.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


def in_colour(image: Image, height: int, width: int) -> Image:
    small = np.asarray(resized(image, height, width), np.uint8)
    return as_rgb(small)


def within(image: Image, long_side_px: int) -> Image:
    scale = min(long_side_px / max(image.shape[:2]), 1.0)
    return in_colour(image, *(max(round(side * scale), 1) for side in image.shape[:2]))


def coverage(mask: Mask, height: int, width: int) -> Scores:
    """The share of each cell of a grid that the mask covers."""
    stride = max(min(len(mask) // height, mask.shape[1] // width) // _SAMPLES_A_CELL, 1)
    levels = mask[::stride, ::stride].view(np.uint8) * np.uint8(255)
    return np.asarray(resized(levels, height, width) / 255, np.float32)


def above(scores: Scores, level: float, height: int, width: int) -> Mask:
    """Where the scores, smoothly enlarged, exceed the level. Bytes keep large photos quick."""
    levels = ((scores - level) * 255 + 127.5).round().clip(0, 255).astype(np.uint8)
    return np.asarray(resized(levels, height, width), np.uint8) > 127


def overlap(a: Mask, b: Mask) -> float:
    """Intersection over union. Two empty masks agree."""
    return float((a & b).sum() / union) if (union := (a | b).sum()) else 1.0


def main_region(mask: Mask) -> Mask:
    """Without specks, the connected part that weighs most, with near rows counting more."""
    size = max(round(mask.shape[1] / 13), 1) | 1
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((size, size), np.uint8))
    count, parts = cv2.connectedComponents(opened)
    nearness = np.broadcast_to(np.arange(1, len(mask) + 1)[:, None] ** 2, mask.shape)
    weights = np.bincount(parts.ravel(), nearness.ravel())
    return np.asarray(parts == 1 + weights[1:].argmax() if count > 1 else opened > 0)


def tinted(image: Image, mask: Mask) -> Image:
    inside = coverage(mask, *image.shape[:2]) * np.float32(_OVERLAY_SHARE)
    overlay = cv2.merge([np.full(inside.shape, level, np.uint8) for level in _OVERLAY])
    return np.asarray(cv2.blendLinear(in_colour(image, *inside.shape), overlay, 1 - inside, inside))
