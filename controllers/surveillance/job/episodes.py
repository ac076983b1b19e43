"""An alarm while it goes on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.detection import Detection, Sighting
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.controllers.surveillance.store.clips import MARGIN_S
from lobula.controllers.surveillance.store.pictures import portrait
from lobula.controllers.surveillance.store.settings import CameraSettings
from lobula.drivers.device import Image

NAME_WAIT_S = 2.0
"""The longest that anybody is kept waiting for an intruder's label."""

_RETURN_S = 3.0
_BETTER, _CUT_OFF_WORTH, _UNNAMED_WORTH = 1.2, 0.3, 0.5
_EDGE_SHARE = 0.01


@dataclass(eq=False)
class AlarmEpisode:
    """An open alarm. Times are on a clock that runs with the camera's pictures."""

    alarm: Alarm
    first_s: float
    last_s: float
    stored_s: float
    """On the monotonic clock."""

    def is_settled(self, time_s: float) -> bool:
        """Whether there is no more to wait for, before it is described to somebody."""
        return True

    def is_wanted(self, settings: CameraSettings, time_s: float) -> bool:
        return True

    def zones_at(self, time_s: float) -> frozenset[str]:
        return frozenset()


@dataclass(eq=False)
class Visit(AlarmEpisode):
    """One intruder's alarm."""

    sighting: Sighting
    """The latest."""
    seen_s: float
    """Unlike `last_s`, it stands still while the camera has turned away."""
    image: Image | None = None
    """Of the latest sighting."""
    _worth: float = 0.0
    _in_zones_s: dict[str, float] = field(default_factory=dict)

    def is_settled(self, time_s: float) -> bool:
        return bool(self.alarm.label) or time_s - self.first_s >= NAME_WAIT_S

    def is_wanted(self, settings: CameraSettings, time_s: float) -> bool:
        """It waits for its label only where that could change the answer."""
        if self.seen_s - self.first_s < settings.least_s:
            return False
        if settings.muted_labels and not self.is_settled(time_s):
            return False
        return settings.tells_of(self.alarm.label)

    def zones_at(self, time_s: float) -> frozenset[str]:
        in_zones_s = self._in_zones_s.items()
        return frozenset(name for name, last_s in in_zones_s if time_s - last_s < MARGIN_S)

    def may_be(self, other: Sighting, time_s: float) -> bool:
        """Whether a new visitor is this one, who was hidden or stepped out for a moment."""
        label, last = self.alarm.label, self.sighting.box
        if time_s - self.last_s > _RETURN_S or (label and other.label and label != other.label):
            return False
        was_out_of_sight = self.last_s > self.seen_s
        is_near = (abs(last.middle - other.box.middle) < (last.size + other.box.size) / 2).all()
        return was_out_of_sight or bool(is_near)

    def see(
        self,
        sighting: Sighting,
        zones: Iterable[str],
        image: Image,
        detection: Detection,
        time_s: float,
    ) -> None:
        self.sighting, self.image, self.seen_s, self.last_s = sighting, image, time_s, time_s
        self._in_zones_s |= dict.fromkeys(zones, time_s)
        self.alarm = replace(
            self.alarm,
            label=str(sighting.label or self.alarm.label),
            zones=tuple(self._in_zones_s),
            score=max(self.alarm.score, detection.score),
        )
        if (worth := _worth(sighting, image)) >= _BETTER * self._worth:
            box = shares_of(sighting.box, image)
            place = {"box": box, "view": detection.view, "pose": detection.pose.tolist()}
            self.alarm = replace(self.alarm, place=place, thumbnail=portrait(image, sighting.box))
            self._worth = worth


def shares_of(box: Box, image: Image) -> list[float]:
    return [round(share, 4) for share in box.as_shares(image)]


def _worth(sighting: Sighting, image: Image) -> float:
    """The best picture is the nearest one in which the intruder is whole, and could be named."""
    left, top, width, height = sighting.box.as_shares(image)
    worth = width * height
    if min(left, top, 1 - left - width, 1 - top - height) < _EDGE_SHARE:
        worth *= _CUT_OFF_WORTH
    return worth if sighting.label else worth * _UNNAMED_WORTH
