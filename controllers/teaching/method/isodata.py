"""ISODATA: k-means that splits wide clusters, merges near ones, and drops tiny ones."""

import numpy as np
import numpy.typing as npt

Points = npt.NDArray[np.float64]

_ROUNDS, _MOST_CLUSTERS = 16, 24


def _nearest(points: Points, centres: Points) -> npt.NDArray[np.int64]:
    return np.asarray(((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))


def _merged(centres: list[Points], nearest: float) -> list[Points]:
    kept: list[Points] = []
    for centre in centres:
        near = [
            place for place, other in enumerate(kept) if np.linalg.norm(centre - other) < nearest
        ]
        if near:
            kept[near[0]] = (kept[near[0]] + centre) / 2
        else:
            kept.append(centre)
    return kept


def isodata(points: Points, widest: float, nearest: float, least: int) -> npt.NDArray[np.int64]:
    """Each point's cluster. They are numbered in the order of the points' last coordinate."""
    centres = [points.mean(axis=0)]
    for round_ in range(_ROUNDS):
        owners = _nearest(points, np.array(centres))
        clusters = [points[owners == each] for each in range(len(centres))]
        clusters = [each for each in clusters if len(each) >= least] or [points]
        splits_left, centres = (
            (_MOST_CLUSTERS - len(clusters)) * (round_ < _ROUNDS - 4 and not round_ % 2),
            [],
        )
        for members in clusters:
            middle, spreads = members.mean(axis=0), members.std(axis=0)
            if splits_left > 0 and spreads.max() > widest and len(members) > 2 * least:
                step, splits_left = spreads * (spreads == spreads.max()), splits_left - 1
                centres += [middle - step, middle + step]
            else:
                centres.append(middle)
        if round_ % 2:
            centres = _merged(centres, nearest)
    owners = _nearest(points, np.array(sorted(centres, key=lambda centre: centre[-1])))
    return np.asarray(np.unique(owners, return_inverse=True)[1])
