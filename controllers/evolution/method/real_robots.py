"""Which kind of robot a device is, and how long evolution takes on it."""

from typing import TYPE_CHECKING

from lobula.drivers.bodies import BODIES
from lobula.drivers.device import AIRSPEED, LEFT_SPEED, LEFT_TRAVEL, Actuator, Description
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.evolution.method.recipe import Recipe

_BY_MOTION_SENSOR = {AIRSPEED.name: "blimp", LEFT_SPEED.name: "khepera", LEFT_TRAVEL.name: "epuck"}
_BETWEEN_TRIALS_S = 4.0
_BLIMP_SLOWNESS = 3


def robot_like(description: Description) -> str | None:
    """The robot in `BODIES` that senses its motion as this device does."""
    names = {sensor.name for sensor in description.sensors}
    return next((robot for name, robot in _BY_MOTION_SENSOR.items() if name in names), None)


def robot_to_evolve(description: Description) -> str:
    """As `robot_like`, but raises `LobulaError` if nothing can evolve on the device."""
    if Actuator.DRIVE not in description.actuators:
        lack = "has no motors to drive"
    elif not description.turns_on_the_spot:
        lack = "cannot turn on the spot, as it must to find a new start for each trial"
    elif not description.has_camera:
        lack = "has no camera"
    elif robot := robot_like(description):
        return robot
    else:
        lack = "cannot sense its own motion, by wheel speeds or an anemometer, so it has no fitness"
    raise LobulaError(f"Nothing can evolve on {description.name}: it {lack}.")


def slowness(robot: str) -> int:
    """How many times longer than a wheeled robot it takes to move to a new start."""
    return _BLIMP_SLOWNESS if BODIES[robot].flies else 1


def hours_and_minutes(seconds: float) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def estimate_s(recipe: "Recipe", robot: str, generations: float) -> float:
    """For that many generations and the finals, if no trial ends early."""
    selection = recipe.selection
    trials = generations * selection.population * recipe.trials.count
    trials += selection.finalists * selection.final_trials
    return trials * (recipe.trials.seconds + _BETWEEN_TRIALS_S * slowness(robot))
