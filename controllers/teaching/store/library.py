"""The extractors that any task may use: those that ship, and those that the user generated."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from lobula.controllers.outputs import OutputKind, Outputs
from lobula.controllers.pretrained.catalogue import ModelUnavailable
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.teaching.method.extractors import (
    Extractor,
    FilterKind,
    PatchModel,
    PretrainedExtractor,
)
from lobula.controllers.teaching.method.sights import Models
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.files import write_text
from lobula.resources import EXTRACTORS

_ROUTE_LAYERS = 12
_EXTRACTOR = OutputKind("extractor", Extractor.from_json, homes=(f"{Place.EXTRACTORS}/*.json",))


def library(workspace: Workspace) -> list[Extractor]:
    """The filters."""
    folders = EXTRACTORS, workspace.folder / Place.EXTRACTORS
    paths = (path for folder in folders for path in sorted(folder.glob("[!.]*.json")))
    return [Extractor.from_json(path) for path in paths]


def pretrained() -> list[PretrainedExtractor]:
    return [PretrainedExtractor.from_json(path) for path in EXTRACTORS.glob("pretrained/*.json")]


def _dino(layers: int, report: Report) -> PatchModel:
    from lobula.controllers.pretrained.dino import Dino

    return Dino((layers,), threads=1, report=report, quantised=True)


def models(layers: Iterable[int], report: Report = unwatched) -> tuple[Models, str]:
    """Those for pretrained extractors. Where they cannot be had: none, and what that means."""
    try:
        return {each: _dino(each, report) for each in layers}, ""
    except ModelUnavailable as error:
        return {}, f"It goes by filters alone, so it may not notice a strange place. {error}"


def route_model(report: Report = unwatched) -> PatchModel:
    try:
        return _dino(_ROUTE_LAYERS, report)
    except ModelUnavailable as error:
        raise ModelUnavailable(f"A walked route needs a pretrained model. {error}") from error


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
