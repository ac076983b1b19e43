"""COCO: one JSON file for all photos, of polygons, run lengths or panoptic PNGs."""

import json
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import PIL.Image
from pycocotools import mask as coco_mask

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    ClassIds,
    ForeignLabel,
    Size,
    class_name,
    refusing,
    stated_size,
)
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.controllers.walkway.store.formats.shapes import (
    MaskPatch,
    Shape,
    corners,
    filled,
    from_coco_runs,
    label_of_shapes,
)
from lobula.controllers.walkway.store.formats.writing import Export, objects_of
from lobula.controllers.walkway.store.label import Label, State
from lobula.drivers.files import write_text

_TASKS = ("captions", "image_info", "labels", "panoptic", "person_keypoints", "stuff")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "annotations" in document and "data" not in document


def is_second_task(path: Path) -> bool:
    """Whether it holds captions, poses or the like for photos whose objects are in another file."""
    rests = (path.name.removeprefix(task) for task in _TASKS if path.name.startswith(f"{task}_"))
    return any(path.with_name(f"instances{rest}").exists() for rest in rests)


def read(result: Annotations, path: Path, document: Any) -> None:
    names: dict[str, str] = {}
    for each in document.get("categories", []):  # some tools write an id as text in one place only
        name = class_name(each["name"])
        if names.setdefault(str(each["id"]), name) != name:
            raise ValueError(f"two categories with the id {each['id']}")
    by_image = defaultdict(list)
    for entry in document["annotations"]:
        by_image[str(entry["image_id"])].append(entry)
    counts = Counter(str(image["id"]) for image in document["images"])
    if strays := by_image.keys() - counts.keys():
        raise ValueError(f"annotations for the image id {min(strays)}, which it does not list")
    result.declared |= dict.fromkeys(names.values())
    for image in document["images"]:
        with refusing(f"{image.get('file_name')} in {path}", result.problems):
            if counts[str(image["id"])] > 1:
                raise ValueError(f"another image has the id {image['id']} too")
            result.labels.append(_label(path, image, by_image[str(image["id"])], names))


def _label(path: Path, image: Any, entries: list[Any], names: dict[str, str]) -> ForeignLabel:
    def class_of(entry: Any) -> str:
        number = str(entry["category_id"])
        if names and number not in names:
            raise ValueError(f"the category {number}, which it does not list")
        return names.get(number, number)

    photo = (str(image["file_name"]),)
    task, _, subset = path.stem.partition("_")
    subset = subset if task in ("instances", *_TASKS) else ""
    if entries and "segments_info" in entries[0]:
        segments = {each["id"]: class_of(each) for each in entries[0]["segments_info"]}
        png = path.with_suffix("") / PureWindowsPath(entries[0]["file_name"]).name
        draw = partial(_draw_panoptic, png, segments)
        return ForeignLabel(path, photo, draw, tuple(segments.values()), subset=subset)
    shapes = [
        Shape(class_of(each), partial(_draw, each) if _has_outline(each) else None)
        for each in entries
    ]
    size = stated_size(image.get("height"), image.get("width"))
    return label_of_shapes(path, photo, shapes, size, subset=subset)


def _polygons(shape: list[Any]) -> list[Any]:
    """Without slivers. Some tools leave out the outer list, or pair the numbers."""
    is_one = not isinstance(shape[0], list) or all(np.shape(each) == (2,) for each in shape)
    return [each for each in ([shape] if is_one else shape) if np.size(each) > 4]


def _has_outline(entry: Any) -> bool:
    shape = entry.get("segmentation")
    return bool(_polygons(shape) if shape and isinstance(shape, list) else shape)


def _draw(entry: Any, size: Size) -> MaskPatch:
    if isinstance(shape := entry["segmentation"], list):
        polygons = [corners(each) for each in _polygons(shape)]
        patch = filled(polygons, size)
        if len(polygons) > 1 and entry.get("area"):  # it tells a hole from a part that overlaps
            whole = filled(polygons, size, with_holes=False)
            return min(patch, whole, key=lambda each: abs(each.pixels.sum() - entry["area"]))
        return patch
    if tuple(shape["size"]) != size:
        raise ValueError("a mask of another size than its picture")
    return MaskPatch(0, 0, from_coco_runs(shape["counts"], size))


def _draw_panoptic(png: Path, segments: dict[int, str], ids: ClassIds, _size: Size) -> Label:
    with PIL.Image.open(png) as stored:
        values = np.asarray(stored.convert("RGB")) @ np.array([1, 256, 65536], np.int32)
    masks = ((ids[name], values == value) for value, name in segments.items() if name in ids)
    return Label.of_objects((len(values), values.shape[1]), masks, State.DONE)


def write(export: Export, as_rle: bool = False) -> None:
    images: list[dict[str, Any]] = []
    entries: list[dict[str, Any]] = []
    for number, photo in enumerate(export, 1):
        label = photo.copy_to(export.folder / "images")
        height, width = label.objects.shape
        images.append({"id": number, "file_name": photo.name, "height": height, "width": width})
        for class_id, mask in objects_of(label):
            ids = {"id": len(entries) + 1, "image_id": number, "category_id": class_id}
            entries.append(ids | _entry(mask, as_rle))
    files = {"annotations.json": export.photos}
    files |= {f"annotations/instances_{split}.json": each for split, each in export.splits.items()}
    for name, photos in files.items():
        wanted = {photo.name for photo in photos}
        numbers = {image["id"] for image in images if image["file_name"] in wanted}
        document = {
            "info": {},
            "licenses": [],
            "images": [image for image in images if image["id"] in numbers],
            "annotations": [entry for entry in entries if entry["image_id"] in numbers],
            "categories": [
                {"id": number, "name": name, "supercategory": ""}
                for number, name in enumerate(export.class_names, 1)
            ],
        }
        pieces = json.JSONEncoder().iterencode(document)  # `dumps` would hold the GIL for long
        write_text(export.folder / name, "".join(pieces))


def _entry(mask: Mask, as_rle: bool) -> dict[str, Any]:
    shape: Any
    if as_rle:
        shape = coco_mask.encode(np.asfortranarray(mask.view(np.uint8)))
        shape["counts"] = shape["counts"].decode()
    else:
        shape = [polygon.round(2).ravel().tolist() for polygon in outlines(mask, by_area=True)]
    return {
        "iscrowd": 0,
        "segmentation": shape,
        "area": int(np.count_nonzero(mask)),
        "bbox": list(cv2.boundingRect(mask.view(np.uint8))),
    }
