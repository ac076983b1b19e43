"""Spending a network's few rows of patches where the walkway is, and squeezing the sky."""

from collections.abc import Iterable

import cv2
import numpy as np

from lobula.controllers.networks.model import Array
from lobula.controllers.walkway.method.masks import Mask, coverage

_BANDS, _BLUR_BANDS = 64, 2.0
_LEAST_DENSITY = 0.2  # a walkway where no photo had one is still seen, though coarsely


class RowSpacing:
    """A stretch of a picture's height, as matrices that go to its left."""

    def __init__(self, walkways: Iterable[Mask]) -> None:
        """Rows get room by how many of the masks have walkway in them. With none, it is even."""
        seen = np.full(_BANDS, 1e-6)
        for mask in walkways:
            seen += coverage(mask, _BANDS, _BANDS).max(axis=1) > 0.5
        seen = np.ravel(cv2.GaussianBlur(seen[:, None], (0, 0), _BLUR_BANDS))
        density = (2 * seen / seen.max()).clip(_LEAST_DENSITY, 1)
        self._even = np.linspace(0, 1, _BANDS + 1)
        self._stretched = np.append(0, density.cumsum() / density.sum())

    def stretching(self, rows: int, new_rows: int) -> Array:
        return _resampling(rows, new_rows, self._even, self._stretched)

    def restoring(self, rows: int, new_rows: int) -> Array:
        return _resampling(rows, new_rows, self._stretched, self._even)


def _resampling(rows: int, new_rows: int, old: np.ndarray, new: np.ndarray) -> Array:
    """What lies at the heights `old` moves to `new`. Rows that are squeezed are averaged."""
    edges = np.interp(np.linspace(0, 1, new_rows + 1), new, old)[:, None] * rows
    middles, reaches = (edges[1:] + edges[:-1]) / 2, np.maximum(np.diff(edges, axis=0), 1)
    weights = np.maximum(1 - abs(np.arange(rows) + 0.5 - middles) / reaches, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
