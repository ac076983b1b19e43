"""Pascal VOC: an XML file of boxes or polygons for each photo, and masks that `masks` reads."""

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    class_name,
    stated_size,
)
from lobula.controllers.walkway.store.formats.legends import voc_colour
from lobula.controllers.walkway.store.formats.shapes import Shape, corners, filled, label_of_shapes
from lobula.controllers.walkway.store.formats.writing import Export
from lobula.controllers.walkway.store.mask_files import png_of_indices
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import write_bytes

_MOST_OBJECTS = 254  # 255 marks what is to be ignored


def recognises(root: Element) -> bool:
    return root.tag == "annotation"


def read(result: Annotations, path: Path, root: Element) -> None:
    """Roboflow and LabelMe on the web add polygons to the boxes."""
    shapes = []
    for thing in root.iterfind("object"):
        if (thing.findtext("deleted") or "").strip() != "1":
            parts = thing.iterfind("polygon//*")
            numbers = [each.text for each in parts if re.fullmatch(r"[xy]\d*", each.tag)]
            draw = partial(filled, [corners(numbers)]) if numbers else None
            shapes.append(Shape(class_name(thing.findtext("name")), draw))
    size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
    names = tuple(filter(None, (path.stem, root.findtext("filename", "").strip())))
    result.labels.append(label_of_shapes(path, names, shapes, size))


def write(export: Export) -> None:
    """As CVAT's "Segmentation mask 1.1"."""
    colours = [b"\0\0\0"]
    for each in export.classes:
        if ":" in each.name:
            raise LobulaError(f"VOC has no colons in its names. Rename the class '{each.name}'.")
        value = int(each.colour[1:], 16)
        while value.to_bytes(3) in colours:  # the colour alone tells the class
            value = (value + 1) % 2**24
        colours.append(value.to_bytes(3))
    object_colours = b"".join(map(voc_colour, range(_MOST_OBJECTS + 1)))
    for photo in export:
        label, name = photo.copy_to(export.folder / "JPEGImages"), f"{photo.stem}.png"
        if len(label.class_ids) > _MOST_OBJECTS:
            raise LobulaError(f"{photo.name} has over {_MOST_OBJECTS} objects. Export it as COCO.")
        classes = png_of_indices(label.classes, b"".join(colours))
        write_bytes(export.folder / "SegmentationClass" / name, classes)
        objects = png_of_indices(label.objects, object_colours)
        write_bytes(export.folder / "SegmentationObject" / name, objects)
    entries = zip(["background", *export.class_names], colours, strict=True)
    lines = [f"{name}:{red},{green},{blue}::" for name, (red, green, blue) in entries]
    export.write_lines("labelmap.txt", ["# label:color_rgb:parts:actions", *lines])
    for split, photos in export.splits.items():
        export.write_lines(f"ImageSets/Segmentation/{split}.txt", [each.stem for each in photos])
