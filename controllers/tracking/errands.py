"""Slow work, which the thread that steers must not wait for."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from lobula.controllers.pretrained.detr import DetrDetector
from lobula.controllers.pretrained.sam import Sam, VideoSam
from lobula.controllers.progress import Cancelled, Progress, Report, unwatched
from lobula.controllers.tracking.tuning import TUNING

Result = TypeVar("Result")


class Errands:
    """Runs work on a thread of its own, and keeps the pretrained models that the work needs.

    Asking for a model blocks, and may raise `ModelUnavailable`.
    """

    def __init__(self, waits: bool) -> None:
        """If it `waits`, work is done by the time that it has been handed over."""
        self.waits = waits
        self.report: Report = unwatched
        self.fetching = ""
        """What is being downloaded or converted, as a sentence."""
        self._is_closed = False

    def run(self, work: Callable[[], Result]) -> Future[Result]:
        worker = ThreadPoolExecutor(1, "tracker")
        result = worker.submit(work)
        worker.shutdown(wait=self.waits)  # its thread ends with the work, so none is ever left
        return result

    def close(self) -> None:
        """It ends a download."""
        self._is_closed = True

    @cached_property
    def following_sam(self) -> VideoSam:
        return self._load(VideoSam, TUNING.sam_px)

    @cached_property
    def clicked_sam(self) -> Sam:
        return self._load(Sam, TUNING.click_px)

    @cached_property
    def detector(self) -> DetrDetector:
        return self._load(DetrDetector, TUNING.detector_px)

    def _load(self, model: Callable[[int, int, Report], Result], size_px: int) -> Result:
        try:
            return model(size_px, 1, self._tell)  # on one thread, to leave the others for the rest
        finally:
            self.fetching = ""

    def _tell(self, progress: Progress) -> None:
        if self._is_closed:
            raise Cancelled
        share = f": {progress.done / progress.total:.0%}" if progress.total else ""
        self.fetching = f"{progress.note}{share}."
        self.report(progress)
