"""The Q-functions: from a state to the cost that each of the 25 actions leads to."""

import numpy as np

from lobula.controllers.gimbal.method.recipe import NfqRecipe
from lobula.controllers.networks.ops import Ops, Tensor, Weights


def first_weights(recipe: NfqRecipe, rng: np.random.Generator) -> Weights:
    units = len(recipe.actions) if recipe.network == "linear" else recipe.hidden
    shapes = {
        "state": (recipe.state_size, units),
        "action": (2, units),
        "unit": (units,),
        "out": (units, 1),
        "floor": (1,),
    }
    return {name: rng.normal(0, 0.02, shape).astype(np.float32) for name, shape in shapes.items()}


def q_values(recipe: NfqRecipe, weights: Weights, ops: Ops, states: Tensor) -> Tensor:
    by_state = states @ weights["state"]
    if recipe.network == "linear":
        return by_state + weights["unit"]
    by_action = (recipe.actions / recipe.efforts[1]).astype(np.float32) @ weights["action"]
    if recipe.network == "tanh":
        sums = ops.reshape(by_state, -1, 1, recipe.hidden) + (by_action + weights["unit"])
        return ops.reshape(ops.tanh(sums) @ weights["out"], -1, len(by_action)) + weights["floor"]
    # Σ (state's part + action's part)², multiplied out. It is the shape that the cost of a
    # linear rig has, and with no bias it steers left as it steers right.
    squares = (by_state * by_state) @ np.ones((recipe.hidden, 1), np.float32)
    return by_state @ (2 * by_action.T) + squares + ((by_action**2).sum(axis=1) + weights["floor"])
