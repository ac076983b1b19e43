"""Making a follower, with a check of the models that have no score of their own for real paths."""

from collections.abc import Iterable
from pathlib import Path

from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.controllers.walkway.method.segmenter import ModelSegmenter
from lobula.controllers.walkway.method.training_photos import evenly
from lobula.controllers.walkway.service.scoring import score_segmenter
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import from_collection
from lobula.controllers.walkway.store.migration import folders_once_labelled, title_of
from lobula.controllers.walkway.store.models import is_named_after, is_starter, open_segmenter
from lobula.controllers.workspace import Workspace

_PHOTOS_CHECKED = 20
_NOT_FOR_REAL_PATHS = (
    "The starter model has seen only the simulated park. Label photos of your own path, and train."
)


def new_follower(
    workspace: Workspace,
    model: str | Path,
    steering: Path | None,
    trusted: bool,
    open_folders: Iterable[Path] = (),
    report: Report = unwatched,
    in_simulation: bool = False,
) -> WalkwayFollower:
    """A segmenter with no score is scored on the folder that it came from, if that is found."""
    folders = [] if trusted else [*open_folders, *folders_once_labelled(workspace)]
    folder = next((each for each in folders if is_named_after(Path(model), title_of(each))), None)
    segmenter, score = open_segmenter(model) if folder else None, None
    if folder and isinstance(segmenter, ModelSegmenter) and segmenter.score is None:
        examples = from_collection(Collection(workspace, folder, as_given=True), report).labelled
        score = score_segmenter(segmenter, evenly(examples, _PHOTOS_CHECKED), report).driving_score
    objection = _NOT_FOR_REAL_PATHS if is_starter(model) and not in_simulation else ""
    return WalkwayFollower(model, steering, trusted, score, objection=objection)
