"""What the writers share: the photos to write, their split, and their copies."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
import yaml

from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.training_photos import sequence_of
from lobula.controllers.walkway.store.classes import LabelClass
from lobula.controllers.walkway.store.label import Label
from lobula.controllers.walkway.store.layout import split_of
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, write_text

CONVERTED_SUFFIXES = (".avif", ".heic", ".heif")
"""Few tools read these, so their copies are JPEG."""

_VALIDATION_SHARE = 0.2
_LEAST_VALIDATION_SHARE = 0.05


@dataclass(frozen=True)
class ExportedPhoto:
    """A photo under its name in the export."""

    name: str
    source: Path
    split: str
    label: Callable[[], Label]
    """Its class ids count the export's classes from 1."""

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    def copy_to(self, folder: Path) -> Label:
        """Returns its label. The copy is kept only if it is the label's picture."""
        with replacing(folder / self.name) as draft:
            if self.source.suffix.lower() in CONVERTED_SUFFIXES:
                PIL.Image.fromarray(read_photo(self.source)).save(draft, "JPEG", quality=95)
            else:
                try:
                    shutil.copyfile(self.source, draft)
                except OSError as error:
                    cause = f"{self.source.name} cannot be copied to {folder}: {error.strerror}."
                    raise LobulaError(cause) from error
            return self.label()


@dataclass(frozen=True)
class Export:
    """What a writer is to write. Iterating gives the photos, and reports the progress."""

    folder: Path
    photos: list[ExportedPhoto]
    classes: list[LabelClass]
    all_classes: bool
    """Otherwise the one class stands for all that are walkable."""
    report: Report

    def __iter__(self) -> Iterator[ExportedPhoto]:
        for number, photo in enumerate(self.photos, 1):
            self.report(Progress(number, len(self.photos), f"Exporting {photo.name}"))
            yield photo

    @property
    def class_names(self) -> list[str]:
        return [each.name for each in self.classes]

    @property
    def splits(self) -> dict[str, list[ExportedPhoto]]:
        """Those that have photos."""
        splits = defaultdict(list)
        for photo in self.photos:
            splits[photo.split].append(photo)
        return dict(splits)

    def write_lines(self, name: str, lines: list[str]) -> None:
        write_text(self.folder / name, "".join(f"{line}\n" for line in lines))

    def write_split_lists(self) -> None:
        for split, photos in self.splits.items():
            self.write_lines(f"{split}.txt", [f"./images/{photo.name}" for photo in photos])

    def write_data_yaml(self, names: list[str], **more: str) -> None:
        """For Ultralytics. It has no `path`, so the folder can be moved."""
        lists = {"train": "train.txt", "val": "train.txt"}  # it wants both, even of one photo
        lists |= {split: f"{split}.txt" for split in self.splits}
        document = {**lists, **more, "nc": len(names), "names": dict(enumerate(names))}
        text = yaml.safe_dump(document, allow_unicode=True, sort_keys=False)
        write_text(self.folder / "data.yaml", text)


def objects_of(label: Label) -> Iterator[tuple[int, Mask]]:
    """Each one's class id and mask."""
    for number, class_id in enumerate(label.class_ids, 1):
        yield class_id, label.objects == number


def split_by_sequence(names: list[str]) -> list[str]:
    """`train` or `val` for each photo. Photos that came in splits keep them, `test` included.

    Neighbouring frames are nearly alike, so `val` takes whole sequences where there are several,
    and otherwise the end of the one.
    """
    given = [split_of(Path(name).parent) for name in names]
    if {"train", "val"} <= set(given):
        return [split or "train" for split in given]
    splits = ["test" if "train" in given and each == "test" else "train" for each in given]
    sequences = defaultdict(list)
    for place, name in enumerate(names):
        if splits[place] == "train":
            sequences[sequence_of(name)].append(place)
    count = splits.count("train")
    wanted = count * _VALIDATION_SHARE
    longest, *others = sorted(sequences.values(), key=len, reverse=True)
    held: list[int] = []
    for places in sorted(others, reverse=True):
        if abs(len(held) + len(places) - wanted) < abs(len(held) - wanted):
            held += places
    if len(held) < count * _LEAST_VALIDATION_SHARE:
        unused = [places for places in others if places[0] not in held]
        if unused:
            held += unused[-1]
        elif len(longest) > 1:
            held += longest[-max(round(wanted) - len(held), 1) :]
    for place in held:
        splits[place] = "val"
    return splits
