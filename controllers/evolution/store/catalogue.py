"""What there is to choose from before a run starts. Importing this loads nothing heavy."""

from pathlib import Path

from lobula.controllers.outputs import Outputs, copy_of
from lobula.controllers.workspace import Workspace
from lobula.drivers.bodies import BODIES
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes
from lobula.resources import GENOMES, RECIPES

RECIPE_NAMES = ("robust", "paper", "rover")
DEFAULT_RECIPE = RECIPE_NAMES[0]


def default_recipe(robot: str) -> str:
    return "rover" if BODIES[robot].sees_pictures else DEFAULT_RECIPE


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
