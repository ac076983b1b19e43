"""Segmenters and steering classifiers as files, and those that the workspace keeps."""

from datetime import datetime
from pathlib import Path

from lobula.controllers import outputs
from lobula.controllers.networks.model import Model
from lobula.controllers.walkway.method.segmenter import GreyFilter, ModelSegmenter, Segmenter
from lobula.controllers.walkway.method.steering import SteeringClassifier
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.files import write_bytes
from lobula.resources import PARK_MODEL

STARTER, GREY = "starter", "grey"
SEGMENTER_FILE = outputs.model("segmenter", lambda facts: "lobula_output" in facts)
# The original CNN has no metadata but the version.
CLASSIFIER_FILE = outputs.model(
    "steering classifier", lambda facts: "lobula_input" in facts or len(facts) == 1
)


def open_segmenter(name_or_path: str | Path, threads: int = 0) -> Segmenter:
    """`starter`, `grey`, or an ONNX file."""
    name = str(name_or_path).lower().replace("gray", GREY)
    if name == GREY:
        return GreyFilter()
    path = PARK_MODEL if name == STARTER else Path(name_or_path).expanduser()
    return ModelSegmenter(Model(path, threads))


def open_classifier(path: Path) -> SteeringClassifier:
    return SteeringClassifier(Model(path, threads=1))


def saved_models(workspace: Workspace) -> tuple[Path, ...]:
    """Newest first."""
    return tuple(sorted((workspace.folder / Place.WALKWAY_MODELS).glob("[!.]*.onnx"), reverse=True))


def save_model(workspace: Workspace, title: str, kind: str, onnx: bytes) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S} {title[:40]}.{kind}.onnx"
    write_bytes(path := workspace.folder / Place.WALKWAY_MODELS / name, onnx)
    return path
