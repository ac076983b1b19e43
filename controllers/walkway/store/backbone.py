"""DINOv2 as the labeller and the large segmenter use it."""

import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array, Model
from lobula.controllers.networks.ops import Weights
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.method.features import (
    CHANNELS,
    COLUMNS,
    DEPTH,
    PHOTO_SIZE,
    ROWS,
    Features,
    smoothed,
    unit,
)
from lobula.controllers.walkway.method.segmenter import as_input
from lobula.controllers.walkway.store import dino
from lobula.drivers.device import Image

_CONTEXT_PATCHES = 5


def backbone(graph: Graph, weights: Weights, image: Symbol) -> Symbol:
    """Layers 9 and 12, and the mean of layer 12 around each patch."""
    ninth, last = dino.patch_features(graph, weights, image, ROWS, COLUMNS, after=(9, 12))
    size = {"kernel_shape": [_CONTEXT_PATCHES] * 2, "pads": [_CONTEXT_PATCHES // 2] * 4}
    return graph.concat([ninth, last, graph.node("AveragePool", last, **size)])


class Backbone:
    """DINOv2, from a photo to the features of its patches."""

    def __init__(self, report: Report = unwatched) -> None:
        """Raises `LobulaError` if DINOv2 is not at hand and cannot be downloaded."""
        self.weights = weights = dino.fetch_weights(report)
        shapes = (1, 3, *PHOTO_SIZE), (1, DEPTH, ROWS, COLUMNS)
        self._model = Model(to_onnx(lambda graph, x: backbone(graph, weights, x), *shapes, {}))

    def __call__(self, photo: Image) -> Array:
        """One row for each patch."""
        return np.asarray(self._model(as_input(photo, *PHOTO_SIZE)).reshape(DEPTH, -1).T)

    def features(self, photo: Image) -> Features:
        return smoothed(unit(self(photo)[:, CHANNELS : 2 * CHANNELS]), photo)


_loaded: list[Backbone] = []


def features_in_worker(photo: Image | None, report: Report) -> Features | None:
    """The worker process keeps the backbone. With no photo, it only loads it."""
    if not _loaded:
        _loaded.append(Backbone(report))
    return None if photo is None else _loaded[0].features(photo)
