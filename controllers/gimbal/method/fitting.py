"""Neural Fitted Q: refit the network to cost + discount × the next state's least Q, in batch."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lobula.controllers.gimbal.method.experience import Experience, Transitions
from lobula.controllers.gimbal.method.networks import first_weights, q_values
from lobula.controllers.gimbal.method.recipe import OFFSET, RATES, Log, NfqRecipe
from lobula.controllers.networks.ops import Tensor, Weights
from lobula.controllers.networks.training import JaxOps, descend

_LEAST_BATCH, _MOST_BATCH = 2048, 32768
_UNIT_WIDTHS, _EDGE_WIDTHS = 0.05, 0.45
_RIDGE = 3e-3
_USUAL_COST = 0.3
_DECAY = 1.0
_BLUR = 1e-6


def cost(offsets: Log) -> Log:
    """By the picture alone."""
    return np.asarray(((offsets / _UNIT_WIDTHS) ** 2).sum(axis=-1), np.float32)


def denoised(recipe: NfqRecipe, steps: Transitions, rng: np.random.Generator) -> Transitions:
    """Each step as it goes on average, and once more with another action.

    Most of what follows an action is the target's doing. A linear regression takes that out, and
    leaves the network the part that a policy can change.
    """
    windows, actions, outcomes = (part[np.isfinite(steps.outcomes[:, 0])] for part in steps)

    def causes(rates: Tensor) -> Tensor:
        return np.hstack([windows[..., [0, 1, 4, 5]].reshape(len(windows), -1), rates], dtype=float)

    known = causes(outcomes[:, RATES])
    ridge = _RIDGE * np.eye(known.shape[1])
    effects = np.linalg.solve(
        known.T @ known + ridge, known.T @ (outcomes - windows[:, -1])[:, OFFSET]
    )
    others = rng.integers(len(recipe.actions), size=len(actions))
    versions = []
    for taken in (actions, others):
        expected = outcomes.copy()
        expected[:, RATES] = rates = recipe.rates(windows, taken)
        expected[:, OFFSET] = windows[:, -1, OFFSET] + causes(rates) @ effects
        versions.append((windows, taken, expected))
    return Transitions(*map(np.concatenate, zip(*versions, strict=True)))


@cache
def _sweeper(recipe: NfqRecipe) -> Callable[..., Any]:
    rprop = optax.rprop(2e-3, max_step_size=0.03)

    def network(weights: Weights, states: Tensor) -> Tensor:
        return q_values(recipe, weights, JaxOps(), states)

    def sweep(weights: Weights, batch: tuple[Tensor, ...]) -> Any:
        states, chosen, costs, next_states, goes_on, counts = batch
        ahead = network(weights, next_states).min(axis=1).clip(0)
        targets = costs + recipe.discount * goes_on * ahead
        # By relative error, or the few steps far from the target would outweigh all near it.
        sizes = (network(weights, states) * chosen).sum(axis=1).clip(0)
        shares = counts / (sizes + _USUAL_COST) ** 2

        def loss(weights: Weights) -> Tensor:
            misses = (network(weights, states) * chosen).sum(axis=1) - targets
            return (shares * misses**2).sum() + _DECAY * (weights["state"] ** 2).sum()

        return descend(loss, weights, rprop, recipe.steps)

    return jax.jit(sweep)


def fit(
    recipe: NfqRecipe, experience: Experience, weights: Weights | None, rng: np.random.Generator
) -> Weights:
    """One network is kept throughout. Its weights take states as they are sensed."""
    steps = experience.transitions(recipe.history, _MOST_BATCH // 2)
    windows, actions, outcomes = denoised(recipe, steps, rng) if recipe.denoises else steps
    states, costs = recipe.states(windows), cost(outcomes[:, OFFSET])
    next_states = recipe.states(np.hstack([windows[:, 1:], np.nan_to_num(outcomes)[:, None]]))
    goes_on = np.isfinite(costs).astype(np.float32)
    costs = np.nan_to_num(costs, nan=(_EDGE_WIDTHS / _UNIT_WIDTHS) ** 2 / (1 - recipe.discount))
    # Successive offsets are nearly alike, and it is their differences that matter.
    scales = states.std(axis=0) + 1e-3
    spreads, axes = np.linalg.eigh((states / scales).T @ (states / scales) / len(states))
    whitening = (axes / np.sqrt(spreads.clip(0) + _BLUR) / scales[:, None]).astype(np.float32)
    if weights is None:
        weights = first_weights(recipe, rng)
    else:
        weights = {**weights, "state": np.linalg.solve(whitening, weights["state"])}
    chosen = np.eye(len(recipe.actions), dtype=np.float32)[actions]
    counts = np.ones_like(costs)
    parts = states @ whitening, chosen, costs, next_states @ whitening, goes_on, counts
    # Padded to a few sizes, since each new size is compiled anew.
    size = max(_LEAST_BATCH, 2 ** int(np.ceil(np.log2(len(states)))))
    batch = tuple(
        jnp.asarray(np.pad(part, [(0, size - len(part))] + [(0, 0)] * (part.ndim - 1)))
        for part in parts
    )
    for _ in range(recipe.sweeps):
        weights = _sweeper(recipe)(weights, batch)
    weights = {name: np.asarray(value) for name, value in weights.items()}
    return {**weights, "state": whitening @ weights["state"]}
