"""Pictures as the models take them."""

import numpy as np
import PIL.Image

from lobula.controllers.networks.model import Array
from lobula.drivers.device import Image


def resized_rgb(picture: Image, height: int, width: int) -> Image:
    """Smoothed as it shrinks, as the pictures that the models learned from were."""
    resized = PIL.Image.fromarray(picture).resize((width, height), PIL.Image.Resampling.BILINEAR)
    return np.asarray(resized.convert("RGB"))


def as_input(picture: Image, height: int, width: int) -> Array:
    """1 × RGB × height × width, from 0 to 1."""
    planes = resized_rgb(picture, height, width).transpose(2, 0, 1)[None]
    return np.ascontiguousarray(planes, np.float32) / np.float32(255)
