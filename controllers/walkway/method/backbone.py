"""DINOv2 as the large segmenter sees through it."""

import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array, Model
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.dino import feature_maps
from lobula.controllers.walkway.method.features import COLUMNS, DEPTH, PHOTO_SIZE, ROWS
from lobula.controllers.walkway.method.segmenter import as_input
from lobula.drivers.device import Image

_LAYERS = (9, 12)
_CONTEXT_PATCHES = 5


class Backbone:
    """From a photo to its patches' features, by the graph that a trained model will hold."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._model = Model(
            to_onnx(self.define, (1, 3, *PHOTO_SIZE), (1, DEPTH, ROWS, COLUMNS), {})
        )

    def define(self, graph: Graph, image: Symbol) -> Symbol:
        """Two layers, and the mean of the last around each patch."""
        earlier, last = feature_maps(graph, self._weights, image, _LAYERS)
        size = {"kernel_shape": [_CONTEXT_PATCHES] * 2, "pads": [_CONTEXT_PATCHES // 2] * 4}
        return graph.concat([earlier, last, graph.node("AveragePool", last, **size)])

    def __call__(self, photo: Image) -> Array:
        """One row for each patch."""
        return np.asarray(self._model(as_input(photo, *PHOTO_SIZE)).reshape(DEPTH, -1).T)
