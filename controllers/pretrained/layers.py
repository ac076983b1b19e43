"""The layers that the models have in common, built from weights as PyTorch names and shapes them.

A sequence of tokens is batch × token × channel.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lobula.controllers.networks.export import RUNTIME_DOMAIN, Graph, Symbol
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import Weights

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_LARGEST_INTEGER_WEIGHT = 63
"""Seven bits: with eight, the sums overflow on processors that have AVX2 but not VNNI."""


@dataclass(frozen=True)
class Layers:
    """One module of a model. `layers / "name"` is a module inside it."""

    graph: Graph
    weights: Weights
    prefix: str = ""
    quantised: bool = False
    """Whether its linear layers multiply 8-bit integers, which is faster and less exact."""

    def __truediv__(self, name: str | int) -> "Layers":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Any:
        return self.weights[self.prefix + name]

    def matrix(self, name: str) -> Any:
        """Inputs × outputs, of a linear layer or a 1 × 1 convolution."""
        weight = self[f"{name}.weight"]
        return weight.reshape(len(weight), -1).T

    def affine(self, x: Symbol, matrix: Any, bias: Any = None) -> Symbol:
        if self.quantised:
            steps = np.maximum(abs(matrix).max(axis=0), 1e-12) / _LARGEST_INTEGER_WEIGHT
            integers = np.round(matrix / steps).astype(np.int8)
            return self.graph.node(
                "DynamicQuantizeMatMul", x, integers, steps, None, bias, domain=RUNTIME_DOMAIN
            )
        product = self.graph.node("MatMul", x, matrix)
        return product if bias is None else self.graph.node("Add", product, bias)

    def linear(self, name: str, x: Symbol) -> Symbol:
        return self.affine(x, self.matrix(name), self[f"{name}.bias"])

    def conv(self, name: str, x: Symbol, stride: int, pad: int = 0, groups: int = 1) -> Symbol:
        kernel, bias = self[f"{name}.weight"], self[f"{name}.bias"]
        return self.graph.node(
            "Conv", x, kernel, bias, strides=[stride] * 2, pads=[pad] * 4, group=groups
        )

    def norm(self, name: str, x: Symbol, epsilon: float = 1e-5) -> Symbol:
        scale, shift = self[f"{name}.weight"], self[f"{name}.bias"]
        return self.graph.node("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def gelu(self, x: Symbol) -> Symbol:
        return self.graph.node("Gelu", x)

    def attend(
        self, query: Symbol, key: Symbol, value: Symbol, heads: int, bias: Any = None
    ) -> Symbol:
        """`bias` holds what is added to the query, the key and the value, end to end."""
        return self.graph.node(
            "MultiHeadAttention", query, key, value, bias, num_heads=heads, domain=RUNTIME_DOMAIN
        )

    def attention(
        self, query: Symbol, key: Symbol, value: Symbol, heads: int, output: str = "o_proj"
    ) -> Symbol:
        """`attend`, with a linear layer on each input and on the result."""
        query, key = self.linear("q_proj", query), self.linear("k_proj", key)
        return self.linear(output, self.attend(query, key, self.linear("v_proj", value), heads))


def standardised(image: Symbol) -> Symbol:
    """From RGB in 0..1 to the range that all three models learned on."""
    mean, deviation = np.reshape([_IMAGENET_MEAN, _IMAGENET_DEVIATION], (2, 3, 1, 1))
    return image.graph.node("Div", image - mean, deviation)


def sine_positions(rows: int, columns: int, channels: int) -> Array:
    """DETR's code for each place of a grid, as one sequence of tokens."""
    periods = 10_000 ** np.linspace(0, 1, channels // 4, endpoint=False)
    places = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * places[..., None] / periods
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    return waves.reshape(1, -1, channels).astype(np.float32)
