"""A label, and the PNG file that holds it."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TypeVar

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.identity import MIRRORED, turned
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing

VERSION = 2

Found = TypeVar("Found")

_IN_A_MIRROR = {"left": "right", "right": "left"}
_log = logging.getLogger(__name__)


class State(Enum):
    """How far the labelling of a photo has come."""

    UNTOUCHED = "untouched"
    SUGGESTED = "suggested"
    EDITED = "edited"
    DONE = "done"
    NO_WALKWAY = "no walkway"
    UNREADABLE = "unreadable"


ACCEPTED = (State.DONE, State.NO_WALKWAY)

Status = tuple[State, str]
"""A label's state and action."""


@dataclass(frozen=True, eq=False)
class Label:
    """Where the walkway is in a photo, and which way to steer."""

    mask: Mask
    """At the photo's full size."""
    state: State
    action: str = ""
    imported: bool = False
    """And not edited since."""

    @property
    def status(self) -> Status:
        return self.state, self.action

    def turned(self, orientation: int) -> "Label":
        """For its picture, turned as an EXIF orientation asks."""
        action = self.action
        if orientation in MIRRORED:
            action = _IN_A_MIRROR.get(action, action)
        mask = np.ascontiguousarray(turned(self.mask, orientation))
        return replace(self, mask=mask, action=action)


def are_alike(one: Label | None, other: Label | None) -> bool:
    if one is None or other is None:
        return one is other
    same_facts = (one.status, one.imported) == (other.status, other.imported)
    return same_facts and np.array_equal(one.mask, other.mask)


def gives_way(label: Label | None) -> bool:
    """Whether an import may replace it. So one that took the wrong class can be done again."""
    return label is None or label.imported


def facts_of(name: str, file: PIL.Image.Image) -> tuple[State, str, bool]:
    """Raises `KeyError`, `TypeError` or `ValueError` for a file that is no label of ours."""
    facts = json.loads(file.info["lobula"])
    if facts["version"] > VERSION:
        raise LobulaError(f"The label of {name} is from a newer Lobula.")
    return State(facts["state"]), facts["action"], facts.get("imported", False)


def read_label(path: Path, name: str) -> Label | None:
    """None if the file is missing or damaged. `name` is its photo's, for messages."""
    return _read(
        path, name, lambda file: Label(np.asarray(file).view(np.uint8) > 0, *facts_of(name, file))
    )


def read_status(path: Path, name: str, orientation: int = 1) -> Status | None:
    """As `read_label`, from the file's header alone."""
    if (facts := _read(path, name, lambda file: facts_of(name, file))) is None:
        return None
    state, action, _ = facts
    return state, _IN_A_MIRROR.get(action, action) if orientation in MIRRORED else action


def write_label(path: Path, name: str, label: Label) -> None:
    """The mask and its state are one file, which is replaced whole or not at all."""
    facts = {
        "version": VERSION,
        "state": label.state.value,
        "action": label.action,
        "imported": label.imported,
        "photo": name,
    }
    (info := PngInfo()).add_text("lobula", json.dumps(facts))
    with replacing(path) as draft:
        PIL.Image.fromarray(label.mask).save(draft, "PNG", pnginfo=info, compress_level=3)


def _read(path: Path, name: str, take: Callable[[PIL.Image.Image], Found]) -> Found | None:
    try:
        with PngImageFile(path) as file:
            return take(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, KeyError, TypeError, ValueError, SyntaxError) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the file's
            raise LobulaError(f"The label of {name} cannot be read: {error}") from error
        _log.warning("The label of %s is damaged: %s", name, path)
        return None
