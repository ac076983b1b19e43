"""Writing accepted labels for other tools, into a folder of their own."""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.collection import Collection
from lobula.controllers.walkway.examples import Example, from_collection
from lobula.controllers.walkway.formats import EXPORT_KINDS
from lobula.controllers.walkway.masks import Mask, png_of
from lobula.controllers.walkway.segmenter import square
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes, write_text

CLASS = "walkway"


def outlines(mask: Mask) -> list[np.ndarray]:
    """One polygon for each part. A hole is joined to its outline by a cut of no width."""
    contours, family = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    polygons = {place: each[:, 0] for place, each in enumerate(contours) if family[0, place, 3] < 0}
    for place, contour in enumerate(contours):
        if (parent := family[0, place, 3]) >= 0:
            outer, hole = polygons[parent], contour[:, 0]
            gate = int(np.linalg.norm(outer - hole[0], axis=1).argmin())
            polygons[parent] = np.concatenate([outer[: gate + 1], hole, hole[:1], outer[gate:]])
    return [polygon for polygon in polygons.values() if len(polygon) >= 3]


def _labelme(name: str, mask: Mask) -> str:
    shapes = [
        {
            "label": CLASS,
            "points": polygon.tolist(),
            "group_id": None,
            "shape_type": "polygon",
            "flags": {},
        }
        for polygon in outlines(mask)
    ]
    height, width = mask.shape
    size = {"imageHeight": height, "imageWidth": width}
    return json.dumps(
        {
            "version": "5.5.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": name,
            "imageData": None,
            **size,
        }
    )


def _yolo(mask: Mask) -> str:
    shares = ((polygon + 0.5) / mask.shape[::-1] for polygon in outlines(mask))
    return "".join(f"0 {' '.join(f'{value:.6f}' for value in each.ravel())}\n" for each in shares)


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


def export_labels(
    collection: Collection, kind: str, folder: Path, report: Report = unwatched
) -> int:
    """With copies of the photos. Returns how many labels it wrote."""
    if kind not in EXPORT_KINDS:
        raise LobulaError(f"There is no format '{kind}'. Use {', '.join(EXPORT_KINDS)}.")
    Outputs(collection.workspace).new_folder(folder)
    examples = from_collection(collection, report).labelled
    if kind == "steering":
        examples = [each for each in examples if each.action]
    if not examples:
        wanted = "sorted and accepted" if kind == "steering" else "accepted"
        raise LobulaError(f"No mask has been {wanted} yet. {collection.doubts}".strip())
    names = _distinct([each.name for each in examples])
    coco: dict[str, list[Any]] = {
        "images": [],
        "annotations": [],
        "categories": [{"id": 1, "name": CLASS}],
    }
    for number, example in enumerate(examples, 1):
        report(Progress(number, len(examples), f"Exporting {example.name}"))
        name = names[example.name]
        stem = Path(name).stem
        if kind == "steering":
            write_bytes(folder / example.action / f"{stem}.png", png_of(square(example.mask())))
            continue
        mask = _copy(example, folder / name if kind == "labelme" else folder / "images" / name)
        if kind == "png":
            write_bytes(folder / "masks" / f"{stem}.png", png_of(mask))
        elif kind == "labelme":
            write_text(folder / f"{stem}.json", _labelme(name, mask))
        elif kind == "yolo":
            write_text(folder / "labels" / f"{stem}.txt", _yolo(mask))
        else:
            coco["images"].append(
                {"id": number, "file_name": name, "height": len(mask), "width": mask.shape[1]}
            )
            if mask.any():
                coco["annotations"].append(_coco_entry(number, mask, kind == "coco-rle"))
    if kind == "yolo":
        write_text(folder / "classes.txt", f"{CLASS}\n")
    elif kind.startswith("coco"):
        pieces = json.JSONEncoder().iterencode(coco)  # `dumps` holds the GIL, and stalls the window
        write_text(folder / "annotations.json", "".join(pieces))
    return len(examples)


def _distinct(names: list[str]) -> dict[str, str]:
    """What to call each, since other tools go by the stem alone, and disks may ignore case."""
    stems, distinct = Counter(Path(name).stem.casefold() for name in names), {}
    for name in names:
        stem = Path(name).stem
        if stems[stem.casefold()] > 1:
            stem = name.replace(".", "_")
            while stem.casefold() in stems:
                stem += "_"
            stems[stem.casefold()] = 1
        distinct[name] = stem + Path(name).suffix
    return distinct


def _copy(example: Example, target: Path) -> Mask:
    """Copy its photo, and return its mask. The copy is kept only if it is the mask's picture."""
    assert example.photo
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(example.photo, target)
    except OSError as error:
        raise LobulaError(
            f"{example.name} cannot be copied to {target.parent}: {error.strerror}."
        ) from error
    try:
        return example.mask()
    except LobulaError:
        target.unlink()
        raise
