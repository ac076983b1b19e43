"""Taking another tool's labels: one class of them as the walkway, or all their classes."""

import hashlib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.annotations import (
    Annotations,
    ClassIds,
    ForeignLabel,
    refusing,
)
from lobula.controllers.walkway.store.formats.fitting import PhotoFrame
from lobula.controllers.walkway.store.formats.masks import UNSURE
from lobula.controllers.walkway.store.formats.matching import match
from lobula.controllers.walkway.store.identity import opposite, turned
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.walkway.store.label_store import Photo
from lobula.controllers.walkway.store.mask_files import WHITE
from lobula.drivers.errors import LobulaError

_MOST_CLASSES_LISTED = 60


@dataclass
class ImportSummary:
    """What became of the labels of an import."""

    taken: int = 0
    empty: int = 0
    """Of those taken, the ones with nothing in them."""
    kept: int = 0
    unmatched: int = 0
    unmatched_labels: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why a label was refused."""
    notes: list[str] = field(default_factory=list)

    def told(self, most_named: int) -> str:
        parts = [f"Labels imported: {self.taken}."]
        if self.empty:
            parts.append(f"Of these, empty: {self.empty}.")
        if self.kept:
            parts.append(f"Photos that keep your own label: {self.kept}.")
        if self.unmatched:
            named = _listed(self.unmatched_labels, most_named)
            parts.append(f"Labels for no photo here: {self.unmatched} ({named}).")
        parts += self.notes
        if self.problems:
            parts += [f"Skipped: {len(self.problems)}.", *self.problems[:most_named]]
        return " ".join(parts)


def _listed(names: list[str], most: int) -> str:
    return ", ".join([*names[:most], "…"] if len(names) > most else names)


def walkway_classes(annotations: Annotations, wanted: str | None) -> list[str]:
    """What a name, number or colour stands for, in any letter case. None is the only class."""
    classes = annotations.classes
    if wanted:
        key = unicodedata.normalize("NFC", wanted).strip().casefold()
        if names := [name for name in classes if name.casefold() == key]:
            return names
        if len(meant := annotations.aliases.get(key, set())) == 1:
            return list(meant)
    boxed = annotations.only_boxed
    if boxed and (not classes or wanted in boxed):
        raise LobulaError(f"These labels have only boxes, and no outlines, for {', '.join(boxed)}.")
    if not (wanted or annotations.doubt):
        sure = _without_unsure(classes)
        if len({name.casefold() for name in sure}) <= 1:
            return sure
    if not (classes or annotations.doubt):
        raise LobulaError(f"These labels are all empty, so they have no class '{wanted}'.")
    choices = _listed(classes or ["0"], _MOST_CLASSES_LISTED)
    raise LobulaError(
        f"Choose the class to take as walkway: {choices}. {annotations.doubt}".strip()
    )


def _without_unsure(classes: list[str]) -> list[str]:
    is_one_class = len(classes) == 2 and str(UNSURE) in classes
    others = [name for name in classes if name != str(UNSURE)]
    return others if is_one_class and others == [str(WHITE)] else classes


def _class_ids(
    store: ClassStore, annotations: Annotations, wanted: str | None, all_classes: bool
) -> ClassIds:
    """With `all_classes`, those that the workspace lacks are added, and `wanted` is walkable."""
    if all_classes and annotations.doubt:
        raise LobulaError(annotations.doubt)
    is_nameless = annotations.classes in ([], [str(WHITE)])
    if all_classes and not is_nameless:
        walkable = walkway_classes(annotations, wanted) if wanted else []
        ids = store.ensure(dict.fromkeys([*annotations.classes, *walkable]))
        for name in walkable:
            store.edit(ids[name], walkable=True)
        return ids
    names = walkway_classes(annotations, wanted)
    if not (walkable_ids := store.read().walkable_ids):
        raise LobulaError("No class is walkable. Mark one as walkable, or import all classes.")
    return dict.fromkeys(names, walkable_ids[0])


def import_labels(
    collection: Collection,
    annotations: Annotations,
    wanted: str | None,
    adopt: Callable[[str, Label], bool],
    report: Report = unwatched,
    all_classes: bool = False,
) -> ImportSummary:
    """`adopt` stores a label, or refuses it where the photo has one.

    Raises `LobulaError` if no label can be taken.
    """
    matches = match(collection.folder, collection.names, annotations.labels, report)
    unmatched = [str(label) for label in matches.unmatched]
    result = ImportSummary(unmatched=len(unmatched), unmatched_labels=unmatched)
    result.problems = [*annotations.problems, *matches.problems]
    if not matches.labels:
        raise _nothing_taken(collection, result)
    store = ClassStore(collection.workspace)
    ids = _class_ids(store, annotations, wanted, all_classes)
    if all_classes and (boxed := annotations.only_boxed):
        result.notes.append(f"Left out, since they have only boxes: {', '.join(boxed)}.")
    if not wanted and str(UNSURE) in set(annotations.classes) - ids.keys():
        result.notes.append(f"The value {UNSURE} was taken as unsure, and left out.")
    known_ids = {each.id for each in store.read().entries}
    firsts: dict[str, tuple[str, bytes]] = {}
    for place, (name, rivals) in enumerate(matches.labels.items()):
        report(Progress(place, len(matches.labels), f"Importing {name}"))
        with refusing(rivals[0], result.problems):
            label = _agreed(collection.photo(name), rivals, ids, firsts)
            if not known_ids.issuperset(label.class_ids):
                raise LobulaError(f"{rivals[0]} has classes of another workspace.")
            if adopt(name, label):
                result.taken += 1
                result.empty += label.state is State.NO_WALKWAY
            else:
                result.kept += 1
    collection.save_index()
    if not (result.taken or result.kept):
        raise _nothing_taken(collection, result)
    return result


def _nothing_taken(collection: Collection, result: ImportSummary) -> LobulaError:
    if result.problems:
        more = f" Others refused: {len(result.problems) - 1}." if result.problems[1:] else ""
        return LobulaError(f"Nothing was imported. {result.problems[0]}{more}")
    return LobulaError(
        f"No photo in {collection.title} has the name of a label, such as "
        f"{result.unmatched_labels[0]}, and the picture that it was drawn on."
    )


def _agreed(
    photo: Photo, rivals: list[ForeignLabel], ids: ClassIds, firsts: dict[str, tuple[str, bytes]]
) -> Label:
    """Copies of a picture share one label. `firsts` has the name and the digest of the first."""
    frame = PhotoFrame.of(photo.path)
    digest = _digest(photo, label := _drawn(rivals[0], frame, ids))
    for rival in rivals[1:]:
        if _digest(photo, _drawn(rival, frame, ids)) != digest:
            raise LobulaError(f"{photo.name} has two different labels: {rivals[0]} and {rival}.")
    first, first_digest = firsts.setdefault(photo.key, (photo.name, digest))
    if digest != first_digest:
        raise LobulaError(f"{photo.name} is the same picture as {first}, but has another mask.")
    return label


def _drawn(foreign: ForeignLabel, frame: PhotoFrame, ids: ClassIds) -> Label:
    label = foreign.draw(ids, frame.size)
    label = replace(label, objects=frame.fitted(label.objects)).only(set(label.class_ids))
    if foreign.is_ours:
        return replace(label, imported=False)
    return replace(label, state=State.DONE if label.class_ids else State.NO_WALKWAY, imported=True)


def _digest(photo: Photo, label: Label) -> bytes:
    classes = np.ascontiguousarray(turned(label.classes, opposite(photo.picture.orientation)))
    return hashlib.sha256(classes.data).digest()
