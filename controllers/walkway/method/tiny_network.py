"""The segmenter that needs no download: a small convolutional network, trained from nothing."""

from collections.abc import Iterator, Sequence

import numpy as np

from lobula.controllers.networks.export import Graph, Symbol
from lobula.controllers.networks.ops import Network, Ops, Tensor, Weights, layer, new_weights
from lobula.controllers.walkway.method.augmentation import varied
from lobula.controllers.walkway.method.class_table import ClassTable
from lobula.controllers.walkway.method.segmenter import as_input
from lobula.controllers.walkway.method.segmenter_training import Batch
from lobula.controllers.walkway.method.training_photos import TrainingPhoto

KEPT_SIZE = (108, 144)
"""Of its training photos, which leaves room to crop them."""

_PICTURE_SIZE, _MAP_SIZE = (72, 96), (18, 24)
_STEPS, _BATCH = 1500, 16
_SHAPES = {
    "half": (12, 3, 3, 3),
    "quarter": (24, 12, 3, 3),
    "eighth": (32, 24, 3, 3),
    "wide": (32, 32, 3, 3),
    "wider": (32, 32, 3, 3),
    "merge": (24, 24 + 32 + 32, 1, 1),
}


def _network(ops: Ops, weights: Weights, image: Tensor) -> Tensor:
    def stage(name: str, x: Tensor, stride: int = 1, dilation: int = 1) -> Tensor:
        return ops.relu(layer(ops, weights, name, x, stride, dilation))

    # Against the picture's own mean colour, the light's strength and tint hardly matter.
    relative = image / (ops.mean(image, (2, 3)) + np.float32(0.02)) - np.float32(1)
    quarter = stage("quarter", stage("half", relative * np.float32(3), 2), 2)
    eighth = stage("eighth", quarter, 2)
    eighth += stage("wide", eighth, dilation=2)
    eighth += stage("wider", eighth, dilation=3)
    context = ops.concat([eighth, eighth * np.float32(0) + ops.mean(eighth, (2, 3))])
    merged = stage("merge", ops.concat([quarter, ops.resize(context, *_MAP_SIZE)]))
    return layer(ops, weights, "out", merged)


class TinyLearner:
    """A `Learner` that varies its photos anew for every batch."""

    picture_size, map_size, rate = _PICTURE_SIZE, _MAP_SIZE, 5e-3

    def __init__(
        self,
        photos: list[TrainingPhoto],
        table: ClassTable,
        steps: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._photos, self._table, self._rng, self.steps = photos, table, rng, steps or _STEPS
        self.weights: Weights = new_weights(_SHAPES | {"out": (len(table.names), 24, 3, 3)}, rng)
        self.network: Network = _network

    def batches(self, photos: Sequence[int]) -> Iterator[Batch]:
        while True:
            chosen = (self._photos[each] for each in self._rng.choice(photos, _BATCH))
            yield self._batch([varied(each, self._table, self._rng) for each in chosen])

    def plain(self, photo: int) -> Batch:
        return self._batch([self._photos[photo]])

    def define(self, graph: Graph, weights: Weights, picture: Symbol) -> Symbol:
        logits: Symbol = _network(graph, weights, picture)
        return logits

    def _batch(self, photos: list[TrainingPhoto]) -> Batch:
        classes = len(self._table.names)
        shares = np.array([each.shares(classes, *_MAP_SIZE) for each in photos])
        pictures = np.concatenate([as_input(each.picture, *_PICTURE_SIZE) for each in photos])
        return pictures, shares.reshape(len(photos), classes, -1)
