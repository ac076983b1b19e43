"""A learned policy: its network, and the control laws that steer by it."""

import numpy as np
import numpy.typing as npt

from lobula.controllers.gimbal.method.recipe import OFFSET, RATES, Log, NfqRecipe
from lobula.controllers.gimbal.method.steering import ControlLaw, Geometry, Pairs, TargetSighting
from lobula.controllers.networks.model import Model
from lobula.drivers.documents import Section
from lobula.drivers.errors import LobulaError

FACT = "lobula_gimbal"

_STRAYING = 1.3


class PolicyFacts(Section):
    """What the ONNX file holds beside the network."""

    rig: str
    recipe: NfqRecipe
    episodes: int
    to_motors: tuple[tuple[float, float], tuple[float, float]]
    delay_steps: int
    """This and `to_motors` were measured for the baselines. The policy uses neither."""


class Policy:
    """A learned Q-function, with the facts of its learning."""

    def __init__(self, onnx: bytes, model: Model | None = None) -> None:
        """`model` is that network, if it has been loaded already."""
        self.onnx = onnx
        self._model = model = model or Model(onnx, threads=1)
        if FACT not in model.facts:
            raise LobulaError(
                f"{model.name} is not a gimbal policy. `lobula gimbal learn` makes one."
            )
        self.name, self.facts = (
            model.name,
            PolicyFacts.from_json_text(model.facts[FACT], model.name),
        )
        self.recipe = self.facts.recipe

    @property
    def geometry(self) -> Geometry:
        """As learning measured it. The size of `to_motors` tells the lens from a usual one."""
        usual = Geometry(np.array(self.facts.to_motors), self.facts.delay_steps)
        sizes = np.linalg.svd(usual.to_motors, compute_uv=False)
        size = float(sizes[: np.linalg.matrix_rank(usual.to_motors)].mean()) if sizes[0] else 1.0
        return usual._replace(
            to_motors=usual.to_motors / size, focal_widths=usual.focal_widths / size
        )

    def check(self, rig: str) -> None:
        if rig != self.facts.rig:
            raise LobulaError(
                f"{self.name} was learned on {self.facts.rig}, but this is {rig}. "
                "Learn a policy for it."
            )

    def q_values(self, windows: Log) -> npt.NDArray[np.float32]:
        return self._model(self.recipe.states(windows))

    def at_rest(self, offsets: Pairs) -> Pairs:
        """The action for a target that has been at each of those offsets, before a still gimbal."""
        windows = np.zeros((len(offsets), self.recipe.history, RATES.stop), np.float32)
        windows[..., OFFSET] = offsets[:, None]
        return np.asarray(self.recipe.actions[self.q_values(windows).argmin(axis=1)])


class RecentSteps:
    """As many steps as a recipe's state holds."""

    def __init__(self, recipe: NfqRecipe) -> None:
        self._history = recipe.history
        self._windows: Log | None = None

    def add(self, now: TargetSighting) -> Log:
        """The latest rows of each trial's log. Before the first, all was as in the first."""
        row = np.nan_to_num(np.hstack(now, dtype=np.float32))[:, None]
        earlier = row.repeat(self._history, axis=1) if self._windows is None else self._windows
        self._windows = np.hstack([earlier[:, 1:], row])
        return self._windows


class LearnedLaw:
    """Takes the action that a policy holds to be the cheapest."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._memory = policy, RecentSteps(policy.recipe)
        self.q_values: npt.NDArray[np.float32] | None = None

    def __call__(self, now: TargetSighting) -> Pairs:
        self.q_values = self._policy.q_values(windows := self._memory.add(now))
        return self._policy.recipe.rates(windows, self.q_values.argmin(axis=1))


class Explorer:
    """Strays from its guide now and then, but not so far as to lose the target. One trial only."""

    def __init__(
        self, recipe: NfqRecipe, guide: ControlLaw | None, rng: np.random.Generator
    ) -> None:
        self._recipe, self._guide, self._rng, self._memory = recipe, guide, rng, RecentSteps(recipe)
        self.action = 0

    def __call__(self, now: TargetSighting) -> Pairs:
        recipe = self._recipe
        wanted = np.nan_to_num(self._guide(now)) if self._guide else np.zeros((1, 2))
        if not self._guide or self._rng.random() < recipe.exploration:
            wanted = self._rng.normal(wanted, _STRAYING * recipe.efforts[0])
        every = recipe.rates(self._memory.add(now), np.arange(len(recipe.actions)))
        self.action = int(((every - wanted) ** 2).sum(axis=1).argmin())
        return every[[self.action]]
