"""What there is to choose from before a run starts. Importing this loads nothing heavy."""

from pathlib import Path

from lobula.controllers.outputs import Outputs, copy_of, picture
from lobula.controllers.workspace import Workspace
from lobula.drivers.bodies import BODIES
from lobula.drivers.device import AIRSPEED, LEFT_SPEED, LEFT_TRAVEL, Actuator, Description
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes
from lobula.resources import GENOMES, RECIPES

RECIPE_NAMES = ("robust", "paper")
DEFAULT_RECIPE = RECIPE_NAMES[0]
MAX_SEED = 2**31 - 1
MAX_GENERATIONS = 100_000
MAX_RUNS = 1000
MOTOR_NEURONS = ("left forward", "left back", "right forward", "right back")
CURVES_SOFTWARE = "Lobula, curves"
CURVES_PICTURE = picture("picture of curves", CURVES_SOFTWARE)


def recipe_path(name_or_path: str | Path) -> Path:
    if (name := str(name_or_path).strip().lower()) in RECIPE_NAMES:
        return RECIPES / f"{name}.toml"
    path = Path(name_or_path).expanduser()
    if not path.suffix and not path.exists():
        raise LobulaError(
            f"No recipe is called '{name_or_path}'. Use {', '.join(RECIPE_NAMES)} or a TOML file."
        )
    return path


def copy_recipe(name_or_path: str, copy: Path, workspace: Workspace) -> None:
    source = recipe_path(name_or_path)
    unchanged = copy_of("a recipe", source, *map(recipe_path, RECIPE_NAMES))
    Outputs(workspace, source).write(copy, unchanged, read_bytes(source))


def genome_path(name_or_path: str | Path) -> Path:
    """A robot's name stands for its ready-made pilot, unless there is such a file."""
    path, name = Path(name_or_path).expanduser(), str(name_or_path).lower().replace("-", "")
    return GENOMES / f"{name}.json" if name in BODIES and not path.is_file() else path


def robot_like(description: Description) -> str:
    """The simulated robot that senses its motion as this one does. Else raises `LobulaError`."""
    names = {sensor.name for sensor in description.sensors}
    if Actuator.DRIVE not in description.actuators:
        lack = "has no motors to drive"
    elif not description.has_camera:
        lack = "has no camera"
    elif AIRSPEED.name in names:
        return "blimp"
    elif LEFT_SPEED.name in names:
        return "khepera"
    elif LEFT_TRAVEL.name in names:
        return "epuck"
    else:
        lack = "cannot sense its own motion, by wheel speeds or an anemometer, so it has no fitness"
    raise LobulaError(f"Nothing can evolve on {description.name}: it {lack}.")
