"""A skill as one JSON file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lobula.controllers.outputs import OutputKind
from lobula.controllers.teaching.method.skill import Skill
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing

_MOST_BYTES = 16 * 1024 * 1024


def load_skill(path: Path) -> Skill:
    try:
        return Skill.from_json(path, _MOST_BYTES)
    except LobulaError as error:
        if path.suffix.lower() != ".mcap":
            raise
        problem = f"{path} is a recording, not a skill. Learn a skill from it first."
        raise LobulaError(problem) from error


@contextmanager
def saving_skill(path: Path) -> Iterator[Callable[[Skill], object]]:
    """Gives the function that saves it. A bad place fails on entering, before any learning."""
    with replacing(path) as draft:
        yield lambda skill: draft.write_text(skill.model_dump_json(), encoding="utf-8")


SKILL_FILE = OutputKind("skill", load_skill)
