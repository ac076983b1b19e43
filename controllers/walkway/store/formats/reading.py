"""Finding the label files in a folder, and handing each to its reader."""

from collections.abc import Iterator
from pathlib import Path

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.formats.annotations import (
    MALFORMED,
    NAME_FILES,
    Annotations,
    LabelFile,
    class_names_near,
)
from lobula.controllers.walkway.store.formats.table import READERS
from lobula.drivers.errors import LobulaError

_NOT_LABELS = (*NAME_FILES, "labels.txt", "photos.txt", "license.txt", "source.txt", "readme.txt")
_SPLITS = ("train", "val", "valid", "test")


def _candidates(source: Path) -> Iterator[list[Path]]:
    """Files of one kind at a time. PNGs come last, since beside other labels they are photos."""
    if not source.is_dir():
        yield [source]
        return
    files = sorted(each for each in source.iterdir() if not each.name.startswith("."))
    for suffix in (".json", ".txt"):
        yield [
            each
            for each in files
            if each.suffix.lower() == suffix and each.name.lower() not in _NOT_LABELS
        ]
    for inner in (
        each for each in files if each.name.lower() in ("masks", "labels") and each.is_dir()
    ):
        yield from _candidates(inner)
    yield [
        path
        for each in files
        if each.name.lower() in _SPLITS
        for path in sorted(each.glob("*.txt"))
    ]
    yield [each for each in files if each.suffix.lower() == ".png"]


def read_annotations(source: Path, report: Report = unwatched) -> Annotations:
    """A label file, or a folder of them. Raises `LobulaError`, naming the file that is wrong."""
    for paths in _candidates(source):
        if (result := _read(paths, report)).labels:
            return result
    raise LobulaError(f"{source} holds no PNG masks, labelme or COCO JSON, or YOLO-seg text.")


def _read(paths: list[Path], report: Report) -> Annotations:
    result = Annotations("")
    names = class_names_near(paths[0].parent) if paths else []
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"Reading {path.name}"))
        try:
            file = LabelFile(path, names)
            if reader := next((each for each in READERS if each.recognises(file)), None):
                result.kind = reader.title
                reader.read(result, file)
        except MALFORMED as error:
            raise LobulaError(
                f"{path} is not a whole {result.kind} file: {type(error).__name__} {error}."
            ) from None
        result.classes = sorted(set(result.classes))
    return result
