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


def runs_of(objects: Objects) -> tuple[npt.NDArray[Any], npt.NDArray[np.intp]]:
    """The number and the length of each run of equal pixels, row after row.

    A large photo has far fewer runs than pixels, so most work is quicker on these.
    """
    flat = objects.ravel()
    changes = np.packbits(flat[1:] != flat[:-1])  # so that eight are searched at a time
    busy = np.flatnonzero(changes != 0)
    bits = np.flatnonzero(np.unpackbits(changes[busy]))
    starts = np.append(0, busy[bits // 8] * 8 + bits % 8 + 1)
    return flat[starts], np.diff(starts, append=flat.size)


def looked_up(objects: Objects, values: Sequence[int]) -> npt.NDArray[Any]:
    """With `values[0]` in the place of object 1, and so on. In bytes, where they fit."""
    table = np.array([0, *values], np.min_scalar_type(max(values, default=0)))
    numbers, lengths = runs_of(objects)
    return np.repeat(table[numbers], lengths).reshape(objects.shape)


def numbers_in(objects: Objects) -> list[int]:
    """In rising order, and without 0."""
    return [int(number) for number in np.unique(runs_of(objects)[0]) if number]


def painted(objects: Objects, mask: npt.NDArray[np.bool_], number: int) -> npt.NDArray[Any]:
    """A copy, with that number within the mask."""
    result = objects.astype(np.result_type(objects, np.min_scalar_type(number)))
    within = mask.view(np.uint8)  # OpenCV sets these several times as fast as numpy
    cv2.subtract(result, result, result, within)
    return cv2.add(result, np.full(4, number, np.float64), result, within)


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
