"""The recordings that a workspace holds."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import FILE, Address
from lobula.drivers.errors import LobulaError


@dataclass(frozen=True)
class RecordingFile:
    """One row of the browser."""

    path: Path
    size_bytes: int
    duration_s: float | None
    """None for one that cannot be played."""


def _duration_s(path: Path) -> float | None:
    from lobula.drivers.cameras.files import open_path

    try:
        with closing(open_path(Address(FILE, str(path)))) as recording:
            return recording.duration_s
    except LobulaError:
        return None


def list_recordings(
    workspace: Workspace, known: tuple[RecordingFile, ...] = ()
) -> tuple[RecordingFile, ...]:
    """The newest first. One that is `known` at the same size is not opened again."""
    by_file = {(each.path, each.size_bytes): each for each in known}
    paths = (workspace.folder / Place.RECORDINGS).glob("[!.]*.mcap")
    files = sorted(((path, path.stat()) for path in paths), key=lambda each: -each[1].st_mtime)
    return tuple(
        by_file.get((path, status.st_size))
        or RecordingFile(path, status.st_size, _duration_s(path))
        for path, status in files
    )
