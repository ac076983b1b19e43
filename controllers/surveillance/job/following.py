"""When a patrolling camera follows an intruder, and when it goes back to its patrol."""

from collections import deque
from collections.abc import Callable

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.detection import Detection, Sighting, Visibility
from lobula.controllers.surveillance.method.pursuit import Pursuit
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.tracking.targets import CameraMotion, TrackState
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_MOST_REMEMBERED = 100


class Following:
    """The tracker keeps to one intruder among several, as long as change detection sees one there.

    Nobody can hold the camera for long, so a decoy does not leave the rest of the scene unwatched.
    """

    def __init__(self, waits: bool) -> None:
        self.is_ready = False
        """For the session to set, once the tracker's kernels are loaded."""
        self.pursuit = Pursuit()
        self._waits = waits
        self._tracker: Tracker | None = None
        self._visitors: set[int] = set()
        """The numbers that the one who is followed has gone by."""
        self._done_with: deque[int] = deque(maxlen=_MOST_REMEMBERED)
        self._followed_s = self._patrolled_s = self._unseen_s = 0.0

    @property
    def is_on(self) -> bool:
        return self._tracker is not None

    @property
    def note(self) -> str:
        return tracker.note if (tracker := self._tracker) else ""

    def step(
        self, image: Image, detection: Detection, gap_s: float, matters: Callable[[str], bool]
    ) -> Box | None:
        """Where to look, or None to patrol. `matters` says which labels are worth following."""
        intruders = [
            each
            for each in detection.intruders
            if matters(each.label) and each.visitor not in self._done_with
        ]
        if self._tracker:
            self._followed_s += gap_s
            return self._keep_up(self._tracker, image, detection, intruders, gap_s)
        self._patrolled_s += gap_s
        if self._patrolled_s > TUNING.patrol_between_s:
            self._followed_s = 0.0
        if intruders and self._followed_s < TUNING.longest_pursuit_s:
            return self._start(image, intruders[0])
        return None

    def stop(self) -> None:
        if self._tracker:
            self._tracker.close()
            self._tracker, self._patrolled_s = None, 0.0

    def _start(self, image: Image, intruder: Sighting) -> Box | None:
        self.stop()
        try:
            self._tracker = Tracker(intruder.box, image, waits=self._waits)
        except LobulaError:  # it is too small or too plain
            return None
        self._visitors, self._unseen_s = {intruder.visitor}, 0.0
        return self._tracker.update(image).box

    def _keep_up(
        self,
        tracker: Tracker,
        image: Image,
        detection: Detection,
        intruders: list[Sighting],
        gap_s: float,
    ) -> Box | None:
        right_px, down_px = (detection.motion[[2, 5]] * image.shape[1]).tolist()
        state, box = tracker.update(image, CameraMotion(right_px, down_px))
        there = {each.visitor for each in intruders if box and box.overlap(each.box)}
        self._visitors |= there
        self._unseen_s = 0.0 if there else self._unseen_s + gap_s
        if self._followed_s >= TUNING.longest_pursuit_s:
            self._done_with.extend(self._visitors)
        elif (
            box and self._unseen_s < TUNING.patience_s and detection.visibility is Visibility.CLEAR
        ):
            # An unseen box is no reason to turn, so the camera waits where it is.
            middle = Box.around(np.array(image.shape[1::-1]) / 2, box.size)
            return box if state is TrackState.SEEN and there else middle
        self.stop()
        return None
