"""Every label format. To add one, give it a module with `read` and `write`, and enter it here."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lobula.controllers.walkway.store.datasets import Example
from lobula.controllers.walkway.store.formats import coco, labelme, png, yolo
from lobula.controllers.walkway.store.formats.annotations import Annotations, LabelFile


class LabelReader(NamedTuple):
    """Adds the labels of one file to those read so far."""

    title: str
    recognises: Callable[[LabelFile], bool]
    read: Callable[[Annotations, LabelFile], None]


class LabelWriter(NamedTuple):
    """Writes examples into an empty folder."""

    title: str
    write: Callable[[Iterable[Example], Path], None]
    needs_action: bool = False


READERS = (
    LabelReader("labelme", lambda file: "shapes" in file.document, labelme.read),
    LabelReader("COCO", lambda file: "annotations" in file.document, coco.read),
    LabelReader("YOLO-seg", lambda file: file.suffix == ".txt", yolo.read),
    LabelReader("PNG", lambda file: file.suffix != ".json", png.read),
)
"""A file goes to the first that recognises it. `reading` chooses which files of a folder to try."""

WRITERS = {
    "png": LabelWriter("PNG masks", png.write),
    "labelme": LabelWriter("labelme JSON", labelme.write),
    "coco": LabelWriter("COCO polygons", coco.write),
    "coco-rle": LabelWriter("COCO RLE", partial(coco.write, as_rle=True)),
    "yolo": LabelWriter("YOLO-seg", yolo.write),
    "steering": LabelWriter("Masks sorted by action", png.write_sorted, needs_action=True),
}
"""By the name that `--format` takes."""
