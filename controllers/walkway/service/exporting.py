"""Writing accepted labels for other tools, into a folder of their own."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.store.classes import ClassList
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import from_collection
from lobula.controllers.walkway.store.formats.matching import flattened
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.controllers.walkway.store.formats.writing import (
    CONVERTED_SUFFIXES,
    Export,
    ExportedPhoto,
    split_by_sequence,
)
from lobula.controllers.walkway.store.label import Label
from lobula.drivers.errors import LobulaError


def export_labels(
    collection: Collection,
    kind: str,
    folder: Path,
    report: Report = unwatched,
    all_classes: bool = False,
) -> int:
    """With copies of the photos. Returns how many labels it wrote.

    Without `all_classes`, the walkable classes are written as the one class `walkway`.
    """
    if (writer := WRITERS.get(kind)) is None:
        raise LobulaError(f"There is no format '{kind}'. Use {', '.join(WRITERS)}.")
    Outputs(collection.workspace).new_folder(folder)
    found = from_collection(collection, report)
    examples = [each for each in found.labelled if each.action or not writer.needs_action]
    if not examples:
        wanted = "sorted and accepted" if writer.needs_action else "accepted"
        raise LobulaError(f"No mask has been {wanted} yet. {collection.doubts}".strip())
    all_classes = all_classes and not writer.needs_action
    if all_classes:
        classes = list(found.classes)
        numbers = {each.id: number for number, each in enumerate(classes, 1)}
    else:
        classes, numbers = list(ClassList()), dict.fromkeys(found.classes.walkable_ids, 1)
    if not numbers:
        raise LobulaError("No class is walkable. Mark one as walkable, or export all classes.")
    names, photos = [each.name for each in examples], []
    for each, name, split in zip(examples, _distinct(names), split_by_sequence(names), strict=True):
        assert each.photo
        assert each.label
        label = partial(_renumbered, each.label, numbers)
        photos.append(ExportedPhoto(name, each.photo, split, label))
    writer.write(Export(folder, photos, classes, all_classes, report))
    return len(photos)


def _renumbered(read: Callable[[], Label], numbers: dict[int, int]) -> Label:
    label = read().only(numbers)
    return replace(label, class_ids=tuple(numbers[each] for each in label.class_ids))


def _distinct(names: list[str]) -> list[str]:
    """What to call each, since other tools go by the stem alone, and disks may ignore case."""
    stems, distinct = Counter(Path(name).stem.casefold() for name in names), []
    for name in names:
        stem, suffix = Path(name).stem, Path(name).suffix
        if stems[stem.casefold()] > 1:
            stem = flattened(name)
            while stem.casefold() in stems:
                stem += "_"
            stems[stem.casefold()] = 1
        distinct.append(stem + (".jpg" if suffix.lower() in CONVERTED_SUFFIXES else suffix))
    return distinct
