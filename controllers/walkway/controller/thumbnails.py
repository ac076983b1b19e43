"""Small copies of photos and of their labels, for the filmstrip."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from lobula.controllers.walkway.controller.autosaver import Autosaver
from lobula.controllers.walkway.method.masks import within
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.identity import stamp_of
from lobula.controllers.walkway.store.label import Label
from lobula.controllers.walkway.store.label_store import Photo
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import Image

THUMBNAIL_PX = 96

_KEPT, _WANTED = 500, 40


class Thumbnail(NamedTuple):
    """A photo and its label, at the same small size."""

    image: Image
    label: Label | None
    photo: Photo
    label_stamp: str

    def showing(self, label: Label | None) -> "Thumbnail":
        return self._replace(label=label and label.resized(*self.image.shape[:2]))


class Thumbnails:
    """Only those that were asked for last are read. `check` and `load` block on the disk."""

    def __init__(self, collection: Collection, autosaver: Autosaver) -> None:
        self.revision = 0
        self._collection, self._autosaver = collection, autosaver
        self._lock = threading.Lock()
        self._kept: OrderedDict[str, Thumbnail] = OrderedDict()
        self._wanted: list[str] = []
        self._outdated: set[str] = set()

    def get(self, name: str) -> Thumbnail | None:
        """None until it has been read."""
        with self._lock:
            self._wanted = [*(each for each in self._wanted[-_WANTED:] if each != name), name]
            return self._kept.get(name)

    def due(self) -> list[str]:
        """Those that are wanted, and are missing or outdated. The last was asked for last."""
        return [name for name in self._wanted if name not in self._kept or name in self._outdated]

    def check(self) -> None:
        """Notice the labels that have changed."""
        self._outdated = {
            name
            for name in self._wanted
            if (kept := self._kept.get(name)) and kept.label_stamp != self._label_stamp(kept.photo)
        }

    def load(self, name: str) -> None:
        """Raises `LobulaError`."""
        photo = self._collection.likely(name) or self._collection.photo(name)
        if (kept := self._kept.get(name)) and kept.photo == photo:
            image = kept.image
        else:
            image = within(read_photo(photo.path, THUMBNAIL_PX), THUMBNAIL_PX)
        thumbnail = Thumbnail(image, None, photo, self._label_stamp(photo))
        thumbnail = thumbnail.showing(self._autosaver.label(photo))
        with self._lock:
            self._kept[name] = thumbnail
            self._outdated.discard(name)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
            self.revision += 1

    def show(self, name: str, label: Label | None) -> None:
        """Until its stored label is read again."""
        with self._lock:
            if kept := self._kept.get(name):
                self._kept[name] = kept.showing(label)

    def forget(self, name: str) -> None:
        with self._lock:
            self._kept.pop(name, None)

    def __contains__(self, name: str) -> bool:
        return name in self._kept

    def _label_stamp(self, photo: Photo) -> str:
        return stamp_of(self._collection.store.path_of(photo.key))
