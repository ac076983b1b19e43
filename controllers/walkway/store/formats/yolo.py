"""YOLO-seg: a text file for each photo, with a class and a polygon on each line."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.datasets import Example
from lobula.controllers.walkway.store.formats.annotations import (
    CLASS,
    Annotations,
    LabelFile,
    Size,
    class_name,
    read_utf8,
)
from lobula.controllers.walkway.store.formats.polygons import draw_shapes, outlines
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text

_MOST_YOLO_SHARE = 1.5


def read(result: Annotations, file: LabelFile) -> None:
    path, names = file.path, file.class_names
    polygons = []
    for number, line in enumerate(read_utf8(path).splitlines(), 1):
        if words := line.split():
            if (
                len(words) < 7
                or len(words) % 2 == 0
                or not re.fullmatch(r"\d+( [-+.\deE]+)+", " ".join(words))
            ):
                raise LobulaError(
                    f"{path}, line {number}: a YOLO-seg line is a class, then three or more points."
                )
            polygons.append((class_name(int(words[0]), names), [float(word) for word in words[1:]]))
            if max(map(abs, polygons[-1][1])) > _MOST_YOLO_SHARE:
                raise LobulaError(
                    f"{path}, line {number}: YOLO points run from 0 to 1, not in pixels."
                )
    result.classes += [name for name, _ in polygons]
    result.labels[path.stem] = partial(_draw_yolo, polygons)


def write(examples: Iterable[Example], folder: Path) -> None:
    for example in examples:
        mask = example.copy_photo(folder / "images")
        write_text(folder / "labels" / f"{Path(example.name).stem}.txt", _lines(mask))
    write_text(folder / "classes.txt", f"{CLASS}\n")


def _draw_yolo(polygons: list[tuple[str, list[float]]], wanted: str, size: Size) -> Mask:
    shapes = [
        {"label": name, "points": np.reshape(numbers, (-1, 2)) * size[::-1]}
        for name, numbers in polygons
    ]
    return draw_shapes(shapes, None, wanted, size)


def _lines(mask: Mask) -> str:
    shares = ((polygon + 0.5) / mask.shape[::-1] for polygon in outlines(mask))
    return "".join(f"0 {' '.join(f'{value:.6f}' for value in each.ravel())}\n" for each in shares)
