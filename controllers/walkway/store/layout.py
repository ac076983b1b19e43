"""Where data sets keep their photos and their labels, by the names that other tools use."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lobula.drivers.cameras.photos import is_photo, reading_order
from lobula.drivers.errors import LobulaError

DEEPEST_FOLDER = 8
MOST_FILES = 1_000_000

_PHOTO_FOLDER = re.compile(r"(.*[-_ ])?(images?|imgs?|photos)|jpegimages", re.IGNORECASE)
_LABEL_FOLDER = re.compile(
    r"(.*[-_ ])?(masks?|labels?|annotations?|ann|gt)|(train|val|test)annot|segmentationclass(png)?",
    re.IGNORECASE,
)
_DERIVED_FOLDER = re.compile(
    r"\..*|__macosx|imagesets|panoptic_.*|segmentationobject.*|segmentationclassnpy"
    r"|(.*segmentation.*|annotations)?visualization",
    re.IGNORECASE,
)
_MASK_MARK = re.compile(r"^mask[-_]|[-_. ](masks?|labels?|gt|seg|segmentation)$", re.IGNORECASE)
_SPLIT = re.compile(
    r"(train|val|test)(ing|id|idation)?\d*(annot|[-_ ](images?|imgs?|masks?|labels?))?",
    re.IGNORECASE,
)


class FolderListing(NamedTuple):
    """What lies directly in a folder, without hidden files, previews and other by-products."""

    folder: Path
    files: list[Path]
    folders: list[Path]


def is_photo_folder(name: str) -> bool:
    return bool(_PHOTO_FOLDER.fullmatch(name))


def is_label_folder(name: str) -> bool:
    return bool(_LABEL_FOLDER.fullmatch(name))


def is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name))


def split_of(folder: Path) -> str:
    """`train`, `val` or `test`, by the innermost part of the path that names one, or empty."""
    found = (_SPLIT.fullmatch(part) for part in reversed(folder.parts))
    return next((each[1].lower() for each in found if each), "")


def data_set_root(folder: Path) -> Path:
    """The folder above those such as `labels/train`."""
    while is_label_folder(folder.name) or is_photo_folder(folder.name) or is_split(folder.name):
        folder = folder.parent
    return folder


def photo_folders_for(folder: Path) -> list[Path]:
    """Where the photos of a folder of labels may be, such as `images/val` for `labels/val`."""
    for inner in (folder, *folder.parents[:DEEPEST_FOLDER]):
        if is_label_folder(inner.name):
            split, homes = split_of(Path(inner.name)), []
            with contextlib.suppress(OSError):
                homes = [
                    each
                    for each in listing_of(inner.parent).folders
                    if split_of(Path(each.name)) == split
                    and not is_label_folder(each.name)
                    and (split or is_photo_folder(each.name))
                ]
            return [*(home / folder.relative_to(inner) for home in (*homes, inner.parent)), folder]
    return [folder]


def unmarked(stem: str) -> str:
    """`a` for the stem of a mask such as `a_mask`."""
    return _MASK_MARK.sub("", stem, count=1)


def masks_beside_photos(files: list[Path]) -> set[Path]:
    """Those named like `a_mask.png`, where `a.jpg` is among the files too."""
    images = list(filter(is_photo, files))
    known = {name for each in images for name in (each.stem, each.name)}
    return {
        each for each in images if unmarked(each.stem) in known and _MASK_MARK.search(each.stem)
    }


def listing_of(folder: Path) -> FolderListing:
    """Raises `OSError`."""
    listing = FolderListing(folder, [], [])
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda each: reading_order(each.name)):
            if entry.is_dir():
                if not _DERIVED_FOLDER.fullmatch(entry.name):
                    listing.folders.append(folder / entry.name)
            elif not entry.name.startswith("."):
                listing.files.append(folder / entry.name)
    return listing


def walk(root: Path) -> Iterator[FolderListing]:
    """Each folder before those in it. Take one out of `folders` to pass over it."""
    waiting, seen, count = [root], set(), 0
    while waiting:
        if (real := (folder := waiting.pop()).resolve()) in seen:  # links may form a loop
            continue
        seen.add(real)
        try:
            listing = listing_of(folder)
        except OSError as error:
            if folder.name in ("lost+found", "System Volume Information"):
                continue
            raise LobulaError(f"{folder} cannot be opened: {error.strerror}.") from error
        if (count := count + len(listing.files) + 1) > MOST_FILES:
            raise LobulaError(f"{root} holds over {MOST_FILES:,} files. Choose a folder in it.")
        yield listing
        if listing.folders and len(folder.parts) - len(root.parts) == DEEPEST_FOLDER:
            raise LobulaError(
                f"{root} has folders more than {DEEPEST_FOLDER} deep. Choose a folder in it."
            )
        waiting += reversed(listing.folders)


def find_photos(root: Path) -> tuple[Path, list[str]]:
    """The folder that stands for `root`, and its photos as paths from there. Raises `OSError`.

    A data set or a DonkeyCar tub stands for its `images`. A plain folder of photos is taken
    without the folders in it.
    """
    top = listing_of(root)
    own = _photos_among(top.files)
    is_data_set = not own or (root / "data.yaml").exists()
    for inner in top.folders:
        if inner.name.lower() == "images" or (inner.name == "JPEGImages" and not own):
            stands_for_root = is_data_set or _photos_among(listing_of(inner).files)
            if stands_for_root and (names := _photos_below(inner)):
                return inner, names
    if own and root.name.lower() not in ("images", "jpegimages"):
        return root, [each.name for each in own]
    return root, _photos_below(root)


def _photos_among(files: list[Path]) -> list[Path]:
    masks = masks_beside_photos(files)
    return [each for each in files if is_photo(each) and each not in masks]


def _photos_below(root: Path) -> list[str]:
    names = []
    for listing in walk(root):
        listing.folders[:] = [each for each in listing.folders if not is_label_folder(each.name)]
        names += [each.relative_to(root).as_posix() for each in _photos_among(listing.files)]
        if any(each.name.lower() in ("images", "jpegimages") for each in listing.folders):
            listing.folders[:] = [
                each
                for each in listing.folders
                if is_photo_folder(each.name) or is_split(each.name)
            ]
    return names
