"""Surveillance as the window does it."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lobula.controllers.controller import Controller, ControllerState, Notice, OpenWork, Target
from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.pacing import Moment
from lobula.controllers.progress import Cancelled
from lobula.controllers.station import Event, Station
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.service import cameras, exports, outlets, watching
from lobula.controllers.surveillance.store.alarm_store import AlarmStore, Tables
from lobula.controllers.surveillance.store.alarm_table import PAGE, AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, ClipBox
from lobula.controllers.surveillance.store.orders import Order
from lobula.controllers.surveillance.store.settings import EVERY_CAMERA, WatchSettings
from lobula.controllers.surveillance.store.timeline import Timeline
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.controllers.tasks import Task
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError, message_for
from lobula.drivers.sim.catalogue import ROOM

if TYPE_CHECKING:
    from lobula.controllers.surveillance.job.session import CameraSession
    from lobula.controllers.surveillance.store.live import LiveFile, LiveStatus

_LOOK_EVERY_S, _READ_EVERY_S = 0.1, 30.0


@dataclass(frozen=True)
class AlarmPage:
    """One page of the alarms that a filter lets through, and what else could be chosen."""

    alarms: tuple[Alarm, ...] = ()
    page: int = 0
    total: int = 0
    camera_names: tuple[str, ...] = ()
    zone_names: tuple[str, ...] = ()
    days: tuple[date, ...] = ()


@dataclass(frozen=True)
class SurveillanceState(ControllerState):
    """What the Surveillance and Alarms panels show."""

    sessions: Mapping[str, "CameraSession"] = field(default_factory=dict)
    """The newest of each camera, by its address. It may have ended."""
    elsewhere: Mapping[str, "LiveStatus"] = field(default_factory=dict)
    """The cameras that other programs hold, while `look_elsewhere` keeps being called."""
    listing: AlarmPage = field(default_factory=AlarmPage)
    timeline: Timeline = field(default_factory=Timeline)
    chosen: Alarm | None = None
    """The one that is being reviewed, which need not be in the listing."""
    chosen_boxes: tuple[ClipBox, ...] = ()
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
        self._chosen_key, self._was_shown = "", False
        self._last_told: int | None = None
        self._announced: dict[str, str] = {}
        self._settled: set[str] = set()
        self._live_files: dict[str, LiveFile] = {}
        self._looking, self._is_closed = threading.Event(), False
        self._lookout = threading.Thread(target=self._look_out, name="lookout", daemon=True)
        self._store = AlarmStore(station.workspace, self._announce, self._publish)
        self._store.readers += (self._read,)
        self._store.read_again()
        self._lookout.start()
        station.on_close += [self._close]

    @property
    def sessions(self) -> list["CameraSession"]:
        return list(self.state.sessions.values())

    @property
    def session(self) -> "CameraSession | None":
        """The current device's."""
        current = self.station.current
        return next((each for each in self.sessions if each.connection is current), None)

    @property
    def open_work(self) -> OpenWork | None:
        for camera, session in self.state.sessions.items():
            if session.running and session.connection is self.station.current:
                return OpenWork(session.connection.name, camera)
        return None

    def layout_shown(self) -> None:
        self._was_shown = True
        if not self.session and (watched := [each for each in self.sessions if each.running]):
            self.station.prefer(watched[0].connection)

    def try_out(self) -> None:
        self.watch()

    def reopen(self, work: OpenWork) -> None:
        self.watch(self.station.connect(work.key), patrols=False)

    def window_opened(self) -> None:
        """Watch the saved cameras that no other program holds. Nothing starts to move."""

        def resume(_task: Task[None]) -> None:
            self._store.ready.wait()
            for camera in self._store.settings.watched:
                if not cameras.is_held(self.station.workspace, camera):
                    self._start(self.station.keep_open(camera), camera)
            if self._was_shown:
                self.layout_shown()

        self.enqueue(resume)

    def take_recording(self, path: Path) -> None:
        self.watch(self.station.connect(str(path)))

    def watch(self, connection: Connection | None = None, patrols: bool = True) -> None:
        """Without a device, the simulated room."""
        device, book = connection or self.station.connect(ROOM.address), self.station.book

        def start(task: Task[None]) -> None:
            self._start(device, str(book.whole(device.address)), task.asked_at if patrols else None)
            # A password that does not work must not replace one that is stored.
            if not (device.address.is_file or device.refused or device.state is LinkState.FAILED):
                cameras.save_camera(self._store, book, device.address)

        self.enqueue(start)

    def take_up(self, camera: str) -> None:
        """Watch a saved camera that nothing holds. It does not start to move."""
        self.enqueue(lambda _: self._start(self.station.keep_open(camera), camera))

    def remove(self, camera: str) -> None:
        """End its watch in whichever program, and take it out of Home Assistant."""
        session, broker = self.state.sessions.get(camera), self._store.settings.mqtt
        if is_live := not (session and session.connection.address.is_file):
            cameras.remove_camera(self._store, camera)
            self.enqueue(lambda _: cameras.drop_secrets(self._store, self.station.book, camera))
        if session:
            session.stop()
        if broker and is_live:
            book, address = self.station.book, Address.parse(broker)
            self.enqueue(lambda _: cameras.withdraw_from_broker(book, address, camera))

    def order(self, camera: str, order: Order) -> None:
        session = self.state.sessions.get(camera)
        if session and session.running and session.pipeline:
            session.pipeline.obey(order)
        else:
            self.run_beside(lambda _: cameras.give_order(self.station.workspace, camera, order))

    def look_elsewhere(self) -> None:
        """Keep the cameras of other programs, and the timeline, up to date for a moment."""
        if not self._wanted:
            self.show(AlarmFilter())
        self._looking.set()

    def losses_on_quitting(self) -> list[str]:
        names = (each.connection.name for each in self.sessions if each.running)
        losses = [f"{name} will no longer be watched." for name in names]
        if self.state.unsaved:
            losses.append(self.state.store_error)
        return losses

    def target_of(self, alarm: Alarm) -> Target | None:
        """If it is an intruder that one of our own cameras still sees."""
        for session in self.sessions:
            for visit in session.pipeline.alarms.visits if session.pipeline else ():
                if visit.alarm.key == alarm.key and visit.image is not None:
                    return Target(session.connection, visit.image, visit.sighting.box)
        return None

    def hand_over(self, alarm: Alarm) -> Target | None:
        """The patrol gives up the motors, and the watch goes on."""
        target = self.target_of(alarm)
        for session in self.sessions:
            if target and session.connection is target.connection:
                session.patrol(False)
        return target

    def show(self, wanted: AlarmFilter, page: int = 0) -> None:
        self._wanted = wanted, page
        self._store.read_again()

    def choose(self, key: str) -> None:
        with self._lock:
            self._chosen_key = key
            listed = (*(self.state.unsaved or {}).values(), *self.state.listing.alarms)
            if alarm := next((each for each in listed if each.key == key), None):
                self.update(chosen=alarm, chosen_boxes=())
        self._store.read_again()

    def edit_alarms(self, change: Callable[[AlarmTable], object]) -> None:
        self._store.edit(lambda tables: change(tables.alarms))

    def change_settings(self, camera: str = EVERY_CAMERA, **changes: Any) -> None:
        self._store.change(camera, **changes)

    def set_sensitivity(self, camera: str, level: int) -> None:
        self._store.change(sensitivities=self._store.settings.sensitivities | {camera: level})

    def set_schedule(self, camera: str, schedule: str) -> bool:
        return self._attempt(lambda: cameras.set_schedule(self._store, camera, schedule))

    def set_zone(self, camera: str, zone: NamedZone) -> bool:
        return self._attempt(lambda: cameras.set_zone(self._store, camera, zone))

    def remove_zone(self, camera: str, name: str) -> bool:
        return self._attempt(lambda: cameras.remove_zone(self._store, camera, name))

    def snooze(self, seconds: float, camera: str = EVERY_CAMERA) -> None:
        self._store.change(camera, snoozed_until_s=time.time() + seconds if seconds else 0)

    def set_notifier(self, name: str, text: str) -> None:
        self.enqueue(lambda _: outlets.set_notifier(self._store, self.station.book, name, text))

    def try_phone(self) -> None:
        def send(_task: Task[None]) -> None:
            if not (phone := self._store.settings.phone):
                raise LobulaError("Fill in the phone's address first.")
            outlets.try_phone(self.station.book, Address.parse(phone))

        self.enqueue(send, when_done="A notice has been sent.")

    def export(self, wanted: AlarmFilter, path: Path) -> None:
        def export(_task: Task[None]) -> str:
            count = exports.export_alarms(self.station.workspace, wanted, path)
            return f"Alarms saved in {path}: {count}."

        self._export("Exporting alarms", export)

    def export_clips(self, wanted: AlarmFilter, path: Path) -> None:
        def export(task: Task[None]) -> str:
            paths = exports.export_clips(self.station.workspace, wanted, path, task.report)
            return f"Clips saved in {path}: {len(paths)}."

        self._export("Exporting clips", export)

    def _export(self, title: str, work: Callable[[Task[None]], str]) -> None:
        def export(task: Task[None]) -> None:
            try:
                self.update(export_notice=Notice(work(task)))
            except Cancelled:
                raise
            except Exception as error:
                self.update(export_notice=Notice(message_for(error), is_error=True))
                raise

        self.update(export_notice=None)
        self.station.tasks.start(title, export)

    def _attempt(self, change: Callable[[], None]) -> bool:
        """Returns whether it was taken. If not, the notice says why."""
        try:
            change()
        except LobulaError as error:
            self.tell(str(error), is_error=True)
            return False
        self.update(notice=None)
        return True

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
        session = watching.start_watch(self.station, self._store, connection, WatchOptions(patrols))
        others = {
            address: each
            for address, each in self.state.sessions.items()
            if each.connection.has_thread and each.connection is not connection
        }
        self.update(sessions=others | {camera: session})

    def _close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._looking.set()
        watching.end_watches(self.sessions)
        self._lookout.join()
        self._store.close()

    def _look_out(self) -> None:
        read_s = time.monotonic()
        while self._looking.wait() and not self._is_closed:
            self.update(elsewhere=self._statuses_elsewhere())
            if time.monotonic() - read_s > _READ_EVERY_S:  # the timeline moves on
                read_s = time.monotonic()
                self._store.read_again()
            time.sleep(_LOOK_EVERY_S)
            with self._lock:
                if not self._is_closed:
                    self._looking.clear()

    def _statuses_elsewhere(self) -> dict[str, "LiveStatus"]:
        from lobula.controllers.surveillance.store.live import LiveFile

        ours = {camera for camera, each in self.state.sessions.items() if each.running}
        self._live_files = {
            camera: self._live_files.get(camera) or LiveFile(self.station.workspace, camera)
            for camera, settings in self._store.settings.cameras.items()
            if settings.name and not settings.removed and camera not in ours
        }
        found = {camera: file.look() for camera, file in self._live_files.items()}
        return {camera: status for camera, status in found.items() if status}

    def _publish(self, store: AlarmStore) -> None:
        with self._lock:
            unsaved = store.unsaved if store.error else None
            self.update(settings=store.settings, store_error=store.error, unsaved=unsaved)

    def _announce(self, alarm: Alarm) -> None:
        """Once, and again in silence when its label comes."""
        earlier = self._announced.get(alarm.key)
        if earlier is None or (alarm.label and alarm.label != earlier):
            self._announced = dict([*self._announced.items(), (alarm.key, alarm.label)][-PAGE:])
            with_sound = self._store.settings.sound and earlier is None
            self.station.events.put(self._event_for(alarm, with_sound))

    def _event_for(self, alarm: Alarm, with_sound: bool) -> Event:
        text = f"{alarm.headline} {self._store.error}".strip()
        return Event(text, "Alarms", with_sound, is_true=lambda: alarm.key not in self._settled)

    def _read(self, tables: Tables) -> None:
        table, last_told = tables.alarms, tables.alarms.last_told()
        if self._last_told is not None:
            for alarm in table.told_after(self._last_told):
                self._announce(alarm)
        self._last_told = last_told
        self._settled = table.settled_among(list(self._announced))
        if key := self._chosen_key:
            chosen, boxes = list(table.matching(AlarmFilter(key=key))), table.boxes(key)
            with self._lock:
                if key == self._chosen_key:
                    self._update_if_new(chosen=chosen[0] if chosen else None, chosen_boxes=boxes)
        if self._wanted:
            (wanted, page), settings = self._wanted, self._store.settings
            saved_names = [settings.name_of(camera) for camera in settings.watched]
            self._update_if_new(timeline=tables.timeline.read(wanted, saved_names))
            total = table.count(wanted)
            page = min(page, max(total - 1, 0) // PAGE)
            names = sorted({*table.camera_names(), *saved_names})
            choices = tuple(names), tuple(sorted(table.zone_names())), tables.timeline.days()
            self._update_if_new(listing=AlarmPage(table.page(wanted, page), page, total, *choices))

    def _update_if_new(self, **changes: object) -> None:
        """Panels draw again only what is another object."""
        self.update(
            **{name: new for name, new in changes.items() if new != getattr(self.state, name)}
        )
