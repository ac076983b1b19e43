"""What to train on: a data set's folders or a collection's labels, split by sequence."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.collection import Collection
from lobula.controllers.walkway.formats.matching import aligned, by_name_or_stem
from lobula.controllers.walkway.label import ACCEPTED
from lobula.controllers.walkway.masks import ACTIONS, Mask, read_mask
from lobula.controllers.walkway.store import LabelStore, Photo
from lobula.drivers.cameras.photos import photos_in
from lobula.drivers.errors import LobulaError

Item = TypeVar("Item")

_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Example:
    name: str
    photo: Path | None
    mask: Callable[[], Mask]
    action: str = ""


@dataclass(frozen=True)
class Examples:
    labelled: list[Example]
    unlabelled: list[Path] = field(default_factory=list)


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {each.name.lower(): each for each in folder.iterdir() if each.is_dir()}
    except OSError as error:
        raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error


def _mask_for(photo: Path, path: Path) -> Mask:
    return aligned(lambda _size: read_mask(path), photo)


def from_dataset(folder: Path) -> Examples:
    parts = _subfolders(folder)
    if not {"images", "masks"} <= parts.keys():
        raise LobulaError(f"{folder} is no data set: it needs the folders images and masks.")
    photos = photos_in(parts["images"])
    masks, unclear = by_name_or_stem(
        [each.name for each in photos], {each.stem: each for each in photos_in(parts["masks"])}
    )
    if unclear:
        raise LobulaError(
            f"Several photos are called {unclear[0]}. Name their masks as in a.jpg.png."
        )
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


def _stored_mask(store: LabelStore, photo: Photo) -> Mask:
    """Ask for it after reading the photo, since it is refused for one that has been replaced."""
    photo.check()
    label = store.read(photo)
    if label is None or label.state not in ACCEPTED:
        raise LobulaError(f"The accepted label of {photo.path.name} is gone.")
    return label.mask


def from_collection(collection: Collection, report: Report = unwatched) -> Examples:
    accepted = [
        Example(photo.path.name, photo.path, partial(_stored_mask, collection.store, photo), action)
        for photo, (state, action) in collection.labelled(report)
        if state in ACCEPTED
    ]
    names = {example.name for example in accepted}
    return Examples(
        accepted, [collection.folder / name for name in collection.names if name not in names]
    )


def _sequence(name: str) -> str:
    """A name without its last number. A long number is a time, and its first digits are the day."""
    stem = Path(name).stem
    return stem[:8] if re.match(r"\d{12}", stem) else re.sub(r"\d+\D*$", "", stem)


def held_out(names: Sequence[str]) -> list[bool]:
    """About a fifth: whole sequences where there are enough, else the end of each.

    Neighbouring frames look alike, so a split at random would flatter the model.
    """
    sequences = [_sequence(name) for name in names]
    sizes, wanted = Counter(sequences), len(names) * _HELD_OUT_SHARE
    chosen, count = set(), 0
    for sequence in reversed(sizes):
        if count < wanted and count + sizes[sequence] <= 1.7 * wanted:
            chosen.add(sequence)
            count += sizes[sequence]
    if count >= wanted / 2:
        return [sequence in chosen for sequence in sequences]
    places = {sequence: itertools.count(1) for sequence in sizes}
    return [next(places[each]) > max(sizes[each] * (1 - _HELD_OUT_SHARE), 1) for each in sequences]


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    return (
        list(items) if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
    )
