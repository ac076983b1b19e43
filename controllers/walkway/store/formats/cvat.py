"""CVAT's own XML: one file for all photos, or for all frames of a video."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    Size,
    class_name,
    refusing,
    stated_size,
)
from lobula.controllers.walkway.store.formats.shapes import (
    MaskPatch,
    Shape,
    corners,
    ellipse,
    filled,
    from_runs,
    label_of_shapes,
)


def recognises(root: Element) -> bool:
    return root.tag == "annotations"


def read(result: Annotations, path: Path, root: Element) -> None:
    names = root.iterfind("meta//labels/label/name")
    result.declared |= dict.fromkeys(class_name(each.text) for each in names)
    for image in root.iterfind("image"):
        with refusing(f"{image.get('name')} in {path}", result.problems):
            parts = [(each.attrib["label"], each) for each in image if each.tag != "tag"]
            size = stated_size(image.get("height"), image.get("width"))
            _add(result, path, image.attrib["name"], parts, size, image.get("subset", ""))
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise ValueError("the frames of several videos. Export each task by itself")
    frames = defaultdict(list)
    for track in tracks:
        for each in track:
            if each.get("outside") != "1":
                frames[int(each.attrib["frame"])].append((track.attrib["label"], each))
    size = stated_size(*(root.findtext(f"meta//original_size/{x}") for x in ("height", "width")))
    for frame, parts in sorted(frames.items()):
        _add(result, path, f"frame_{frame:06}", parts, size, "")


def _add(
    result: Annotations,
    path: Path,
    photo: str,
    parts: list[tuple[str, Element]],
    size: Size | None,
    subset: str,
) -> None:
    shapes = [
        Shape(class_name(name), _drawer(each), int(each.get("group_id", 0)) or None)
        for name, each in sorted(parts, key=lambda part: int(part[1].get("z_order", 0)))
    ]
    result.labels.append(label_of_shapes(path, (photo,), shapes, size, True, subset))


def _drawer(shape: Element) -> Callable[[Size], MaskPatch] | None:
    draw = {"polygon": _draw_polygon, "ellipse": _draw_ellipse, "mask": _draw_mask}.get(shape.tag)
    return partial(draw, shape.attrib) if draw else None


def _draw_polygon(facts: dict[str, str], size: Size) -> MaskPatch:
    return filled([corners(facts["points"].replace(";", ",").split(","))], size)


def _draw_ellipse(facts: dict[str, str], size: Size) -> MaskPatch:
    x, y, *radii = (float(facts[name]) for name in ("cx", "cy", "rx", "ry"))
    return filled([ellipse((x, y), radii, float(facts.get("rotation", 0)))], size)


def _draw_mask(facts: dict[str, str], _size: Size) -> MaskPatch:
    lengths = [int(each) for each in facts["rle"].split(",")]
    if (box := stated_size(facts["height"], facts["width"])) is None:
        raise ValueError("a mask of no size")
    if sum(lengths) == (box[0] + 1) * (box[1] + 1):  # early versions stated each side one short
        box = box[0] + 1, box[1] + 1
    return MaskPatch(int(float(facts["top"])), int(float(facts["left"])), from_runs(lengths, box))
