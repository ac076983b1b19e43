"""The head on DINOv2, and the light network that drives."""

import numpy as np

from lobula.controllers.networks.ops import Ops, Tensor, Weights, layer
from lobula.controllers.walkway.method.features import DEPTH

HEAD_SPLIT = 2
"""The head answers for this many parts of a patch's width and height."""
HEAD_SHAPES = {"hidden": (DEPTH, 64), "out": (64, HEAD_SPLIT**2)}

LIGHT_SIZE, LIGHT_MAP = (72, 96), (18, 24)
LIGHT_SHAPES = {
    "half": (12, 3, 3, 3),
    "quarter": (24, 12, 3, 3),
    "eighth": (32, 24, 3, 3),
    "wide": (32, 32, 3, 3),
    "wider": (32, 32, 3, 3),
    "merge": (24, 24 + 32 + 32, 1, 1),
    "out": (1, 24, 3, 3),
}


def head(ops: Ops, weights: Weights, patches: Tensor) -> Tensor:
    return layer(ops, weights, "out", ops.relu(layer(ops, weights, "hidden", patches)))


def light(ops: Ops, weights: Weights, image: Tensor) -> Tensor:
    def stage(name: str, x: Tensor, stride: int = 1, dilation: int = 1) -> Tensor:
        return ops.relu(layer(ops, weights, name, x, stride, dilation))

    # Against the picture's own mean colour, the light's strength and tint hardly matter.
    relative = (image / (ops.mean(image, (2, 3)) + np.float32(0.02)) - np.float32(1)) * np.float32(
        3
    )
    quarter = stage("quarter", stage("half", relative, 2), 2)
    eighth = stage("eighth", quarter, 2)
    eighth += stage("wide", eighth, dilation=2)
    eighth += stage("wider", eighth, dilation=3)
    context = ops.concat([eighth, eighth * np.float32(0) + ops.mean(eighth, (2, 3))])
    return layer(
        ops, weights, "out", stage("merge", ops.concat([quarter, ops.resize(context, *LIGHT_MAP)]))
    )
