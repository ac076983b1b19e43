"""The workspace's labels, each filed under its picture. Any number of programs may share them."""

import contextlib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.walkway.store.identity import Picture, opposite, stamp_of
from lobula.controllers.walkway.store.label import (
    Label,
    Status,
    are_alike,
    is_suggestion,
    read_label,
    read_status,
    write_label,
)
from lobula.controllers.walkway.store.locking import locked
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp


class LabelConflict(LobulaError):
    """The stored label is not the one that the writer last saw."""

    def __init__(self, name: str) -> None:
        super().__init__(f"The label of {name} was changed in another window or command.")


class PhotoChanged(LobulaError):
    """A file is no longer as it was when its picture was identified."""


@dataclass(frozen=True)
class Photo:
    """A file as it was at one moment, and where the label of its picture is filed."""

    name: str
    """In its collection, such as `train/1.jpg`."""
    path: Path
    stamp: str
    picture: Picture
    key: str
    """Copies of a picture have the same key, and so share one label."""
    unmoved: Path | None = None
    """Its label of version 1, where the workspace could not be written to."""

    def check(self) -> None:
        """Call it after reading the file, to be sure that what was read is this picture."""
        if stamp_of(self.path) != self.stamp:
            raise PhotoChanged(f"{self.path.name} changed while it was in use. Try again.")

    def upright(self, filed: Label | None) -> Label | None:
        return filed and filed.turned(self.picture.orientation)

    def as_filed(self, upright: Label | None) -> Label | None:
        """Labels are filed for the pixels behind the digest, so that they turn with the photo."""
        return upright and upright.turned(opposite(self.picture.orientation))


class LabelStore:
    """Every method blocks on the disk, and raises `LobulaError` when that fails."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.folder / Place.LABELS / "by-picture"
        self._refused = workspace.folder / Place.REFUSED_LABELS

    def key_for(self, picture: Picture, place: str) -> str:
        """`place` names the file. It matters only where a copy keeps a label of its own."""
        own = _own_key(picture, place)
        return own if self.path_of(own).exists() else picture.digest

    def path_of(self, key: str) -> Path:
        return self.folder / f"{key}.png"

    def status(self, photo: Photo) -> Status | None:
        if photo.unmoved and (status := read_status(photo.unmoved, photo.path.name)):
            return status
        return read_status(self.path_of(photo.key), photo.path.name, photo.picture.orientation)

    def read(self, photo: Photo) -> Label | None:
        """Upright."""
        if photo.unmoved and (label := read_label(photo.unmoved, photo.path.name)):
            return label
        return photo.upright(read_label(self.path_of(photo.key), photo.path.name))

    def replace(self, photo: Photo, seen: Label | None, label: Label | None) -> None:
        """Put `label` in the place of `seen`, or raise `LabelConflict` if that is not stored.

        A suggestion is nobody's work, so one that has come or gone meanwhile does not count.
        """
        path, name = self.path_of(photo.key), photo.path.name
        with self._locked(photo.picture):
            stored = self.read(photo)
            is_free = is_suggestion(stored) or (stored is None and is_suggestion(seen))
            if not (is_free or are_alike(stored, seen)):
                raise LabelConflict(name)
            if photo.unmoved and photo.unmoved.exists() and path.exists():
                raise LabelConflict(name)  # a copy's label, which the unmoved one has been hiding
            if filed := photo.as_filed(label):
                _keep_if_damaged(path, stored)
                write_label(path, name, filed)
            elif stored:
                path.unlink(missing_ok=True)
            if photo.unmoved:
                photo.unmoved.unlink(missing_ok=True)

    def move_in(self, source: Path, picture: Picture, place: str) -> None:
        """File an upright label, and only then remove it. A kill leaves it in one place or both.

        If a copy of the picture has another label, each keeps its own.
        """
        with self._locked(picture):
            if (label := read_label(source, source.stem)) is None:
                return  # another program came first
            label = label.turned(opposite(picture.orientation))
            for key in (self.key_for(picture, place), _own_key(picture, place)):
                if (stored := read_label(path := self.path_of(key), source.stem)) is None:
                    _keep_if_damaged(path, stored)
                    write_label(path, source.stem, stored := label)
                if are_alike(stored, label):
                    source.unlink()
                    return

    def keep_refused(self, photo: Photo, label: Label) -> Path:
        """Keep an edit that met a `LabelConflict`, as a file that can be imported."""
        path = self._refused / f"{timestamp()}-{os.getpid()}" / f"{photo.path.name}.png"
        write_label(path, photo.path.name, label)
        return path

    def _locked(self, picture: Picture) -> contextlib.AbstractContextManager[None]:
        # With sixteen locks, a program that writes without pause does not starve another.
        return locked(self.folder / f".{picture.digest[0]}.lock")


def _own_key(picture: Picture, place: str) -> str:
    return f"{picture.digest}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:10]}"


def _keep_if_damaged(path: Path, readable: Label | None) -> None:
    if readable is None and path.exists():
        path.replace(f"{path}.damaged")
