"""Finding the label files in a folder, and handing each to its reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.formats import coco, label_studio, masks, yolo
from lobula.controllers.walkway.store.formats.annotations import (
    MOST_BYTES,
    Annotations,
    read_json,
    refusing,
)
from lobula.controllers.walkway.store.formats.legends import is_legend
from lobula.controllers.walkway.store.formats.table import JSON_READERS, XML_READERS, DocumentReader
from lobula.controllers.walkway.store.layout import (
    is_label_folder,
    is_photo_folder,
    masks_beside_photos,
    walk,
)
from lobula.drivers.cameras.photos import is_photo
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes

_Reader = Callable[[Annotations, Iterable[Path]], None]


class _Batch(NamedTuple):
    """Files of one kind."""

    read: _Reader
    paths: list[Path]
    is_last_resort: bool = False
    """For images that no name marks as masks. Beside other labels they are the photos."""


def read_annotations(source: Path, report: Report = unwatched) -> Annotations:
    """A label file, or a folder with any at any depth. Raises `LobulaError` if none can be read.

    Of several kinds of file it takes the first that holds an outline.
    """
    source = source.expanduser()
    source = source.resolve() if source.is_dir() else source.parent.resolve() / source.name
    if not source.exists():
        raise LobulaError(f"{source} does not exist.")
    if source.suffix.lower() == ".zip" and source.is_file():
        raise LobulaError(f"{source} is an archive. Unpack it, and import its folder.")
    problems: list[str] = []
    best = None
    for read, paths, is_last_resort in _batches(source) if source.is_dir() else [_batch_of(source)]:
        if is_last_resort and (best or problems) and not is_label_folder(source.name):
            break
        read(result := Annotations(), _reported(paths, report))
        if is_last_resort and not result.labels:
            if not (best or problems):
                raise LobulaError(" ".join([_holds_nothing(source), *result.problems[:1]]))
            break
        problems += result.problems
        if result.classes or any(label.is_ours for label in result.labels):
            best = result
            break
        if best is None and result.labels:
            best = result
    if best is None:
        more = f" Other files refused: {len(problems) - 1}." if problems[1:] else ""
        raise LobulaError(problems[0] + more if problems else _holds_nothing(source))
    best.problems = problems
    return best


def _holds_nothing(source: Path) -> str:
    return f"{source} holds no masks, and no labelme, COCO, YOLO, CVAT or Label Studio labels."


def _reported(paths: list[Path], report: Report) -> Iterator[Path]:
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"Reading {path.name}"))
        yield path


def _batch_of(file: Path) -> _Batch:
    if label_studio.is_region_file(file):
        return _Batch(label_studio.read_region_files, [file])
    return _Batch(_BY_SUFFIX.get(file.suffix.lower(), masks.read), [file])


def _batches(root: Path) -> list[_Batch]:
    """The kind nearest to the root comes first."""
    readers = (*_BY_SUFFIX.values(), label_studio.read_region_files, masks.read)
    batches = {read: _Batch(read, []) for read in readers}
    other_images = []
    for folder, files, _ in walk(root):
        parts = folder.relative_to(root).parts
        roles = [part for part in parts if is_label_folder(part) or is_photo_folder(part)]
        holds_masks = bool(roles) and is_label_folder(roles[-1])
        named_as_masks = masks_beside_photos(files)
        for path in files:
            read = _batch_of(path).read
            if read is not masks.read:
                is_label = _is_label_file(path)
            elif is_photo(path):
                is_label = path in named_as_masks or (holds_masks and not named_as_masks)
                if not (is_label or roles):
                    other_images.append(path)
            else:
                is_label = False
            if is_label:
                batches[read].paths.append(path)
    found = [batch for batch in batches.values() if batch.paths]
    found.sort(key=lambda batch: min(len(path.parts) for path in batch.paths))
    if not batches[masks.read].paths:
        found.append(_Batch(masks.read, other_images, is_last_resort=True))
    return found


def _is_label_file(path: Path) -> bool:
    if is_legend(path) or coco.is_second_task(path):
        return False
    if path.suffix.lower() != ".txt":
        return True
    try:
        return yolo.is_label(path)
    except OSError:
        return True  # reading it names the cause


def _read_documents(
    parse: Callable[[Path], Any],
    readers: Sequence[DocumentReader],
    result: Annotations,
    paths: Iterable[Path],
) -> None:
    for path in paths:
        with refusing(path, result.problems):
            document = parse(path)
            if reader := next((each for each in readers if each.recognises(document)), None):
                reader.read(result, path, document)


def _parse_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path, MOST_BYTES))
    except ElementTree.ParseError as error:
        raise LobulaError(f"{path} is not valid XML: {error}.") from None


_BY_SUFFIX: dict[str, _Reader] = {
    ".json": partial(_read_documents, read_json, JSON_READERS),
    ".xml": partial(_read_documents, _parse_xml, XML_READERS),
    ".txt": yolo.read,
}
