"""Notes the stretches of time in which a camera is really watched."""

import time

from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.timeline import Span
from lobula.drivers.arrivals import MOST_SILENCE_S

_NOTE_EVERY_S = 5.0


class Coverage:
    """A stretch is stored as it grows, so that nothing is claimed for the time after a kill."""

    def __init__(self, store: AlarmStore, camera: str, camera_name: str) -> None:
        self._store, self._camera, self._camera_name = store, camera, camera_name
        self._span: Span | None = None
        self._stored_s = 0.0

    def extend(self) -> None:
        """For each picture in which an intruder would have been found."""
        now_s = time.time()
        if self._span and not 0 <= now_s - self._span.to_s < MOST_SILENCE_S:
            self.end()  # the computer slept, or its clock leapt
        is_new = self._span is None
        self._span = Span(self._span.from_s if self._span else now_s, now_s)
        if is_new or now_s - self._stored_s > _NOTE_EVERY_S:
            self._save(self._span)

    def end(self) -> None:
        if self._span:
            self._save(self._span)
        self._span = None

    def _save(self, span: Span) -> None:
        camera, name, self._stored_s = self._camera, self._camera_name, span.to_s
        self._store.edit(
            lambda tables: tables.timeline.note_watched(camera, name, span), (camera, span.from_s)
        )
