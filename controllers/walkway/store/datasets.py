"""What to train on: a data set's folders or a collection's labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.method.class_table import OTHER
from lobula.controllers.walkway.method.masks import ACTIONS, Mask
from lobula.controllers.walkway.method.objects import ClassImage
from lobula.controllers.walkway.store.classes import ClassList, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.fitting import PhotoFrame
from lobula.controllers.walkway.store.formats.legends import Legend, LegendFinder
from lobula.controllers.walkway.store.formats.matching import masks_by_photo
from lobula.controllers.walkway.store.label import ACCEPTED, Label
from lobula.controllers.walkway.store.label_store import LabelStore, Photo
from lobula.controllers.walkway.store.mask_files import WHITE, read_mask, read_values
from lobula.controllers.workspace import Workspace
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
    classes: Callable[[], ClassImage] | None = None
    legend: Mapping[int, str] = field(default_factory=dict)
    """The names of the values in `classes`."""


@dataclass(frozen=True)
class Examples:
    """The labelled photos of one folder or several."""

    labelled: list[Example]
    classes: ClassList = field(default_factory=ClassList)
    """What the class ids in the labels stand for."""
    walkable: frozenset[str] = frozenset({"walkway"})
    """The names of the classes that make up the walkway, in lower case."""

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        """Of one workspace. A photo that is in several parts counts once."""
        by_photo = {each.photo or id(each): each for part in parts for each in part.labelled}
        return replace(parts[0], labelled=list(by_photo.values()))


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {each.name.lower(): each for each in folder.iterdir() if each.is_dir()}
    except OSError as error:
        raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error


def _mask_for(photo: Path, path: Path, walkable: list[int]) -> Mask:
    """A mask of 0 and 255 shows the walkway, whatever classes are listed beside it."""
    values = read_values(path)
    if 0 in walkable or (walkable and not np.isin(values, (0, WHITE)).all()):
        return PhotoFrame.of(photo).fitted(np.isin(values, walkable))
    return PhotoFrame.of(photo).fitted(read_mask(path))


def _classes_for(photo: Path, path: Path, legend: Legend) -> ClassImage:
    values = read_values(path)
    if (unknown := values[~np.isin(values, [*legend.numbers, WHITE]) | (values > WHITE)]).size:
        raise LobulaError(f"{path.name} holds the value {unknown[0]}, which {legend.path} lacks.")
    return PhotoFrame.of(photo).fitted(values.astype(np.uint8))


def is_dataset(folder: Path) -> bool:
    return {"images", "masks"} <= _subfolders(folder).keys()


def from_dataset(folder: Path, walkable: Iterable[str] = (), all_classes: bool = False) -> Examples:
    """With `all_classes`, it must list its classes. `walkable` names those of the walkway."""
    parts, legend = _subfolders(folder), Legend()
    try:
        legend = LegendFinder().near(parts["masks"])
    except LobulaError:
        if all_classes:  # masks of the walkway alone need no list
            raise
    if all_classes and not legend.numbers:
        raise LobulaError(f"{folder} needs a file classes.txt, with the name of class N on line N.")
    names = frozenset(name.casefold() for name in walkable)
    numbers = legend.numbers if all_classes or len(legend.classes) > 1 else {}
    values = [value for value, name in numbers.items() if name.casefold() in names]
    photos = photos_in(parts["images"])
    masks = masks_by_photo(photos, photos_in(parts["masks"]))
    labelled = [
        Example(
            photo.name,
            photo,
            partial(_mask_for, photo, masks[photo.name], values),
            classes=partial(_classes_for, photo, masks[photo.name], legend),
            legend=numbers,
        )
        for photo in photos
        if photo.name in masks
    ]
    return Examples(labelled, walkable=names)


def is_sorted(folder: Path) -> bool:
    return any(name in _subfolders(folder) for action in ACTIONS for name in (action, action[0]))


def from_sorted_folders(folder: Path) -> Examples:
    parts, labelled = _subfolders(folder), []
    for action in ACTIONS:
        paths = [
            path for name in (action, action[0]) if name in parts for path in photos_in(parts[name])
        ]
        labelled += [Example(path.name, None, partial(read_mask, path), action) for path in paths]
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


def _stored_classes(store: LabelStore, photo: Photo, classes: ClassList) -> ClassImage:
    return _stored_label(store, photo, classes).classes


def _walkable_names(classes: ClassList) -> frozenset[str]:
    return frozenset(each.name.casefold() for each in classes if each.walkable)


def from_collection(collection: Collection, report: Report = unwatched) -> Examples:
    """What an accepted label leaves blank is of none of the classes."""
    classes, accepted = ClassStore(collection.workspace).read(), []
    legend = {0: OTHER} | {each.id: each.name for each in classes}
    for photo, (state, action) in collection.labelled(report):
        if state in ACCEPTED:
            stored = collection.store, photo, classes
            mask, label = partial(_stored_mask, *stored), partial(_stored_label, *stored)
            by_class = partial(_stored_classes, *stored)
            accepted.append(Example(photo.name, photo.path, mask, action, label, by_class, legend))
    return Examples(accepted, classes, _walkable_names(classes))


def from_folder(
    workspace: Workspace,
    folder: Path,
    walkable: Sequence[str] = (),
    all_classes: bool = False,
    report: Report = unwatched,
) -> Examples:
    """A data set's masks, sorted masks, or else the accepted labels of the folder's photos.

    Of a data set's classes, the walkway is those in `walkable`, or else as the workspace has it.
    """
    if is_dataset(folder):
        names = walkable or _walkable_names(ClassStore(workspace).read())
        examples = from_dataset(folder, names, all_classes)
    elif is_sorted(folder):
        examples = from_sorted_folders(folder)
    else:
        examples = from_collection(Collection(workspace, folder), report)
    if not examples.labelled:
        raise LobulaError(
            f"{folder} has no labelled photos. It needs the folders images and masks, masks in "
            "folders left, right and straight, or labels that you have accepted."
        )
    listed = {name.casefold() for name in examples.labelled[0].legend.values()}
    for name in walkable:
        if not is_dataset(folder) or name.casefold() not in listed:
            raise LobulaError(f"{folder} is no data set whose classes.txt lists '{name}'.")
    return examples
