"""Training the steering classifier: kernel regression on the mask's shape, or PiTanq's CNN."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array, Model
from lobula.controllers.networks.ops import Ops, Tensor, Weights, layer, new_weights
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.evaluation import (
    LEAST_ACCURACY,
    CurvePoint,
    Evaluation,
    SortedMask,
    TrainingResult,
    score_fact,
    steering_evaluation,
)
from lobula.controllers.walkway.method.masks import ACTIONS, Mask
from lobula.controllers.walkway.method.segmenter import MASK_PX
from lobula.controllers.walkway.method.steering import (
    INPUT_FACT,
    PLAIN,
    SILHOUETTES,
    classifier_input,
)
from lobula.controllers.walkway.method.training_photos import held_out

_CELL_PX = 4
_NARROWNESS, _RIDGE = 1.5, 0.4
_CURVE_POINTS = 10
_ORIGINAL_SHAPES = {
    "first": (20, 1, 5, 5),
    "second": (50, 20, 5, 5),
    "dense": (12800, 500),
    "out": (500, 3),
}
_ORIGINAL_EPOCHS, _ORIGINAL_BATCH = 25, 32

_Note = Callable[[float, int, float, np.ndarray], None]
"""Takes the share done, the step, its loss, and the classes found for the held-out masks."""
_Export = Callable[[dict[str, str]], bytes]
"""Takes the model's metadata."""


def _one_hot(classes: np.ndarray) -> Array:
    return np.asarray(np.eye(len(ACTIONS))[classes], np.float32)


def _kernel_model(inputs: Array, classes: np.ndarray, facts: dict[str, str]) -> bytes:
    """A mask is scored by how closely it matches each example, cell by cell."""
    cells = MASK_PX // _CELL_PX
    known = (
        inputs.reshape(-1, 2, cells, _CELL_PX, cells, _CELL_PX)
        .mean(axis=(3, 5))
        .reshape(len(inputs), -1)
    )
    sharpness = _NARROWNESS / max(2 * float(known.var(axis=0).sum()), 1e-6)
    squares = (known**2).sum(axis=1)
    likeness = np.exp(sharpness * (2 * known @ known.T - squares - squares[:, None]))
    # Each action counts alike, since how often the robot turned differs from day to day.
    surplus = np.bincount(classes)[classes] * len(ACTIONS) / len(classes)
    votes = np.linalg.solve(likeness + np.diag(_RIDGE * surplus), _one_hot(classes))

    def network(graph: Graph, masks: Symbol) -> Symbol:
        x = graph.reshape(graph.mean_pool(masks, _CELL_PX), 1, -1)
        own_square = graph.mean(x * x, (1,)) * known.shape[1]
        return graph.node("Exp", (x @ (2 * known.T) - squares - own_square) * sharpness) @ votes

    return to_onnx(
        network, (1, 2, MASK_PX, MASK_PX), (1, len(ACTIONS)), facts | {INPUT_FACT: SILHOUETTES}
    )


def _original(ops: Ops, weights: Weights, x: Tensor) -> Tensor:
    for name in ("first", "second"):
        x = ops.max_pool(ops.relu(layer(ops, weights, name, x)), 2)
    hidden = ops.relu(layer(ops, weights, "dense", ops.reshape(x, -1, 12800)))
    return layer(ops, weights, "out", hidden)


def _fit_kernel(inputs: Array, classes: np.ndarray, held: Mask, note: _Note) -> _Export:
    """Its curve is over the number of examples."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(~held))
    for part in range(1, _CURVE_POINTS + 1):
        some = order[: math.ceil(len(order) * part / _CURVE_POINTS)]
        model = Model(_kernel_model(inputs[some], classes[some], {}), threads=1)
        found = [model(each[None]).argmax() for each in inputs[held]]
        note(part / _CURVE_POINTS, len(some), math.nan, np.array(found, int))
    return partial(_kernel_model, inputs, classes)


def _fit_original(inputs: Array, classes: np.ndarray, held: Mask, note: _Note) -> _Export:
    import optax

    from lobula.controllers.networks.training import Trainer

    rng, lessons = np.random.default_rng(0), np.flatnonzero(~held)

    def batches() -> Iterator[tuple[Array, Array]]:
        while True:
            chosen = lessons[rng.integers(len(lessons), size=_ORIGINAL_BATCH)]
            yield inputs[chosen], _one_hot(classes[chosen])

    def loss(logits: Tensor, targets: Tensor) -> Tensor:
        return optax.softmax_cross_entropy(logits, targets).mean()

    weights = {name: value / 2 for name, value in new_weights(_ORIGINAL_SHAPES, rng).items()}
    trainer = Trainer(_original, weights, loss, optax.sgd(0.01))
    for epoch in range(1, _ORIGINAL_EPOCHS + 1):
        mean_loss = trainer.fit(batches(), math.ceil(len(lessons) / _ORIGINAL_BATCH))
        found = trainer.predict(inputs[held]).argmax(axis=1) if held.any() else np.zeros(0, int)
        note(epoch / _ORIGINAL_EPOCHS, epoch, mean_loss, found)
    shapes = (1, 1, MASK_PX, MASK_PX), (1, len(ACTIONS))
    return partial(to_onnx, lambda graph, x: _original(graph, trainer.weights, x), *shapes)


def fit_steering(masks: list[SortedMask], original: bool, report: Report) -> TrainingResult:
    classes = np.array([ACTIONS.index(each.action) for each in masks], int)
    kind = PLAIN if original else SILHOUETTES
    inputs = np.array([classifier_input(each.view, kind) for each in masks])
    held = np.zeros(len(masks), bool)
    for place in range(len(ACTIONS)):
        members = np.flatnonzero(classes == place)
        held[members] = held_out([masks[member].name for member in members])
    unseen = [masks[place] for place in np.flatnonzero(held)]
    curve: list[CurvePoint] = []
    evaluation: Evaluation | None = None

    def note(share: float, step: int, loss: float, found: np.ndarray) -> None:
        nonlocal evaluation
        if unseen:
            evaluation = steering_evaluation(unseen, [ACTIONS[each] for each in found])
        right = float((found == classes[held]).mean()) if unseen else math.nan
        curve.append(CurvePoint(step, loss, right))
        report(Progress(share, 1, "Training the steering classifier", tuple(curve)))

    export = (_fit_original if original else _fit_kernel)(inputs, classes, held, note)
    if original:
        made = f"PiTanq's network from {len(masks) - len(unseen)} of {len(masks)} masks."
    else:
        made = f"A classifier from {len(masks)} masks."
    onnx = export(score_fact(evaluation))
    return TrainingResult.of(onnx, made, tuple(curve), evaluation, LEAST_ACCURACY)
