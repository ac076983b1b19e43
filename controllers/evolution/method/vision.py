"""From any camera's picture to a row of photoreceptors and their contrast."""

from typing import TypeVar

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image

PHOTORECEPTORS = 16

Level = TypeVar("Level", float, npt.NDArray[np.float32])

_BAND_SHARE = 0.05
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def photoreceptor_columns(width: int, count: int) -> npt.NDArray[np.intp]:
    """The pixel in the middle of each of `count` equal sectors."""
    return np.floor_divide(np.arange(1, 2 * count, 2) * width, 2 * count, dtype=np.intp)


def horizon_rows(height: int) -> slice:
    """The band across the middle of a picture that stands in for a line camera."""
    rows = max(round(height * _BAND_SHARE), 1)
    return slice((height - rows) // 2, (height - rows) // 2 + rows)


def photoreceptors(image: Image, count: int = PHOTORECEPTORS) -> npt.NDArray[np.float32]:
    """Grey levels from 0 to 255, leftmost first."""
    band = image[horizon_rows(image.shape[0]), photoreceptor_columns(image.shape[1], count)]
    levels: npt.NDArray[np.float32] = band.mean(axis=0, dtype=np.float32)
    return levels @ _LUMA if levels.ndim == 2 else levels


def laplace_contrast(left: Level, centre: Level, right: Level) -> Level:
    """From 0 to 1. Plain arithmetic, so that kernels can run it on lanes."""
    return abs(centre - (left + right) * 0.5) * (1 / 255)


def contrast_row(levels: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
    padded = np.pad(levels, 1, mode="edge")
    return laplace_contrast(padded[:-2], levels, padded[2:])
