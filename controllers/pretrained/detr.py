"""DETR (Carion et al., 2020), the detector that comes with Lobula."""

import math

import numpy as np

from lobula.controllers.networks.export import Graph, GraphPort, Symbol
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.catalogue import DETR
from lobula.controllers.pretrained.detector import DetectedThing, box_inside
from lobula.controllers.pretrained.layers import Layers, sine_positions, standardised
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.pictures import as_input
from lobula.controllers.progress import Report, unwatched
from lobula.drivers.device import Image

_CELL_PX, _CHANNELS, _HEADS, _BLOCKS, _QUERIES, _CLASSES = 32, 256, 8, 6, 100, 92
_RESNET_BLOCKS = (3, 4, 6, 3)
_COCO_LABELS = {
    1: "person",
    2: "bicycle",
    3: "car",
    4: "motorcycle",
    6: "bus",
    7: "train",
    8: "truck",
    9: "boat",
    16: "bird",
    17: "cat",
    18: "dog",
    19: "horse",
    20: "sheep",
    21: "cow",
    22: "elephant",
    23: "bear",
    24: "zebra",
    25: "giraffe",
}


class DetrDetector:
    """A `Detector` of people, vehicles and animals. Making one may raise `ModelUnavailable`."""

    def __init__(self, size_px: int = 320, threads: int = 1, report: Report = unwatched) -> None:
        """A picture is scaled, up or down, so that its longer side is `size_px`."""
        self.size_px = size_px
        self._session = load(DETR, "detector", _define, threads, report)

    def __call__(self, picture: Image, least_score: float = 0.7) -> list[DetectedThing]:
        chances, shares = self.candidates(picture)
        boxes = shares * (picture.shape[1::-1] * 2)
        found = []
        for box, by_class in zip(boxes, chances[:, :-1], strict=True):
            label, score = _COCO_LABELS.get(int(by_class.argmax())), float(by_class.max())
            if label and score > least_score:
                found.append(DetectedThing(box_inside(picture, box), label, score))
        return sorted(found, key=lambda each: each.score, reverse=True)

    def candidates(self, picture: Image) -> tuple[Array, Array]:
        """For each, the chance of every COCO class and of none, and its middle and size in 0..1."""
        scale = self.size_px / max(picture.shape[:2])
        height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
        places = sine_positions(
            math.ceil(height / _CELL_PX), math.ceil(width / _CELL_PX), _CHANNELS
        )
        inputs = {"image": as_input(picture, height, width), "places": places}
        chances, boxes = self._session.run(inputs)
        return chances[0], boxes[0]


def _define(graph: Graph, weights: Weights) -> None:
    heads, model = Layers(graph, weights), Layers(graph, weights, "model.")
    image = graph.input("image", GraphPort((1, 3, "height", "width")))
    places = graph.input("places", GraphPort((1, "cells", _CHANNELS)))
    planes = _resnet(model / "backbone.conv_encoder.model", standardised(image))
    planes = model.conv("input_projection", planes, stride=1)
    scene = graph.transpose(graph.reshape(planes, 1, _CHANNELS, -1), 0, 2, 1)
    for number in range(_BLOCKS):
        block, placed = model / "encoder.layers" / number, scene + places
        scene = _feed_forward(block, _attention(block, "self_attn", scene, placed, placed, scene))
    queries = graph.constant(model["query_position_embeddings.weight"][None])
    x, keys = graph.constant(np.zeros((1, _QUERIES, _CHANNELS))), scene + places
    for number in range(_BLOCKS):
        block, placed = model / "decoder.layers" / number, x + queries
        x = _attention(block, "self_attn", x, placed, placed, x)
        x = _feed_forward(block, _attention(block, "encoder_attn", x, x + queries, keys, scene))
    x = model.norm("decoder.layernorm", x)
    chances = graph.node("Softmax", heads.linear("class_labels_classifier", x))
    for number in (0, 1):
        x = graph.relu(heads.linear(f"bbox_predictor.layers.{number}", x))
    boxes = graph.node("Sigmoid", heads.linear("bbox_predictor.layers.2", x))
    graph.output("chances", chances, GraphPort((1, _QUERIES, _CLASSES)))
    graph.output("boxes", boxes, GraphPort((1, _QUERIES, 4)))


def _attention(
    block: Layers, name: str, x: Symbol, query: Symbol, key: Symbol, value: Symbol
) -> Symbol:
    attended = (block / name).attention(query, key, value, _HEADS, output="out_proj")
    return block.norm(f"{name}_layer_norm", x + attended)


def _feed_forward(block: Layers, x: Symbol) -> Symbol:
    hidden = block.graph.relu(block.linear("fc1", x))
    return block.norm("final_layer_norm", x + block.linear("fc2", hidden))


def _resnet(layers: Layers, image: Symbol) -> Symbol:
    graph = layers.graph
    x = graph.relu(_normed_conv(layers, "conv1", "bn1", image, stride=2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, count in enumerate(_RESNET_BLOCKS, start=1):
        for number in range(count):
            block = layers / f"layer{stage}" / number
            stride = 2 if stage > 1 and number == 0 else 1
            inner = graph.relu(_normed_conv(block, "conv1", "bn1", x))
            inner = graph.relu(_normed_conv(block, "conv2", "bn2", inner, stride))
            if number == 0:
                x = _normed_conv(block, "downsample.0", "downsample.1", x, stride)
            x = graph.relu(_normed_conv(block, "conv3", "bn3", inner) + x)
    return x


def _normed_conv(layers: Layers, conv: str, norm: str, x: Symbol, stride: int = 1) -> Symbol:
    """A convolution with the batch normalisation after it folded in."""
    scale = layers[f"{norm}.weight"] / np.sqrt(layers[f"{norm}.running_var"] + 1e-5)
    bias = layers[f"{norm}.bias"] - layers[f"{norm}.running_mean"] * scale
    return layers.graph.conv(x, layers[f"{conv}.weight"] * scale[:, None, None, None], bias, stride)
