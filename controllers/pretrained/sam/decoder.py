"""SAM's prompt encoder and mask decoder, as one graph."""

from enum import IntEnum
from typing import Any

import numpy as np

from lobula.controllers.networks.export import Graph, GraphPort, Symbol
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained.layers import Layers
from lobula.controllers.pretrained.sam.encoder import CELL_PX, CHANNELS, encoding_ports

MASKS = 4

_HEADS, _HEAD_WIDTH, _BLOCKS = 8, 16, 2
_FIRST_MASK_TOKEN = 2


class Role(IntEnum):
    """What a point of a prompt stands for."""

    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3
    PADDING = 4


def define_decoder(graph: Graph, weights: Weights, size_px: int) -> None:
    cells = size_px // CELL_PX
    model = Layers(graph, weights)
    decoder = model / "mask_decoder"
    coarse, medium, fine = (
        graph.cast(graph.input(name, port), np.float32)
        for name, port in encoding_ports(size_px).items()
    )
    own = [decoder[f"{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
    points = _point_tokens(model / "prompt_encoder")
    tokens = graph.concat([graph.constant(np.vstack(own)[None]), points])
    image = coarse + _mask_tokens(model / "prompt_encoder", cells)
    places = _places(model, cells)
    tokens, image = _transformer(decoder / "transformer", tokens, image, places, cells)

    def token(index: int) -> Symbol:
        return graph.slice(tokens, 1, index, index + 1)

    heads = decoder / "output_hypernetworks_mlps"
    kernels = [_perceptron(heads / n, token(_FIRST_MASK_TOKEN + n)) for n in range(MASKS)]
    logits = _upscaled(decoder, image, medium, fine) @ graph.transpose(
        graph.concat(kernels), 0, 2, 1
    )
    logits = graph.reshape(logits, cells, cells, 2, 2, 2, 2, MASKS)
    shape = (MASKS, cells * 4, cells * 4)
    logits = graph.reshape(graph.transpose(logits, 6, 0, 2, 4, 1, 3, 5), *shape)
    ious = graph.node("Sigmoid", _perceptron(decoder / "iou_prediction_head", token(1)))
    presence = _perceptron(decoder / "pred_obj_score_head", token(0))
    mask_tokens = graph.slice(tokens, 1, _FIRST_MASK_TOKEN, _FIRST_MASK_TOKEN + MASKS)
    pointers = _perceptron(model / "object_pointer_proj", mask_tokens)
    is_present = graph.node("Greater", presence, 0)
    pointers = graph.node("Where", is_present, pointers, model["no_object_pointer"])
    graph.output("logits", logits, GraphPort(shape))
    graph.output("ious", graph.reshape(ious, MASKS), GraphPort((MASKS,)))
    graph.output("presence", graph.reshape(presence, 1), GraphPort((1,)))
    graph.output("pointers", graph.reshape(pointers, MASKS, -1), GraphPort((MASKS, CHANNELS)))


def shrunk(layers: Layers, norm: str, planes: Symbol) -> Symbol:
    """What follows each convolution that halves a mask. It gives channels last."""
    return layers.gelu(layers.norm(norm, layers.graph.transpose(planes, 0, 2, 3, 1), 1e-6))


def _waves(graph: Graph, shares: Symbol, frequencies: Any) -> Symbol:
    angles = (shares * 2 - 1) @ (2 * np.pi * frequencies)
    return graph.concat([graph.node("Sin", angles), graph.node("Cos", angles)], axis=-1)


def _places(model: Layers, cells: int) -> Symbol:
    shares = (np.indices((cells, cells))[::-1].reshape(2, -1).T[None] + 0.5) / cells
    frequencies = model["shared_image_embedding.positional_embedding"]
    return _waves(model.graph, model.graph.constant(shares), frequencies)


def _point_tokens(prompts: Layers) -> Symbol:
    graph = prompts.graph
    shares = graph.input("points", GraphPort((1, "points", 2)))
    roles = graph.input("roles", GraphPort((1, "points"), np.int64))
    meanings = np.vstack([prompts["point_embed.weight"], prompts["not_a_point_embed.weight"]])
    has_place = [[role != Role.PADDING] for role in Role]
    places = _waves(graph, shares, prompts["shared_embedding.positional_embedding"])
    return places * graph.node("Gather", has_place, roles) + graph.node("Gather", meanings, roles)


def _mask_tokens(prompts: Layers, cells: int) -> Symbol:
    """`has_mask`, which is 1 or 0, chooses between the mask and the token that stands for none."""
    graph, layers = prompts.graph, prompts / "mask_embed"
    mask = graph.input("mask", GraphPort((1, 1, cells * 4, cells * 4)))
    has_mask = graph.input("has_mask", GraphPort((1,)))
    x = shrunk(layers, "layer_norm1", layers.conv("conv1", mask, 2))
    x = shrunk(layers, "layer_norm2", layers.conv("conv2", graph.transpose(x, 0, 3, 1, 2), 2))
    no_mask = prompts["no_mask_embed.weight"][0]
    bias = has_mask * (layers["conv3.bias"] - no_mask) + no_mask
    return layers.affine(graph.reshape(x, 1, cells**2, -1) * has_mask, layers.matrix("conv3"), bias)


def _by_head(layers: Layers, name: str, tokens: Symbol) -> Symbol:
    projected = layers.graph.reshape(layers.linear(name, tokens), -1, _HEADS, _HEAD_WIDTH)
    return layers.graph.transpose(projected, 1, 0, 2)


def _likeness(layers: Layers, tokens_by_head: Symbol, name: str, image: Symbol) -> Symbol:
    """Each head's tokens × cells, against the image's projection `name`, less its bias.

    Tokens are few and cells are many, so the projection is applied backwards to the tokens. That
    gives the same product for half the work.
    """
    graph = layers.graph
    backwards = layers[f"{name}.weight"].reshape(_HEADS, _HEAD_WIDTH, CHANNELS)
    probes = graph.reshape(tokens_by_head @ backwards, 1, -1, CHANNELS)
    return probes @ graph.transpose(image, 0, 2, 1)


def _read_image(layers: Layers, query: Symbol, keys: Symbol, image: Symbol) -> Symbol:
    """Attention from the tokens to the image. The keys' bias cancels in the softmax."""
    graph = layers.graph
    query = _by_head(layers, "q_proj", query) / _HEAD_WIDTH**0.5
    mixed = graph.node("Softmax", _likeness(layers, query, "k_proj", keys)) @ image
    matrices = layers["v_proj.weight"].reshape(_HEADS, _HEAD_WIDTH, CHANNELS).transpose(0, 2, 1)
    values = graph.transpose(graph.reshape(mixed, _HEADS, -1, CHANNELS) @ matrices, 1, 0, 2)
    joined = graph.reshape(values, 1, -1, _HEADS * _HEAD_WIDTH)
    return layers.linear("o_proj", joined + layers["v_proj.bias"])


def _read_tokens(layers: Layers, image: Symbol, keys: Symbol, tokens: Symbol, cells: int) -> Symbol:
    """Attention from the image to the tokens. Each head carries its share of the last bias."""
    graph = layers.graph
    keys = _by_head(layers, "k_proj", keys) / _HEAD_WIDTH**0.5
    likeness = graph.reshape(_likeness(layers, keys, "q_proj", image), _HEADS, -1, cells**2)
    likeness += keys @ layers["q_proj.bias"].reshape(_HEADS, _HEAD_WIDTH, 1)
    shares = graph.reshape(graph.node("Softmax", likeness, axis=1), 1, -1, cells**2)
    matrices = layers.matrix("o_proj").reshape(_HEADS, _HEAD_WIDTH, CHANNELS)
    values = _by_head(layers, "v_proj", tokens) @ matrices + layers["o_proj.bias"] / _HEADS
    return graph.transpose(shares, 0, 2, 1) @ graph.reshape(values, 1, -1, CHANNELS)


def _transformer(
    layers: Layers, prompt: Symbol, image: Symbol, places: Symbol, cells: int
) -> tuple[Symbol, Symbol]:
    tokens = prompt
    for number in range(_BLOCKS):
        block = layers / "layers" / number
        if number == 0:
            tokens = (block / "self_attn").attention(tokens, tokens, tokens, _HEADS)
        else:
            placed = tokens + prompt
            tokens += (block / "self_attn").attention(placed, placed, tokens, _HEADS)
        tokens = block.norm("layer_norm1", tokens)
        keys = image + places
        tokens += _read_image(block / "cross_attn_token_to_image", tokens + prompt, keys, image)
        tokens = block.norm("layer_norm2", tokens)
        hidden = layers.graph.relu(block.linear("mlp.proj_in", tokens))
        tokens = block.norm("layer_norm3", tokens + block.linear("mlp.proj_out", hidden))
        reading = block / "cross_attn_image_to_token"
        image += _read_tokens(reading, keys, tokens + prompt, tokens, cells)
        image = block.norm("layer_norm4", image)
    last = layers / "final_attn_token_to_image"
    tokens += _read_image(last, tokens + prompt, image + places, image)
    return layers.norm("layer_norm_final_attn", tokens), image


def _upscaled(decoder: Layers, image: Symbol, medium: Symbol, fine: Symbol) -> Symbol:
    def doubled(name: str, x: Symbol) -> Symbol:
        """A 2 × 2 transposed convolution of stride 2 is a linear layer from one place to four."""
        kernel = decoder[f"{name}.weight"]
        matrix = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
        four = decoder.affine(x, matrix, np.tile(decoder[f"{name}.bias"], 4))
        return decoder.graph.reshape(four, 1, -1, kernel.shape[1])

    x = decoder.norm("upscale_layer_norm", doubled("upscale_conv1", image) + medium, 1e-6)
    return decoder.gelu(doubled("upscale_conv2", decoder.gelu(x)) + fine)


def _perceptron(layers: Layers, x: Symbol) -> Symbol:
    for name in ("proj_in", "layers.0"):
        x = layers.graph.relu(layers.linear(name, x))
    return layers.linear("proj_out", x)
