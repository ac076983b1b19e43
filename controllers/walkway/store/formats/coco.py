"""COCO: one JSON file for all photos, of polygons, run lengths or panoptic PNGs."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import PIL.Image
from pycocotools import mask as coco_mask

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.datasets import Example
from lobula.controllers.walkway.store.formats.annotations import (
    CLASS,
    Annotations,
    LabelFile,
    Size,
    checked_size,
)
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.drivers.files import write_text


def read(result: Annotations, file: LabelFile) -> None:
    path, document = file.path, file.document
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
                _draw_coco, shapes, checked_size(image["height"], image["width"])
            )
            used = [category for category, _ in shapes]
        result.classes += used


def write(examples: Iterable[Example], folder: Path, as_rle: bool = False) -> None:
    images, entries = [], []
    for number, example in enumerate(examples, 1):
        mask = example.copy_photo(folder / "images")
        height, width = mask.shape
        images.append({"id": number, "file_name": example.name, "height": height, "width": width})
        if mask.any():
            entries.append(_coco_entry(number, mask, as_rle))
    document = {"images": images, "annotations": entries, "categories": [{"id": 1, "name": CLASS}]}
    pieces = json.JSONEncoder().iterencode(document)  # `dumps` holds the GIL, and stalls the window
    write_text(folder / "annotations.json", "".join(pieces))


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


def _coco_entry(number: int, mask: Mask, as_rle: bool) -> dict[str, Any]:
    encoded: Any = coco_mask.encode(np.asfortranarray(mask.view(np.uint8)))
    polygons = [(polygon + 0.5).ravel().tolist() for polygon in outlines(mask)]
    return {
        "id": number,
        "image_id": number,
        "category_id": 1,
        "iscrowd": 0,
        "segmentation": encoded | {"counts": encoded["counts"].decode()} if as_rle else polygons,
        "area": int(mask.sum()),
        "bbox": list(cv2.boundingRect(mask.view(np.uint8))),
    }
