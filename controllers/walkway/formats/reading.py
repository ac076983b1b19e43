"""Reading label files. Each photo's label is a function that draws one class when it is wanted."""

import base64
import io
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
from pycocotools import mask as coco_mask

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.label import State, facts_of
from lobula.controllers.walkway.masks import Mask, read_values
from lobula.drivers.cameras.photos import is_photo
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes

MOST_BYTES = 512 * 1024 * 1024
MOST_CLASSES = 1000

Size = tuple[int, int]
Draw = Callable[[str, Size], Mask]
"""From a class, and the upright photo's height and width, to a mask at the size it was drawn."""

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OSError, OverflowError)

_MOST_PIXELS = 200_000_000
_MOST_YOLO_SHARE = 1.5
_NAME_FILES = ("classes.txt", "class_names.txt", "obj.names")
_NOT_LABELS = (*_NAME_FILES, "labels.txt", "photos.txt", "license.txt", "source.txt", "readme.txt")
_SPLITS = ("train", "val", "valid", "test")
_LINE_PX, _POINT_PX = 10, 5  # as labelme draws them


@dataclass
class Annotations:
    kind: str
    classes: list[str] = field(default_factory=list)
    labels: dict[str, Draw] = field(default_factory=dict)
    """By the photo's path, name or stem."""
    own: dict[Draw, tuple[State, str]] = field(default_factory=dict)
    """The state and action of those that Lobula stored."""


def _text(path: Path) -> str:
    try:
        return read_bytes(path, MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LobulaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MOST_BYTES))
    except (ValueError, RecursionError) as error:
        raise LobulaError(f"{path} is not valid JSON: {error}.") from None


def _size(height: Any, width: Any) -> Size:
    if not (int(height) > 0 and 0 < int(height) * int(width) <= _MOST_PIXELS):
        raise ValueError(f"a picture of {width} × {height}")
    return int(height), int(width)


def _class_names(folder: Path) -> list[str]:
    """From a list in the folder or up to two above it, in which line N names class N."""
    for place in (folder, *folder.resolve().parents[:2]):
        for name in _NAME_FILES:
            if (place / name).is_file():
                return [line.strip() for line in _text(place / name).splitlines()]
    return []


def _named(number: int, names: list[str]) -> str:
    return names[number] if number < len(names) and names[number] else str(number)


def _draw_shapes(shapes: list[Any], drawn_size: Size | None, wanted: str, size: Size) -> Mask:
    canvas = PIL.Image.new("1", (drawn_size or size)[::-1])
    draw = PIL.ImageDraw.Draw(canvas)
    for shape in (shape for shape in shapes if shape["label"].strip() == wanted):
        points, kind = [(float(x), float(y)) for x, y in shape["points"]], shape.get("shape_type")
        if not np.isfinite(points).all():
            raise ValueError("a point that is not a number")
        if kind == "mask":
            piece = PIL.Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L")
            canvas.paste(
                1,
                (int(points[0][0]), int(points[0][1])),
                piece.point(lambda level: 255 * (level > 0)),
            )
        elif kind == "rectangle":
            draw.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], fill=1)
        elif kind in ("circle", "point", "points"):
            radius = math.dist(*points) if kind == "circle" else _POINT_PX
            for x, y in points[: 1 if kind == "circle" else None]:
                draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill=1)
        elif kind in ("line", "linestrip"):
            draw.line(points, fill=1, width=_LINE_PX)
        elif len(points) > 2:
            draw.polygon(points, fill=1, outline=1)
    return np.asarray(canvas).view(np.uint8) > 0


def _add_labelme(result: Annotations, path: Path, document: Any) -> None:
    shapes = document["shapes"]
    size = (
        _size(document["imageHeight"], document["imageWidth"])
        if document.get("imageHeight")
        else None
    )
    result.classes += [shape["label"].strip() for shape in shapes]
    name = str(document.get("imagePath"))
    name = name if is_photo(Path(PureWindowsPath(name).name)) else path.stem
    if name in result.labels:
        raise LobulaError(f"{path} is for {name}, and so is another file beside it.")
    result.labels[name] = partial(_draw_shapes, shapes, size)


def _draw_coco(entries: list[tuple[str, Any]], drawn_size: Size, wanted: str, _size: Size) -> Mask:
    mask = np.zeros(drawn_size, bool)
    for shape in (shape for name, shape in entries if name == wanted):
        if not shape:
            raise ValueError("a box with no outline")
        if isinstance(shape, list):
            shape = [polygon for polygon in shape if len(polygon) >= 6]
            if np.abs(np.concatenate([[0], *shape])).max() > 10 * max(drawn_size):
                raise ValueError("a polygon far outside its picture")
        elif tuple(shape["size"]) != drawn_size:
            raise ValueError("a mask of another size than its picture")
        if shape:
            is_packed = isinstance(shape, dict) and isinstance(shape["counts"], str)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # of its own use of numpy
                decoded = coco_mask.decode(
                    shape if is_packed else coco_mask.frPyObjects(shape, *drawn_size)
                )
            mask |= np.atleast_3d(decoded).any(axis=2)
    return mask


def _draw_panoptic(png: Path, ids: dict[int, str], wanted: str, _size: Size) -> Mask:
    with PIL.Image.open(png) as stored:
        segments = np.asarray(stored.convert("RGB")) @ np.array([1, 256, 65536])
    return np.isin(segments, [number for number, name in ids.items() if name == wanted])


def _add_coco(result: Annotations, path: Path, document: Any) -> None:
    names = {each["id"]: str(each["name"]) for each in document.get("categories", [])}
    by_image = defaultdict(list)
    for entry in document["annotations"]:
        by_image[entry["image_id"]].append(entry)
    for image in document["images"]:
        name, entries = str(image["file_name"]), by_image[image["id"]]
        if entries and "segments_info" in entries[0]:
            ids = {
                each["id"]: names.get(each["category_id"], str(each["category_id"]))
                for each in entries[0]["segments_info"]
            }
            png = path.with_suffix("") / PureWindowsPath(entries[0]["file_name"]).name
            result.labels[name], used = partial(_draw_panoptic, png, ids), list(ids.values())
        else:
            shapes = [
                (names.get(each["category_id"], str(each["category_id"])), each["segmentation"])
                for each in entries
            ]
            result.labels[name] = partial(
                _draw_coco, shapes, _size(image["height"], image["width"])
            )
            used = [category for category, _ in shapes]
        result.classes += used


def _draw_yolo(polygons: list[tuple[str, list[float]]], wanted: str, size: Size) -> Mask:
    shapes = [
        {"label": name, "points": np.reshape(numbers, (-1, 2)) * size[::-1]}
        for name, numbers in polygons
    ]
    return _draw_shapes(shapes, None, wanted, size)


def _add_yolo(result: Annotations, path: Path, names: list[str]) -> None:
    polygons = []
    for number, line in enumerate(_text(path).splitlines(), 1):
        if words := line.split():
            if (
                len(words) < 7
                or len(words) % 2 == 0
                or not re.fullmatch(r"\d+( [-+.\deE]+)+", " ".join(words))
            ):
                raise LobulaError(
                    f"{path}, line {number}: a YOLO-seg line is a class, then three or more points."
                )
            polygons.append((_named(int(words[0]), names), [float(word) for word in words[1:]]))
            if max(map(abs, polygons[-1][1])) > _MOST_YOLO_SHARE:
                raise LobulaError(
                    f"{path}, line {number}: YOLO points run from 0 to 1, not in pixels."
                )
    result.classes += [name for name, _ in polygons]
    result.labels[path.stem] = partial(_draw_yolo, polygons)


def _draw_png(path: Path, values: dict[str, int], wanted: str, _size: Size) -> Mask:
    return np.asarray(read_values(path) == values.get(wanted, -1))


def _add_png(result: Annotations, path: Path, names: list[str]) -> None:
    found = np.unique(read_values(path)).tolist()
    if len(found) > MOST_CLASSES:
        raise LobulaError(f"{path} has {len(found):,} colours, so it is a photo and not a mask.")
    with PIL.Image.open(path) as stored:
        in_colour = stored.mode.startswith("RGB") and max(found) > 255
        own = facts_of(path.stem, stored)[:2] if "lobula" in stored.info else None
    values = {
        f"#{value:06x}" if in_colour else _named(value, names): value for value in found if value
    }
    result.classes += values
    result.labels[path.stem] = draw = partial(_draw_png, path, values)
    if own:
        result.own[draw] = own


def _candidates(source: Path) -> Iterator[list[Path]]:
    """Files of one kind at a time. PNGs come last, since beside other labels they are photos."""
    if not source.is_dir():
        yield [source]
        return
    files = sorted(each for each in source.iterdir() if not each.name.startswith("."))
    for suffix in (".json", ".txt"):
        yield [
            each
            for each in files
            if each.suffix.lower() == suffix and each.name.lower() not in _NOT_LABELS
        ]
    for inner in (
        each for each in files if each.name.lower() in ("masks", "labels") and each.is_dir()
    ):
        yield from _candidates(inner)
    yield [
        path
        for each in files
        if each.name.lower() in _SPLITS
        for path in sorted(each.glob("*.txt"))
    ]
    yield [each for each in files if each.suffix.lower() == ".png"]


def read_annotations(source: Path, report: Report = unwatched) -> Annotations:
    """A label file, or a folder of them. Raises `LobulaError`, naming the file that is wrong."""
    for paths in _candidates(source):
        if (result := _read(paths, report)).labels:
            return result
    raise LobulaError(f"{source} holds no PNG masks, labelme or COCO JSON, or YOLO-seg text.")


def _read(paths: list[Path], report: Report) -> Annotations:
    result = Annotations("")
    names = _class_names(paths[0].parent) if paths else []
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"Reading {path.name}"))
        try:
            if (suffix := path.suffix.lower()) == ".txt":
                result.kind = "YOLO-seg"
                _add_yolo(result, path, names)
            elif suffix != ".json":
                result.kind = "PNG"
                _add_png(result, path, names)
            elif "shapes" in (document := _json(path)):
                result.kind = "labelme"
                _add_labelme(result, path, document)
            elif "annotations" in document:
                result.kind = "COCO"
                _add_coco(result, path, document)
        except MALFORMED as error:
            raise LobulaError(
                f"{path} is not a whole {result.kind} file: {type(error).__name__} {error}."
            ) from None
        result.classes = sorted(set(result.classes))
    return result
