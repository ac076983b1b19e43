"""Segmenters and steering classifiers as files, and those that the workspace keeps."""

from datetime import datetime
from pathlib import Path

from lobula.controllers import outputs
from lobula.controllers.networks.model import Model
from lobula.controllers.walkway.method.evaluation import SCORE_FACT, TrainingResult
from lobula.controllers.walkway.method.segmenter import (
    OUTPUT_FACT,
    GreyFilter,
    ModelSegmenter,
    Segmenter,
)
from lobula.controllers.walkway.method.steering import INPUT_FACT, SteeringClassifier
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.files import write_bytes
from lobula.resources import PARK_MODEL

STARTER, GREY = "starter", "grey"
FAILED = " (failed validation)"
_TITLE_LETTERS = 40
SEGMENTER_FILE = outputs.model("segmenter", lambda facts: OUTPUT_FACT in facts)
# PiTanq's CNN has no metadata but the version and its score.
CLASSIFIER_FILE = outputs.model(
    "steering classifier",
    lambda facts: INPUT_FACT in facts or len(facts.keys() - {SCORE_FACT}) == 1,
)


def _path_of(name_or_path: str | Path) -> Path | None:
    """None for the grey filter."""
    name = str(name_or_path).lower().replace("gray", GREY)
    return {GREY: None, STARTER: PARK_MODEL}.get(name, Path(name_or_path).expanduser())


def is_starter(name_or_path: str | Path) -> bool:
    return _path_of(name_or_path) == PARK_MODEL


def open_segmenter(name_or_path: str | Path, threads: int = 0) -> Segmenter:
    """`starter`, `grey`, or an ONNX file."""
    path = _path_of(name_or_path)
    return ModelSegmenter(Model(path, threads)) if path else GreyFilter()


def open_model(name_or_path: str | Path) -> Segmenter | SteeringClassifier:
    """Of either kind. A segmenter is one that takes three colours."""
    if (path := _path_of(name_or_path)) is None:
        return GreyFilter()
    model = Model(path)
    return ModelSegmenter(model) if 3 in model.input_shape else SteeringClassifier(model)


def open_classifier(path: Path) -> SteeringClassifier:
    return SteeringClassifier(Model(path, threads=1))


def saved_models(workspace: Workspace) -> tuple[Path, ...]:
    """Newest first."""
    return tuple(sorted((workspace.folder / Place.WALKWAY_MODELS).glob("[!.]*.onnx"), reverse=True))


def save_model(workspace: Workspace, title: str, kind: str, trained: TrainingResult) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S} {title[:_TITLE_LETTERS]}{FAILED * trained.failed}"
    write_bytes(
        path := workspace.folder / Place.WALKWAY_MODELS / f"{stem}.{kind}.onnx", trained.onnx
    )
    return path


def kind_of(model: Path) -> str:
    """Of one that the workspace keeps."""
    return Path(model.stem).suffix[1:]


def is_named_after(model: Path, title: str) -> bool:
    """Whether it was saved from the folder of that title."""
    return Path(model.stem).stem.partition(" ")[2] == title[:_TITLE_LETTERS]
