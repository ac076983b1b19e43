"""What there is to choose from before a run starts. Importing this loads nothing heavy."""

from pathlib import Path

from drivers.errors import LobulaError
from resources import RECIPES

RECIPE_NAMES = ("paper",)
DEFAULT_RECIPE = RECIPE_NAMES[0]
MAX_SEED = 2**31 - 1
MAX_GENERATIONS = 100_000
MOTOR_NEURONS = ("left forward", "left back", "right forward", "right back")
KERNELS = "controllers.evolution.warm_up"


def recipe_path(name_or_path: str | Path) -> Path:
    if (name := str(name_or_path).strip().lower()) in RECIPE_NAMES:
        return RECIPES / f"{name}.toml"
    path = Path(name_or_path).expanduser()
    if not path.suffix and not path.exists():
        raise LobulaError(
            f"No recipe is called '{name_or_path}'. Use {', '.join(RECIPE_NAMES)} or a TOML file."
        )
    return path
