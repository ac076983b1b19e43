"""How well a picture agrees with key frames, at every shift and rise."""

from functools import lru_cache

import numpy as np

from lobula.controllers.teaching.method.extractors import Array
from lobula.controllers.teaching.method.route.tuning import TUNING

SHIFTS = np.linspace(-TUNING.most_shift, TUNING.most_shift, 101)
"""How far right the scene lies in the picture, as a share of its width."""
RISES = np.linspace(-TUNING.most_rise, TUNING.most_rise, 11)


@lru_cache(maxsize=64)
def _pairings(
    cells: int, length: float, key_cells: int, key_length: float, offsets: tuple[float, ...]
) -> Array:
    """Offset × cell × key frame's cell: how much the two overlap, along one side.

    A sum over few cells varies less by chance than one over many, which the weights even out.
    """
    places = ((np.arange(cells) + 0.5) / cells - 0.5) * length
    key_places = ((np.arange(key_cells) + 0.5) / key_cells - 0.5) * key_length
    apart = np.subtract.outer(places, key_places) - np.reshape(offsets, (-1, 1, 1))
    blur = TUNING.blur_cells * max(length / cells, key_length / key_cells)
    weights = np.exp(-0.5 * (apart / blur) ** 2)
    weights[weights < 1e-4] = 0  # or denormal numbers would slow the products
    return np.asarray(weights / np.sqrt(weights.sum(axis=(1, 2), keepdims=True) + 1), np.float32)


def agreement(
    cells: Array, aspect: float, keys: Array, key_aspect: float, zoom: float = 1.0
) -> Array:
    """Key frame × rise × shift: the correlation of a picture's cells with each key frame's.

    The two cameras may differ in shape. At a zoom of 1, their pictures cover equal areas.
    """
    count, key_rows, key_columns, _ = keys.shape
    rows, columns, _ = cells.shape
    width, key_width = aspect**0.5, key_aspect**0.5
    down = _pairings(rows, 1 / width, key_rows, zoom / key_width, tuple(RISES))
    across = _pairings(columns, width, key_columns, zoom * key_width, tuple(SHIFTS * width))
    risen = np.tensordot(down, cells, (1, 0))  # rise × key row × column × channel
    by_column = np.tensordot(keys, risen, ((1, 3), (1, 3)))  # key × key column × rise × column
    sums = np.tensordot(by_column, across, ((3, 1), (1, 2)))
    return np.asarray(sums.reshape(count, len(RISES), len(SHIFTS)))


def is_same_view(edges: Array, earlier: Array, aspect: float) -> bool:
    """Of two pictures from one camera."""
    sums = agreement(earlier, aspect, np.array([edges, earlier]), aspect)
    likeness, most = sums[..., abs(SHIFTS) <= TUNING.same_view_shift].max(axis=(1, 2))
    return bool(likeness > TUNING.same_view_likeness * most)
