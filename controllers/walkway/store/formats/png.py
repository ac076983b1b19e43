"""Masks as images, with a grey level, palette index or colour for each class."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.segmenter import square
from lobula.controllers.walkway.store.datasets import Example
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    LabelFile,
    Size,
    class_name,
)
from lobula.controllers.walkway.store.label import facts_of
from lobula.controllers.walkway.store.mask_files import png_of, read_values
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes

MOST_CLASSES = 1000


def read(result: Annotations, file: LabelFile) -> None:
    path, names = file.path, file.class_names
    found = np.unique(read_values(path)).tolist()
    if len(found) > MOST_CLASSES:
        raise LobulaError(f"{path} has {len(found):,} colours, so it is a photo and not a mask.")
    with PIL.Image.open(path) as stored:
        in_colour = stored.mode.startswith("RGB") and max(found) > 255
        own = facts_of(path.stem, stored)[:2] if "lobula" in stored.info else None
    values = {
        f"#{value:06x}" if in_colour else class_name(value, names): value
        for value in found
        if value
    }
    result.classes += values
    result.labels[path.stem] = draw = partial(_draw_png, path, values)
    if own:
        result.own[draw] = own


def write(examples: Iterable[Example], folder: Path) -> None:
    for example in examples:
        mask = example.copy_photo(folder / "images")
        write_bytes(folder / "masks" / f"{Path(example.name).stem}.png", png_of(mask))


def write_sorted(examples: Iterable[Example], folder: Path) -> None:
    """As a steering classifier gets them, in a folder for each action."""
    for example in examples:
        path = folder / example.action / f"{Path(example.name).stem}.png"
        write_bytes(path, png_of(square(example.mask())))


def _draw_png(path: Path, values: dict[str, int], wanted: str, _size: Size) -> Mask:
    return np.asarray(read_values(path) == values.get(wanted, -1))
