"""A folder of photos, and its labels in the workspace. The folder itself is never written to."""

import contextlib
import hashlib
import logging
import os
from pathlib import Path

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store import migration
from lobula.controllers.walkway.store.formats.labelme import embedded_photos
from lobula.controllers.walkway.store.identity import Picture, PictureIndex
from lobula.controllers.walkway.store.label import Label, State, Status, gives_way, read_status
from lobula.controllers.walkway.store.label_store import LabelStore, Photo
from lobula.controllers.walkway.store.layout import find_photos
from lobula.controllers.walkway.store.sources import folder_of, photos_folder
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.cameras.photos import photos_in
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import write_bytes

_log = logging.getLogger(__name__)


class Collection:
    """Every method blocks on the disk, and raises `LobulaError` when that fails."""

    def __init__(self, workspace: Workspace, folder: Path, as_given: bool = False) -> None:
        """No photo is read yet. With `as_given`, the folder never stands for its `images`."""
        try:
            self.root = folder = folder.expanduser().resolve()
            if as_given:
                self.folder, self.names = folder, [path.name for path in photos_in(folder)]
            else:
                self.folder, self.names = find_photos(folder)
        except OSError as error:
            raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error
        self.workspace, self.store = workspace, LabelStore(workspace)
        self.title = migration.title_of(self.folder)
        self.is_ours = self.folder.is_relative_to((workspace.folder / Place.WALKWAY).resolve())
        self.old_home = migration.old_home(workspace, self.folder)
        self._place = migration.place_of(workspace, self.folder)
        self._old_names = {path.stem for path in self.old_home.glob("[!.]*.png")}
        self._dates = migration.PhotoDates(self.folder, self.names)
        self._doubted: set[str] = set()
        index = workspace.folder / Place.PICTURE_INDEXES / f"{self.old_home.name}.json"
        self._index = PictureIndex(self.folder, index)
        self._seen: dict[str, tuple[Photo, Label | None]] = {}

    @property
    def source(self) -> Path:
        """What opens it again: the folder as it was given, unless the photos lie elsewhere."""
        return self.root if self.folder.is_relative_to(self.root) else self.folder

    @property
    def doubts(self) -> str:
        """What to tell the user of the old labels that were not taken up. It never blocks."""
        if not self._doubted:
            return ""
        return (
            f"Labels left out because their photos have changed since: {len(self._doubted)}. "
            f"Import those that still fit from {self.old_home}."
        )

    def photo(self, name: str, afresh: bool = False) -> Photo:
        """Identifies its picture, and takes up its old label. Raises `UnreadableImage`."""
        stamp, picture = self._index.read(name, afresh)
        unmoved = self._take_up(name, picture) if name in self._old_names else None
        return Photo(name, self.folder / name, stamp, picture, self._key(name, picture), unmoved)

    def likely(self, name: str) -> Photo | None:
        """As `photo`, if that is known without reading the file. It is good enough to show."""
        if name in self._old_names or not (entry := self._index.likely(name)):
            return None
        return Photo(name, self.folder / name, *entry, self._key(name, entry[1]))

    def status(self, photo: Photo) -> Status | None:
        try:
            status = self.store.status(photo)
        except LobulaError as error:
            _log.warning("%s", error)
            status = State.UNREADABLE, ""
        if status:
            self._doubted.discard(photo.name)
        return status

    def old_status(self, name: str) -> Status | None:
        """Of an old label that will most likely be taken up when its photo is read."""
        with contextlib.suppress(LobulaError):
            if self._may_take_up(name):
                return read_status(self.old_home / f"{name}.png", name)
        return None

    def labelled(self, report: Report = unwatched) -> list[tuple[Photo, Status]]:
        """The photos that have a label. Each has been read, so none is taken for another."""
        self.migrate_workspace(report)
        found, count = [], len(self.names)
        try:
            for place, name in enumerate(self.names):
                report(Progress(place, count, f"Looking at photo {place + 1} of {count}"))
                if (likely := self.likely(name)) and not self.store.path_of(likely.key).exists():
                    continue
                with contextlib.suppress(UnreadableImage):
                    if status := self.status(photo := self.photo(name)):
                        found.append((photo, status))
        finally:
            self.save_index()
        if self.doubts:
            _log.warning("%s", self.doubts)
        return found

    def states(self) -> dict[str, Status]:
        return {photo.name: status for photo, status in self.labelled()}

    def label(self, name: str) -> Label | None:
        """Of the upright photo. The next `save` may replace it."""
        label = self.store.read(photo := self.photo(name))
        self._seen = {name: (photo, label)}
        return label

    def save(self, name: str, label: Label | None) -> None:
        """Raises `LabelConflict` unless its label is the last one read or saved here."""
        photo, seen = self._seen.get(name) or (self.photo(name), None)
        photo.check()
        self.store.replace(photo, seen, label)
        self._seen = {name: (photo, label)}

    def adopt(self, name: str, label: Label) -> bool:
        """Save an imported or suggested label, unless the photo has the user's own."""
        if is_free := gives_way(self.label(name), label):
            self.save(name, label)
        return is_free

    def save_index(self) -> None:
        self._index.save(self.names)

    def migrate_workspace(self, report: Report = unwatched) -> int:
        """Take up every old label whose photo is within reach, before that can be renamed.

        Returns how many it moved.
        """
        count = 0
        for folder in migration.folders_to_migrate(self.workspace):
            with contextlib.suppress(LobulaError):
                is_this = folder == self.folder
                collection = self if is_this else Collection(self.workspace, folder, as_given=True)
                count += collection._migrate(report)
        return count

    def _migrate(self, report: Report) -> int:
        names = list(filter(self._may_take_up, self.names))
        for place, name in enumerate(names):
            report(Progress(place, len(names), f"Upgrading the labels of {self.title}"))
            with contextlib.suppress(UnreadableImage):
                if self.photo(name).unmoved:
                    break  # the workspace cannot be written to
        self.save_index()
        return len(set(names) - self._old_names)

    def _key(self, name: str, picture: Picture) -> str:
        return self.store.key_for(picture, f"{self._place}/{name}")

    def _may_take_up(self, name: str) -> bool:
        if name not in self._old_names:
            return False
        if self.is_ours:  # Lobula never replaces these, so a later date means a copied workspace
            return True
        try:
            return not self._dates.is_replaced_since(name, self.old_home / f"{name}.png")
        except OSError:
            return False

    def _take_up(self, name: str, picture: Picture) -> Path | None:
        """Returns the old label if it is this photo's, but has to be read where it lies."""
        old = self.old_home / f"{name}.png"
        try:
            if self._may_take_up(name) and migration.has_size_of(picture, old):
                self.store.move_in(old, picture, f"{self._place}/{name}")
        except LobulaError:
            return old
        if read_status(old, name):
            self._doubted.add(name)
        else:
            self._old_names.discard(name)
        return None


def open_collection(workspace: Workspace, source: Path, report: Report = unwatched) -> Collection:
    """Of a folder, a photo's folder, or the frames of a video or recording.

    Where a folder holds only labelme files, the photos in those are unpacked into the workspace.
    """
    collection = Collection(workspace, folder_of(workspace, source, report))
    if collection.names:
        return collection
    root = collection.root
    place = hashlib.sha256(os.fsencode(root)).hexdigest()[:10]
    folder = photos_folder(workspace) / place / root.name
    for name, content in embedded_photos(root, report):
        if not ((path := folder / name).exists() and path.read_bytes() == content):
            write_bytes(path, content)
    if folder.exists():
        collection = Collection(workspace, folder)
        collection.root = root
    return collection
