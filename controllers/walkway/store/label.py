"""A label, and the PNG file that holds it."""

import json
import logging
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TypeVar

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.objects import (
    MOST_OBJECTS,
    ClassImage,
    Objects,
    looked_up,
    numbers_in,
    resampled,
)
from lobula.controllers.walkway.store.classes import MOST_CLASSES, WALKWAY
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
    CARRIED = "carried"
    UNSURE = "unsure"
    LOST = "lost"
    EDITED = "edited"
    DONE = "done"
    NO_WALKWAY = "no walkway"
    UNREADABLE = "unreadable"


ACCEPTED = (State.DONE, State.NO_WALKWAY)
DRAFTS = (State.CARRIED, State.UNSURE, State.LOST)
"""Of suggestions that were carried from another frame."""
SUGGESTIONS = (State.SUGGESTED, *DRAFTS)

Status = tuple[State, str]
"""A label's state and action."""


@dataclass(frozen=True, eq=False)
class Label:
    """The objects in a photo, each of one class, and which way to steer. It is never changed."""

    objects: Objects
    """Each pixel's object number, from 1, or 0 for none. At the photo's full size."""
    class_ids: tuple[int, ...]
    """Of object 1, object 2 and so on. An object may have no pixels left."""
    state: State
    action: str = ""
    imported: bool = False
    """And not edited since."""

    @staticmethod
    def of_mask(mask: Mask, state: State, action: str = "", class_id: int = WALKWAY) -> "Label":
        """With one object, or none if the mask is empty."""
        return Label(mask.astype(np.uint8), (class_id,) if mask.any() else (), state, action)

    @staticmethod
    def of_classes(classes: ClassImage, state: State) -> "Label":
        """With one object for each class that the image holds."""
        every_id = tuple(range(1, MOST_CLASSES + 1))
        return Label(classes, every_id, state).only(every_id)

    @staticmethod
    def of_objects(
        size: tuple[int, int], masks: Iterable[tuple[int, Mask]], state: State
    ) -> "Label":
        """From each object's class id and mask. A later object covers an earlier one."""
        objects, class_ids = np.zeros(size, np.uint16), []
        for number, (class_id, mask) in enumerate(masks, 1):
            if number > MOST_OBJECTS:
                raise LobulaError(f"A label holds up to {MOST_OBJECTS:,} objects.")
            objects[mask] = number
            class_ids.append(class_id)
        return Label(objects, tuple(class_ids), state).only(class_ids)

    @property
    def classes(self) -> ClassImage:
        """Each pixel's class id, or 0 for none."""
        return looked_up(self.objects, self.class_ids)

    def mask(self, class_ids: Container[int]) -> Mask:
        """Where any of these classes is."""
        return looked_up(self.objects, [each in class_ids for each in self.class_ids]).view(bool)

    def only(self, class_ids: Container[int]) -> "Label":
        """With the objects of these classes that have pixels, numbered anew without gaps."""
        numbers, kept = [0] * len(self.class_ids), []
        for number in numbers_in(self.objects):
            if (class_id := self.class_ids[number - 1]) in class_ids:
                kept.append(class_id)
                numbers[number - 1] = len(kept)
        return replace(self, objects=looked_up(self.objects, numbers), class_ids=tuple(kept))

    @property
    def status(self) -> Status:
        return self.state, self.action

    def resized(self, height: int, width: int) -> "Label":
        return replace(self, objects=resampled(self.objects, height, width))

    def turned(self, orientation: int) -> "Label":
        """For its picture, turned as an EXIF orientation asks."""
        objects = np.ascontiguousarray(turned(self.objects, orientation))
        return replace(self, objects=objects, action=_turned_action(self.action, orientation))


def _turned_action(action: str, orientation: int) -> str:
    return _IN_A_MIRROR.get(action, action) if orientation in MIRRORED else action


def are_alike(one: Label | None, other: Label | None) -> bool:
    if one is None or other is None:
        return one is other
    same_facts = (one.status, one.imported) == (other.status, other.imported)
    same_classes = one.class_ids == other.class_ids
    return same_facts and same_classes and np.array_equal(one.objects, other.objects)


def is_suggestion(label: Label | None) -> bool:
    """Whether a model made it, and no user has touched it. Then it is nobody's work."""
    return label is not None and label.state in SUGGESTIONS


def gives_way(stored: Label | None, new: Label) -> bool:
    """Whether an import or a suggestion may replace it. An import that went wrong can be redone."""
    if stored is None or is_suggestion(stored):
        return True
    return stored.imported and not is_suggestion(new)


def facts_of(name: str, file: PIL.Image.Image) -> tuple[State, str, bool]:
    """Raises `KeyError`, `TypeError` or `ValueError` for a file that is no label of ours."""
    facts = json.loads(file.info["lobula"])
    if facts["version"] > VERSION:
        raise LobulaError(f"The label of {name} is from a newer Lobula.")
    return State(facts["state"]), facts["action"], facts.get("imported", False)


def read_label(path: Path, name: str) -> Label | None:
    """None if the file is missing or damaged. `name` is its photo's, for messages."""
    return _read(path, name, lambda file: _label_in(file, name))


def read_status(path: Path, name: str, orientation: int = 1) -> Status | None:
    """As `read_label`, from the file's header alone."""
    if (facts := _read(path, name, lambda file: facts_of(name, file))) is None:
        return None
    state, action, _ = facts
    return state, _turned_action(action, orientation)


def write_label(path: Path, name: str, label: Label) -> None:
    """All of a label is one file, which is replaced whole or not at all."""
    facts = {
        "version": VERSION,
        "state": label.state.value,
        "action": label.action,
        "imported": label.imported,
        "classes": label.class_ids,
        "photo": name,
    }
    (info := PngInfo()).add_text("lobula", json.dumps(facts))
    pixels = label.objects > 0 if len(label.class_ids) <= 1 else label.objects
    with replacing(path) as draft:
        PIL.Image.fromarray(pixels).save(draft, "PNG", pnginfo=info, compress_level=3)


def _label_in(file: PIL.Image.Image, name: str) -> Label:
    state, action, imported = facts_of(name, file)
    objects, facts = np.asarray(file), json.loads(file.info["lobula"])
    if objects.dtype == bool:  # Pillow's true is 255
        objects = np.minimum(objects.view(np.uint8), 1)
    if facts["version"] == 1:  # it knew no other class
        return replace(Label.of_mask(objects > 0, state, action), imported=imported)
    class_ids = tuple(facts["classes"])
    are_ids = all(each in range(1, MOST_CLASSES + 1) for each in class_ids)
    if not are_ids or objects.ndim != 2 or objects.max() > len(class_ids):
        raise ValueError("an object has no class")
    return Label(objects, class_ids, state, action, imported)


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
