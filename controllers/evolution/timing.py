"""How long evolution takes on a real robot."""

from lobula.controllers.evolution.recipe import Recipe
from lobula.drivers.bodies import BODIES

_BETWEEN_TRIALS_S = 4.0
_BLIMP_SLOWNESS = 3


def slowness(robot: str) -> int:
    """How many times longer than a wheeled robot it takes to move to a new start."""
    return _BLIMP_SLOWNESS if BODIES[robot].flies else 1


def hours_and_minutes(seconds: float) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def estimate_s(recipe: Recipe, robot: str, generations: float) -> float:
    """For that many generations and the finals, if no trial ends early."""
    selection = recipe.selection
    trials = generations * selection.population * recipe.trials.count
    trials += selection.finalists * selection.final_trials
    return trials * (recipe.trials.seconds + _BETWEEN_TRIALS_S * slowness(robot))
