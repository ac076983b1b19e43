"""Cut-outs of a picture, and the features that the correlation filters work on."""

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel

Planes = npt.NDArray[np.float32]

CELL_PX = 4

_F = np.float32
_DIRECTIONS, _LINES = 18, 9
_FLAT_PX, _FLAT_LEVELS = 24, 2.0
_CLIP = _F(0.2)
_NOISE_ENERGY = _F(1000)
"""Of a block of cells. Without it, a camera's noise on a bare wall would look like edges."""
_STEPS = np.arange(-255, 256)
_ANGLES = np.arctan2(_STEPS[:, None], _STEPS) + 1e-6  # an upright one would be a tie
_DIRECTION_OF = (np.round(_ANGLES * _LINES / np.pi) % _DIRECTIONS).astype(np.uint8)
"""By a gradient's y and x, each plus 255."""


def cut_out(image: Image, part: Box, width: int, height: int) -> Image:
    """That part of the picture at that size, in a time that neither changes. Edges are repeated."""
    step = part.size / (width, height)
    fineness = 2 if step.max() > 1.5 else 1  # sampled twice as finely, or it would be grainy
    x_step, y_step = step / fineness
    matrix = np.array(
        [[x_step, 0, part.left + (x_step - 1) / 2], [0, y_step, part.top + (y_step - 1) / 2]]
    )
    cut = cv2.warpAffine(
        image,
        matrix,
        (width * fineness, height * fineness),
        None,
        cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(cut, (width, height)) if fineness > 1 else cut, np.uint8)


def is_flat(image: Image, box: Box) -> bool:
    """Whether it holds no more than a camera's noise."""
    return bool(cv2.meanStdDev(cut_out(image, box, _FLAT_PX, _FLAT_PX))[1].max() < _FLAT_LEVELS)


@kernel
def _histograms(patch: Image, direction_of: Image) -> Planes:
    """Each pixel's strongest gradient, shared among the four nearest cells. With a rim of cells."""
    height, width = patch.shape[:2]
    cells = np.zeros((height // CELL_PX + 2, width // CELL_PX + 2, _DIRECTIONS), _F)
    for y in range(1, height - 1):
        row, below = (y + 2) // CELL_PX, _F((y + 2) % CELL_PX + 0.5) / _F(CELL_PX)
        for x in range(1, width - 1):
            most = across = down = np.int64(0)
            for colour in range(3):
                dx = np.int64(patch[y, x + 1, colour]) - np.int64(patch[y, x - 1, colour])
                dy = np.int64(patch[y + 1, x, colour]) - np.int64(patch[y - 1, x, colour])
                if dx * dx + dy * dy > most:
                    most, across, down = dx * dx + dy * dy, dx, dy
            direction, strength = direction_of[down + 255, across + 255], np.sqrt(_F(most))
            column, right = (x + 2) // CELL_PX, _F((x + 2) % CELL_PX + 0.5) / _F(CELL_PX)
            lower = strength * below
            upper = strength - lower
            cells[row, column, direction] += upper - upper * right
            cells[row, column + 1, direction] += upper * right
            cells[row + 1, column, direction] += lower - lower * right
            cells[row + 1, column + 1, direction] += lower * right
    return cells


@kernel
def _normalised(cells: Planes) -> Planes:
    """Each cell against the four blocks of 2 × 2 that hold it, with and without the sign."""
    rows, columns = cells.shape[0] - 2, cells.shape[1] - 2
    energy = np.zeros(cells.shape[:2], _F)
    for y, x in np.ndindex(energy.shape):
        for line in range(_LINES):
            energy[y, x] += (cells[y, x, line] + cells[y, x, line + _LINES]) ** 2
    blocks = energy[1:, 1:] + energy[1:, :-1] + energy[:-1, 1:] + energy[:-1, :-1]
    gains = _F(1) / np.sqrt(blocks + _NOISE_ENERGY)
    planes = np.empty((_DIRECTIONS + _LINES, rows, columns), _F)
    for y, x in np.ndindex(rows, columns):
        a, b, c, d = gains[y, x], gains[y, x + 1], gains[y + 1, x], gains[y + 1, x + 1]
        for plane in range(len(planes)):
            value = cells[y + 1, x + 1, plane % _DIRECTIONS]
            if plane >= _DIRECTIONS:
                value += cells[y + 1, x + 1, plane - _LINES]
            planes[plane, y, x] = (
                min(value * a, _CLIP)
                + min(value * b, _CLIP)
                + min(value * c, _CLIP)
                + min(value * d, _CLIP)
            )
    return planes


def gradients(patch: Image) -> Planes:
    """Felzenszwalb's histograms of oriented gradients: 27 × rows × columns of cells."""
    return _normalised(_histograms(patch, _DIRECTION_OF))


def colours(patch: Image) -> Planes:
    """Each cell's lightness and its two opponent colours, from about -1 to 1."""
    cells = cv2.resize(patch, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
    luma, red, blue = cv2.cvtColor(cells, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1).astype(_F) - 128
    return np.stack([luma / 128, np.tanh(red / 24), np.tanh(blue / 24)])


def warm_up() -> None:
    gradients(np.zeros((CELL_PX, CELL_PX, 3), np.uint8))
