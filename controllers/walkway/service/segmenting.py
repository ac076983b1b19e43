"""Running a segmenter or a steering classifier over files."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.class_table import WALKWAY_ONLY
from lobula.controllers.walkway.method.segmenter import ModelSegmenter, Segmenter, square
from lobula.controllers.walkway.method.steering import SteeringClassifier
from lobula.controllers.walkway.store.mask_files import COMPUTED_MASK, read_mask, write_found
from lobula.controllers.walkway.store.models import open_segmenter
from lobula.controllers.workspace import Workspace
from lobula.drivers.cameras.photos import photos_in, read_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, UnreadableImage

Skipped = dict[str, str]
"""Why, by the name of each file that could not be read."""


def segment(
    workspace: Workspace, model: str, images: Path, out: Path, all_classes: bool, report: Report
) -> tuple[int, Skipped]:
    """Write a mask for each image. Returns how many it wrote."""
    paths = _pictures(images)
    if images.is_dir() and out.is_dir() and images.samefile(out):  # beside their photos
        paths = [path for path in paths if not COMPUTED_MASK.matches(path)] or paths
    stems = Counter(path.stem.casefold() for path in paths)
    names = {
        path: f"{path.stem if stems[path.stem.casefold()] == 1 else path.name}.png"
        for path in paths
    }
    Outputs(workspace, Path(model), *paths).folder(out, COMPUTED_MASK, names.values())
    segmenter, skipped = open_segmenter(model), Skipped()
    find = _class_finder(segmenter, model) if all_classes else segmenter.mask
    for path, photo in _readable(paths, read_photo, skipped, report):
        write_found(out / names[path], find(photo))
    return len(paths) - len(skipped), skipped


def _class_finder(segmenter: Segmenter, model: str) -> Callable[[Image], np.ndarray]:
    if not isinstance(segmenter, ModelSegmenter) or segmenter.table == WALKWAY_ONLY:
        raise LobulaError(f"{model} knows only the walkway. Train one with --all-classes.")
    values = np.array(segmenter.table.values, np.uint8)
    return lambda photo: values[segmenter.classes(photo)]


def sort_masks(
    classifier: SteeringClassifier, masks: Path, report: Report
) -> tuple[dict[str, str], Skipped]:
    """The action for each file's name."""
    skipped = Skipped()
    found = _readable(_pictures(masks), read_mask, skipped, report)
    return {path.name: classifier.action(square(mask)) for path, mask in found}, skipped


def _pictures(source: Path) -> list[Path]:
    if not source.exists():
        raise LobulaError(f"{source}: no such file or folder.")
    if not (paths := photos_in(source) if source.is_dir() else [source]):
        raise LobulaError(f"{source} holds no images.")
    return paths


def _readable(
    paths: list[Path], read: Callable[[Path], np.ndarray], skipped: Skipped, report: Report
) -> Iterator[tuple[Path, np.ndarray]]:
    """Raises `UnreadableImage` if none is."""
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"File {place + 1} of {len(paths)}"))
        try:
            yield path, read(path)
        except UnreadableImage as error:
            if len(skipped) == len(paths) - 1:
                raise
            skipped[path.name] = str(error)
