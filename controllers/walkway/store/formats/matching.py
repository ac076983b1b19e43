"""Which photo a label belongs to, and which way up."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np
import PIL.ExifTags
import PIL.Image

from lobula.controllers.walkway.method.masks import Mask, above, coverage
from lobula.controllers.walkway.store.identity import SIDEWAYS, turned
from lobula.drivers.cameras.photos import is_photo
from lobula.drivers.errors import LobulaError

Value = TypeVar("Value")

_ORIENTATION = PIL.ExifTags.Base.Orientation


def _plain(name: str) -> str:
    """macOS writes accents apart from their letters, and Windows ignores letter case."""
    return unicodedata.normalize("NFC", name).casefold()


def by_name_or_stem(
    photos: Sequence[str], labels: Mapping[str, Value], folder_name: str = ""
) -> tuple[dict[str, Value], list[str]]:
    """Each photo's label, and the labels that cannot be told apart. A label may be a path."""
    known: dict[str, list[str]] = defaultdict(list)
    for photo in photos:
        for key in {
            photo,
            Path(photo).stem,
            photo.replace(".", "_"),
        }:  # the last, as we export twins
            known[_plain(key)].append(photo)
    claims, unclear, exact = defaultdict(list), [], set(photos)
    for label in labels:
        name = PureWindowsPath(label).name
        stem = Path(name).stem if is_photo(Path(name)) else name
        owners = [name] if name in exact else known.get(_plain(name)) or known.get(_plain(stem), [])
        if len(owners) > 1:
            unclear.append(label)
        elif owners:
            claims[owners[0]].append(label)
    matched = {}
    for photo, rivals in claims.items():
        if len(rivals) > 1:
            near = [each for each in rivals if PureWindowsPath(each).parent.name == folder_name]
            rivals = near if folder_name and len(near) == 1 else rivals
        if len(rivals) > 1:
            unclear += rivals
        else:
            matched[photo] = labels[rivals[0]]
    return matched, unclear


def _size_and_orientation(photo: Path) -> tuple[tuple[int, int], int]:
    """Its height and width when upright, and its EXIF orientation."""
    try:
        with PIL.Image.open(photo) as stored:
            orientation, (width, height) = stored.getexif().get(_ORIENTATION, 1), stored.size
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise LobulaError(f"{photo.name} cannot be read as an image: {error}") from error
    return (width, height) if orientation in SIDEWAYS else (height, width), orientation


def aligned(draw: Callable[[tuple[int, int]], Mask], photo: Path) -> Mask:
    """At the upright photo's size, which `draw` is told. A mask of its stored pixels is turned."""
    size, orientation = _size_and_orientation(photo)
    mask = draw(size)

    def fits(shape: tuple[int, ...]) -> bool:
        return abs(shape[0] * size[1] / (shape[1] * size[0]) - 1) < 0.02

    if not fits(mask.shape) and orientation in SIDEWAYS and fits(mask.shape[::-1]):
        mask = np.ascontiguousarray(turned(mask, orientation))
    if not fits(mask.shape):
        raise LobulaError(
            f"The mask of {photo.name} is {mask.shape[1]} × {mask.shape[0]}, "
            f"and the photo {size[1]} × {size[0]}."
        )
    return mask if mask.shape == size else above(coverage(mask, *mask.shape), 0.5, *size)
