"""Gradient descent in JAX: `descend` on one fixed batch, and `Trainer` on a stream of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lobula.controllers.networks.ops import Network, Tensor, Weights

Loss = Callable[[Tensor, Tensor], Tensor]
Parameters = Any  # an array, or arrays nested in tuples and dictionaries
Cost = Callable[[Parameters], Tensor]


class JaxOps:
    """A network's operations, in a form that JAX can differentiate."""

    def conv(self, x: Tensor, kernel: Any, bias: Any, stride: int = 1, dilation: int = 1) -> Tensor:
        pad = kernel.shape[-1] // 2 * dilation
        result = jax.lax.conv_general_dilated(
            x, kernel, (stride, stride), [(pad, pad)] * 2, rhs_dilation=(dilation, dilation)
        )
        return result + bias[:, None, None]

    def relu(self, x: Tensor) -> Tensor:
        return jax.nn.relu(x)

    def tanh(self, x: Tensor) -> Tensor:
        return jnp.tanh(x)

    def max_pool(self, x: Tensor, size: int) -> Tensor:
        tiles = x.reshape(*x.shape[:2], x.shape[2] // size, size, x.shape[3] // size, size)
        return tiles.max(axis=(3, 5))

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return x.mean(axis=tuple(axes), keepdims=True)

    def resize(self, x: Tensor, height: int, width: int) -> Tensor:
        return jax.image.resize(x, (*x.shape[:2], height, width), "linear")

    def concat(self, parts: Sequence[Tensor], axis: int = 1) -> Tensor:
        return jnp.concatenate(parts, axis)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(shape)


def adam(rate: float, steps: int, decay: float = 0.0) -> Any:
    schedule = optax.warmup_cosine_decay_schedule(0, rate, max(steps // 20, 1), max(steps, 2))
    return optax.adamw(schedule, weight_decay=decay)


def _step(
    cost: Cost, optimiser: Any, parameters: Parameters, state: Any
) -> tuple[Parameters, Any, Tensor]:
    """The next parameters, the optimiser's next state, and the cost before the step."""
    value, slopes = jax.value_and_grad(cost)(parameters)
    updates, state = optimiser.update(slopes, state, parameters)
    return optax.apply_updates(parameters, updates), state, value


def descend(cost: Cost, start: Parameters, optimiser: Any, steps: int | Tensor) -> Parameters:
    """The parameters after so many steps down `cost`, with a fresh state of the optimiser.

    Call it inside `jax.jit`, so that the whole descent is compiled once.
    """

    def step(_: Any, carried: tuple[Parameters, Any]) -> tuple[Parameters, Any]:
        parameters, state, _ = _step(cost, optimiser, *carried)
        return parameters, state

    return jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))[0]


class Trainer:
    """Fits a network batch by batch, and keeps the optimiser's state from one call to the next."""

    def __init__(self, network: Network, weights: Weights, loss: Loss, optimiser: Any) -> None:
        self._weights, self._state = dict(weights), optimiser.init(dict(weights))
        self._predict = jax.jit(lambda weights, inputs: network(JaxOps(), weights, inputs))

        def step(weights: Weights, state: Any, inputs: Tensor, targets: Tensor) -> Any:
            def cost(weights: Weights) -> Tensor:
                return loss(network(JaxOps(), weights, inputs), targets)

            return _step(cost, optimiser, weights, state)

        self._step = jax.jit(step)

    @property
    def weights(self) -> Weights:
        return {name: np.asarray(value) for name, value in self._weights.items()}

    def fit(self, batches: Iterator[tuple[Any, Any]], steps: int) -> float:
        """The mean loss over those steps."""
        losses = []
        for _ in range(steps):
            self._weights, self._state, loss = self._step(
                self._weights, self._state, *next(batches)
            )
            losses.append(loss)
        return float(np.mean(losses))

    def predict(self, inputs: Any) -> Any:
        return np.asarray(self._predict(self._weights, inputs))
