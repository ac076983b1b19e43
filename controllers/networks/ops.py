"""The operations in which a network is written. One backend trains it, and another exports it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

Tensor: TypeAlias = Any
"""A backend's value, which has `+`, `-`, `*`, `/` and `@`. Pictures are batch × channel × y × x."""

Weights: TypeAlias = Mapping[str, Any]


class Ops(Protocol):
    """What a network is written in, so that it can be both trained and exported."""

    def conv(self, x: Tensor, kernel: Any, bias: Any, stride: int = 1, dilation: int = 1) -> Tensor:
        """Padded so that only the stride changes the size."""

    def relu(self, x: Tensor) -> Tensor: ...

    def tanh(self, x: Tensor) -> Tensor: ...

    def max_pool(self, x: Tensor, size: int) -> Tensor: ...

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """It keeps those axes."""

    def resize(self, x: Tensor, height: int, width: int) -> Tensor:
        """Bilinear, to a size that is not smaller."""

    def concat(self, parts: Sequence[Tensor], axis: int = 1) -> Tensor: ...

    def reshape(self, x: Tensor, *shape: int) -> Tensor: ...


Network: TypeAlias = Callable[[Ops, Weights, Tensor], Tensor]


def new_weights(
    shapes: Mapping[str, tuple[int, ...]], rng: np.random.Generator
) -> dict[str, npt.NDArray[np.float32]]:
    """For kernels (out, in, y, x) and matrices (in, out). Each NAME gets a NAME.bias of zeros."""
    weights = {}
    for name, shape in shapes.items():
        outputs = shape[0] if len(shape) == 4 else shape[1]
        weights[name] = rng.normal(0, np.sqrt(2 * outputs / np.prod(shape)), shape).astype(
            np.float32
        )
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return weights


def layer(
    ops: Ops, weights: Weights, name: str, x: Tensor, stride: int = 1, dilation: int = 1
) -> Tensor:
    kernel, bias = weights[name], weights[f"{name}.bias"]
    return ops.conv(x, kernel, bias, stride, dilation) if kernel.ndim == 4 else x @ kernel + bias
