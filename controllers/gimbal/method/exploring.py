"""How a gimbal moves while it learns. Each of these steers one trial."""

import numpy as np

from lobula.controllers.gimbal.method.baselines import Pid
from lobula.controllers.gimbal.method.experience import Experience
from lobula.controllers.gimbal.method.identification import measure
from lobula.controllers.gimbal.method.policy import RecentSteps
from lobula.controllers.gimbal.method.recipe import ForecastRecipe, NfqRecipe, Recipe
from lobula.controllers.gimbal.method.steering import ControlLaw, MotorFacts, Pairs, TargetSighting

_STRAYING = 1.3
_STRAY_S = 0.25  # long enough to cross a backlash, and for a slow rig to take the command
_BOLDER_ALONE = 2.0  # with no guide, straying is all the motion that there is to measure
_REFLEX_GAIN = 0.6


def reflex(experience: Experience) -> ControlLaw:
    """Turns gently towards the target, by what the first steps have shown of the rig."""
    geometry, motors = measure(experience).geometry, experience.motors
    size = np.linalg.norm(geometry.to_motors, 2) or 1  # its directions are surer than this
    gains = np.array([_REFLEX_GAIN / motors.latency_s(geometry.delay_steps + 1), 0, 0, 0])
    return Pid(geometry._replace(to_motors=geometry.to_motors / size, motors=motors), gains)


def explorer(
    recipe: Recipe, guide: ControlLaw | None, motors: MotorFacts, rng: np.random.Generator
) -> ControlLaw:
    """Strays from its guide, but not so far as to lose the target."""
    if isinstance(recipe, NfqRecipe):
        return ActionExplorer(recipe, guide, rng)
    return _SpeedExplorer(recipe, guide, motors, rng)


def action_of(law: ControlLaw) -> int:
    """Its last, as an `Episode` holds it."""
    return law.action if isinstance(law, ActionExplorer) else -1


class ActionExplorer:
    """Takes one of a recipe's 25 actions: the nearest to its guide's, or now and then another."""

    def __init__(
        self, recipe: NfqRecipe, guide: ControlLaw | None, rng: np.random.Generator
    ) -> None:
        self._recipe, self._guide, self._rng, self._memory = recipe, guide, rng, RecentSteps(recipe)
        self.action = 0

    def __call__(self, now: TargetSighting) -> Pairs:
        recipe = self._recipe
        wanted = self._guide(now) if self._guide else np.zeros((1, 2))
        if not self._guide or self._rng.random() < recipe.exploration:
            wanted = self._rng.normal(wanted, _STRAYING * recipe.efforts[0])
        every = recipe.rates(self._memory.add(now), np.arange(len(recipe.actions)))
        self.action = int(((every - wanted) ** 2).sum(axis=1).argmin())
        return every[[self.action]]


class _SpeedExplorer:
    """Adds a random speed, which it draws anew a few times a second."""

    def __init__(
        self,
        recipe: ForecastRecipe,
        guide: ControlLaw | None,
        motors: MotorFacts,
        rng: np.random.Generator,
    ) -> None:
        self._guide, self._rng, self._steps, self._stray = guide, rng, 0, np.zeros((1, 2))
        self._size = recipe.straying_deg_s / motors.top_deg_s * (1 if guide else _BOLDER_ALONE)
        self._lasting_steps = max(motors.steps_in(_STRAY_S), motors.command_steps)

    def __call__(self, now: TargetSighting) -> Pairs:
        # The guide is told what it asked for, or it would carry each stray on as its own speed.
        own = now._replace(rates=now.rates - self._stray)
        if self._steps % self._lasting_steps == 0:
            self._stray = self._rng.normal(0, self._size, (1, 2))
        self._steps += 1
        return (self._stray + (self._guide(own) if self._guide else 0)).clip(-1, 1)
