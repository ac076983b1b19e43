"""Images of object numbers and of class ids, in which 0 stands for none."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

Objects = npt.NDArray[np.uint8] | npt.NDArray[np.uint16]
"""Bytes keep large photos quick, so words are used only above 255 objects."""
ClassImage = npt.NDArray[np.uint8]

MOST_OBJECTS = 2**16 - 1

_SPECK = 1e-4  # of the photo: about seven pixels square on the screen


def looked_up(objects: Objects, values: Sequence[int]) -> npt.NDArray[Any]:
    """With `values[0]` in the place of object 1, and so on. In bytes, where they fit."""
    table = np.zeros(max(len(values) + 1, 256), np.min_scalar_type(max(values, default=0)))
    table[1 : len(values) + 1] = values
    if objects.dtype == table.dtype == np.uint8:
        return cv2.LUT(objects, table[:256])
    return np.asarray(table[objects])


def numbers_in(objects: Objects) -> list[int]:
    """In rising order, and without 0."""
    flat = objects.ravel()
    run_starts = flat[1:][flat[1:] != flat[:-1]]  # far fewer to sort than the pixels
    return [int(number) for number in np.union1d(flat[:1], run_starts) if number]


def resampled(objects: npt.NDArray[Any], height: int, width: int) -> npt.NDArray[Any]:
    """At another size. Numbers cannot be blended, so each pixel takes the nearest."""
    if objects.shape == (height, width):
        return objects
    return cv2.resize(objects, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def parts_of(mask: npt.NDArray[np.bool_]) -> tuple[int, npt.NDArray[np.int32]]:
    """How many separate parts it has, and each pixel's part from 1. Specks go with the largest."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    numbers, order = np.zeros(len(stats), np.int32), np.argsort(-areas)
    count = max(int((areas >= _SPECK * mask.size).sum()), 1)
    numbers[1:] = 1
    numbers[1 + order[:count]] = np.arange(1, min(count, len(areas)) + 1)
    return count, numbers[np.asarray(parts, np.int32)]
