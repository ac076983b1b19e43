"""The extractors that any task may use: those that ship, and those that the user generated."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from lobula.controllers.outputs import OutputKind, Outputs
from lobula.controllers.teaching.method.extractors import Extractor, FilterKind
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.files import write_text
from lobula.resources import EXTRACTORS

_EXTRACTOR = OutputKind("extractor", Extractor.from_json, homes=(f"{Place.EXTRACTORS}/*.json",))


def library(workspace: Workspace) -> list[Extractor]:
    folders = EXTRACTORS, workspace.folder / Place.EXTRACTORS
    paths = (path for folder in folders for path in sorted(folder.glob("[!.]*.json")))
    return [Extractor.from_json(path) for path in paths]


def claim(outputs: Outputs, folder: Path, kinds: Iterable[FilterKind]) -> None:
    """The files that `add` will write into a folder of the user's."""
    outputs.folder(folder, _EXTRACTOR, (f"{kind}.json" for kind in kinds))


def add(
    extractor: Extractor, source: Path, workspace: Workspace, folder: Path | None = None
) -> Path:
    """Into the workspace's library, where it replaces only one of its kind from the same source.

    Or else into that folder, which holds one of each kind.
    """
    suffix = "" if folder else f"-{hashlib.sha256(bytes(source.resolve())).hexdigest()[:8]}"
    path = (folder or workspace.folder / Place.EXTRACTORS) / f"{extractor.kind}{suffix}.json"
    write_text(path, extractor.model_dump_json(indent=2) + "\n")
    return path
