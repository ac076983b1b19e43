"""Opening photos to label, or a video at the rate that the user chooses."""

from pathlib import Path

from lobula.controllers.progress import Report
from lobula.controllers.walkway.store.collection import Collection, open_collection
from lobula.controllers.walkway.store.frame_rates import FrameRates, frames_to_show
from lobula.controllers.walkway.store.label import SUGGESTIONS
from lobula.controllers.walkway.store.sources import folder_of, holds_photos
from lobula.controllers.workspace import Workspace


def open_for_labelling(
    workspace: Workspace, source: Path, rate_hz: float | None, report: Report
) -> tuple[Collection, FrameRates | None]:
    """Only a video or a recording has rates. With None, it opens at the rate that it had last.

    A frame that the user has labelled is in the collection at every rate.
    """
    if holds_photos(source):
        return open_collection(workspace, source, report), None
    folder = folder_of(workspace, source, report)
    rates, shown = frames_to_show(source, folder, rate_hz, report)
    collection = Collection(workspace, folder)
    if not shown.issuperset(collection.names):
        labelled = collection.labelled(report)
        shown |= {photo.name for photo, (state, _) in labelled if state not in SUGGESTIONS}
        collection.names = [name for name in collection.names if name in shown]
    return collection, rates
