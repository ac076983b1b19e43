"""Letting a trained model suggest labels for a whole folder."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.method.class_table import WALKWAY_ONLY
from lobula.controllers.walkway.method.segmenter import ModelSegmenter, Segmenter
from lobula.controllers.walkway.store.classes import ClassList, ClassStore, LabelClass
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.walkway.store.label_store import LabelConflict, PhotoChanged
from lobula.controllers.walkway.store.models import open_segmenter
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError, UnreadableImage

_log = logging.getLogger(__name__)


@dataclass
class PrelabelSummary:
    """What became of a folder's photos."""

    class_name: str
    suggested: int = 0
    kept: int = 0
    """Those that had a label."""
    skipped: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [f"Photos with a suggestion for {self.class_name}: {self.suggested}."]
        if self.kept:
            parts.append(f"Photos that keep their label: {self.kept}.")
        if self.skipped:
            parts.append(f"Skipped: {len(self.skipped)}, such as {self.skipped[0]}.")
        return " ".join(parts)


def prelabel(
    collection: Collection,
    model: str | Path,
    class_name: str | None,
    adopt: Callable[[str, Label], bool],
    report: Report = unwatched,
) -> PrelabelSummary:
    """The walkway is of that class, or else of the first that is walkable.

    With no class named, a model of many suggests them all, and the workspace gains any it lacks.
    `adopt` stores a suggestion, or refuses it where the photo has a label.
    """
    title, label_for = _labelling(
        open_segmenter(model), ClassStore(collection.workspace), class_name
    )
    summary, names = PrelabelSummary(title), list(collection.names)

    def suggest(name: str) -> bool:
        status = collection.status(photo := collection.photo(name))
        if status and status[0] is not State.SUGGESTED:
            return False
        label = label_for(read_photo(photo.path))
        photo.check()
        return adopt(name, label)

    collection.migrate_workspace(report)
    for place, name in enumerate(names):
        report(Progress(place, len(names), f"Pre-labelling photo {place + 1} of {len(names)}"))
        try:
            if suggest(name):
                summary.suggested += 1
            else:
                summary.kept += 1
        except LabelConflict:
            summary.kept += 1
        except (UnreadableImage, PhotoChanged) as error:
            _log.warning("Skipped: %s", error)
            summary.skipped.append(name)
    collection.save_index()
    if len(summary.skipped) == len(names):
        raise LobulaError(f"{collection.folder} holds no image that can be read.")
    return summary


def _labelling(
    segmenter: Segmenter, store: ClassStore, class_name: str | None
) -> tuple[str, Callable[[Image], Label]]:
    """What is labelled, in words, and what labels a photo."""
    if (
        class_name is None
        and isinstance(segmenter, ModelSegmenter)
        and segmenter.table != WALKWAY_ONLY
    ):
        ids = np.array([0, *store.ensure(segmenter.table.names[1:]).values()], np.uint8)
        return "all classes", lambda photo: Label.of_classes(
            ids[segmenter.classes(photo)], State.SUGGESTED
        )
    target = _target(store.read(), class_name)
    return target.name, lambda photo: Label.of_mask(
        segmenter.mask(photo), State.SUGGESTED, class_id=target.id
    )


def _target(classes: ClassList, name: str | None) -> LabelClass:
    if name is not None:
        return classes.named(name)
    if found := next((each for each in classes if each.walkable), None):
        return found
    raise LobulaError("The model finds what is walkable, so mark a class as walkable first.")
