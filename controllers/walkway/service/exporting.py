"""Writing accepted labels for other tools, into a folder of their own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import Example, from_collection
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.drivers.errors import LobulaError


def export_labels(
    collection: Collection, kind: str, folder: Path, report: Report = unwatched
) -> int:
    """With copies of the photos. Returns how many labels it wrote."""
    if (writer := WRITERS.get(kind)) is None:
        raise LobulaError(f"There is no format '{kind}'. Use {', '.join(WRITERS)}.")
    Outputs(collection.workspace).new_folder(folder)
    examples = from_collection(collection, report).labelled
    if writer.needs_action:
        examples = [each for each in examples if each.action]
    if not examples:
        wanted = "sorted and accepted" if writer.needs_action else "accepted"
        raise LobulaError(f"No mask has been {wanted} yet. {collection.doubts}".strip())
    names = _distinct([each.name for each in examples])

    def renamed() -> Iterator[Example]:
        for number, example in enumerate(examples, 1):
            report(Progress(number, len(examples), f"Exporting {example.name}"))
            yield replace(example, name=names[example.name])

    writer.write(renamed(), folder)
    return len(examples)


def _distinct(names: list[str]) -> dict[str, str]:
    """What to call each, since other tools go by the stem alone, and disks may ignore case."""
    stems, distinct = Counter(Path(name).stem.casefold() for name in names), {}
    for name in names:
        stem = Path(name).stem
        if stems[stem.casefold()] > 1:
            stem = name.replace(".", "_")
            while stem.casefold() in stems:
                stem += "_"
            stems[stem.casefold()] = 1
        distinct[name] = stem + Path(name).suffix
    return distinct
