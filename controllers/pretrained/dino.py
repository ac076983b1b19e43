"""DINOv2-small (Oquab et al., 2023), which describes each patch of a picture."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lobula.controllers.networks.export import Graph, GraphPort, Symbol
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.catalogue import DINO
from lobula.controllers.pretrained.layers import Layers, standardised
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.pictures import as_input
from lobula.controllers.progress import Report, unwatched
from lobula.drivers.device import Image

PATCH_PX, CHANNELS, LAYERS = 14, 384, 12

_HEADS, _TRAINED_GRID, _EPSILON = 6, 37, 1e-6


class Dino:
    """Features of patches. Threads may share it. Making one may raise `ModelUnavailable`."""

    def __init__(
        self,
        after: Sequence[int] = (LAYERS,),
        threads: int = 0,
        report: Report = unwatched,
        quantised: bool = False,
    ) -> None:
        """`after` lists the layers, from 1 to 12, to take features from. Later ones are not run.

        `quantised` trades a little exactness for speed, for jobs that look at every frame.
        """
        if not after or not all(1 <= layer <= LAYERS for layer in after):
            raise ValueError(f"DINOv2's layers are 1 to {LAYERS}, not {after}.")
        part = "-".join(["int8" if quantised else "float32", *map(str, after)])
        define = partial(_define, after=after, quantised=quantised)
        self._session = load(DINO, part, define, threads, report)

    def __call__(self, picture: Image, rows: int, columns: int) -> Array:
        """Layer × row × column × `CHANNELS`, of the picture stretched to that many patches."""
        image = as_input(picture, rows * PATCH_PX, columns * PATCH_PX)
        return self._session.run({"image": image})[0]


def feature_maps(
    graph: Graph, weights: Weights, image: Symbol, after: Sequence[int], quantised: bool = False
) -> list[Symbol]:
    """From one RGB picture in 0..1 to 1 × channel × row × column, after each of those layers.

    Unless it is quantised, it uses standard operators only, and so runs outside ONNX Runtime too.
    """
    model = Layers(graph, weights, quantised=quantised)
    embeddings = model / "embeddings"
    patches = embeddings.conv("patch_embeddings.projection", standardised(image), PATCH_PX)
    shape = graph.node("Shape", patches)
    positions = embeddings["position_embeddings"][0]
    tokens = graph.transpose(graph.reshape(patches, CHANNELS, -1), 1, 0)
    tokens += _stretched(graph, positions[1:], shape)
    tokens = graph.concat([embeddings["cls_token"][0] + positions[:1], tokens], axis=0)
    maps = {}
    for number in range(max(after)):
        tokens = _block(model / "encoder.layer" / number, tokens)
        if number + 1 in after:
            normed = graph.slice(model.norm("layernorm", tokens, _EPSILON), 0, 1)
            maps[number + 1] = graph.node("Reshape", graph.transpose(normed, 1, 0), shape)
    return [maps[layer] for layer in after]


def _stretched(graph: Graph, positions: Array, shape: Symbol) -> Symbol:
    """The trained grid's codes of position, resized bicubically to the rows and columns of `shape`.

    Two small products do that much faster than resizing each channel.
    """
    identity = np.eye(_TRAINED_GRID)
    down, across = (
        graph.node("Resize", identity, None, None, size, mode="cubic", axes=[0])
        for size in (graph.slice(shape, 0, 2, 3), graph.slice(shape, 0, 3))
    )
    rows = graph.reshape(down @ positions.reshape(_TRAINED_GRID, -1), -1, _TRAINED_GRID, CHANNELS)
    return graph.reshape(across @ rows, -1, CHANNELS)


def _block(block: Layers, tokens: Symbol) -> Symbol:
    attended = _attention(block / "attention", block.norm("norm1", tokens, _EPSILON))
    tokens += attended * block["layer_scale1.lambda1"]
    hidden = block.gelu(block.linear("mlp.fc1", block.norm("norm2", tokens, _EPSILON)))
    change = block.linear("mlp.fc2", hidden) * block["layer_scale2.lambda1"]
    return block.graph.node("Add", tokens, change)


def _attention(layers: Layers, tokens: Symbol) -> Symbol:
    graph, width = layers.graph, CHANNELS // _HEADS

    def heads(name: str, *order: int) -> Symbol:
        projected = layers.linear(f"attention.{name}", tokens)
        return graph.transpose(graph.reshape(projected, -1, _HEADS, width), *order)

    likeness = (heads("query", 1, 0, 2) / np.sqrt(width)) @ heads("key", 1, 2, 0)
    mixed = graph.node("Softmax", likeness) @ heads("value", 1, 0, 2)
    joined = graph.reshape(graph.transpose(mixed, 1, 0, 2), -1, CHANNELS)
    return layers.linear("output.dense", joined)


def _define(graph: Graph, weights: Weights, after: Sequence[int], quantised: bool) -> None:
    image = graph.input("image", GraphPort((1, 3, "height", "width")))
    maps = graph.concat(feature_maps(graph, weights, image, after, quantised), axis=0)
    shape = (len(after), "rows", "columns", CHANNELS)
    graph.output("features", graph.transpose(maps, 0, 2, 3, 1), GraphPort(shape))
