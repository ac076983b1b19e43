"""Choosing a tracker, and checking the box that it starts from."""

import math

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.camera_checks import check_picture
from lobula.controllers.gimbal.method.blob_tracker import BlobTracker, vivid_box
from lobula.controllers.gimbal.method.box_tracker import BoxTracker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_LEAST_SIDE_PX = 4


def _in_colour(image: Image) -> Image:
    return (
        image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)
    )


def parse_box(text: str) -> Box:
    try:
        box = Box(*map(float, text.strip("()[] ").replace(",", " ").replace(";", " ").split()))
        if all(map(math.isfinite, box)):
            return box
    except (ValueError, TypeError):
        pass
    raise LobulaError(
        f"'{text}' is no box. Give left, top, width and height in pixels, as in 40,30,80,60."
    )


class Tracker:
    """Finds one target in picture after picture, by its appearance or by its colour."""

    def __init__(self, image: Image, box: Box | None, by_colour: bool = False) -> None:
        """With no box, it takes the most colourful thing. Raises `LobulaError` for a bad one."""
        check_picture(image, "The device")
        height, width = image.shape[:2]
        box = box or vivid_box(_in_colour(image))
        if min(box.size) < _LEAST_SIDE_PX:
            raise LobulaError(f"The box should be at least {_LEAST_SIDE_PX} pixels each way.")
        first, last = (
            np.clip(corner, 0, (width, height)) for corner in (box[:2], box[:2] + box.size)
        )
        if (last - first).prod() < box.size.prod() / 2:
            raise LobulaError(
                f"The box lies outside the picture, which is {width} × {height} pixels."
            )
        self.first_image = image
        self.first_box = Box(*first.tolist(), *(last - first).tolist())
        kind = BlobTracker if by_colour else BoxTracker
        self._finder = kind(_in_colour(image), self.first_box)

    def find(self, image: Image) -> Box | None:
        """None while the target is lost. It goes on looking."""
        return self._finder.find(_in_colour(image))
