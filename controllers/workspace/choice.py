"""The workspace that the user chose under Settings. The choice itself is kept outside it."""

import json
from pathlib import Path

import platformdirs

from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text

_VERSION = 1


def _path() -> Path:
    return platformdirs.user_config_path("lobula") / "choices.json"


def save(folder: Path) -> None:
    write_text(_path(), json.dumps({"version": _VERSION, "workspace": str(folder.absolute())}))


def chosen_folder() -> Path | None:
    """A missing one is an error: made anew, it would look as if all the work were gone."""
    if not (path := _path()).is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        folder, is_newer = Path(stored["workspace"]), stored["version"] > _VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LobulaError(f"{path} cannot be read. Delete it, and choose again.") from error
    if is_newer:
        raise LobulaError(f"{path} is from a newer Lobula. Upgrade Lobula, or delete that file.")
    if not folder.is_dir():
        raise LobulaError(
            f"Your workspace {folder} is not there. Plug in its disk, or start with --workspace "
            "and choose another under File, Settings."
        )
    return folder
