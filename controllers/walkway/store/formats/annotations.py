"""What the formats share. A photo's label is drawn only when it is wanted."""

import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lobula.controllers.walkway.method.class_table import is_background
from lobula.controllers.walkway.store.label import Label
from lobula.drivers.cameras.photos import IMAGE_ERRORS
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import not_utf8, read_bytes

MOST_BYTES = 512 * 1024 * 1024
MOST_PIXELS = 200_000_000

_MALFORMED = (LookupError, TypeError, AttributeError, OverflowError, *IMAGE_ERRORS)

Size = tuple[int, int]
"""Height and width."""
ClassIds = Mapping[str, int]
"""For each of another tool's classes that is to be taken, the id of ours that it becomes."""


@dataclass(frozen=True, eq=False)
class ForeignLabel:
    """What another tool's file says about one photo."""

    file: Path
    names: tuple[str, ...]
    """What it calls the photo, the likeliest first: a path, a name or a stem."""
    draw: Callable[[ClassIds, Size], Label]
    """It is told the upright photo's size, but draws at the size that the file states."""
    classes: tuple[str, ...] = ()
    boxed: tuple[str, ...] = ()
    """The classes of its objects that have no outline."""
    subset: str | None = None
    """In a file for many photos, the part of the data set, which may be empty. Otherwise None."""
    embedded: Callable[[], bytes] | None = None
    """The photo itself, where the file holds a copy."""
    is_ours: bool = False
    """Lobula stored it, so it has its own classes, state and action."""

    def __str__(self) -> str:
        file = f"{self.file.parent.name}/{self.file.name}"
        return file if self.subset is None else f"{self.names[0]} in {file}"


@dataclass
class Annotations:
    """Another tool's labels, of any number of classes."""

    labels: list[ForeignLabel] = field(default_factory=list)
    declared: dict[str, None] = field(default_factory=dict)
    """The classes that the data set lists, in its order."""
    aliases: dict[str, set[str]] = field(default_factory=dict)
    """The classes that a number or a colour stands for."""
    problems: list[str] = field(default_factory=list)
    """Why a file or a label was refused."""
    doubt: str = ""
    """Why the list of classes is not trusted, so that a class must be chosen by its number."""

    @property
    def classes(self) -> list[str]:
        """Those that have an outline somewhere."""
        used = {name for label in self.labels for name in label.classes if not is_background(name)}
        listed = [name for name in self.declared if name in used]
        return listed + sorted(used - self.declared.keys(), key=lambda name: (len(name), name))

    @property
    def only_boxed(self) -> list[str]:
        return sorted({name for label in self.labels for name in label.boxed} - set(self.classes))

    def alias(self, other_name: str, name: str) -> None:
        self.aliases.setdefault(other_name, set()).add(name)


def class_name(stated: object) -> str:
    """On one line, and with its accents as a keyboard types them. Raises `ValueError` for none."""
    shown = (" " if unicodedata.category(each) == "Cc" else each for each in str(stated))
    if stated is None or not (name := " ".join("".join(shown).split())):
        raise ValueError("a class without a name")
    return unicodedata.normalize("NFC", name)


@contextmanager
def refusing(subject: object, problems: list[str]) -> Iterator[None]:
    """End the block at whatever is wrong with one file or label, and note it by name."""
    try:
        yield
    except LobulaError as error:
        problems.append(str(error))
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        problems.append(f"{subject} is malformed: {cause}.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MOST_BYTES))
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except (ValueError, RecursionError) as error:
        raise LobulaError(f"{path} is not valid JSON: {error}.") from None


def stated_size(height: Any, width: Any) -> Size | None:
    """None where a file leaves it out, or gives 0."""
    rows, columns = int(float(height or 0)), int(float(width or 0))
    if rows == columns == 0:
        return None
    if not (rows > 0 and 0 < rows * columns <= MOST_PIXELS):
        raise ValueError(f"a picture of {width} × {height}")
    return rows, columns
