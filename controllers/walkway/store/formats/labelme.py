"""labelme and X-AnyLabeling: a JSON file of shapes for each photo."""

import base64
import io
import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    Size,
    class_name,
    read_json,
    refusing,
    stated_size,
)
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.controllers.walkway.store.formats.shapes import (
    MaskPatch,
    Shape,
    corners,
    label_of_shapes,
)
from lobula.controllers.walkway.store.formats.writing import Export, objects_of
from lobula.controllers.walkway.store.layout import walk
from lobula.drivers.cameras.photos import is_photo, open_image
from lobula.drivers.files import write_text

_LINE_PX, _POINT_PX = 10, 5  # as labelme draws them
_POLYGONS = ("polygon", "oriented_rectangle", "quadrilateral", "rotation")
_DRAWN = (*_POLYGONS, "circle", "line", "linestrip", "mask", "point", "points", "rectangle")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(result: Annotations, path: Path, document: Any) -> None:
    shapes = [
        Shape(class_name(each["label"]), _drawer(each), each.get("group_id"))
        for each in document["shapes"]
    ]
    # Files are renamed together with their photos far more often than `imagePath` is mended.
    names: tuple[str, ...] = (path.stem,)
    stated = PureWindowsPath(str(document.get("imagePath")))
    if is_photo(Path(stated.name)):
        is_renamed = path.stem not in (stated.stem, stated.name)
        names = (*names, stated.as_posix()) if is_renamed else (stated.as_posix(),)
    size = stated_size(document.get("imageHeight"), document.get("imageWidth"))
    embedded = partial(_embedded_photo, path) if document.get("imageData") else None
    result.labels.append(
        label_of_shapes(path, names, shapes, size, in_order=True, embedded=embedded)
    )


def embedded_photos(root: Path, report: Report) -> Iterator[tuple[str, bytes]]:
    """Each photo that a label file holds, under that file's path from `root`."""
    for listing in walk(root):
        for path in (each for each in listing.files if each.suffix.lower() == ".json"):
            report(Progress(0, 0, f"Reading {path.name}"))
            with refusing(path, []):  # importing the file says what is wrong with it
                with open_image(io.BytesIO(content := _embedded_photo(path))) as photo:
                    suffix = ".jpg" if photo.format in ("JPEG", "MPO") else f".{photo.format}"
                yield path.relative_to(root).with_suffix(suffix.lower()).as_posix(), content


def _embedded_photo(path: Path) -> bytes:
    return base64.b64decode(read_json(path)["imageData"])


def _drawer(shape: Any) -> Callable[[Size], MaskPatch] | None:
    kind = shape.get("shape_type") or "polygon"
    return partial(_draw, kind, shape["points"], shape.get("mask")) if kind in _DRAWN else None


def _draw(kind: str, stated: Any, mask: str, size: Size) -> MaskPatch:
    points = np.array([(x, y) for x, y in stated], np.float64)
    if kind == "mask":
        with open_image(io.BytesIO(base64.b64decode(mask))) as piece:
            return MaskPatch(
                int(points[0, 1]), int(points[0, 0]), np.asarray(piece.convert("L")) > 0
            )
    if kind in _POLYGONS:
        points = corners(points)
    radius = math.dist(*points) if kind == "circle" else _POINT_PX
    top, left, pixels = MaskPatch.around(points, size, max(radius, _LINE_PX))
    canvas = PIL.Image.new("L", pixels.shape[::-1])
    draw, points = PIL.ImageDraw.Draw(canvas), points - (left, top)
    if kind == "rectangle":
        draw.rectangle([*points.min(axis=0), *points.max(axis=0)], fill=1)
    elif kind in ("circle", "point", "points"):
        for x, y in points[:1] if kind == "circle" else points:
            draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill=1, outline=1)
    elif kind in ("line", "linestrip"):
        draw.line(points.ravel().tolist(), fill=1, width=_LINE_PX)
    else:
        draw.polygon(points.ravel().tolist(), fill=1, outline=1)
    return MaskPatch(top, left, np.asarray(canvas) > 0)


def write(export: Export) -> None:
    for photo in export:
        label, shapes = photo.copy_to(export.folder), []
        for number, (class_id, mask) in enumerate(objects_of(label), 1):
            polygons = outlines(mask)
            shapes += [
                {
                    "label": export.class_names[class_id - 1],
                    "points": polygon.round(2).tolist(),
                    "group_id": number if len(polygons) > 1 else None,
                    "shape_type": "polygon",
                    "flags": {},
                }
                for polygon in polygons
            ]
        document = {
            "version": "5.5.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": photo.name,
            "imageData": None,
            "imageHeight": len(label.objects),
            "imageWidth": label.objects.shape[1],
        }
        write_text(export.folder / f"{photo.stem}.json", json.dumps(document))
    export.write_lines("labels.txt", ["__ignore__", "_background_", *export.class_names])
