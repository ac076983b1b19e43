"""Fitting any segmenter: its loss, its curve, and the check on photos that are held out."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import jax
import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import Network, Tensor, Weights
from lobula.controllers.networks.training import Trainer, adam
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.class_table import IGNORED, WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.evaluation import (
    CurvePoint,
    Evaluation,
    confusion_of,
    mean_iou,
    score_fact,
)
from lobula.controllers.walkway.method.segmenter import CLASSES_FACT, OUTPUT_FACT

_STEPS_A_POINT = 25
_WEIGHT_DECAY = 0.05
_IOU_SMOOTHING = 0.01  # as a share of the picture, so that a speck of a class does not rule

Batch = tuple[Array, Array]
"""The inputs, and for each, class × place, the share of that place which the class covers."""


class Learner(Protocol):
    """A network with its first weights, and its photos."""

    network: Network
    weights: Weights
    rate: float
    steps: int
    picture_size: tuple[int, int]
    map_size: tuple[int, int]

    def batches(self, photos: Sequence[int]) -> Iterator[Batch]:
        """Varied at random, without end."""

    def plain(self, photo: int) -> Batch:
        """That photo alone, as it is."""

    def define(self, graph: Graph, weights: Weights, picture: Symbol) -> Symbol:
        """From a picture to a map of logits for each class."""


def loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy and soft IoU. By the first alone, a thin pavement is hardly worth finding."""
    logs = jax.nn.log_softmax(logits.reshape(shares.shape), axis=1)
    chances = jax.numpy.exp(logs) * shares.sum(axis=1, keepdims=True)
    both, total = (chances * shares).mean(axis=2), (chances + shares).mean(axis=2)
    iou = (both + _IOU_SMOOTHING) / (total - both + _IOU_SMOOTHING)
    return 1 - iou[:, 1:].mean() - (shares * logs).sum(axis=1).mean()


def fit_segmenter(
    learner: Learner,
    table: ClassTable,
    held: Sequence[bool],
    evaluate: Callable[[bytes], Evaluation],
    report: Report,
) -> tuple[bytes, tuple[CurvePoint, ...], Evaluation | None]:
    """Half of the steps leave out the photos that are `held`, on which `evaluate` scores it."""
    curve: list[CurvePoint] = []
    points = max(learner.steps // _STEPS_A_POINT // 2, 1)
    unseen = np.flatnonzero(held).tolist()

    def fitted(weights: Weights, left_out: list[int]) -> Weights:
        optimiser = adam(learner.rate, points * _STEPS_A_POINT, _WEIGHT_DECAY)
        trainer = Trainer(learner.network, weights, loss, optimiser)
        batches = learner.batches(np.setdiff1d(range(len(held)), left_out).tolist())
        for _ in range(points):
            report(Progress(len(curve), 2 * points, "Training", tuple(curve)))
            mean_loss = trainer.fit(batches, _STEPS_A_POINT)
            score = _rough_score(learner, trainer, left_out, len(table.names))
            curve.append(CurvePoint((len(curve) + 1) * _STEPS_A_POINT, mean_loss, score))
        return trainer.weights

    weights = fitted(learner.weights, unseen)
    evaluation = evaluate(_exported(learner, weights, table, {})) if unseen else None
    onnx = _exported(learner, fitted(weights, []), table, score_fact(evaluation))
    return onnx, tuple(curve), evaluation


def _rough_score(learner: Learner, trainer: Trainer, photos: list[int], classes: int) -> float:
    """For the curve, on the network's own coarse map."""
    confusion = np.zeros((classes, classes), np.int64)
    for inputs, shares in map(learner.plain, photos[:: len(photos) // 24 + 1]):
        found = trainer.predict(inputs).reshape(shares.shape).argmax(axis=1)
        true = np.where(shares.any(axis=1), shares.argmax(axis=1), IGNORED)
        confusion += confusion_of(true.astype(np.uint8), found.astype(np.uint8), classes)
    return math.nan if (score := mean_iou(confusion)) is None else score


def _exported(
    learner: Learner, weights: Weights, table: ClassTable, facts: Mapping[str, str]
) -> bytes:
    """A model of the walkway alone gives one map."""
    is_one_map = table == WALKWAY_ONLY

    def network(graph: Graph, picture: Symbol) -> Symbol:
        logits = learner.define(graph, weights, picture)
        return graph.slice(logits, 1, 1) - graph.slice(logits, 1, 0, 1) if is_one_map else logits

    facts = {**facts, OUTPUT_FACT: "logits"} | (
        {} if is_one_map else {CLASSES_FACT: table.as_json()}
    )
    maps = (1, 1 if is_one_map else len(table.names), *learner.map_size)
    return to_onnx(network, (1, 3, *learner.picture_size), maps, facts)
