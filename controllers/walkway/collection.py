"""A folder of photos, and its labels in the workspace. The folder itself is never written to."""

import contextlib
import hashlib
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from controllers.walkway.masks import Mask
from controllers.workspace import Workspace
from drivers.cameras.photos import photos_in
from drivers.errors import LobulaError
from drivers.files import replacing, write_text

VERSION = 1

_log = logging.getLogger(__name__)


class _Damaged(Exception):
    pass


class State(Enum):
    UNTOUCHED = "untouched"
    SUGGESTED = "suggested"
    EDITED = "edited"
    DONE = "done"
    NO_WALKWAY = "no walkway"
    UNREADABLE = "unreadable"


ACCEPTED = (State.DONE, State.NO_WALKWAY)


@dataclass(frozen=True, eq=False)
class Label:
    mask: Mask
    """Of the upright photo, at its full size."""
    state: State
    action: str = ""
    imported: bool = False
    """And not edited since."""


def gives_way(label: Label | None) -> bool:
    """Whether an import may replace it. So one that took the wrong class can be done again."""
    return label is None or label.imported


def facts_of(name: str, file: PIL.Image.Image) -> tuple[State, str, bool]:
    """Raises `KeyError`, `TypeError` or `ValueError` for a file that is no label of ours."""
    facts = json.loads(file.info["lobula"])
    if facts["version"] > VERSION:
        raise LobulaError(f"The label of {name} is from a newer Lobula.")
    return State(facts["state"]), facts["action"], facts["imported"]


def walkway_folder(workspace: Workspace) -> Path:
    return workspace.folder / "walkway"


class Collection:
    """Every method blocks on the disk, and raises `LobulaError` when that fails."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        """A data set or a DonkeyCar tub stands for its `images` folder."""
        try:
            folder = folder.expanduser().resolve()
            inner = (
                each for each in folder.iterdir() if each.name.lower() == "images" and each.is_dir()
            )
            self.folder = next(inner, folder)
            self.names = [path.name for path in photos_in(self.folder)]
        except OSError as error:
            raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error
        self.title = (
            self.folder.parent.name if self.folder.name.lower() == "images" else self.folder.name
        )
        # One of our own is known by its place in the workspace, so that the workspace can be moved.
        ours = walkway_folder(workspace).resolve()
        self.is_ours = self.folder.is_relative_to(ours)
        place = self.folder.relative_to(ours).as_posix() if self.is_ours else str(self.folder)
        digest = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:10]
        readable = re.sub(r"[^-\w]", "_", self.title)[:40]
        self.home = walkway_folder(workspace) / "labels" / f"{readable}-{digest}"

    def states(self) -> dict[str, tuple[State, str]]:
        """And actions, of the photos that have a label. Only the files' headers are read."""
        stored = {path.name for path in self.home.glob("*.png")}
        states = {}
        for name in (name for name in self.names if f"{name}.png" in stored):
            try:
                with self._opened(name) as file:
                    states[name] = facts_of(name, file)[:2]
            except _Damaged:
                pass
            except LobulaError as error:
                _log.warning("%s", error)
                states[name] = State.UNREADABLE, ""
        return states

    def label(self, name: str) -> Label | None:
        with contextlib.suppress(_Damaged):
            if self._path(name).exists():
                with self._opened(name) as file:
                    return Label(np.asarray(file).view(np.uint8) > 0, *facts_of(name, file))
        return None

    def save(self, name: str, label: Label | None) -> None:
        """The mask and its state are one file, which is replaced whole or not at all."""
        if label is None:
            try:
                self._path(name).unlink(missing_ok=True)
            except OSError as error:
                raise LobulaError(
                    f"The label of {name} cannot be removed: {error.strerror}."
                ) from error
            return
        if not (note := self.home / "photos.txt").exists():
            write_text(note, f"{self.folder}\n".encode(errors="replace").decode())
        facts = {
            "version": VERSION,
            "state": label.state.value,
            "action": label.action,
            "imported": label.imported,
        }
        (info := PngInfo()).add_text("lobula", json.dumps(facts))
        with replacing(self._path(name)) as draft:
            PIL.Image.fromarray(label.mask).save(draft, "PNG", pnginfo=info, compress_level=3)

    def _path(self, name: str) -> Path:
        return (
            self.home / f"{name}.png"
        )  # with the photo's suffix, since a.jpg may lie beside a.png

    @contextlib.contextmanager
    def _opened(self, name: str) -> Iterator[PIL.Image.Image]:
        """A damaged file is set aside, so that the photo can be labelled again."""
        path = self._path(name)
        try:
            with PIL.Image.open(path) as file:
                yield file
        except (OSError, KeyError, TypeError, ValueError, SyntaxError) as error:
            if getattr(error, "errno", None):  # the disk's fault, and not the file's
                raise LobulaError(f"The label of {name} cannot be read: {error}") from error
            _log.warning("The label of %s is damaged, and is kept as %s.damaged.", name, path)
            with contextlib.suppress(OSError):
                path.replace(f"{path}.damaged")
            raise _Damaged from error
