"""Surveillance as the window does it. It loads nothing heavy until a camera is watched."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from lobula.controllers.boxes import Box
from lobula.controllers.controller import Controller, ControllerState, Notice, Target
from lobula.controllers.devices.connection import Connection
from lobula.controllers.pacing import Moment, now
from lobula.controllers.station import Event, Station
from lobula.controllers.surveillance.alarms import PAGE, Alarm, AlarmTable, Filter, Kind
from lobula.controllers.surveillance.logbook import Logbook
from lobula.controllers.surveillance.settings import outlet_address
from lobula.controllers.tasks import Task
from lobula.controllers.turns import Chores
from lobula.drivers.sim.catalogue import ROOM

if TYPE_CHECKING:
    from lobula.controllers.surveillance.guard import Guard
    from lobula.controllers.surveillance.post import Post


@dataclass(frozen=True)
class Listing:
    alarms: tuple[Alarm, ...] = ()
    page: int = 0
    total: int = 0
    camera_names: tuple[str, ...] = ()


class SurveillanceController(Controller[ControllerState]):
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, ControllerState())
        self._station, self.workspace = station, station.workspace
        self.chores, self.exports = Chores(station.tasks), Chores(station.tasks)
        self.posts: tuple[Post, ...] = ()
        self._cameras: WeakKeyDictionary[Post, str] = WeakKeyDictionary()
        self.starting: Task[None] | None = None
        self.listing = Listing()
        self._wanted: tuple[Filter, int] | None = None
        self._newest_id: int | None = None
        self._announced: dict[str, None] = {}
        self.logbook = Logbook(station.workspace, self._announce)
        self.logbook.readers += (self._read,)
        self.logbook.edit()
        station.on_close.append(self._close)

    @property
    def post(self) -> "Post | None":
        """The current device's newest, which may have ended."""
        current = self._station.current
        return next((post for post in reversed(self.posts) if post.connection is current), None)

    def window_opened(self) -> None:
        """Watch again what was watched when the window closed. Nothing starts to move."""

        def resume(_task: Task[None]) -> None:
            self.logbook.ready.wait()
            for address in self.logbook.settings.watched:
                self._start(self._station.keep_open(address), address, patrols=False)

        self.chores.start(resume)

    def watch(self, connection: Connection | None = None) -> None:
        """Without a device, the simulated room."""
        device = connection or self._station.connect(ROOM.address)
        asked_at = now()

        def start(_task: Task[None]) -> None:
            book = self._station.book
            self._start(device, str(book.whole(device.address)), patrols=True, asked_at=asked_at)
            book.keep(device.address)

        if not (self.starting and self.starting.active):
            self.starting = self.chores.start(start)

    def stop(self, post: "Post") -> None:
        post.stop()
        self.note_watched()

    def losses_on_quitting(self) -> list[str]:
        posts = (post for post in self.posts if post.running)
        losses = [f"{post.connection.name} will no longer be watched." for post in posts]
        if self.logbook.unsaved and self.logbook.error:
            losses.append(self.logbook.error)
        return losses

    def window_closing(self) -> None:
        self.note_watched()

    def post_of(self, alarm: Alarm) -> "Post | None":
        """Ours, if it is an intruder that is still there."""
        ours = ((post, post.guard.incidents.ongoing) for post in self.posts if post.guard)
        return next((post for post, keys in ours if keys.get(Kind.INTRUDER) == alarm.key), None)

    def hand_over(self, alarm: Alarm) -> Target | None:
        """The patrol gives up the motors, and the watch goes on."""
        if not ((post := self.post_of(alarm)) and post.guard and post.guard.sighting):
            return None
        post.patrol(False)
        return Target(
            post.connection, post.guard.sighting[0], Box.from_shares(*post.guard.sighting[::-1])
        )

    def show(self, wanted: Filter, page: int = 0) -> None:
        self._wanted = wanted, page
        self.logbook.edit()

    def set_sensitivity(self, guard: "Guard", level: int) -> None:
        levels = self.logbook.settings.sensitivities | {guard.brief.camera: level}
        self.logbook.change(sensitivities=levels)

    def snooze(self, seconds: float) -> None:
        self.logbook.change(snoozed_until_s=time.time() + seconds if seconds else 0)

    def set_outlet(self, outlet: str, text: str) -> None:
        def store(_task: Task[None]) -> None:
            book, earlier = self._station.book, getattr(self.logbook.settings, outlet)
            shown = str(book.keep(outlet_address(outlet, text))) if text.strip() else ""
            self.logbook.change(outlets_revision=time.time(), **{outlet: shown})
            self.logbook.flush()
            book.release(earlier)

        self.chores.start(store)

    def export(self, wanted: Filter, path: Path) -> None:
        def export(_task: Task[None]) -> None:
            with self.workspace.database() as database:
                count = AlarmTable(self.workspace, database).export(wanted, path)
            self.exports.notice = Notice(f"Alarms saved in {path}: {count}.")

        self.exports.start(export, title="Exporting alarms")

    def _close(self) -> None:
        for post in self.posts:
            post.stop()
        for post in self.posts:
            post.wait()
        self.logbook.close()

    def _start(
        self, connection: Connection, camera: str, patrols: bool, asked_at: Moment | None = None
    ) -> None:
        from lobula.controllers.surveillance.guard import Guard, brief_for
        from lobula.controllers.surveillance.post import Post

        for earlier in self.posts:
            if self._cameras[earlier] == camera:
                if earlier.connection is not connection and earlier.connection.refused:
                    earlier.stop()  # the user has typed the password anew
                    self._station.disconnect(earlier.connection)
                if earlier.running:
                    return
                earlier.wait()  # for its scene to be saved
        self.logbook.ready.wait()
        patrols &= not self._station.stop.pressed_since(asked_at or now())
        post = Post(
            self._station, connection, lambda: Guard(self.logbook, brief_for(connection)), patrols
        )
        self._cameras[post] = camera
        self.posts = (
            *(
                each
                for each in self.posts
                if each.connection.has_thread and each.connection is not connection
            ),
            post,
        )
        self.note_watched()

    def note_watched(self) -> None:
        """Call it before closing, while the cameras are still connected."""
        watched = [
            self._cameras[post]
            for post in self.posts
            if post.running and not (post.connection.address.is_file or post.connection.closing)
        ]
        if watched != self.logbook.settings.watched and self.posts:
            self.logbook.change(watched=watched)

    def _announce(self, alarm: Alarm) -> None:
        if alarm.key not in self._announced:
            self._announced = dict.fromkeys([*self._announced, alarm.key][-PAGE:])
            self._station.events.put(
                Event(
                    f"{alarm.headline} {self.logbook.error}".strip(),
                    "Alarms",
                    self.logbook.settings.sound,
                )
            )

    def _read(self, table: AlarmTable) -> None:
        newest_id = table.newest_id()
        if self._newest_id is not None:
            for alarm in table.unacknowledged_after(self._newest_id):
                if not self.logbook.settings.silences(alarm.kind):
                    self._announce(alarm)
        self._newest_id = newest_id
        if self._wanted:
            wanted, page = self._wanted
            total = table.count(wanted)
            page = min(page, max(total - 1, 0) // PAGE)
            listing = Listing(table.page(wanted, page), page, total, table.camera_names())
            self.listing = listing if listing != self.listing else self.listing
