"""Runs the object detector for one camera: beside the loop when live, and in step for a file."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait

from lobula.controllers.pretrained.detector import Detector
from lobula.controllers.pretrained.detr import DetrDetector
from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import VisitorLabel
from lobula.controllers.surveillance.method.looks import Look, Objects
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.drivers.errors import explain

_one_at_a_time = threading.Lock()
"""However many cameras there are, naming takes one core at most."""
_log = logging.getLogger(__name__)


class Naming:
    """One look is under way at a time. Whatever the detector does, the watch goes on."""

    def __init__(self, detector: Detector | None, waits: bool) -> None:
        """Without a `detector` it loads DETR. If it `waits`, every run gives the same answers."""
        self.fault = ""
        self._detector, self._waits = detector, waits
        self._worker = ThreadPoolExecutor(1, "naming")
        self._pending: tuple[Look, Future[Objects]] | None = None
        self._learning_looks = 0
        self._closing = False

    def open(self, report: Report | None = None) -> None:
        """It blocks only if it `waits`."""
        if self._detector:
            return
        if self._waits:
            self._load(report or self._note_progress)
        else:
            self._worker.submit(self._load, self._note_progress)

    def step(self, scene: ChangeDetector, learned_share: float) -> None:
        """Call it after each picture. Answers show from the next picture on."""
        if self._detector and not self._pending and (look := self._next_look(scene, learned_share)):
            self._pending = look, self._worker.submit(self._find, self._detector, look)
        if self._pending:
            look, answer = self._pending
            if self._waits:
                wait([answer])
            if answer.done():
                self._pending = None
                scene.note_objects(look, answer.result())

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown(cancel_futures=True)
        self._detector = self._pending = None

    def _next_look(self, scene: ChangeDetector, learned_share: float) -> Look | None:
        if scene.armed:
            self._learning_looks = 0
            return scene.look_at_visitor()
        due = round(learned_share * TUNING.looks)
        was_due, self._learning_looks = self._learning_looks, due
        return scene.look_at_scene() if due > was_due else None

    def _load(self, report: Report) -> None:
        try:
            self._detector, self.fault = DetrDetector(report=report), ""
        except Cancelled:
            if not self._closing:
                raise
        except Exception as error:
            self._fail(error)

    def _note_progress(self, progress: Progress) -> None:
        if self._closing:
            raise Cancelled
        self.fault = f"Intruders are not named yet. {progress.note}."

    def _find(self, detector: Detector, look: Look) -> Objects:
        try:
            with _one_at_a_time:
                found = [] if self._closing else detector(look.crop)
        except Exception as error:
            self._fail(error)
            return []
        self.fault = ""
        return [(each.box, VisitorLabel(each.kind)) for each in found if each.kind]

    def _fail(self, error: Exception) -> None:
        self.fault = f"Intruders are found, but not named. {explain(error, _log)}"
