"""labelme: a JSON file of shapes beside each photo."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from lobula.controllers.walkway.store.datasets import Example
from lobula.controllers.walkway.store.formats.annotations import (
    CLASS,
    Annotations,
    LabelFile,
    checked_size,
)
from lobula.controllers.walkway.store.formats.polygons import draw_shapes, outlines
from lobula.drivers.cameras.photos import is_photo
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_text


def read(result: Annotations, file: LabelFile) -> None:
    path, document = file.path, file.document
    shapes = document["shapes"]
    size = (
        checked_size(document["imageHeight"], document["imageWidth"])
        if document.get("imageHeight")
        else None
    )
    result.classes += [shape["label"].strip() for shape in shapes]
    name = str(document.get("imagePath"))
    name = name if is_photo(Path(PureWindowsPath(name).name)) else path.stem
    if name in result.labels:
        raise LobulaError(f"{path} is for {name}, and so is another file beside it.")
    result.labels[name] = partial(draw_shapes, shapes, size)


def write(examples: Iterable[Example], folder: Path) -> None:
    for example in examples:
        mask = example.copy_photo(folder)
        shape: dict[str, Any] = {
            "label": CLASS,
            "group_id": None,
            "shape_type": "polygon",
            "flags": {},
        }
        document = {
            "version": "5.5.0",
            "flags": {},
            "shapes": [shape | {"points": polygon.tolist()} for polygon in outlines(mask)],
            "imagePath": example.name,
            "imageData": None,
            "imageHeight": len(mask),
            "imageWidth": mask.shape[1],
        }
        write_text(folder / f"{Path(example.name).stem}.json", json.dumps(document))
