"""Finding, saving and recording devices, as the window does it."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lobula.controllers.controller import Controller, ControllerState, OpenWork
from lobula.controllers.devices.address_book import address_named
from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.gamepad import Gamepad
from lobula.controllers.devices.recorder import new_recording_path
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.driving import service
from lobula.controllers.driving.recordings import RecordingFile, list_recordings
from lobula.controllers.progress import Cancelled, Progress
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.drivers.address import SIM, Address, Login
from lobula.drivers.errors import DeviceError, LobulaError
from lobula.drivers.sim.catalogue import PARK

if TYPE_CHECKING:
    from lobula.drivers.discovery import Found

_POLL_S = 0.1
_NO_CAMERA = (
    "No camera answered. Switch on ONVIF in the camera's own settings, or type its address, "
    "as in onvif://192.168.1.30:80."
)
SEARCHES = {
    "Bluetooth devices": ("bluetooth_devices", (), "No Bluetooth device is in range."),
    "network cameras": ("onvif_cameras", (), _NO_CAMERA),
    "Raspberry Pi rovers": ("raspberry_pi_rovers", (), "No rover answers. Start its program."),
    "ROS 2 robots": ("ros_robots", (0,), "No ROS 2 robot answers in domain 0."),
}
"""Each one's function in `discovery`, its arguments, and what to say if it finds nothing."""


@dataclass(frozen=True)
class DrivingState(ControllerState):
    """What can be connected, and what was recorded last."""

    saved: dict[str, Tuning] = field(default_factory=dict)
    plugged_in: tuple["Found", ...] = ()
    found: dict[str, tuple["Found", ...]] = field(default_factory=dict)
    """By the search that found them."""
    recent: tuple[str, ...] = ()
    recordings: tuple[RecordingFile, ...] = ()
    last_recording: Path | None = None


class DrivingController(Controller[DrivingState]):
    """Behind the panels that show and operate the current device."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, DrivingState())
        self.gamepad = Gamepad(lambda: station.current)
        self._looking: Task[None] | None = None
        self._listing: Task[None] | None = None
        self._preset_move: Task[None] | None = None

    @property
    def open_work(self) -> OpenWork | None:
        device = self.station.current
        return OpenWork(device.name, str(device.address)) if device and device.snapshot else None

    def try_out(self) -> None:
        self.connect(f"{PARK.address}?season=summer")

    def reopen(self, work: OpenWork) -> None:
        self.connect(work.key)

    def resume(self, work: OpenWork) -> None:
        if self.station.current is None and work.key.startswith(f"{SIM}://"):
            self.reopen(work)

    def take_recording(self, path: Path) -> None:
        self.connect(str(path))

    def window_focused(self, has_focus: bool) -> None:
        self.gamepad.window_has_focus = has_focus

    def window_closing(self) -> None:
        self.gamepad.close()

    def connect(self, text: str) -> None:
        """To an address, or a saved connection's name."""
        self.update(notice=None)
        try:
            connection = self.station.connect(address_named(self.state.saved, text))
        except LobulaError as error:
            self.tell(str(error), is_error=True)
        else:
            self._remember_once_open(connection)

    def look(self) -> None:
        """List the saved connections, ports and cameras."""

        def look(_task: Task[None]) -> None:
            from lobula.drivers import discovery

            found = (*discovery.serial_ports(), *discovery.cameras())
            if found != self.state.plugged_in:
                self.update(plugged_in=found)
            self._list_saved()

        if not (self._looking and self._looking.active):
            self._looking = self.station.tasks.start("", look)

    def search(self, what: str) -> None:
        """One of `SEARCHES`. Nothing is sent to the network, or over the air, before this."""
        function, arguments, advice = SEARCHES[what]

        def search(_task: Task[None]) -> None:
            from lobula.drivers import discovery

            found = tuple(getattr(discovery, function)(*arguments))
            self.update(found=self.state.found | {what: found})
            self.tell(f"{len(found)} found. They are under Find." if found else advice)

        self.update(notice=None)
        self.run_beside(search, f"Searching for {what}")

    def look_for_recordings(self) -> None:
        def look(_task: Task[None]) -> None:
            found = list_recordings(self.station.workspace, self.state.recordings)
            if found != self.state.recordings:
                self.update(recordings=found)

        if not (self._listing and self._listing.active):
            self._listing = self.run_beside(look)

    def log_in(self, connection: Connection, login: Login) -> None:
        """Open it anew with that name and password. Once they work, they replace stored ones."""
        reopened = self._reopen(connection, connection.address.with_login(login))
        self._remember_once_open(reopened)

    def choose_stream(self, connection: Connection, number: int) -> None:
        self._reopen(connection, connection.address.with_option("stream", str(number)))

    def go_to_preset(self, connection: Connection, name: str) -> None:
        """In place of any such move that is under way."""
        earlier = self._preset_move

        def move(task: Task[None]) -> None:
            if earlier:
                earlier.cancel()
                earlier.wait()
            with self.station.standing_by():
                service.go_to_preset(connection, name, task.report, task.asked_at)

        self.update(notice=None)
        self._preset_move = self.run_beside(move, f"Going to {name}")

    def tune(self, connection: Connection, **changes: Any) -> None:
        """It takes effect at once, and the connection is saved."""

        def save(_task: Task[None]) -> None:
            self.station.save_tuning(connection)
            self._list_saved()

        self.update(notice=None)
        try:
            self.station.tune(connection, **changes)
        except LobulaError as error:
            self.tell(str(error), is_error=True)
            return
        self.run_beside(save)  # not queued, or quitting at once would cancel it

    def forget(self, connection: Connection) -> None:
        def forget(_task: Task[None]) -> None:
            self.station.book.forget(connection.address)
            self._list_saved()

        self.station.retune(connection, Tuning())
        self.run_beside(forget)

    def toggle_recording(self, connection: Connection) -> None:
        if running := self.station.recorder_of(connection):
            running.finish()
            return
        path = new_recording_path(self.station.workspace)
        recorder = self.station.record(connection, path)

        def record(task: Task[None]) -> None:
            with contextlib.suppress(Cancelled):
                recorder.run(task.report)
            self.update(last_recording=path)
            if recorder.dropped:
                slow = f"The disk was too slow for {recorder.dropped} frames."
                self.tell(f"Saved {path}. {slow}", is_error=True)
            else:
                self.tell(f"Saved {path}.")

        self.update(notice=None)
        self.run_beside(record, "Recording")

    def _reopen(self, connection: Connection, address: Address) -> Connection:
        self.update(notice=None)
        self.station.disconnect(connection)
        return self.station.connect(address.with_password())

    def _remember_once_open(self, connection: Connection) -> None:
        def wait(task: Task[None]) -> None:
            with contextlib.suppress(DeviceError):  # the connection shows its own error
                while not connection.wait_open(_POLL_S):
                    task.report(Progress())
                self.station.book.note_recent(connection.address)
                self._list_saved()

        self.run_beside(wait)

    def _list_saved(self) -> None:
        book = self.station.book
        self.update(saved=book.entries(), recent=tuple(book.recent()))
