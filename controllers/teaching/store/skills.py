"""A skill as one file: JSON for a driven task, and NumPy's arrays for a walked route."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path

from lobula.controllers.outputs import OutputKind
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.method.skill import Skill
from lobula.drivers.arrays import reading_arrays, write_arrays
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing

AnySkill = Skill | Route

_MOST_BYTES = 16 * 1024 * 1024
_ROUTE_VERSION = 1


def _load_route(path: Path) -> Route:
    with reading_arrays(path, _ROUTE_VERSION, "a route") as stored:
        arrays = {each.name: stored[each.name] for each in fields(Route)}
        return Route(aspect=float(arrays.pop("aspect")), **arrays)


def load_skill(path: Path) -> AnySkill:
    try:
        with path.open("rb") as file:
            start = file.read(5)
    except OSError as error:
        raise LobulaError(f"{path} cannot be read: {error.strerror}.") from error
    if start == b"\x89MCAP":
        raise LobulaError(f"{path} is a recording, not a skill. Learn a skill from it first.")
    return _load_route(path) if start.startswith(b"PK") else Skill.from_json(path, _MOST_BYTES)


def _write(path: Path, skill: AnySkill) -> None:
    if isinstance(skill, Route):
        write_arrays(path, _ROUTE_VERSION, vars(skill))
    else:
        path.write_text(skill.model_dump_json(), encoding="utf-8")


@contextmanager
def saving_skill(path: Path) -> Iterator[Callable[[AnySkill], None]]:
    """Gives the function that saves it. A bad place fails on entering, before any learning."""
    with replacing(path) as draft:
        yield partial(_write, draft)


SKILL_FILE = OutputKind("skill", load_skill)
