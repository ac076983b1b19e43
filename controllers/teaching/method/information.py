"""Gradient ascent on what a substate tells of the taught action."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
import optax

from lobula.controllers.networks.training import descend
from lobula.controllers.teaching.method.extractors import TAPS, Array, FilterKind, filtered, reduced
from lobula.controllers.teaching.method.skill import LEVELS

Labels = npt.NDArray[np.int64]

_STEPS, _RATE = 100, 0.03
_SMALLNESS, _RIDGE = 0.05, 0.3
_SPREAD, _MOST_LEVELS = 1.5, 3
_FILTER_STARTS, _FILTER_STEPS, _TRIAL_STEPS = 4, 120, 25


def _bits(readout: Any, cells: Any, chosen: Any) -> Any:
    """The mutual information, with each substate shared between the bins near it."""
    places = jax.nn.sigmoid(cells @ readout[:-1] + readout[-1]) * LEVELS - 0.5
    bins = jax.nn.softmax(-((places[:, None] - jnp.arange(LEVELS)) ** 2) / 0.8)
    joint = bins.T @ chosen / len(chosen) + 1e-7
    return (joint * jnp.log2(joint / joint.sum(0) / joint.sum(1, keepdims=True))).sum()


def _worth(readout: Any, cells: Any, chosen: Any, smallness: float = _SMALLNESS) -> Any:
    return _bits(readout, cells, chosen) - smallness * (readout[:-1] ** 2).sum()


def _ascend(worth: Any, start: Any, steps: int) -> tuple[Any, Any]:
    best = descend(lambda now: -worth(now), start, optax.adam(_RATE), steps)
    return best, worth(best)


def _standard(cells: Any) -> Any:
    """One scale for all cells, or one that never varied would be blown up into a trap."""
    centred = cells - cells.mean(axis=0)
    return centred / ((centred**2).mean() + 1e-9) ** 0.5


@jax.jit
def _improve(start: Any, features: Any, chosen: Any, smallness: float) -> Any:
    best, _ = _ascend(lambda now: _worth(now, features, chosen, smallness), start, _STEPS)
    return best, _bits(best, features, chosen)


def _ridge(features: Array, labels: Labels, penalty: float) -> Array:
    """A start for the ascent, with the labels spread along the substate in their order."""
    wanted = _SPREAD * (labels - labels.mean()) / labels.std()
    squares = features.T @ features + penalty * np.eye(features.shape[1])
    return np.append(np.linalg.solve(squares, features.T @ wanted), 0).astype(np.float32)


def fit_readout(
    likenesses: Array, mutual: Array, labels: Labels, smoothness: float
) -> tuple[Array, float]:
    """W, with its bias last, and the bits that it gives.

    `mutual` holds the familiar grids' likenesses to each other, by which W is kept smooth.
    """
    spreads, axes = np.linalg.eigh(mutual.astype(float))
    smoothing, mean = axes / np.sqrt(spreads.clip(0) + 1e-2), likenesses.mean(axis=0)
    features = ((likenesses - mean) @ smoothing).astype(np.float32)
    chosen = np.eye(_MOST_LEVELS, dtype=np.float32)[labels]
    best, bits = _improve(_ridge(features, labels, _RIDGE), features, chosen, smoothness)
    weights = smoothing @ np.asarray(best[:-1])
    return np.append(weights, float(best[-1]) - weights @ mean).astype(np.float32), float(bits)


def fit_filter(
    kind: FilterKind, inputs: Array, labels: Labels, rng: np.random.Generator
) -> tuple[Array, float]:
    """The filter and a linear W are trained together. The filter has unit length."""
    chosen = np.eye(labels.max() + 1, dtype=np.float32)[labels]

    def cells_by(weights: Any, inputs: Any) -> Any:
        return _standard(reduced(filtered(kind, weights, inputs)))

    @jax.jit
    def improve(both: Any, inputs: Any, steps: Any) -> Any:
        return _ascend(lambda now: _worth(now[1], cells_by(now[0], inputs), chosen), both, steps)

    starts = rng.normal(size=(_FILTER_STARTS, TAPS[kind])).astype(np.float32)
    starts -= starts.mean(axis=1, keepdims=True)
    held, trials = jnp.asarray(inputs), []
    for start in starts / np.linalg.norm(starts, axis=1, keepdims=True):
        readout = _ridge(cells_by(start, inputs), labels, 0.3 * len(labels))
        trials.append(improve((start, readout), held, _TRIAL_STEPS))
    (weights, readout), _ = improve(max(trials, key=lambda trial: trial[1])[0], held, _FILTER_STEPS)
    bits = _bits(readout, cells_by(weights, held), chosen)
    return np.asarray(weights / jnp.linalg.norm(weights)), float(bits)
