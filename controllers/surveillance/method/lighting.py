"""How the light on a view has changed, as a smooth field that stops at the edge of an object."""

from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.surveillance.method.alignment import BLACK
from lobula.controllers.surveillance.method.blobs import OUTLINE
from lobula.controllers.surveillance.method.geometry import CELL_PX, Plane
from lobula.controllers.surveillance.method.pixels import MEAN, RESTLESS_VARIANCE, VARIANCE
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel

_DARK = 4.0
_COLOURLESS, _COLOURFUL = 0.5, 3.0
_LEAST_STEP, _MOST_STEP = 0.035, 0.12
_STEP_BY_CHANGE = 0.45
_LEAST_CELLS = 12
_LAMP_LEVEL, _LARGEST_LAMP, _SOFT, _STILL = 225, 0.05, 0.25, 0.3


def is_grey(colours: npt.NDArray[Any], was_grey: bool) -> bool:
    """Whether most of a picture has no colour, as under infrared. In doubt, it is as it was."""
    sample = colours[::CELL_PX, ::CELL_PX]
    spreads = np.ptp(sample, axis=2)[sample[..., 1] > _DARK]
    tinted = np.count_nonzero(spreads > (_COLOURFUL if was_grey else _COLOURLESS))
    return bool(2 * tinted < len(spreads)) if len(spreads) else was_grey


def find_lamps(
    memory: Plane,
    green: Plane,
    gain: Plane,
    deviations: Plane,
    occupied: Image,
    last_green: Plane | None,
) -> npt.NDArray[np.bool_]:
    """The small changes that glow, have no outline or hold still, where nobody stood before.

    `last_green` is the picture before, if the light has just changed before a camera at rest.
    """
    changed = cv2.dilate((deviations > OUTLINE).view(np.uint8), np.ones((3, 3)))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(changed)
    areas, within, mean = stats[:, cv2.CC_STAT_AREA], changed > 0, memory[:, MEAN + 1]

    def total(plane: npt.NDArray[np.generic]) -> npt.NDArray[np.float64]:
        return np.asarray(np.bincount(labels[within], plane[within].astype(float), count), float)

    level = np.maximum(mean * np.maximum(gain, 1), green)
    glows = (level > _LAMP_LEVEL) | (memory[:, VARIANCE + 1] > RESTLESS_VARIANCE)
    ratio = cv2.GaussianBlur(np.log((green + BLACK) / (abs(mean) * gain + BLACK)), (3, 3), 0)
    down, across = np.gradient(ratio)
    soft = total(across**2 + down**2) < _SOFT**2 * total(ratio**2)
    is_lamp = (total(glows) > areas / 10) | soft
    if last_green is not None:
        stirring = np.log((green + BLACK) / (last_green + BLACK))
        stirring = cv2.GaussianBlur(stirring - np.median(stirring[::4, ::4]), (3, 3), 0)
        is_lamp |= total(stirring**2) < _STILL**2 * total(ratio**2)
    is_lamp &= (areas < _LARGEST_LAMP * labels.size) & (total(occupied) == 0)
    return np.asarray(is_lamp[np.asarray(labels, int)])


@kernel
def _apart(first: Plane, second: Plane) -> float:
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]), abs(first[2] - second[2]))  # type: ignore[no-any-return]


@kernel
def _middle(values: Plane) -> float:
    """A median, by halving, which compiles much sooner than numpy's."""
    low, high = -4.0, 4.0
    for _ in range(13):
        guess, below = np.float32((low + high) / 2), 0
        for value in values:
            below += value < guess
        low, high = (float(guess), high) if 2 * below < len(values) else (low, float(guess))
    return (low + high) / 2


@kernel
def _flood(
    change: Plane, measured: npt.NDArray[np.bool_], usual: Plane, step: float
) -> npt.NDArray[np.bool_]:
    """The cells that can be reached from those with the usual change, by small steps alone."""
    rows, columns = measured.shape
    lit, waiting, count = np.zeros_like(measured), np.empty(measured.size, np.int64), 0
    for y in range(rows):
        for x in range(columns):
            if measured[y, x] and _apart(change[y, x], usual) < step:
                lit[y, x], waiting[count], count = True, y * columns + x, count + 1
    while count:
        count -= 1
        y, x = waiting[count] // columns, waiting[count] % columns
        for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            is_open = 0 <= v < rows and 0 <= u < columns and measured[v, u] and not lit[v, u]
            if is_open and _apart(change[v, u], change[y, x]) < step:
                lit[v, u], waiting[count], count = True, v * columns + u, count + 1
    return lit


@kernel
def relight(light: Plane, sums: Plane, left: int, top: int, unrest: float) -> tuple[float, float]:
    """Move the logarithmic field `light` to what `cell_sums` measured, from that cell on.

    Returns how much brighter it has become, and how large the change was wherever it went.
    """
    rows, columns = sums.shape[:2]
    measured = np.zeros((rows, columns), np.bool_)
    change = np.zeros((rows, columns, 3), np.float32)
    listed, count = np.empty((4, rows * columns), np.float32), 0
    for y in range(rows):
        for x in range(columns):
            pixels = sums[y, x, 6]
            if pixels >= CELL_PX**2 / 3:
                for colour in range(3):
                    gain = np.exp(light[top + y, left + x, colour])
                    expected = min(sums[y, x, 3 + colour] * gain, 255 * pixels)
                    ratio = (sums[y, x, colour] + _DARK * pixels) / (expected + _DARK * pixels)
                    change[y, x, colour] = listed[colour, count] = np.log(ratio)
                listed[3, count] = abs(change[y, x, 1])
                measured[y, x], count = True, count + 1
    if count < _LEAST_CELLS:
        return 0.0, 0.0
    usual = np.empty(3, np.float32)
    for colour in range(3):
        usual[colour] = _middle(listed[colour, :count])
    size = _middle(listed[3, :count])
    lit = _flood(
        change, measured, usual, _LEAST_STEP + min(_STEP_BY_CHANGE * max(size, unrest), _MOST_STEP)
    )

    wanted = np.empty_like(change)
    for y in range(rows):
        for x in range(columns):
            for colour in range(3):
                own = change[y, x, colour] if lit[y, x] else usual[colour]
                wanted[y, x, colour] = light[top + y, left + x, colour] + own
    for y in range(rows):
        for x in range(columns):
            red = green = blue = total = 0.0
            for v in range(max(y - 1, 0), min(y + 2, rows)):
                for u in range(max(x - 1, 0), min(x + 2, columns)):
                    weight = 1.0 if lit[v, u] else 0.05
                    red, green = red + weight * wanted[v, u, 0], green + weight * wanted[v, u, 1]
                    blue, total = blue + weight * wanted[v, u, 2], total + weight
            cell, step = light[top + y, left + x], change[y, x]
            step[0], step[1], step[2] = (
                red / total - cell[0],
                green / total - cell[1],
                blue / total - cell[2],
            )
    # What is out of view follows the nearest cell in view, or it would come in with a seam.
    for y in range(light.shape[0]):
        for x in range(light.shape[1]):
            nearest = change[min(max(y - top, 0), rows - 1), min(max(x - left, 0), columns - 1)]
            for colour in range(3):
                light[y, x, colour] += nearest[colour]
    return float(usual[1]), size
