"""SAM's memory of a video, as graphs: one that remembers a frame, and one that recalls."""

import numpy as np

from lobula.controllers.networks.export import Graph, GraphPort, Symbol, indices
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.layers import Layers, sine_positions
from lobula.controllers.pretrained.sam.decoder import shrunk
from lobula.controllers.pretrained.sam.encoder import CELL_PX, CHANNELS, encoding_ports

MOST_RECENT_FRAMES, MOST_POINTERS = 6, 16

_MEMORY_CHANNELS, _HALVINGS, _FUSING_BLOCKS, _RECALLING_BLOCKS = 64, 4, 2, 4
_PLACE_WEIGHT, _LONGEST_PERIOD = 0.1, 10_000


def _frame(model: Layers, size_px: int) -> Symbol:
    """An encoding comes marked as having no memory, which is right only for photos."""
    coarse = model.graph.input("coarse", encoding_ports(size_px)["coarse"])
    mark = model.graph.constant(model["no_memory_embedding"])
    return model.graph.cast(coarse, np.float32) - mark


def define_mask_prompt(graph: Graph, weights: Weights, size_px: int) -> None:
    """From a given mask to the prompt that makes the decoder point at its object."""
    mask = graph.input("mask", GraphPort((1, 1, size_px, size_px)))
    prompt = Layers(graph, weights).conv("mask_downsample", mask, stride=4)
    graph.output("prompt", prompt, GraphPort((1, 1, size_px // 4, size_px // 4)))


def define_remembering(graph: Graph, weights: Weights, size_px: int, quantised: bool) -> None:
    cells, model = size_px // CELL_PX, Layers(graph, weights, quantised=quantised)
    encoder = model / "memory_encoder"
    planes = graph.input("mask", GraphPort((1, 1, size_px, size_px)))
    for number in range(_HALVINGS):
        layer = encoder / "mask_downsampler.layers" / number
        x = shrunk(layer, "layer_norm", layer.conv("conv", planes, stride=2, pad=1))
        planes = graph.transpose(x, 0, 3, 1, 2)
    frame = graph.reshape(_frame(model, size_px), 1, cells, cells, -1)
    x = encoder.linear("mask_downsampler.final_conv", x)
    x += encoder.linear("feature_projection", frame)
    for number in range(_FUSING_BLOCKS):
        block = encoder / "memory_fuser.layers" / number
        planes = graph.transpose(x, 0, 3, 1, 2)
        planes = block.conv("depthwise_conv", planes, stride=1, pad=3, groups=CHANNELS)
        normed = block.norm("layer_norm", graph.transpose(planes, 0, 2, 3, 1), 1e-6)
        hidden = block.gelu(block.linear("pointwise_conv1", normed))
        x += block.linear("pointwise_conv2", hidden) * block["scale"]
    absence = (
        graph.input("is_absent", GraphPort((1,))) * model["occlusion_spatial_embedding_parameter"]
    )
    shape = (cells**2, _MEMORY_CHANNELS)
    memory = graph.reshape(encoder.linear("projection", x) + absence, *shape)
    graph.output("memory", memory, GraphPort(shape))


def define_recalling(graph: Graph, weights: Weights, size_px: int, quantised: bool) -> None:
    cells, model = size_px // CELL_PX, Layers(graph, weights)
    attention = Layers(graph, weights, "memory_attention.", quantised)
    x = _frame(model, size_px) + _PLACE_WEIGHT * sine_positions(cells, cells, CHANNELS)
    maps, placed_maps = _maps(model, cells)
    pointers, placed_pointers = _pointers(model)
    values = graph.concat([graph.reshape(maps, 1, -1, _MEMORY_CHANNELS), pointers])
    rotation = _Rotation(graph, cells)
    for number in range(_RECALLING_BLOCKS):
        block = attention / "layers" / number
        own, normed = block / "self_attn", block.norm("layer_norm1", x)
        query, key = (rotation.project(own, name, normed) for name in ("q_proj", "k_proj"))
        x += own.linear("o_proj", _attend(graph, query, key, own.linear("v_proj", normed)))

        past = block / "cross_attn_image"
        query = rotation.project(past, "q_proj", block.norm("layer_norm2", x))
        map_keys = graph.reshape(rotation.project(past, "k_proj", placed_maps), 1, -1, CHANNELS)
        keys = graph.concat([map_keys, rotation.project_unturned(past, "k_proj", placed_pointers)])
        # The values are widened after they are mixed, which is the same and a quarter of the work.
        x += past.linear("o_proj", past.linear("v_proj", _attend(graph, query, keys, values)))

        hidden = graph.relu(block.linear("linear1", block.norm("layer_norm3", x)))
        x += block.linear("linear2", hidden)
    recalled = graph.cast(attention.norm("layer_norm", x), np.float16)
    graph.output("recalled", recalled, encoding_ports(size_px)["coarse"])


def _attend(graph: Graph, query: Symbol, key: Symbol, value: Symbol) -> Symbol:
    likeness = (query / np.sqrt(CHANNELS)) @ graph.transpose(key, 0, 2, 1)
    return graph.node("Softmax", likeness) @ value


def _maps(model: Layers, cells: int) -> tuple[Symbol, Symbol]:
    """The remembered frames, bare and with their places. An age of 0 marks a labelled frame."""
    graph = model.graph
    maps = graph.input("maps", GraphPort(("frames", cells**2, _MEMORY_CHANNELS)))
    ages = graph.input("map_ages", GraphPort(("frames",), np.int64))
    by_age = np.roll(model["memory_temporal_positional_encoding"][:, 0], 1, axis=0)
    places = sine_positions(cells, cells, _MEMORY_CHANNELS)
    return maps, maps + places + graph.node("Gather", by_age, ages)


def _pointers(model: Layers) -> tuple[Symbol, Symbol]:
    """The pointers, each cut into four tokens, bare and with their ages."""
    graph = model.graph
    pointers = graph.input("pointers", GraphPort(("pointers", CHANNELS)))
    ages = graph.input("pointer_ages", GraphPort(("pointers", 1)))
    periods = _LONGEST_PERIOD ** np.linspace(0, 1, CHANNELS // 4, endpoint=False).repeat(2)
    angles = ages / (periods * (MOST_POINTERS - 1))
    waves = graph.concat([graph.node("Sin", angles), graph.node("Cos", angles)])
    times = model.linear("temporal_positional_encoding_projection_layer", waves)
    placed = pointers + graph.node("Tile", times, indices(1, CHANNELS // _MEMORY_CHANNELS))
    shape = (1, -1, _MEMORY_CHANNELS)
    return graph.reshape(pointers, *shape), graph.reshape(placed, *shape)


class _Rotation:
    """Rotary position codes, which turn each pair of channels by an angle that tells the place.

    The first of every pair is put in the first half, so that turning needs no shuffle. Queries and
    keys are ordered alike, so their products do not change.
    """

    _ORDER = np.arange(CHANNELS).reshape(-1, 2).T.ravel()

    def __init__(self, graph: Graph, cells: int) -> None:
        periods = _LONGEST_PERIOD ** np.linspace(0, 1, CHANNELS // 4, endpoint=False)
        places = np.indices((cells, cells))[::-1].reshape(2, -1).T
        angles = (places[..., None] / periods).reshape(cells**2, -1)
        self._cos = graph.constant(np.hstack([np.cos(angles), np.cos(angles)]))
        self._sin = graph.constant(np.hstack([-np.sin(angles), np.sin(angles)]))

    def project_unturned(self, layers: Layers, name: str, x: Symbol) -> Symbol:
        matrix, bias = layers.matrix(name), layers[f"{name}.bias"]
        return layers.affine(x, matrix[:, self._ORDER], bias[self._ORDER])

    def project(self, layers: Layers, name: str, x: Symbol) -> Symbol:
        graph, half = layers.graph, CHANNELS // 2
        x = self.project_unturned(layers, name, x)
        swapped = graph.concat([graph.slice(x, 2, half), graph.slice(x, 2, 0, half)], axis=2)
        return x * self._cos + swapped * self._sin
