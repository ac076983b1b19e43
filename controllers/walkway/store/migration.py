"""Labels of version 1, which were filed under their photo's path."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from PIL.PngImagePlugin import PngImageFile

from lobula.controllers.walkway.store.identity import Picture
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place

_CLOCK_STEP_NS = 10**9


def title_of(folder: Path) -> str:
    return folder.parent.name if folder.name.lower() == "images" else folder.name


def place_of(workspace: Workspace, folder: Path) -> str:
    """One of our own is known by its place in the workspace, so that the workspace can be moved."""
    ours = (workspace.folder / Place.WALKWAY).resolve()
    return folder.relative_to(ours).as_posix() if folder.is_relative_to(ours) else str(folder)


def old_home(workspace: Workspace, folder: Path) -> Path:
    """Where the labels of a folder of photos were kept, each as its photo's name plus `.png`."""
    digest = hashlib.sha256(place_of(workspace, folder).encode(errors="replace")).hexdigest()[:10]
    readable = re.sub(r"[^-\w]", "_", title_of(folder))[:40]
    return workspace.folder / Place.LABELS / f"{readable}-{digest}"


def folders_to_migrate(workspace: Workspace) -> Iterator[Path]:
    """The folders of photos that still have old labels, and are within reach."""
    for folder in folders_once_labelled(workspace):
        if any(old_home(workspace, folder).glob("[!.]*.png")):
            yield folder


def folders_once_labelled(workspace: Workspace) -> Iterator[Path]:
    """Those that had labels of version 1, and are within reach."""
    ours = (workspace.folder / Place.WALKWAY).resolve()
    for note in sorted(ours.glob("labels/*/photos.txt")):
        with contextlib.suppress(OSError, ValueError):
            noted = note.read_text(encoding="utf-8").removesuffix("\n")
            within = PureWindowsPath(noted).as_posix().rpartition("/walkway/photos/")[2]
            for folder in (Path(noted), ours / "photos" / within):
                is_its_home = old_home(workspace, folder).name == note.parent.name
                if is_its_home and folder.is_dir():
                    yield folder
                    break


class PhotoDates:
    """What the dates in a folder of photos tell of those that were replaced."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._folder, self._names = folder, names

    def is_replaced_since(self, name: str, label: Path) -> bool:
        """Whether another photo may have taken the name since it was labelled. Raises `OSError`."""
        status, labelled_ns = (self._folder / name).stat(), label.stat().st_mtime_ns
        if os.name != "posix":
            return status.st_mtime_ns > labelled_ns
        # A camera's clock may be ahead, but ours sets the time of the last change of any kind.
        if status.st_ctime_ns <= labelled_ns:
            return False
        # Renaming keeps a photo's date, and marks its folder. Restoring a backup changes them all.
        is_renamed = self._folder.stat().st_mtime_ns >= status.st_ctime_ns - _CLOCK_STEP_NS
        return status.st_mtime_ns > labelled_ns or (is_renamed and self._oldest_ns <= labelled_ns)

    @cached_property
    def _oldest_ns(self) -> int:
        paths = (self._folder / name for name in self._names)
        return min(path.stat().st_ctime_ns for path in paths if path.exists())


def has_size_of(picture: Picture, label: Path) -> bool:
    try:
        with PngImageFile(label) as file:
            return file.size == (picture.width, picture.height)
    except (OSError, SyntaxError, ValueError):
        return False
