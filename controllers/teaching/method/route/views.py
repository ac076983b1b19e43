"""What is compared of a picture: DINOv2's patches, and the directions of its edges."""

from functools import lru_cache

import cv2
import numpy as np

from lobula.controllers.teaching.method.extractors import Array, PatchModel
from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.drivers.device import Image

DIRECTIONS = 8

_CELL_PX, _FAINTEST_EDGE, _GROUND_SOFTNESS = 6, 10.0, 0.16
_MOST_PX = 960
_DIMMEST_WHITE = 50  # or a black picture's noise would pass for a scene
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_UNIT_VECTORS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def reduced(image: Image) -> Image:
    """Halved until it is quick to work on."""
    while max(image.shape) > _MOST_PX:
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5), np.uint8)
    return image


def levelled(image: Image) -> Image:
    """Each colour brightened until its lightest parts are white. The model sees less at dusk."""
    lightest = np.percentile(image[::8, ::8], 99, axis=(0, 1)).reshape(-1)
    return np.asarray(cv2.transform(image, np.diag(255 / lightest.clip(_DIMMEST_WHITE))), np.uint8)


def aspect_of(image: Image) -> float:
    return float(image.shape[1] / image.shape[0])


def _grid(aspect: float) -> tuple[int, int]:
    rows = max(round((TUNING.patches / aspect) ** 0.5), 2)
    return rows, max(round(TUNING.patches / rows), 2)


@lru_cache(maxsize=16)
def _blur(cells: int, deviation_cells: float) -> Array:
    weights = np.exp(-0.5 * (np.subtract.outer(*[np.arange(cells)] * 2) / deviation_cells) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def contrast(cells: Array, cells_a_patch: tuple[float, float] = (1, 1)) -> Array:
    """Each cell less its row's mean and its surround."""
    cells = cells - cells.mean(axis=1, keepdims=True)
    down, across = (
        _blur(count, TUNING.surround_patches * each)
        for count, each in zip(cells.shape, cells_a_patch, strict=False)
    )
    return np.asarray(cells - across @ np.tensordot(down, cells, 1))


def features_of(image: Image, aspect: float, model: PatchModel) -> Array:
    """Row × column × channel."""
    return np.asarray(model(image, *_grid(aspect))[0])


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))


def whitened(patches: Array, whitening: Array) -> Array:
    return _unit(patches @ whitening)


def ground_offset(features: Array) -> float:
    """How far right the ground that lies just ahead goes on, as a share of the width.

    Distant things hardly move when the robot drifts sideways, but the edges of a path do.
    """
    rows, columns, _ = features.shape
    patches, side = _unit(features - features.mean(axis=(0, 1))), int(0.35 * columns)
    likeness = patches[rows // 2 :] @ _unit(patches[-2:, side : columns - side].mean(axis=(0, 1)))
    is_ground = 0.5 + 0.5 * np.tanh((likeness - TUNING.ground_likeness) / _GROUND_SOFTNESS)
    widths = is_ground.mean(axis=1) + 1e-6
    middles = is_ground @ ((np.arange(columns) + 0.5) / columns - 0.5) / (widths * columns)
    telling = np.sqrt(widths) * (1.05 - widths)  # a row that is all ground shows no edge
    return float(middles @ telling / telling.sum())


def edges_of(image: Image, aspect: float) -> Array:
    """Row × column × direction: histograms of gradients, of unit length."""
    rows, columns = np.multiply(_grid(aspect), TUNING.edge_cells).round().astype(int).tolist()
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    small = cv2.resize(grey, (columns * _CELL_PX, rows * _CELL_PX), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.7)
    slopes = np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)])
    along = np.maximum(slopes @ _UNIT_VECTORS, 0)
    votes = along * along * along / (slopes[..., :1] ** 2 + slopes[..., 1:] ** 2 + 1e-6)
    cells = cv2.resize(
        cv2.GaussianBlur(votes, (0, 0), _CELL_PX / 4), (columns, rows), interpolation=cv2.INTER_AREA
    )
    nearby = cv2.GaussianBlur(cells.sum(axis=2), (0, 0), 1)[..., None]
    edges = contrast(np.sqrt(cells / (nearby + _FAINTEST_EDGE)), TUNING.edge_cells)
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-3))
