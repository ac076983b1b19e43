"""The middle and the spread of several runs' curves."""

import itertools
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt


def quartiles(curves: Sequence[npt.NDArray[np.float64]]) -> npt.NDArray[np.float64]:
    """The lower quartile, median and upper quartile of each row, over the curves that have it."""
    lengths = sorted({0, *map(len, curves)})
    stretches = [np.zeros((3, 0, curves[0].shape[1]))]
    for start, end in itertools.pairwise(lengths):
        reaching = [curve[start:end] for curve in curves if len(curve) >= end]
        stretches.append(np.percentile(reaching, (25, 50, 75), axis=0))
    return np.concatenate(stretches, axis=1)
