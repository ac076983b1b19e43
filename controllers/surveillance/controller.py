"""Surveillance as the window does it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lobula.controllers.controller import Controller, ControllerState, Notice, Target
from lobula.controllers.devices.connection import Connection
from lobula.controllers.pacing import Moment
from lobula.controllers.station import Event, Station
from lobula.controllers.surveillance import service
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import (
    PAGE,
    Alarm,
    AlarmFilter,
    AlarmKind,
    AlarmTable,
)
from lobula.controllers.surveillance.store.settings import WatchSettings
from lobula.controllers.tasks import Task
from lobula.drivers.errors import message_for
from lobula.drivers.sim.catalogue import ROOM

if TYPE_CHECKING:
    from lobula.controllers.surveillance.job.session import CameraSession


@dataclass(frozen=True)
class AlarmPage:
    """One page of the alarms that a filter lets through."""

    alarms: tuple[Alarm, ...] = ()
    page: int = 0
    total: int = 0
    camera_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class SurveillanceState(ControllerState):
    """What the Surveillance and Alarms panels show."""

    sessions: Mapping[str, "CameraSession"] = field(default_factory=dict)
    """The newest of each camera, by its address. It may have ended."""
    listing: AlarmPage = field(default_factory=AlarmPage)
    settings: WatchSettings = field(default_factory=WatchSettings)
    store_error: str = ""
    unsaved: Mapping[str, Alarm] | None = None
    """The alarms that wait, while the store has an error."""
    export_notice: Notice | None = None


class SurveillanceController(Controller[SurveillanceState]):
    """Starts and stops watches, and lists their alarms."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, SurveillanceState())
        self._wanted: tuple[AlarmFilter, int] | None = None
        self._newest_id: int | None = None
        self._announced: dict[str, None] = {}
        self._store = AlarmStore(station.workspace, self._announce, self._publish)
        self._store.readers += (self._read,)
        self._store.edit()
        station.on_close += [self._store.close, lambda: service.end_watches(self.sessions)]

    @property
    def sessions(self) -> list["CameraSession"]:
        return list(self.state.sessions.values())

    @property
    def session(self) -> "CameraSession | None":
        """The current device's."""
        current = self.station.current
        return next((each for each in self.sessions if each.connection is current), None)

    def window_opened(self) -> None:
        """Watch again what was watched when the window closed. Nothing starts to move."""

        def resume(_task: Task[None]) -> None:
            self._store.ready.wait()
            for address in self._store.settings.watched:
                self._start(self.station.keep_open(address), address)

        self.enqueue(resume)

    def take_recording(self, path: Path) -> None:
        self.watch(self.station.connect(str(path)))

    def watch(self, connection: Connection | None = None) -> None:
        """Without a device, the simulated room."""
        device, book = connection or self.station.connect(ROOM.address), self.station.book

        def start(task: Task[None]) -> None:
            self._start(device, str(book.whole(device.address)), task.asked_at)
            book.keep(device.address)

        self.enqueue(start)

    def stop(self, session: "CameraSession") -> None:
        session.stop()
        self._note_watched()

    def losses_on_quitting(self) -> list[str]:
        names = (each.connection.name for each in self.sessions if each.running)
        losses = [f"{name} will no longer be watched." for name in names]
        if self.state.unsaved:
            losses.append(self.state.store_error)
        return losses

    def window_closing(self) -> None:
        self._note_watched()

    def session_of(self, alarm: Alarm) -> "CameraSession | None":
        """Ours, if it is an intruder that is still there."""
        for each in self.sessions:
            if each.pipeline and each.pipeline.alarms.ongoing.get(AlarmKind.INTRUDER) == alarm.key:
                return each
        return None

    def hand_over(self, alarm: Alarm) -> Target | None:
        """The patrol gives up the motors, and the watch goes on."""
        session = self.session_of(alarm)
        if not (session and session.pipeline and session.pipeline.sighting):
            return None
        session.patrol(False)
        return Target(session.connection, *session.pipeline.sighting)

    def show(self, wanted: AlarmFilter, page: int = 0) -> None:
        self._wanted = wanted, page
        self._store.edit()

    def edit_alarms(self, change: Callable[[AlarmTable], object]) -> None:
        self._store.edit(change)

    def change_settings(self, **changes: Any) -> None:
        self._store.change(**changes)

    def set_sensitivity(self, camera: str, level: int) -> None:
        self._store.change(sensitivities=self._store.settings.sensitivities | {camera: level})

    def snooze(self, seconds: float) -> None:
        self._store.change(snoozed_until_s=time.time() + seconds if seconds else 0)

    def set_notifier(self, name: str, text: str) -> None:
        self.update(notice=None)
        self.run_beside(lambda _: service.set_notifier(self._store, self.station.book, name, text))

    def export(self, wanted: AlarmFilter, path: Path) -> None:
        def export(_task: Task[None]) -> None:
            try:
                count = service.export_alarms(self.station.workspace, wanted, path)
            except Exception as error:
                self.update(export_notice=Notice(message_for(error), is_error=True))
                raise
            self.update(export_notice=Notice(f"Alarms saved in {path}: {count}."))

        self.update(export_notice=None)
        self.station.tasks.start("Exporting alarms", export)

    def _start(self, connection: Connection, camera: str, patrol_at: Moment | None = None) -> None:
        """`patrol_at` is when a patrol was asked for. An emergency stop since then cancels it."""
        if earlier := self.state.sessions.get(camera):
            if earlier.connection is not connection and earlier.connection.refused:
                earlier.stop()  # the user has typed the password anew
                self.station.disconnect(earlier.connection)
            if earlier.running:
                return
            earlier.wait()  # for its scene to be saved
        self._store.ready.wait()
        patrols = patrol_at is not None and not self.station.stop.pressed_since(patrol_at)
        session = service.start_watch(self.station, self._store, connection, WatchOptions(patrols))
        others = {
            address: each
            for address, each in self.state.sessions.items()
            if each.connection.has_thread and each.connection is not connection
        }
        self.update(sessions=others | {camera: session})
        self._note_watched()

    def _note_watched(self) -> None:
        watched = [
            address
            for address, each in self.state.sessions.items()
            if each.running and not (each.connection.address.is_file or each.connection.closing)
        ]
        if watched != self._store.settings.watched and self.sessions:
            self._store.change(watched=watched)

    def _publish(self, store: AlarmStore) -> None:
        with self._lock:
            unsaved = store.unsaved if store.error else None
            self.update(settings=store.settings, store_error=store.error, unsaved=unsaved)

    def _announce(self, alarm: Alarm) -> None:
        if alarm.key not in self._announced:
            self._announced = dict.fromkeys([*self._announced, alarm.key][-PAGE:])
            text = f"{alarm.headline} {self._store.error}".strip()
            self.station.events.put(Event(text, "Alarms", self._store.settings.sound))

    def _read(self, table: AlarmTable) -> None:
        newest_id = table.newest_id()
        if self._newest_id is not None:
            for alarm in table.unacknowledged_after(self._newest_id):
                if not self._store.settings.silences(alarm.kind):
                    self._announce(alarm)
        self._newest_id = newest_id
        if self._wanted:
            wanted, page = self._wanted
            total = table.count(wanted)
            page = min(page, max(total - 1, 0) // PAGE)
            listing = AlarmPage(table.page(wanted, page), page, total, table.camera_names())
            if listing != self.state.listing:
                self.update(listing=listing)
