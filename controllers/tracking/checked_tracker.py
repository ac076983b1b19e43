"""The general tracker together with SAM: when to ask, and passing on the answers."""

import logging
from concurrent.futures import Future
from functools import partial

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.progress import Cancelled
from lobula.controllers.tracking.box_tracker import BoxTracker, Question
from lobula.controllers.tracking.errands import Errands
from lobula.controllers.tracking.outliner import Outline, Outliner
from lobula.controllers.tracking.targets import Track
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image
from lobula.drivers.errors import explain

_log = logging.getLogger(__name__)


class CheckedTracker:
    """One question is open at a time. Whatever becomes of SAM, tracking goes on."""

    def __init__(self, image: Image, box: Box, errands: Errands) -> None:
        self.fault = ""
        self._tracker, self._errands = BoxTracker(image, box), errands
        self._outliner = errands.run(lambda: Outliner(errands.following_sam, image, box))
        self._open: tuple[Question, Future[Outline | None]] | None = None
        self._unasked_pictures, self._saved_looks = 0, float(TUNING.saved_looks)

    @property
    def track(self) -> Track:
        return self._tracker.track

    def move(self, scale: Pair, shift_px: Pair) -> None:
        self._tracker.move(scale, shift_px)

    def update(self, image: Image) -> None:
        self._tracker.update(image)
        self._unasked_pictures += 1
        saved = self._saved_looks + 1 / TUNING.pictures_per_look
        self._saved_looks = min(saved, TUNING.saved_looks)
        if self._outliner.done() and not self.fault:
            try:
                self._consult(self._outliner.result(), image)
            except Cancelled:
                raise
            except Exception as error:
                self.fault = f"The target is followed less surely. {explain(error, _log)}"

    def _consult(self, outliner: Outliner, image: Image) -> None:
        if self._open is None and self._is_due():
            self._unasked_pictures, self._saved_looks = 0, self._saved_looks - 1
            question = self._tracker.question(image)
            self._open = question, self._errands.run(partial(outliner.look, image, question.box))
        if self._open and self._open[1].done():
            (question, answer), self._open = self._open, None
            outline = answer.result()
            if self._tracker.answer(question, outline) and outline:
                outliner.remember(outline)

    def _is_due(self) -> bool:
        reserve = 0 if self._tracker.is_in_doubt else TUNING.reserved_looks
        return self._saved_looks >= 1 + reserve and self._unasked_pictures >= self._tracker.look_gap
