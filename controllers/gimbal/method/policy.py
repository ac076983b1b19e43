"""A learned policy: its network, and the control laws that steer by it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

import numpy as np
import numpy.typing as npt
from pydantic import model_validator

from lobula.controllers.gimbal import KERNELS
from lobula.controllers.gimbal.method.choices import Choices
from lobula.controllers.gimbal.method.experience import RigName
from lobula.controllers.gimbal.method.recipe import (
    LEVELS,
    ForecastRecipe,
    Log,
    NfqRecipe,
    Recipe,
)
from lobula.controllers.gimbal.method.rig_model import Joints, RigModel, at_rest
from lobula.controllers.gimbal.method.steering import (
    USUAL_SMOOTHNESS,
    Geometry,
    Pairs,
    TargetSighting,
)
from lobula.controllers.networks.model import Array, Model
from lobula.drivers.device import nearest_speeds
from lobula.drivers.documents import Section
from lobula.drivers.errors import LobulaError
from lobula.drivers.kernels.cache import load_kernels

if TYPE_CHECKING:
    from lobula.controllers.gimbal.method.forecast import Forecaster

FACT = "lobula_gimbal"
GRID = np.array([(x, y) for x in np.linspace(-0.4, 0.4, 9) for y in np.linspace(-0.3, 0.3, 7)])
"""Offsets all over the picture, in its widths."""


class PolicyFacts(Section):
    """What the ONNX file holds beside the network."""

    rig: RigName
    recipe: Recipe
    episodes: int
    to_motors: tuple[tuple[float, float], tuple[float, float]]
    delay_steps: int
    """This and `to_motors` were measured for the baselines."""
    motion_s: float | None = None
    """How long the gimbal moved in those episodes. Early files do not tell."""
    model: RigModel | None = None

    @model_validator(mode="after")
    def _has_its_model(self) -> Self:
        if isinstance(self.recipe, ForecastRecipe) and self.model is None:
            raise ValueError("its model of the gimbal is missing")
        return self


class Policy:
    """A learned Q-function, with the facts of its learning."""

    def __init__(self, onnx: bytes, model: Model | None = None) -> None:
        """`model` is that network, if it has been loaded already."""
        self.onnx = onnx
        self._network = model = model or Model(onnx, threads=1)
        if FACT not in model.facts:
            raise LobulaError(
                f"{model.name} is not a gimbal policy. `lobula gimbal learn` makes one."
            )
        self.name = model.name
        self.facts = PolicyFacts.from_json_text(model.facts[FACT], model.name)

    @property
    def geometry(self) -> Geometry:
        """As learning measured it. The size of `to_motors` tells the lens from a usual one."""
        usual = Geometry(np.array(self.facts.to_motors), self.facts.delay_steps)
        sizes = np.linalg.svd(usual.to_motors, compute_uv=False)
        size = float(sizes[: np.linalg.matrix_rank(usual.to_motors)].mean()) if sizes[0] else 1.0
        return usual._replace(
            to_motors=usual.to_motors / size, focal_widths=usual.focal_widths / size
        )

    @property
    def takes_smoothness(self) -> bool:
        return isinstance(self.facts.recipe, ForecastRecipe)

    def check(self, rig: str) -> None:
        if rig != self.facts.rig:
            raise LobulaError(
                f"{self.name} was learned on {self.facts.rig}, but this is {rig}. "
                "Learn a policy for it."
            )

    @property
    def kernels(self) -> str | None:
        """The module that has to be compiled before it can steer."""
        return KERNELS if isinstance(self.facts.recipe, ForecastRecipe) else None

    def warm_up(self) -> None:
        """Blocks, so that a control loop will not. In the window, have `kernels` compiled first."""
        if self.kernels:
            load_kernels(self.kernels)

    def new_law(self, smoothness: float = USUAL_SMOOTHNESS) -> "LearnedLaw":
        if isinstance(recipe := self.facts.recipe, NfqRecipe):
            return HistoryLaw(self._network, recipe)
        assert self.facts.model is not None
        return ForecastLaw(self._network, recipe, self.facts.model, smoothness)

    def first_turns(self) -> Pairs:
        """Which way in the picture a still gimbal turns, for a target at each of `GRID`."""
        rates = self.new_law()(TargetSighting(GRID, *np.zeros((2, *GRID.shape))))
        return np.asarray(rates @ np.linalg.pinv(self.geometry.to_motors).T)


class LearnedLaw(ABC):
    """Takes the action that a policy holds to be the cheapest."""

    q_map: Array | None = None
    """The first trial's newest costs, as on a map: pan from left to right, tilt from up to down."""

    @abstractmethod
    def __call__(self, now: TargetSighting) -> Pairs: ...


class ForecastLaw(LearnedLaw):
    """It decides at every step, as if the rig were about to take a command."""

    def __init__(
        self, network: Model, recipe: ForecastRecipe, model: RigModel, smoothness: float
    ) -> None:
        self._network, self._model, self._smoothness = network, model, smoothness
        self._choices = Choices(recipe, model)
        self._memory: tuple[Forecaster, Joints] | None = None

    def __call__(self, now: TargetSighting) -> Pairs:
        from lobula.controllers.gimbal.method.forecast import Forecaster

        model, choices, motors = self._model, self._choices, self._model.motors
        forecaster, joints = self._memory or (
            Forecaster(model.sight, motors.step_s, now.angles_deg, choices.steps_ahead),
            at_rest(now.angles_deg),
        )
        forecaster.update(now.offsets, now.angles_deg)
        rates = now.rates
        if motors.command_steps > 1:  # most commands were not taken, so go by how it turns
            rates = (now.angles_deg - joints.angle_deg) / (motors.top_deg_s * motors.step_s)
        joints = model.moved(joints, now.angles_deg, nearest_speeds(rates, motors.speed_steps))
        self._memory = forecaster, joints
        states = choices.states(forecaster.bearings_deg(), joints, self._smoothness)
        q_values = self._network(states.reshape(-1, choices.state_size))
        self.q_map = q_values[0] + q_values[1, ::-1, None]
        return choices.rates(joints, q_values.argmin(axis=1).reshape(-1, 2))


class RecentSteps:
    """As many steps as a recipe's state holds."""

    def __init__(self, recipe: NfqRecipe) -> None:
        self._history = recipe.history
        self._windows: Log | None = None

    def add(self, now: TargetSighting) -> npt.NDArray[np.float32]:
        """The latest rows of each trial's log. Before the first, all was as in the first."""
        row = np.nan_to_num(now.rows)[:, None]
        earlier = row.repeat(self._history, axis=1) if self._windows is None else self._windows
        self._windows = np.hstack([earlier[:, 1:], row])
        return self._windows


class HistoryLaw(LearnedLaw):
    """Its state is the latest steps, as they were sensed."""

    def __init__(self, network: Model, recipe: NfqRecipe) -> None:
        self._network, self._recipe, self._memory = network, recipe, RecentSteps(recipe)

    def __call__(self, now: TargetSighting) -> Pairs:
        q_values = self._network(self._recipe.states(windows := self._memory.add(now)))
        self.q_map = q_values[0].reshape(LEVELS, LEVELS)
        return self._recipe.rates(windows, q_values.argmin(axis=1))
