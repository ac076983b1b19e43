"""Neural Fitted Q on imagined steps, as in Sutton's Dyna.

A crowd of imagined motors follows the forecasts of the stored episodes, as the model says that
they would. In each sweep every action is imagined from where they are, and the network is refitted
to its cost plus the discounted least Q of what follows.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from lobula.controllers.gimbal.method.choices import Choices
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.forecast import Forecaster
from lobula.controllers.gimbal.method.recipe import ANGLES, OFFSET, ForecastRecipe
from lobula.controllers.gimbal.method.rig_model import Joints, RigModel, at_rest
from lobula.controllers.gimbal.method.steering import MOST_SMOOTHNESS, USUAL_SMOOTHNESS, Floats
from lobula.controllers.networks.ops import Ops, Tensor, Weights, layer, new_weights
from lobula.controllers.networks.training import Trainer, adam
from lobula.controllers.progress import Progress, Report

_CROWD, _BATCH, _SQUARES = 2048, 256, 12


class _Settings(NamedTuple):
    """What no recipe needs to change."""

    learning_rate: float = 4e-3
    action_unit_deg_s: float = 20.0
    """A usual change of speed, which the network sees as 1."""
    blur: float = 1e-4
    """Directions of the state with less than this share of the variance are magnified no more."""
    usual_cost: float = 0.3
    """In squared degrees. Smaller differences between actions are not worth fitting closely."""
    straying: float = 0.1
    """The share of imagined commands that are a little off, so that it learns to recover."""
    walk_s: float = 0.4
    """How far the crowd moves on between two sweeps."""
    restarting: float = 0.08
    """The share of it that starts anew in each sweep."""
    first_gap_deg: float = 8.0
    """How far from its target a motor usually starts."""
    lost_deg: float = 40.0
    """Beyond this gap, the target would be out of view."""
    liveliness: float = 0.5
    """The spread of the factor by which a replayed path is scaled."""
    least_slip_deg: float = 0.02
    """No real motor turns exactly as its model does."""


_SETTINGS = _Settings()


class _Crowd:
    """Imagined motors, each at some moment of one axis of one stored episode."""

    def __init__(
        self, choices: Choices, model: RigModel, experience: Experience, rng: np.random.Generator
    ) -> None:
        self._choices, self._rng, self._hold = choices, rng, model.motors.command_steps
        self._slip_deg = max(model.slip_deg, _SETTINGS.least_slip_deg)
        logs, paths = experience.logs(), []
        first_deg, ahead = logs[0, :, ANGLES].astype(float), choices.steps_ahead + self._hold
        forecaster = Forecaster(model.sight, model.motors.step_s, first_deg, ahead)
        for row in logs:
            forecaster.update(row[:, OFFSET], row[:, ANGLES])
            paths.append(forecaster.bearings_deg())
        # One long tape, on which a step that is NaN ends each run.
        tape = np.where(np.isfinite(logs[..., OFFSET, None]), paths, np.nan)
        tape = np.pad(tape, [(0, self._hold), (0, 0), (0, 0), (0, 0)], constant_values=np.nan)
        self._tape = tape.transpose(1, 2, 0, 3).reshape(-1, tape.shape[-1])
        self._starts = np.flatnonzero(np.isfinite(self._tape[:, 0]))
        self._places, self._scales = np.zeros(_CROWD, int), np.zeros(_CROWD)
        self.smoothness, self.joints = np.zeros(_CROWD), at_rest(np.zeros(_CROWD))
        self._restart(np.ones(_CROWD, bool))

    @property
    def paths_deg(self) -> Floats:
        return np.asarray(self._tape[self._places] * self._scales[:, None])

    @property
    def states(self) -> Tensor:
        return self._choices.states(self.paths_deg, self.joints, self.smoothness)

    def act(self, actions: Tensor) -> None:
        rates = self._choices.rates(self.joints, actions)
        _, joints = self._choices.outcomes(self.paths_deg, self.joints, self.smoothness, rates)
        slip_deg = self._rng.normal(0, self._slip_deg, _CROWD)
        self.joints = joints._replace(
            turn_deg=joints.turn_deg + slip_deg, camera_turn_deg=joints.camera_turn_deg + slip_deg
        )
        self._places += self._hold
        self._restart(~(abs(self.paths_deg[:, 1] - self.joints.camera_deg) < _SETTINGS.lost_deg))

    def restart_some(self) -> None:
        self._restart(self._rng.random(_CROWD) < _SETTINGS.restarting)

    def every_outcome(self) -> tuple[Floats, Tensor]:
        """The cost of each action, and the state that follows if the forecast comes true."""
        choices, paths_deg = self._choices, self.paths_deg[:, None]
        joints = Joints(*(part[:, None] for part in self.joints))
        rates = choices.rates(joints, np.arange(len(choices.actions)))
        costs, joints = choices.outcomes(paths_deg, joints, self.smoothness[:, None], rates)
        return costs, choices.states(paths_deg[..., self._hold :], joints, self.smoothness[:, None])

    def _restart(self, chosen: Tensor) -> None:
        """Paths are mirrored, and made calmer or livelier, so that it learns for any target."""
        rng, count = self._rng, int(chosen.sum())
        self._places[chosen] = rng.choice(self._starts, count)
        self._scales[chosen] = rng.choice([-1, 1], count) * abs(
            rng.normal(1, _SETTINGS.liveliness, count)
        )
        notches = rng.normal(USUAL_SMOOTHNESS, MOST_SMOOTHNESS / 3, count)
        self.smoothness[chosen] = notches.clip(0, MOST_SMOOTHNESS)
        fresh = at_rest(self.paths_deg[:, 1] + rng.normal(0, _SETTINGS.first_gap_deg, _CROWD))
        self.joints = Joints(*np.where(chosen, fresh, self.joints))


def _q_values(
    whitening: Floats, actions: Floats, ops: Ops, weights: Weights, states: Tensor
) -> Tensor:
    """A sum of squares, as a linear rig's cost is. Two hidden layers bend it to the real one."""
    notch = (states @ np.eye(len(whitening), dtype=np.float32)[:, -1:] - USUAL_SMOOTHNESS) / 3
    plain = states @ whitening
    inputs = ops.concat([plain, plain * notch, notch])
    hidden = ops.relu(layer(ops, weights, "first", inputs))
    both = ops.concat([inputs, ops.relu(layer(ops, weights, "second", hidden))])
    by_state, by_action = layer(ops, weights, "squares", both), weights["actions"]
    miss = layer(ops, weights, "steepness", both) @ actions - layer(ops, weights, "best", both)
    # The squares of (the state's part + the action's part), multiplied out.
    squares = (by_state * by_state) @ np.ones((_SQUARES, 1), np.float32)
    return miss * miss + squares + by_state @ (2 * by_action) + (by_action**2).sum(axis=0)


def _whitening(states: Floats) -> Floats:
    """Successive bearings are nearly alike, and it is their differences that matter."""
    sensed = states[:, :-1].astype(float)
    scales = np.sqrt((sensed**2).mean(axis=0)) + 1e-3
    spreads, axes = np.linalg.eigh((sensed / scales).T @ (sensed / scales) / len(sensed))
    matrix = axes / np.sqrt(spreads.clip(0) + _SETTINGS.blur) / scales[:, None]
    return np.pad(matrix[:, spreads > _SETTINGS.blur / 100], [(0, 1), (0, 0)]).astype(np.float32)


def _first_weights(inputs: int, hidden: int, actions: int, rng: np.random.Generator) -> Weights:
    outputs = {"squares": _SQUARES, "steepness": 1, "best": 1}
    last = new_weights({name: (inputs + hidden, size) for name, size in outputs.items()}, rng)
    return {
        **new_weights({"first": (inputs, hidden), "second": (hidden, hidden)}, rng),
        **{name: value / 20 for name, value in last.items()},
        "steepness.bias": np.ones(1, np.float32),
        "actions": np.zeros((_SQUARES, actions), np.float32),
    }


def _loss(q_values: Tensor, targets: Tensor) -> Tensor:
    """By relative error, and above all in how the actions differ, since that decides."""
    misses, least = q_values - targets, targets.min(axis=1, keepdims=True)
    shares = 1 / (targets - least + _SETTINGS.usual_cost + least / 10) ** 2
    common = (shares * misses).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    relative = common / (least + 10 * _SETTINGS.usual_cost)
    return _gentle(jnp.sqrt(shares) * (misses - common)) + 3 * _gentle(relative)


def _gentle(misses: Tensor) -> Tensor:
    return jnp.sqrt(misses**2 + 0.1).mean()


def fit(
    recipe: ForecastRecipe,
    model: RigModel,
    experience: Experience,
    rng: np.random.Generator,
    report: Report,
) -> Callable[[Ops, Tensor], Tensor]:
    """The Q-function, ready to be exported."""
    choices, motors = Choices(recipe, model), model.motors
    crowd, count = _Crowd(choices, model, experience, rng), len(choices.actions)
    for _ in range(2):
        crowd.act(rng.binomial(count - 1, 0.5, _CROWD))
    whitening = _whitening(crowd.states)
    actions = (choices.actions[None] * motors.top_deg_s / _SETTINGS.action_unit_deg_s).astype(
        np.float32
    )
    network = partial(_q_values, whitening, actions)
    weights = _first_weights(2 * whitening.shape[1] + 1, recipe.hidden, count, rng)
    trainer = Trainer(
        network, weights, _loss, adam(_SETTINGS.learning_rate, recipe.sweeps * recipe.steps)
    )

    def batches(states: Tensor, targets: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        while True:
            chosen = rng.integers(_CROWD, size=_BATCH)
            yield states[chosen], targets[chosen]

    for sweep in range(recipe.sweeps):
        report(Progress(sweep, recipe.sweeps, "Fitting the policy"))
        costs, next_states = crowd.every_outcome()
        ahead = trainer.predict(next_states.reshape(-1, choices.state_size)).min(axis=1)
        targets = costs + choices.discount * ahead.reshape(costs.shape).clip(0)
        trainer.fit(batches(crowd.states, targets.astype(np.float32)), recipe.steps)
        crowd.restart_some()
        for _ in range(math.ceil(motors.steps_in(_SETTINGS.walk_s) / motors.command_steps)):
            strays = rng.integers(-2, 3, _CROWD) * (rng.random(_CROWD) < _SETTINGS.straying)
            crowd.act((trainer.predict(crowd.states).argmin(axis=1) + strays).clip(0, count - 1))
    weights = trainer.weights
    return lambda ops, states: network(ops, weights, states)
