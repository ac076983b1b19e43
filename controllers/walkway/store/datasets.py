"""What to train on: a data set's folders or a collection's labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.method.masks import ACTIONS, Mask
from lobula.controllers.walkway.store.classes import ClassList, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.fitting import PhotoFrame
from lobula.controllers.walkway.store.formats.matching import masks_by_photo
from lobula.controllers.walkway.store.label import ACCEPTED, Label
from lobula.controllers.walkway.store.label_store import LabelStore, Photo
from lobula.controllers.walkway.store.mask_files import read_mask
from lobula.drivers.cameras.photos import photos_in
from lobula.drivers.errors import LobulaError


@dataclass(frozen=True)
class Example:
    """A mask that is read when it is wanted, with its photo and action."""

    name: str
    photo: Path | None
    mask: Callable[[], Mask]
    """Of the walkable classes."""
    action: str = ""
    label: Callable[[], Label] | None = None
    """With every class that is in use. Only a collection's examples have it."""


@dataclass(frozen=True)
class Examples:
    """A data set: the labelled photos, and the rest."""

    labelled: list[Example]
    unlabelled: list[Path] = field(default_factory=list)
    classes: ClassList = field(default_factory=ClassList)
    """What the class ids in the labels stand for."""


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {each.name.lower(): each for each in folder.iterdir() if each.is_dir()}
    except OSError as error:
        raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error


def _mask_for(photo: Path, path: Path) -> Mask:
    return PhotoFrame.of(photo).fitted(read_mask(path))


def from_dataset(folder: Path) -> Examples:
    parts = _subfolders(folder)
    if not {"images", "masks"} <= parts.keys():
        raise LobulaError(f"{folder} is no data set: it needs the folders images and masks.")
    photos = photos_in(parts["images"])
    masks = masks_by_photo(photos, photos_in(parts["masks"]))
    labelled = [
        Example(photo.name, photo, partial(_mask_for, photo, masks[photo.name]))
        for photo in photos
        if photo.name in masks
    ]
    return Examples(labelled, [photo for photo in photos if photo.name not in masks])


def from_sorted_folders(folder: Path) -> Examples:
    parts, labelled = _subfolders(folder), []
    for action in ACTIONS:
        paths = [
            path for name in (action, action[0]) if name in parts for path in photos_in(parts[name])
        ]
        labelled += [Example(path.name, None, partial(read_mask, path), action) for path in paths]
    if not labelled:
        raise LobulaError(
            f"{folder} needs masks in folders left, right and straight, or l, r and s."
        )
    return Examples(labelled)


def _stored_label(store: LabelStore, photo: Photo, classes: ClassList) -> Label:
    """Ask for it after reading the photo, since it is refused for one that has been replaced."""
    photo.check()
    label = store.read(photo)
    if label is None or label.state not in ACCEPTED:
        raise LobulaError(f"The accepted label of {photo.name} is gone.")
    return label.only(classes.ids)


def _stored_mask(store: LabelStore, photo: Photo, classes: ClassList) -> Mask:
    return _stored_label(store, photo, classes).mask(classes.walkable_ids)


def from_collection(collection: Collection, report: Report = unwatched) -> Examples:
    classes, accepted = ClassStore(collection.workspace).read(), []
    for photo, (state, action) in collection.labelled(report):
        if state in ACCEPTED:
            mask = partial(_stored_mask, collection.store, photo, classes)
            label = partial(_stored_label, collection.store, photo, classes)
            accepted.append(Example(photo.name, photo.path, mask, action, label))
    names = {example.name for example in accepted}
    unlabelled = [collection.folder / name for name in collection.names if name not in names]
    return Examples(accepted, unlabelled, classes)
