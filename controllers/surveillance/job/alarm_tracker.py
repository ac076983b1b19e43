"""From detections frame by frame to alarms: one visit is one alarm, with one clip."""

import secrets
import time
from collections import deque
from dataclasses import dataclass, replace

import cv2

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.job.notifiers import Notifiers
from lobula.controllers.surveillance.job.options import WatchedCamera
from lobula.controllers.surveillance.method.detection import Detection, Visibility
from lobula.controllers.surveillance.method.geometry import rescaled, size_of
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.controllers.surveillance.store.clips import MARGIN_S, ClipRecorder, reduced
from lobula.drivers.device import Image

_THUMBNAIL_PX = 160
_HEARTBEAT_S = 2.0
_TAMPER_S = 0.8
_MARK = (213, 94, 0)


@dataclass
class _Open:
    alarm: Alarm
    first_s: float
    last_s: float
    is_silent: bool
    stored_s: float
    """On the monotonic clock."""


def as_text(name: str) -> str:
    """A file's name may hold bytes that are no text, which the database would refuse."""
    return name.encode(errors="replace").decode()


def _thumbnail(image: Image | None, boxes: tuple[Box, ...] = ()) -> bytes:
    if image is None:
        return b""
    small = reduced(image, _THUMBNAIL_PX).copy()
    for box in boxes:
        mark = rescaled(box, size_of(image), size_of(small))
        cv2.rectangle(small, [round(side) for side in mark], _MARK, 2)
    return cv2.imencode(".jpg", small[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()


class AlarmTracker:
    """Opens and ends one camera's alarms. Times are on a clock that runs with its pictures."""

    def __init__(self, store: AlarmStore, camera: WatchedCamera, notifiers: Notifiers) -> None:
        self.clips = ClipRecorder(store.note_clip, patient=camera.hurried)
        self.count = 0
        self._store, self._notifiers = store, notifiers
        self._camera, self._name = as_text(camera.address), as_text(camera.name)
        self._open: dict[AlarmKind, _Open] = {}
        self._sightings: deque[bool] = deque(maxlen=3)
        self._clear_s = self._newcomer_s = 0.0
        self.image: Image | None = None

    @property
    def ongoing(self) -> dict[AlarmKind, str]:
        """Each kind's alarm key."""
        return {
            kind: each.alarm.key
            for kind, each in self._open.copy().items()
            if kind != AlarmKind.LIGHT
        }

    def note(self, image: Image, detection: Detection, time_s: float, armed: bool) -> None:
        self.image = image
        self.end(AlarmKind.LOST)
        if detection.newcomer:  # or else a parcel that was left would silence all who come later
            known = self._open.get(AlarmKind.INTRUDER)
            if known and time_s - max(known.first_s, self._newcomer_s) > 2 * MARGIN_S:
                self.end(AlarmKind.INTRUDER)
            self._newcomer_s = time_s
        self._sightings.append(bool(detection.intruders))
        if detection.visibility is Visibility.CLEAR:
            self._clear_s = time_s
        lasting = detection.visibility if time_s - self._clear_s > _TAMPER_S else Visibility.CLEAR
        sighted = bool(detection.intruders) and (
            sum(self._sightings) > 1 or AlarmKind.INTRUDER in self._open
        )
        signs = {
            AlarmKind.INTRUDER: sighted
            or (detection.out_of_sight and AlarmKind.INTRUDER in self._open),
            AlarmKind.COVERED: lasting in (Visibility.COVERED, Visibility.DARK),
            AlarmKind.KNOCKED: lasting is Visibility.KNOCKED or detection.jolted,
            AlarmKind.LIGHT: detection.light_switched,
        }
        self.clips.offer(image, time_s, eventful=any(signs.values()))
        for kind, is_so in signs.items():
            if is_so and armed:
                self._continue(kind, time_s, detection)
            elif (known := self._open.get(kind)) and time_s - known.last_s >= MARGIN_S:
                self.end(kind)

    def note_silence(self, time_s: float) -> None:
        for kind in self._open.keys() - {AlarmKind.LOST}:
            self.end(kind)
        self._continue(AlarmKind.LOST, time_s, None)

    def end(self, kind: AlarmKind) -> None:
        if known := self._open.pop(kind, None):
            self.clips.finish(known.alarm.clip(self._store.workspace))
            ended = replace(known.alarm, open_at_s=None)
            self._store.save(ended, None if known.is_silent else self._notifiers.end)

    def end_all(self) -> None:
        for kind in list(self._open):
            self.end(kind)

    def _continue(self, kind: AlarmKind, time_s: float, detection: Detection | None) -> None:
        silent = self._store.settings.silences(kind)
        if kind in self._open and self._open[kind].is_silent and not silent:
            self.end(kind)  # so that it begins again, aloud
        now_s, is_new = time.monotonic(), kind not in self._open
        if is_new:
            key = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"
            alarm = replace(
                Alarm(key, self._camera, self._name, kind, time.time()),
                acknowledged=kind is AlarmKind.LIGHT,
                owed_to_webhook=self._notifiers.has_webhook and not silent,
            )
            self._open[kind] = _Open(alarm, time_s, time_s, silent, now_s)
        known = self._open[kind]
        known.last_s = time_s
        alarm = replace(known.alarm, seconds=time_s - known.first_s, open_at_s=time.time())
        is_sighting = kind is AlarmKind.INTRUDER and detection and detection.intruders
        if detection and is_sighting and detection.score > 1.2 * alarm.score:
            assert self.image is not None
            box = [round(share, 4) for share in detection.intruders[0].box.as_shares(self.image)]
            place = {"box": box, "view": detection.view, "pose": detection.pose.tolist()}
            thumbnail = _thumbnail(self.image, tuple(each.box for each in detection.intruders))
            alarm = replace(alarm, score=detection.score, place=place, thumbnail=thumbnail)
        known.alarm = replace(alarm, thumbnail=alarm.thumbnail or _thumbnail(self.image))
        if is_new:
            self._begin(known)
        elif now_s - known.stored_s > _HEARTBEAT_S:
            known.stored_s = now_s
            self._store.save(known.alarm)

    def _begin(self, known: _Open) -> None:
        alarm = known.alarm
        self._store.save(alarm, None if known.is_silent else self._notifiers.begin)
        if alarm.kind is not AlarmKind.LIGHT:
            self.count += 1
            self.clips.start(alarm.clip(self._store.workspace))
        if alarm.kind is AlarmKind.LOST:  # there is nothing to add to it
            self.clips.finish(alarm.clip(self._store.workspace))
