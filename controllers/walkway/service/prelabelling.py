"""Letting a trained model suggest labels for a whole folder."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.classes import ClassList, ClassStore, LabelClass
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.walkway.store.label_store import LabelConflict, PhotoChanged
from lobula.controllers.walkway.store.models import open_segmenter
from lobula.drivers.cameras.photos import read_photo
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
    """What the model finds is of that class, or else of the first that is walkable.

    `adopt` stores a suggestion, or refuses it where the photo has a label.
    """
    target = _target(ClassStore(collection.workspace).read(), class_name)
    segmenter, names = open_segmenter(model), list(collection.names)
    summary = PrelabelSummary(target.name)

    def suggest(name: str) -> bool:
        status = collection.status(photo := collection.photo(name))
        if status and status[0] is not State.SUGGESTED:
            return False
        mask = segmenter.mask(read_photo(photo.path))
        photo.check()
        return adopt(name, Label.of_mask(mask, State.SUGGESTED, class_id=target.id))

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


def _target(classes: ClassList, name: str | None) -> LabelClass:
    if name is not None:
        return classes.named(name)
    if found := next((each for each in classes if each.walkable), None):
        return found
    raise LobulaError("The model finds what is walkable, so mark a class as walkable first.")
