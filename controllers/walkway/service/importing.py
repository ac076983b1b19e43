"""Taking one class of another tool's labels as the walkway."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.annotations import MALFORMED, Annotations
from lobula.controllers.walkway.store.formats.matching import aligned, by_name_or_stem
from lobula.controllers.walkway.store.identity import opposite, turned
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.walkway.store.label_store import Photo
from lobula.drivers.errors import LobulaError


@dataclass
class ImportSummary:
    """What became of the labels of an import."""

    taken: int = 0
    empty: int = 0
    """Of those taken, the ones without walkway."""
    kept: int = 0
    unmatched: int = 0
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {
            "Of these, with no walkway": self.empty,
            "Photos that keep your own label": self.kept,
            "Labels for no photo here": self.unmatched,
            "Skipped": len(self.problems),
        }
        parts = [f"{name}: {count}." for name, count in counts.items() if count]
        return " ".join([f"Labels imported: {self.taken}.", *parts, *self.problems[:3]])


def chosen_class(annotations: Annotations, wanted: str | None) -> str:
    classes = annotations.classes
    if not wanted and len(classes) <= 1:
        return "".join(classes)
    matches = [name for name in classes if name.casefold() == (wanted or "").casefold()]
    if wanted in classes or len(matches) == 1:
        return wanted if wanted in classes else matches[0]
    raise LobulaError(f"Choose the class to take as walkway: {', '.join(classes[:60])}.")


def _check_against_copies(photo: Photo, mask: Mask, firsts: dict[str, tuple[str, bytes]]) -> None:
    """Copies of a picture share one label. `firsts` has the name and mask's digest of the first."""
    bits = np.packbits(turned(mask, opposite(photo.picture.orientation)))
    digest, name = hashlib.sha256(bits.data).digest(), photo.path.name
    first, first_digest = firsts.setdefault(photo.key, (name, digest))
    if digest != first_digest:
        raise LobulaError(f"{name} is the same picture as {first}, but has another mask.")


def import_labels(
    collection: Collection,
    annotations: Annotations,
    wanted: str | None,
    adopt: Callable[[str, Label], bool],
    report: Report = unwatched,
) -> ImportSummary:
    """`adopt` stores a label, or refuses it where the photo has one."""
    wanted = chosen_class(annotations, wanted)
    matched, unclear = by_name_or_stem(collection.names, annotations.labels, collection.folder.name)
    if not (matched or unclear):
        example = next(iter(annotations.labels))
        raise LobulaError(
            f"No photo in {collection.title} has the name of a label, such as {example}."
        )
    result = ImportSummary(
        problems=[f"Several photos or labels are called {name}." for name in unclear]
    )
    result.unmatched = len(annotations.labels) - len(matched) - len(unclear)
    firsts: dict[str, tuple[str, bytes]] = {}
    for place, (name, draw) in enumerate(matched.items()):
        report(Progress(place, len(matched), f"Importing {name}"))
        try:
            photo = collection.photo(name)
            mask = aligned(partial(draw, wanted), photo.path)
            _check_against_copies(photo, mask, firsts)
            state = State.DONE if mask.any() else State.NO_WALKWAY
            own = annotations.own.get(draw)
            label = Label.of_mask(mask, *own) if own else Label.of_mask(mask, state)
            is_taken = adopt(name, replace(label, imported=not own))
        except LobulaError as error:
            result.problems.append(str(error))
        except MALFORMED as error:
            result.problems.append(f"The label of {name} is malformed: {error}.")
        else:
            if is_taken:
                result.taken += 1
                result.empty += state is State.NO_WALKWAY
            else:
                result.kept += 1
    collection.save_index()
    return result
