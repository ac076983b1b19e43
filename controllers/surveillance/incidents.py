"""From verdicts frame by frame to alarms: one visit is one alarm, with one clip."""

import secrets
import time
from collections import deque
from dataclasses import dataclass, replace

import cv2

from lobula.controllers.surveillance.alarms import Alarm, Kind
from lobula.controllers.surveillance.clips import MARGIN_S, Reel, reduced
from lobula.controllers.surveillance.logbook import Logbook
from lobula.controllers.surveillance.outlets import Outlets
from lobula.controllers.surveillance.sentry import Sight, Verdict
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


def _thumbnail(image: Image | None, verdict: Verdict | None) -> bytes:
    if image is None:
        return b""
    small = reduced(image, _THUMBNAIL_PX).copy()
    for blob in verdict.intruders if verdict else ():
        box = [
            round(share * side)
            for share, side in zip(blob.box, small.shape[1::-1] * 2, strict=True)
        ]
        cv2.rectangle(small, box, _MARK, 2)
    return cv2.imencode(".jpg", small[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()


class Incidents:
    """One camera's. Times are on a clock that runs with its pictures."""

    def __init__(
        self,
        logbook: Logbook,
        camera: str,
        name: str,
        outlets: Outlets,
        patient: bool,
    ) -> None:
        self.reel = Reel(logbook.note_clip, patient)
        self.count = 0
        self._logbook, self._outlets = logbook, outlets
        self._camera, self._name = map(as_text, (camera, name))
        self._open: dict[Kind, _Open] = {}
        self._sightings: deque[bool] = deque(maxlen=3)
        self._clear_s = self._newcomer_s = 0.0
        self._image: Image | None = None

    @property
    def ongoing(self) -> dict[Kind, str]:
        """Each kind's alarm key."""
        return {
            kind: each.alarm.key for kind, each in self._open.copy().items() if kind != Kind.LIGHT
        }

    def note(self, image: Image, verdict: Verdict, time_s: float, armed: bool) -> None:
        self._image = image
        self.end(Kind.LOST)
        if verdict.newcomer:  # or else a parcel that was left would silence all who come later
            known = self._open.get(Kind.INTRUDER)
            if known and time_s - max(known.first_s, self._newcomer_s) > 2 * MARGIN_S:
                self.end(Kind.INTRUDER)
            self._newcomer_s = time_s
        self._sightings.append(bool(verdict.intruders))
        if verdict.sight is Sight.CLEAR:
            self._clear_s = time_s
        lasting = verdict.sight if time_s - self._clear_s > _TAMPER_S else Sight.CLEAR
        sighted = bool(verdict.intruders) and (
            sum(self._sightings) > 1 or Kind.INTRUDER in self._open
        )
        signs = {
            Kind.INTRUDER: sighted or (verdict.out_of_sight and Kind.INTRUDER in self._open),
            Kind.COVERED: lasting is Sight.COVERED,
            Kind.KNOCKED: lasting is Sight.KNOCKED or verdict.jolted,
            Kind.LIGHT: verdict.light_switched,
        }
        self.reel.offer(image, time_s, eventful=any(signs.values()))
        for kind, is_so in signs.items():
            if is_so and armed:
                self._continue(kind, time_s, verdict)
            elif (known := self._open.get(kind)) and time_s - known.last_s >= MARGIN_S:
                self.end(kind)

    def note_silence(self, time_s: float) -> None:
        for kind in self._open.keys() - {Kind.LOST}:
            self.end(kind)
        self._continue(Kind.LOST, time_s, None)

    def end(self, kind: Kind) -> None:
        if known := self._open.pop(kind, None):
            self.reel.finish(known.alarm.clip(self._logbook.workspace))
            ended = replace(known.alarm, open_at_s=None)
            self._logbook.store(ended, None if known.is_silent else self._outlets.end)

    def end_all(self) -> None:
        for kind in list(self._open):
            self.end(kind)

    def _continue(self, kind: Kind, time_s: float, verdict: Verdict | None) -> None:
        silent = self._logbook.settings.silences(kind)
        if kind in self._open and self._open[kind].is_silent and not silent:
            self.end(kind)  # so that it begins again, aloud
        now_s, is_new = time.monotonic(), kind not in self._open
        if is_new:
            key = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"
            alarm = replace(
                Alarm(key, self._camera, self._name, kind, time.time()),
                acknowledged=kind is Kind.LIGHT,
                owed_to_webhook=self._outlets.has_webhook and not silent,
            )
            self._open[kind] = _Open(alarm, time_s, time_s, silent, now_s)
        known = self._open[kind]
        known.last_s = time_s
        alarm = replace(known.alarm, seconds=time_s - known.first_s, open_at_s=time.time())
        if (
            kind is Kind.INTRUDER
            and verdict
            and verdict.score > 1.2 * alarm.score
            and verdict.intruders
        ):
            box = [round(share, 4) for share in verdict.intruders[0].box]
            place = {"box": box, "view": verdict.view, "pose": verdict.pose.tolist()}
            alarm = replace(
                alarm, score=verdict.score, place=place, thumbnail=_thumbnail(self._image, verdict)
            )
        known.alarm = (
            alarm if alarm.thumbnail else replace(alarm, thumbnail=_thumbnail(self._image, None))
        )
        if is_new:
            self._begin(known)
        elif now_s - known.stored_s > _HEARTBEAT_S:
            known.stored_s = now_s
            self._logbook.store(known.alarm)

    def _begin(self, known: _Open) -> None:
        alarm = known.alarm
        self._logbook.store(alarm, None if known.is_silent else self._outlets.begin)
        if alarm.kind is not Kind.LIGHT:
            self.count += 1
            self.reel.start(alarm.clip(self._logbook.workspace))
        if alarm.kind is Kind.LOST:  # there is nothing to add to it
            self.reel.finish(alarm.clip(self._logbook.workspace))
