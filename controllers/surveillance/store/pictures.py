"""The still pictures that are made of an alarm."""

from collections.abc import Sequence

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.colour import as_rgb
from lobula.drivers.device import Image

_PORTRAIT_PX, _LEAST_CROP_PX = 480, 96
_SURROUNDINGS = 1.25
_MARK = (213, 94, 0)


def reduced(image: Image, longest_px: int) -> Image:
    """In colour, and with no side longer than that."""
    image = as_rgb(image)
    while (scale := longest_px / max(image.shape[:2])) < 1:
        size = [max(round(side * max(scale, 0.5)), 1) for side in image.shape[1::-1]]
        image = np.asarray(cv2.resize(image, size))  # by halves, which is smooth and quick
    return image


def as_jpeg(image: Image, quality: int = 80) -> bytes:
    swapped = cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", swapped, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def portrait(image: Image, box: Box | None = None) -> bytes:
    """A JPEG of what is in the box and close around it, or else of the whole picture."""
    if box:
        whole = np.array(image.shape[1::-1])
        side_px = max(_SURROUNDINGS * box.size.max(), _LEAST_CROP_PX)
        size = np.minimum(side_px, whole).astype(int)
        left, top = (box.middle - size / 2).clip(0, whole - size).astype(int)
        image = image[top : top + size[1], left : left + size[0]]
    return as_jpeg(reduced(image, _PORTRAIT_PX))


def marked(image: Image, shares: Sequence[float], title: str) -> Image:
    """A copy, with a box and its title drawn in."""
    image, line_px = image.copy(), max(len(image) // 270, 2)
    left, top, width, height = map(round, Box.from_shares(shares, image))
    cv2.rectangle(image, (left, top, width, height), _MARK, line_px)
    corner = left, max(top - 2 * line_px, 8 * line_px)
    cv2.putText(image, title, corner, cv2.FONT_HERSHEY_SIMPLEX, line_px / 4, _MARK, line_px // 2)
    return image
