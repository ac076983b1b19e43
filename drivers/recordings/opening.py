"""Which paths are recordings, ours or another program's, and what plays each."""

import logging
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.drivers.device import Playback
from lobula.drivers.errors import DeviceError

if TYPE_CHECKING:
    from lobula.drivers.recordings.bag_files import BagFile

_SUFFIXES = (".mcap", ".bag", ".db3")
_BAG_INDEX = "metadata.yaml"
_NUMBERED_PART = re.compile(r".*_\d+\.(mcap|bag)|.*\.db3")
_COMPRESSED = re.compile(rb"compression_mode: *\W?(file|message)", re.IGNORECASE)
_log = logging.getLogger(__name__)


def _parts_of(path: Path) -> list[Path]:
    """A bag that a crash cut short has no index, so its files are found by their names."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in _SUFFIXES else []
    files = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    if not (index := path / _BAG_INDEX).is_file():
        return [each for each in files if _NUMBERED_PART.fullmatch(each.name)]
    if _COMPRESSED.search(index.read_bytes()):
        return [path]
    return [each for each in files if each.suffix in _SUFFIXES]


def _open_part(path: Path) -> "BagFile":
    from lobula.drivers.recordings.bag_files import McapBagFile, RosBagFile
    from lobula.drivers.recordings.mcap_file import McapFile

    is_mcap = path.suffix.lower() == ".mcap" and path.is_file()
    return McapBagFile(McapFile(path)) if is_mcap else RosBagFile(path)


def _open_parts(paths: list[Path], opened: ExitStack) -> "list[BagFile]":
    """Raises only if none can be read."""
    files, problems = [], []
    for path in paths:
        try:
            files.append(_open_part(path))
            opened.callback(files[-1].close)
        except DeviceError as error:
            problems.append(error)
    if not files:
        raise problems[0]
    for problem in problems:
        _log.warning("Skipped: %s", problem)
    return files


def open_recording(path: Path, camera: str = "") -> Playback | None:
    """None if it is no recording. `camera` is a topic. Raises `DeviceError` or `OSError`."""
    if path.name == _BAG_INDEX:
        path = path.parent
    if not (parts := _parts_of(path)):
        return None
    if path.suffix.lower() == ".mcap" and path.is_file() and not camera:
        from lobula.drivers.recordings.reader import NotOurs, Recording

        with suppress(NotOurs):
            return Recording(path)
    from lobula.drivers.recordings.bag import Bag

    with ExitStack() as unless_open:
        bag = Bag(path.resolve().name, _open_parts(parts, unless_open), camera)
        unless_open.pop_all()
    return bag
