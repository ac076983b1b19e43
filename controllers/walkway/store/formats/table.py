"""Every label format. To add one, give it a module with `read` or `write`, and enter it here."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lobula.controllers.walkway.store.formats import (
    coco,
    cvat,
    label_studio,
    labelme,
    masks,
    voc,
    yolo,
)
from lobula.controllers.walkway.store.formats.annotations import Annotations
from lobula.controllers.walkway.store.formats.writing import Export


class DocumentReader(NamedTuple):
    """Adds the labels of one parsed file to those read so far."""

    recognises: Callable[[Any], bool]
    read: Callable[[Annotations, Path, Any], None]


class LabelWriter(NamedTuple):
    """Writes an export into its empty folder."""

    title: str
    write: Callable[[Export], None]
    needs_action: bool = False


JSON_READERS = (
    DocumentReader(labelme.recognises, labelme.read),
    DocumentReader(coco.recognises, coco.read),
    DocumentReader(label_studio.recognises, label_studio.read),
)
XML_READERS = (
    DocumentReader(cvat.recognises, cvat.read),
    DocumentReader(voc.recognises, voc.read),
)
"""A file goes to the first that recognises it. `reading` hands text and images to their readers."""

WRITERS = {
    "png": LabelWriter("PNG masks", masks.write),
    "labelme": LabelWriter("labelme JSON", labelme.write),
    "coco": LabelWriter("COCO polygons", coco.write),
    "coco-rle": LabelWriter("COCO RLE", partial(coco.write, as_rle=True)),
    "yolo": LabelWriter("YOLO-seg", yolo.write),
    "voc": LabelWriter("Pascal VOC masks, for CVAT", voc.write),
    "steering": LabelWriter("Masks sorted by action", masks.write_sorted, needs_action=True),
}
"""By the name that `--format` takes."""
