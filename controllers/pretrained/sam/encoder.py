"""SAM's image encoder, Hiera, as a graph. A map is 1 × y × x × channel."""

from typing import NamedTuple

import numpy as np

from lobula.controllers.networks.export import Graph, GraphPort, Symbol, indices
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.layers import Layers, standardised

CELL_PX, CHANNELS = 16, 256
"""The encoding has one token for each cell of the input."""

_EPSILON = 1e-6


class _Stage(NamedTuple):
    blocks: int
    heads: int
    window: int


_STAGES = (_Stage(1, 1, 8), _Stage(2, 2, 4), _Stage(7, 4, 14), _Stage(2, 8, 7))
_GLOBAL_BLOCKS = (5, 7, 9)


def encoding_ports(size_px: int) -> dict[str, GraphPort]:
    """The finer maps hold each cell's 4 and 16 places together, as the decoder makes them."""
    cells = (size_px // CELL_PX) ** 2
    return {
        "coarse": GraphPort((1, cells, CHANNELS), np.float16),
        "medium": GraphPort((1, cells * 4, CHANNELS // 4), np.float16),
        "fine": GraphPort((1, cells * 16, CHANNELS // 8), np.float16),
    }


def define_encoder(graph: Graph, weights: Weights, size_px: int, quantised: bool) -> None:
    image = graph.input("image", GraphPort((1, 3, size_px, size_px)))
    backbone = Layers(graph, weights, "vision_encoder.backbone.", quantised)
    side = size_px // 4
    x = _patches(backbone, image, side)
    maps, number = [], 0
    for index, stage in enumerate(_STAGES):
        for place in range(stage.blocks):
            pools = index > 0 and place == 0
            window = _STAGES[index - 1].window if pools else stage.window
            if number in _GLOBAL_BLOCKS:
                window = side
            x = _block(backbone / "blocks" / number, x, side, window, stage.heads, pools)
            if pools:
                side //= 2
            number += 1
        maps.append(x)
    outputs = _neck(Layers(graph, weights), maps, size_px // CELL_PX)
    for (name, port), output in zip(encoding_ports(size_px).items(), outputs, strict=True):
        graph.output(name, graph.cast(output, np.float16), port)


def _patches(backbone: Layers, image: Symbol, side: int) -> Symbol:
    graph = backbone.graph
    x = backbone.conv("patch_embed.projection", standardised(image), stride=4, pad=3)
    size, repeats = indices(side, side), side // _STAGES[0].window
    positions = graph.node(
        "Resize", backbone["pos_embed"], None, None, size, mode="cubic", axes=[2, 3]
    ) + graph.node("Tile", backbone["pos_embed_window"], indices(1, 1, repeats, repeats))
    return graph.transpose(x, 0, 2, 3, 1) + graph.transpose(positions, 0, 2, 3, 1)


def _block(block: Layers, x: Symbol, side: int, window: int, heads: int, pools: bool) -> Symbol:
    normed = block.norm("layer_norm1", x, _EPSILON)
    if pools:
        x = _pooled(block.graph, block.linear("proj", normed), side)
    x += _attention(block / "attn", normed, side, window, heads, pools)
    hidden = block.gelu(block.linear("mlp.proj_in", block.norm("layer_norm2", x, _EPSILON)))
    return x + block.linear("mlp.proj_out", hidden)


def _attention(
    layers: Layers, x: Symbol, side: int, window: int, heads: int, pools: bool
) -> Symbol:
    """The windows' padding is added after the projections and cut before, to spare them work."""
    graph = layers.graph
    query, key, value = (layers.affine(x, each) for each in np.hsplit(layers.matrix("qkv"), 3))
    key, value = (_windows(graph, each, side, window) for each in (key, value))
    if pools:
        query, side, window = _pooled(graph, query, side), side // 2, window // 2
    query = _windows(graph, query, side, window)
    mixed = layers.attend(query, key, value, heads, layers["qkv.bias"])
    return layers.linear("proj", _joined(graph, mixed, side, window))


def _pooled(graph: Graph, x: Symbol, side: int) -> Symbol:
    """The largest of each 2 × 2, in two steps that need no change of layout."""
    rows = graph.reshape(x, side // 2, 2, side, -1)
    x = graph.node("Max", graph.slice(rows, 1, 0, 1), graph.slice(rows, 1, 1))
    pairs = graph.reshape(x, side * side // 4, 2, -1)
    x = graph.node("Max", graph.slice(pairs, 1, 0, 1), graph.slice(pairs, 1, 1))
    return graph.reshape(x, 1, side // 2, side // 2, -1)


def _windows(graph: Graph, x: Symbol, side: int, window: int) -> Symbol:
    if padding := -side % window:
        x = graph.node("Pad", x, indices(0, 0, 0, 0, 0, padding, padding, 0))
    count = (side + padding) // window
    x = graph.transpose(graph.reshape(x, count, window, count, -1), 0, 2, 1, 3)
    return graph.reshape(x, count * count, window * window, -1)


def _joined(graph: Graph, windows: Symbol, side: int, window: int) -> Symbol:
    padded = side + -side % window
    count = padded // window
    x = graph.transpose(graph.reshape(windows, count, count, window, -1), 0, 2, 1, 3)
    x = graph.reshape(x, 1, padded, padded, -1)
    if padded > side:
        x = graph.node("Slice", x, indices(0, 0), indices(side, side), indices(1, 2))
    return x


def _neck(model: Layers, maps: list[Symbol], cells: int) -> list[Symbol]:
    graph, neck = model.graph, model / "vision_encoder.neck.convs"

    def narrowed(x: Symbol, first: str, second: str) -> Symbol:
        """Two linear layers in a row are one."""
        narrowing = model.matrix(second)
        bias = neck[f"{first}.bias"] @ narrowing + model[f"{second}.bias"]
        return model.affine(x, neck.matrix(first) @ narrowing, bias)

    half = cells // 2
    top = graph.reshape(neck.linear("0", maps[3]), half, 1, half, 1, -1)
    coarse = graph.reshape(neck.linear("1", maps[2]), half, 2, half, 2, -1) + top
    coarse = graph.reshape(coarse, 1, -1, CHANNELS) + model["no_memory_embedding"]
    medium = narrowed(maps[1], "2", "mask_decoder.conv_s1")
    medium = graph.transpose(graph.reshape(medium, cells, 2, cells, -1), 0, 2, 1, 3)
    fine = narrowed(maps[0], "3", "mask_decoder.conv_s0")
    fine = graph.transpose(graph.reshape(fine, cells, 2, 2, cells, 2, -1), 0, 3, 1, 4, 2, 5)
    return [
        coarse,
        graph.reshape(medium, 1, -1, CHANNELS // 4),
        graph.reshape(fine, 1, -1, CHANNELS // 8),
    ]
