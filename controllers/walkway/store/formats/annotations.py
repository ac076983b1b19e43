"""What the formats share. A photo's label is a function that draws one class when it is wanted."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.label import State
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes

CLASS = "walkway"
MOST_BYTES = 512 * 1024 * 1024
NAME_FILES = ("classes.txt", "class_names.txt", "obj.names")
MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OSError, OverflowError)
_MOST_PIXELS = 200_000_000


Size = tuple[int, int]
Draw = Callable[[str, Size], Mask]
"""From a class, and the upright photo's height and width, to a mask at the size it was drawn."""


@dataclass
class Annotations:
    """Another tool's labels, of any number of classes."""

    kind: str
    classes: list[str] = field(default_factory=list)
    labels: dict[str, Draw] = field(default_factory=dict)
    """By the photo's path, name or stem."""
    own: dict[Draw, tuple[State, str]] = field(default_factory=dict)
    """The state and action of those that Lobula stored."""


@dataclass
class LabelFile:
    """A file that is offered to the readers, with the list of classes that lies near it."""

    path: Path
    class_names: list[str]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def document(self) -> Any:
        """Empty unless it is a JSON file."""
        try:
            return json.loads(read_bytes(self.path, MOST_BYTES)) if self.suffix == ".json" else {}
        except (ValueError, RecursionError) as error:
            raise LobulaError(f"{self.path} is not valid JSON: {error}.") from None


def read_utf8(path: Path) -> str:
    try:
        return read_bytes(path, MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LobulaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def checked_size(height: Any, width: Any) -> Size:
    if not (int(height) > 0 and 0 < int(height) * int(width) <= _MOST_PIXELS):
        raise ValueError(f"a picture of {width} × {height}")
    return int(height), int(width)


def class_names_near(folder: Path) -> list[str]:
    """From a list in the folder or up to two above it, in which line N names class N."""
    for place in (folder, *folder.resolve().parents[:2]):
        for name in NAME_FILES:
            if (place / name).is_file():
                return [line.strip() for line in read_utf8(place / name).splitlines()]
    return []


def class_name(number: int, names: list[str]) -> str:
    return names[number] if number < len(names) and names[number] else str(number)
