"""Label Studio: a JSON list of tasks, in full or as JSON-MIN, and a PNG for each brush region."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    Size,
    class_name,
    read_json,
    refusing,
    stated_size,
)
from lobula.controllers.walkway.store.formats.shapes import (
    MaskPatch,
    Shape,
    corners,
    ellipse,
    filled,
    label_of_shapes,
)
from lobula.drivers.cameras.photos import is_photo, open_image
from lobula.drivers.errors import LobulaError

_REGION_FILE = re.compile(r"task-(\d+)-annotation-(\d+)-by-[^-]*-[^-]+-(.+)-\d+\.png")


def recognises(document: Any) -> bool:
    tasks = _tasks(document)
    return bool(tasks) and isinstance(tasks[0], dict) and _is_task(tasks[0])


def _tasks(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def _is_task(task: dict[str, Any]) -> bool:
    if isinstance(task.get("data"), dict):
        return "id" in task or "annotations" in task
    return "id" in task and ("annotation_id" in task or "image" in task)


def read(result: Annotations, path: Path, document: Any) -> None:
    """A task that nobody has labelled, or that was skipped, is no label."""
    for task in _tasks(document):
        with refusing(f"Task {task.get('id')} in {path}", result.problems):
            for regions in _labellings(task):
                sizes = {
                    stated_size(each.get("original_height"), each.get("original_width"))
                    for each in regions
                }
                size = max(filter(None, sizes), default=None)
                shapes = [shape for each in regions if (shape := _shape(each))]
                result.labels.append(
                    label_of_shapes(path, (_photo_of(task),), shapes, size, subset="")
                )


def _labellings(task: Any) -> list[list[dict[str, Any]]]:
    """The regions of each annotator, or only of the one marked as the truth."""
    if "data" not in task:
        lists = (value for value in task.values() if isinstance(value, list))
        regions = [each for value in lists for each in value if isinstance(each, dict)]
        return [regions] if regions or task.get("annotation_id") else []
    made = task.get("annotations") or task.get("completions") or []
    made = [each for each in made if not (each.get("was_cancelled") or each.get("skipped"))]
    labellings = []
    for annotation in [each for each in made if each.get("ground_truth")] or made:
        merged: dict[Any, dict[str, Any]] = defaultdict(dict)
        for place, part in enumerate(annotation["result"]):  # a shape and its class may be two
            merged[part.get("id", place)] |= part | part.get("value", {})
        labellings.append(list(merged.values()))
    return labellings


def _photo_of(task: Any) -> str:
    """Its address is an upload's, a local file's as `?d=PATH`, or any other."""
    paths = set()
    for value in task.get("data", task).values():
        if isinstance(value, str):
            address = urlsplit(value)
            path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            if is_photo(Path(path)):
                paths.add(path)
    if len({Path(path).name for path in paths}) != 1:
        raise ValueError(f"{len(paths)} photos, where one is expected")
    return max(paths, key=len)


def _shape(region: dict[str, Any]) -> Shape | None:
    """None for what is no region, such as a choice or a relation."""
    names = [name for key, value in region.items() if key.endswith("labels") for name in value]
    if not region.keys() & {"points", "rle", "imageDataURL", "x", "vertices"}:
        return None
    if len(set(names)) != 1:
        raise ValueError(f"a region with {len(set(names))} classes")
    draw: Callable[[dict[str, Any], Size], MaskPatch] | None = next(
        (draw for key, draw in _DRAWERS.items() if key in region), None
    )
    return Shape(class_name(names[0]), partial(draw, region) if draw else None)


def _draw_polygon(region: dict[str, Any], size: Size) -> MaskPatch:
    return filled([corners(np.array(region["points"], np.float64) * size[::-1] / 100)], size)


def _draw_ellipse(region: dict[str, Any], size: Size) -> MaskPatch:
    percents = [[region["x"], region["y"]], [region["radiusX"], region["radiusY"]]]
    centre, radii = np.array(percents, np.float64) * size[::-1] / 100
    return filled([ellipse(centre, radii, region.get("rotation", 0))], size)


def _draw_brush(region: dict[str, Any], size: Size) -> MaskPatch:
    samples = _decoded(bytes(region["rle"]), size[0] * size[1] * 4)
    return MaskPatch(0, 0, _painted(samples[3::4].reshape(size)))


def _draw_bitmask(region: dict[str, Any], size: Size) -> MaskPatch:
    return _draw_png(base64.b64decode(region["imageDataURL"].partition(",")[2]), size)


def _draw_png(content: bytes, size: Size) -> MaskPatch:
    with open_image(io.BytesIO(content)) as stored:
        if stored.size[::-1] != size:
            raise ValueError("a mask of another size than its picture")
        levels = stored.getchannel("A") if "A" in stored.mode else stored.convert("L")
        return MaskPatch(0, 0, _painted(np.asarray(levels)))


def _painted(levels: npt.NDArray[np.uint8]) -> Mask:
    """A brush has a soft edge."""
    return np.asarray(levels > levels.max() // 2)


def _decoded(content: bytes, count: int) -> npt.NDArray[np.uint8]:
    """The red, green, blue and alpha of each pixel, from the bit stream of @thi.ng/rle-pack."""
    bits = io.StringIO("".join(f"{byte:08b}" for byte in content))

    def take(width: int) -> int:
        if len(text := bits.read(width)) < width:
            raise ValueError("a brush mask that is cut short")
        return int(text, 2)

    if take(32) != count:
        raise ValueError("a mask of another size than its picture")
    sample_bits = take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    samples, done = np.zeros(count, np.uint8), 0
    while done < count:
        is_run, length = take(1), take(length_bits[take(2)]) + 1
        values = [take(sample_bits) for _ in range(1 if is_run else length)]
        samples[done : done + length] = values
        done += length
    return samples


_DRAWERS = {
    "points": _draw_polygon,
    "radiusX": _draw_ellipse,
    "rle": _draw_brush,
    "imageDataURL": _draw_bitmask,
}


def is_region_file(path: Path) -> bool:
    return bool(_REGION_FILE.fullmatch(path.name))


def read_region_files(result: Annotations, paths: Iterable[Path]) -> None:
    """Their names hold only the task's number, so the list of tasks must lie beside or above."""
    labellings = defaultdict(list)
    for path in paths:
        if match := _REGION_FILE.fullmatch(path.name):
            labellings[path.parent, match[1], match[2]].append((class_name(match[3]), path))
    tasks = {folder: _tasks_near(folder) for folder in {folder for folder, _, _ in labellings}}
    for (folder, number, _), regions in labellings.items():
        with refusing(first := regions[0][1], result.problems):
            if number not in tasks[folder]:
                raise LobulaError(
                    f"{first} does not say which photo it is for. "
                    "Export the project from Label Studio as JSON, and import that."
                )
            shapes = [Shape(name, partial(_draw_region_file, path)) for name, path in regions]
            photo = _photo_of(tasks[folder][number])
            result.labels.append(label_of_shapes(first, (photo,), shapes, None, subset=""))


def _tasks_near(folder: Path) -> dict[str, Any]:
    lists = []
    for path in (*folder.glob("*.json"), *folder.parent.glob("*.json")):
        with refusing(path, []):
            if recognises(document := read_json(path)):
                lists.append({str(task["id"]): task for task in _tasks(document)})
    return {number: task for tasks in reversed(lists) for number, task in tasks.items()}


def _draw_region_file(path: Path, size: Size) -> MaskPatch:
    return _draw_png(path.read_bytes(), size)
