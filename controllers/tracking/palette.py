"""The colours of a thing, as a histogram."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.features import Planes, cut_out
from lobula.drivers.device import Image

_BINS = (5, 21, 21)
"""Of lightness, which changes with every shadow, and of the two opponent colours.

They are odd, so that grey lies in the middle of a bin."""
_SAMPLE_PX, _CORE = 24, 0.8
_SPOT_PX, _MOST_MAP_PX = 10, 320


def palette_of(patch: Image, mask: npt.NDArray[np.bool_] | None = None) -> Planes:
    """The roots of each colour's share, so that the product of two is Bhattacharyya's likeness."""
    opponents = cv2.cvtColor(patch, cv2.COLOR_RGB2YCrCb)
    chosen = None if mask is None else mask.view(np.uint8)
    counts = cv2.calcHist([opponents], [0, 1, 2], chosen, _BINS, [0, 256] * 3).ravel()
    return np.sqrt(counts / max(counts.sum(), 1), dtype=np.float32)


def palette_in(image: Image, box: Box) -> Planes:
    """Of the box's core, since its rim is mostly background."""
    return palette_of(cut_out(image, box.scaled(_CORE), _SAMPLE_PX, _SAMPLE_PX))


def places_like(palette: Planes, image: Image, size: Pair) -> Iterator[Box]:
    """Boxes of that size whose colours belong to the palette more than their surroundings' do."""
    scale = min(_SPOT_PX / math.sqrt(size.prod()), _MOST_MAP_PX / max(image.shape))
    width, height = np.ceil(np.multiply(image.shape[1::-1], scale)).astype(int).tolist()
    small = cut_out(image, Box(0, 0, width / scale, height / scale), width, height)
    belonging = palette**2 / (palette**2 + palette_of(small) ** 2 + 1e-6)
    bins = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).astype(int) * _BINS // 256
    chances = belonging.reshape(_BINS)[*bins.transpose(2, 0, 1)]
    across, down = np.ceil(size * scale * _CORE / 2).astype(int).tolist()
    inside, around = (cv2.blur(chances, (n * across + 1, n * down + 1)) for n in (2, 4))
    contrast = inside - around * 0.7
    while (top := cv2.minMaxLoc(contrast))[1] > 0:
        x, y = top[3]
        yield Box.around(np.add((x, y), 0.5) / scale, size)
        cv2.rectangle(
            contrast, (x - 2 * across, y - 2 * down), (x + 2 * across, y + 2 * down), 0, -1
        )
