"""Learning what is particular to a pretrained extractor: its axes, and the lookout."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.detours import Steps
from lobula.controllers.teaching.method.extractors import CELLS, COLUMNS, WIDTH, Array
from lobula.controllers.teaching.method.skill import Lookout, bands, distances
from lobula.drivers.device import Image

Describe = Callable[[list[Image]], Array]
"""Gives one extractor's grid for each thumbnail."""

_MOST_FOR_AXES = 700
_STRANGE_VARIANCES = 1.25
"""Two views that have nothing in common but their kind of place are about 2 variances apart."""
_OTHER_DRIVES_PERCENTILE, _OTHER_DRIVES_MARGIN = 95, 1.25


def cells_and_axes(grids: Array, rows: Steps, shifts_px: Steps) -> tuple[Array, Array]:
    """The principal components of those rows. A shifted view is made of the shifted grid."""
    flat = grids.reshape(len(grids), -1)
    some = flat[:: len(flat) // _MOST_FOR_AXES + 1] - flat.mean(axis=0)
    _, mixes = np.linalg.eigh(some @ some.T)
    axes = some.T @ mixes[:, ::-1][:, :CELLS]
    axes /= np.linalg.norm(axes, axis=0) + 1e-3
    axes = np.pad(axes, ((0, 0), (0, CELLS - axes.shape[1]))).astype(np.float16)
    cells = np.empty((len(rows), CELLS), np.float32)
    shifts = np.round(shifts_px * COLUMNS / WIDTH).astype(int)
    for shift in np.unique(shifts):
        moved = grids[rows[shifts == shift]].take(np.arange(COLUMNS) - shift, axis=2, mode="clip")
        cells[shifts == shift] = moved.reshape(len(moved), -1) @ axes.astype(np.float32)
    return cells, axes


def lookout_for(grids: Array, drives: npt.NDArray[np.str_]) -> Lookout:
    """A view must be like one that was shown, unless the teacher's own drives were less alike."""
    flat = bands(grids)
    limit = _STRANGE_VARIANCES * float(flat.var(axis=0).sum()) + 1e-3
    apart = np.where(drives[:, None] == drives, np.inf, distances(flat, flat))
    # A few corrections say nothing of how much drives differ, and know little of the longest.
    _, own, lengths = np.unique(drives, return_inverse=True, return_counts=True)
    if (others := own != lengths.argmax()).sum() > len(grids) / 4:
        usual = np.percentile(apart[others].min(axis=1), _OTHER_DRIVES_PERCENTILE)
        limit = max(limit, _OTHER_DRIVES_MARGIN * float(usual))
    return Lookout(bands=flat.astype(np.float16), strange_beyond=limit)
