"""YOLO: a text file for each photo, with a class and a polygon or a box on each line."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.walkway.store.formats.annotations import (
    MOST_BYTES,
    Annotations,
    Size,
    refusing,
)
from lobula.controllers.walkway.store.formats.legends import Legend, LegendFinder
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.controllers.walkway.store.formats.shapes import (
    MaskPatch,
    Points,
    Shape,
    label_of_shapes,
)
from lobula.controllers.walkway.store.formats.writing import Export, objects_of
from lobula.controllers.walkway.store.layout import is_label_folder, is_split
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_utf8

_MOST_SHARE = 1.5
_ROUNDING_PX = 0.01  # or row 50, written in six digits, would be cut to 49
_BOX_NUMBERS, _LEAST_POLYGON_NUMBERS = 4, 6
_BOX_ERROR_SHARE = 0.005
_ROW = re.compile(rb"^\s*\S+([ \t,;]+[-+.,\deE]+){4}", re.MULTILINE)
_SNIFFED_BYTES = 4096
_NOTE = re.compile(r"(readme|licen[cs]e|source)\b", re.IGNORECASE)
_LISTS = ("default", "notes", "photos", "trainval")


class _Row(NamedTuple):
    line: int
    class_number: int
    numbers: Points
    last_word: str


def is_label(path: Path) -> bool:
    """Whether a text file that was found in a folder is meant as one, unlike a note or a list."""
    if _NOTE.match(path.name):
        return False
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES).replace(b"\0", b"")
    if _ROW.search(start):
        return True
    if is_split(path.stem) or path.stem.lower() in _LISTS:
        return False
    return not start.strip() or any(is_label_folder(folder.name) for folder in path.parents[:2])


def read(result: Annotations, paths: Iterable[Path]) -> None:
    folders: dict[Path, dict[Path, list[_Row]]] = defaultdict(dict)
    for path in paths:
        with refusing(path, result.problems):
            folders[path.parent][path] = _rows(path)
    legends = LegendFinder()
    for folder, files in folders.items():
        legend = legends.near(folder)
        result.declared |= dict.fromkeys(legend.classes)
        all_rows = [row for rows in files.values() for row in rows]
        extras, is_ambiguous = _extra_columns(all_rows), all(map(_may_end_in_track_1, all_rows))
        for path, rows in files.items():
            with refusing(path, result.problems):
                if rows and is_ambiguous:
                    raise LobulaError(
                        f"{path}: every line ends in 1, which may be a corner on the lower edge or "
                        "a track's id. Write a corner as 1.0, or save the labels without tracking."
                    )
                shapes = [_shape(path, row, extras, legend) for row in rows]
                for row, shape in zip(rows, shapes, strict=True):
                    result.alias(str(row.class_number), shape.class_name)
                result.labels.append(label_of_shapes(path, (path.stem,), shapes, None))


def _rows(path: Path) -> list[_Row]:
    rows = []
    for number, line in enumerate(read_utf8(path, MOST_BYTES).splitlines(), 1):
        if words := line.partition("#")[0].split():
            try:
                values = np.array(words, np.float64)
            except ValueError:
                raise _not_a_row(path, number) from None
            is_whole = len(values) > _BOX_NUMBERS and np.isfinite(values).all()
            if not is_whole or values[0] < 0 or values[0] % 1:
                raise _not_a_row(path, number)
            rows.append(_Row(number, int(values[0]), values[1:], words[-1]))
    return rows


def _not_a_row(path: Path, line: int) -> LobulaError:
    return LobulaError(
        f"{path}, line {line}: a YOLO-seg line is a class, then three or more points."
    )


def _may_end_in_track_1(row: _Row) -> bool:
    """A confidence and the track id 1 look like one corner, alone on the photo's lower edge."""
    is_outline = len(row.numbers) >= _LEAST_POLYGON_NUMBERS and len(row.numbers) % 2 == 0
    return is_outline and row.last_word == "1" and bool(row.numbers[1:-1:2].max() < 1)


def _extra_columns(rows: list[_Row]) -> int:
    """How many numbers follow the points on every line: a confidence, a track's id, or both."""
    ends = np.array([row.numbers[-1] for row in rows])
    are_shares = all(np.abs(row.numbers[:-1]).max() <= _MOST_SHARE for row in rows)
    are_ids = rows and are_shares and (ends % 1 == 0).all()
    count = 1 if are_ids and ends.max() > 1 else 0
    lengths = [len(row.numbers) - count for row in rows]
    polygons = [length for length in lengths if length >= _LEAST_POLYGON_NUMBERS]
    if polygons and all(length % 2 for length in polygons):
        count += 1
    return count


def _shape(path: Path, row: _Row, extra_columns: int, legend: Legend) -> Shape:
    place, numbers = f"{path}, line {row.line}", row.numbers[: len(row.numbers) - extra_columns]
    name = legend.numbers.get(row.class_number, str(row.class_number))
    if legend.numbers and row.class_number not in legend.numbers:
        raise LobulaError(f"{place}: {legend.path} has no class {name}.")
    if legend.has_keypoints or len(numbers) < _LEAST_POLYGON_NUMBERS:
        return Shape(name, None)
    if len(numbers) % 2:
        raise LobulaError(f"{place}: a point lacks one of its two numbers.")
    if np.abs(numbers).max() > _MOST_SHARE:
        raise LobulaError(f"{place}: YOLO points run from 0 to 1, not in pixels.")
    return Shape(name, partial(_draw, _without_box(numbers.reshape(-1, 2))))


def _without_box(points: Points) -> Points:
    """Some tools put the centre and size of a polygon's box in front of it."""
    if len(rest := points[2:]) < 3:
        return points
    low, high = rest.min(axis=0), rest.max(axis=0)
    is_box = np.abs(points[:2] - [(low + high) / 2, high - low]).max() < _BOX_ERROR_SHARE
    return rest if is_box else points


def _draw(shares: Points, size: Size) -> MaskPatch:
    """As Ultralytics fills it."""
    points = shares * size[::-1] + _ROUNDING_PX
    top, left, pixels = MaskPatch.around(points, size)
    cv2.fillPoly(pixels.view(np.uint8), [points.astype(np.int32)], 1, offset=(-left, -top))
    return MaskPatch(top, left, pixels)


def write(export: Export) -> None:
    for photo in export:
        label, lines = photo.copy_to(export.folder / "images"), []
        for class_id, mask in objects_of(label):
            for polygon in outlines(mask):
                shares = (f"{share:.6f}" for share in (polygon / mask.shape[::-1]).ravel())
                lines.append(" ".join([str(class_id - 1), *shares]))
        export.write_lines(f"labels/{photo.stem}.txt", lines)
    export.write_lines("classes.txt", export.class_names)
    export.write_split_lists()
    export.write_data_yaml(export.class_names)
