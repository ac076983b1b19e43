"""What a panel draws of a watch. It is made only while one is looking."""

import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Detection
from lobula.controllers.surveillance.method.geometry import Plane
from lobula.controllers.surveillance.method.patrol import Patrol
from lobula.drivers.device import Image

_SCORES_KEPT = 900


@dataclass(frozen=True, eq=False)
class PreviewFrame:
    """All that a panel draws of one picture."""

    image: Image
    expected: Image
    zones: Image | None
    detection: Detection
    scores: Plane
    """Rows of seconds before now, score and threshold."""
    progress: dict[str, float]
    matrix: Plane


class Preview:
    """Keeps the recent scores, and the newest frame for a second after each `look`."""

    def __init__(self) -> None:
        self._frame: PreviewFrame | None = None
        self._looked_s = -np.inf
        self._scores: deque[tuple[float, float, float]] = deque(maxlen=_SCORES_KEPT)

    def look(self) -> PreviewFrame | None:
        self._looked_s = time.monotonic()
        return self._frame

    def note(
        self,
        image: Image,
        detection: Detection,
        time_s: float,
        detector: ChangeDetector,
        patrol: Patrol | None,
    ) -> None:
        threshold = detection.threshold if detector.armed else np.nan
        self._scores.append((time_s, detection.score, threshold))
        if time.monotonic() - self._looked_s < 1 and detector.situation:
            self._frame = PreviewFrame(
                image=image,
                expected=detector.expected(),
                zones=detector.zones.in_picture(),
                detection=detection,
                scores=(np.array(self._scores) - (time_s, 0, 0)).astype(np.float32),
                progress=patrol.curiosity.progress if patrol else {},
                matrix=detector.model.matrix(detector.situation),
            )
