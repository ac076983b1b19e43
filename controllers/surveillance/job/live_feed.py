"""A watch's live picture, for windows in this program and in others."""

import math
import threading
import time
from collections.abc import Callable

from lobula.controllers.surveillance.job.episodes import shares_of
from lobula.controllers.surveillance.job.named_zones import NamedZones
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Detection
from lobula.controllers.surveillance.store.live import LiveFile, LiveFrame, LiveStatus
from lobula.controllers.surveillance.store.pictures import reduced
from lobula.controllers.surveillance.store.zones import Anchor
from lobula.drivers.device import Image

_LONGEST_SIDE_PX = 960
_LOOK_LASTS_S, _LEAST_GAP_S = 1.0, 0.08
_SHARING_GAP_S = 0.2


def anchor_of(detection: Detection) -> Anchor:
    return Anchor(detection.view, detection.pose.tolist())


class LiveFeed:
    """Makes frames for a second after each `look`. Only `close` blocks."""

    def __init__(self) -> None:
        self._frame: LiveFrame | None = None
        self._looked_s = self._made_s = -math.inf
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def look(self) -> LiveFrame | None:
        self._looked_s = time.monotonic()
        return self._frame

    def note(
        self, image: Image, detection: Detection, detector: ChangeDetector, zones: NamedZones
    ) -> None:
        now_s = time.monotonic()
        if now_s - self._looked_s < _LOOK_LASTS_S and now_s - self._made_s > _LEAST_GAP_S:
            self._made_s = now_s
            self._frame = LiveFrame(
                image=reduced(image, _LONGEST_SIDE_PX),
                expected=detector.expected(),
                evidence=detection.evidence,
                painted_zones=zones.painted(),
                intruders=[
                    (shares_of(each.box, image), each.label) for each in detection.intruders
                ],
                zones={zone.name: outline.tolist() for zone, outline in zones.outlines()},
                anchor=anchor_of(detection),
            )

    def share(self, file: LiveFile, status: Callable[[], LiveStatus]) -> None:
        """From now on, write the status whenever another program asks for it."""

        def run() -> None:
            is_written = True  # a killed watch may have left one
            while not self._closing.wait(_SHARING_GAP_S):
                if is_wanted := file.is_wanted:
                    file.write(status())
                elif is_written:
                    file.remove()
                is_written = is_wanted
            file.remove()

        self._thread = threading.Thread(target=run, name="live feed", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
