"""From detections frame by frame to alarms: each visitor is one alarm, with one clip."""

import math
import secrets
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lobula.controllers.surveillance.job.episodes import AlarmEpisode, Visit, shares_of
from lobula.controllers.surveillance.job.named_zones import Outline, is_within
from lobula.controllers.surveillance.job.notifiers import News, Notifiers
from lobula.controllers.surveillance.job.options import WatchedCamera
from lobula.controllers.surveillance.method.detection import Detection, Sighting, Visibility
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.controllers.surveillance.store.clips import MARGIN_S, ClipRecorder
from lobula.controllers.surveillance.store.pictures import portrait
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.drivers.device import Image, Reading

_HEARTBEAT_S = 2.0
_TAMPER_S = 0.8
_BLIND = (AlarmKind.LOST, AlarmKind.DARK)


def as_text(name: str) -> str:
    """A file's name may hold bytes that are no text, which the database would refuse."""
    return name.encode(errors="replace").decode()


class AlarmTracker:
    """Opens and ends one camera's alarms. Times are on a clock that runs with its pictures."""

    def __init__(self, store: AlarmStore, camera: WatchedCamera, notifiers: Notifiers) -> None:
        self.clips = ClipRecorder(store.note_clip, patient=camera.hurried)
        self.count = 0
        self.image: Image | None = None
        self._store, self._notifiers, self._is_live = store, notifiers, camera.is_live
        self._camera, self._name = as_text(camera.address), as_text(camera.name)
        self._open: tuple[AlarmEpisode, ...] = ()
        self._last_news: dict[AlarmEpisode, tuple[object, ...]] = {}
        self._recent: deque[set[int]] = deque([set()], maxlen=2)
        self._clear_s = self._position_s = 0.0

    @property
    def ongoing(self) -> dict[str, Alarm]:
        """By key."""
        alarms = (each.alarm for each in self._open)
        return {alarm.key: alarm for alarm in alarms if alarm.kind is not AlarmKind.LIGHT}

    @property
    def ongoing_kinds(self) -> set[AlarmKind]:
        return {alarm.kind for alarm in self.ongoing.values()}

    @property
    def visits(self) -> list[Visit]:
        return [each for each in self._open if isinstance(each, Visit)]

    def note(
        self,
        reading: Reading,
        detection: Detection,
        zones: Sequence[tuple[NamedZone, Outline]],
        time_s: float,
        armed: bool,
    ) -> None:
        assert reading.image is not None
        self.image, self._position_s = reading.image, reading.time_s
        self.clips.offer(reading.image, time_s, reading.footage)
        if detection.visibility is Visibility.CLEAR:
            self._clear_s = time_s
        lasting = detection.visibility if time_s - self._clear_s > _TAMPER_S else Visibility.CLEAR
        signs = {
            AlarmKind.COVERED: armed and lasting is Visibility.COVERED,
            AlarmKind.KNOCKED: armed and (lasting is Visibility.KNOCKED or detection.jolted),
            AlarmKind.DARK: lasting is Visibility.DARK,
            AlarmKind.LIGHT: armed and detection.light_switched,
        }
        for kind in (kind for kind, is_so in signs.items() if is_so):
            self._continue(kind, time_s)
        if armed:
            self._follow_visitors(reading.image, detection, zones, time_s)
        for episode in self._open:
            if episode.alarm.kind is AlarmKind.LOST or time_s - episode.last_s >= MARGIN_S:
                self._end(episode)
            else:
                self._store_and_tell(episode, time_s)

    def note_silence(self, time_s: float) -> None:
        for episode in self._open:
            if episode.alarm.kind is not AlarmKind.LOST:
                self._end(episode)
        self._store_and_tell(self._continue(AlarmKind.LOST, time_s), time_s)

    def end_all(self) -> None:
        for episode in self._open:
            self._end(episode)

    def _follow_visitors(
        self,
        image: Image,
        detection: Detection,
        zones: Sequence[tuple[NamedZone, Outline]],
        time_s: float,
    ) -> None:
        numbers = {each.visitor for each in detection.intruders}
        for sighting in detection.intruders:
            if visit := self._visit_of(sighting, numbers, time_s):
                shares = shares_of(sighting.box, image)
                names = (
                    zone.name
                    for zone, outline in zones
                    if zone.effect != "ignore" and is_within(shares, outline)
                )
                visit.see(sighting, names, image, detection, time_s)
                self.clips.mark(self._clip(visit), self.clips.time_s, shares)
        for visit in (each for each in self.visits if each.seen_s < time_s):
            self.clips.mark(self._clip(visit), self.clips.time_s, ())
            if detection.out_of_sight:
                visit.last_s = time_s
        self._recent.append(numbers)

    def _visit_of(self, sighting: Sighting, numbers: set[int], time_s: float) -> Visit | None:
        """A new one takes two sightings in three pictures."""
        if known := [each for each in self.visits if each.sighting.visitor == sighting.visitor]:
            return known[0]
        if not any(sighting.visitor in earlier for earlier in self._recent):
            # A new number with no gap is the method's word that somebody else has come.
            present = numbers | self._recent[-1]
            missing = (each for each in self.visits if each.sighting.visitor not in present)
            return next((each for each in missing if each.may_be(sighting, time_s)), None)
        alarm = self._new_alarm(AlarmKind.INTRUDER)
        self._begin(visit := Visit(alarm, time_s, time_s, -math.inf, sighting, time_s))
        return visit

    def _continue(self, kind: AlarmKind, time_s: float) -> AlarmEpisode:
        episode = next((each for each in self._open if each.alarm.kind is kind), None)
        if not episode:
            picture = b"" if self.image is None else portrait(self.image)
            alarm = replace(self._new_alarm(kind), thumbnail=picture)
            self._begin(episode := AlarmEpisode(alarm, time_s, time_s, -math.inf))
        episode.last_s = time_s
        return episode

    def _new_alarm(self, kind: AlarmKind) -> Alarm:
        return Alarm(
            key=f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}",
            camera=self._camera,
            camera_name=self._name,
            kind=kind,
            started_s=time.time(),
            acknowledged=kind is AlarmKind.LIGHT,
            position_s=None if self._is_live else round(self._position_s, 3),
            told=False,
        )

    def _begin(self, episode: AlarmEpisode) -> None:
        self._open += (episode,)
        self._store.save(replace(episode.alarm, open_at_s=time.time()))  # before its clip is noted
        if episode.alarm.kind is not AlarmKind.LIGHT:
            self.count += 1
            self.clips.start(self._clip(episode))
        if episode.alarm.kind in _BLIND:  # there is nothing to add to it
            self.clips.finish(self._clip(episode))

    def _end(self, episode: AlarmEpisode) -> None:
        self._open = tuple(each for each in self._open if each is not episode)
        self.clips.finish(self._clip(episode))
        self._store_and_tell(episode, math.inf)
        del self._last_news[episode]

    def _store_and_tell(self, episode: AlarmEpisode, time_s: float) -> None:
        """An infinite time means that it has ended, so nothing more is waited for."""
        settings, alarm, goes_on = self._store.settings, episode.alarm, math.isfinite(time_s)
        begins = (
            not alarm.told
            and not settings.silences(self._camera, alarm.kind)
            and episode.is_wanted(settings.of(self._camera), time_s)
        )
        if begins:
            alarm = self._notifiers.owing(replace(alarm, told=True))
        episode.alarm = alarm = replace(
            alarm,
            seconds=episode.last_s - episode.first_s,
            open_at_s=time.time() if goes_on else None,
        )
        news = News(alarm, begins, episode.is_settled(time_s), episode.zones_at(time_s))
        gist = alarm.told, alarm.label, news.is_settled, news.zones, goes_on
        is_news, self._last_news[episode] = gist != self._last_news.get(episode), gist
        if is_news or time.monotonic() - episode.stored_s > _HEARTBEAT_S:
            episode.stored_s = time.monotonic()
            tells = alarm.told and is_news
            self._store.save(alarm, (lambda _: self._notifiers.tell(news)) if tells else None)

    def _clip(self, episode: AlarmEpisode) -> Path:
        return episode.alarm.clip(self._store.workspace)
