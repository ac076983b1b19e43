"""Finding, saving and recording devices, as the window does it."""

import contextlib
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from controllers.devices.connection import Connection
from controllers.devices.gamepad import Gamepad
from controllers.devices.recorder import new_recording_path
from controllers.devices.tuning import Tuning
from controllers.progress import Cancelled
from controllers.station import Station
from controllers.tasks import Chores, Notice, Task

if TYPE_CHECKING:
    from drivers.discovery import Found


@dataclass(frozen=True)
class Choices:
    saved: dict[str, Tuning] = field(default_factory=dict)
    plugged_in: tuple["Found", ...] = ()
    bluetooth: tuple["Found", ...] = ()


class DevicesController:
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.chores = Chores(station.tasks)
        self.choices = Choices()
        self.gamepad = Gamepad(lambda: station.current)
        self.last_recording: Path | None = None
        self._looking: Task[Any] | None = None
        self._lock = threading.Lock()

    def look(self) -> None:
        """List the saved connections, ports and cameras."""

        def look(_task: Task[None]) -> None:
            from drivers import discovery

            self._update(plugged_in=(*discovery.serial_ports(), *discovery.cameras()))
            self._update(saved=self._station.book.entries())

        if not (self._looking and self._looking.active):
            self._looking = self._station.tasks.start("", look)

    def search_bluetooth(self) -> None:
        def search(_task: Task[None]) -> None:
            from drivers import discovery

            self._update(bluetooth=tuple(discovery.bluetooth_devices()))
            count = len(self.choices.bluetooth)
            self.chores.notice = Notice(
                f"Bluetooth devices in range: {count}. They are under Find."
            )

        self.chores.start(search, title="Searching for Bluetooth devices")

    def tune(self, connection: Connection, **changes: Any) -> None:
        """Takes effect at once, and saves the connection. Raises `LobulaError` for a bad camera."""
        tuning = connection.tuning.inverting(changes.get("inverted", connection.tuning.inverted))
        self._station.retune(connection, replace(tuning, **changes))

        def save(_task: Task[None]) -> None:
            with self._lock:  # the newest tuning is read here, so a late save cannot undo it
                self._station.book.save(connection.address, connection.tuning)
            self._update(saved=self._station.book.entries())

        self.chores.start(save)

    def forget(self, connection: Connection) -> None:
        self._station.retune(connection, Tuning())

        def forget(_task: Task[None]) -> None:
            self._station.book.forget(connection.address)
            self._update(saved=self._station.book.entries())

        self.chores.start(forget)

    def toggle_recording(self, connection: Connection) -> None:
        if recorder := self._station.recorder_of(connection):
            recorder.finish()
            return
        path = new_recording_path(self._station.workspace)
        started = self._station.record(connection, path)

        def record(task: Task[None]) -> None:
            with contextlib.suppress(Cancelled):
                started.run(task.report)
            self.last_recording = path
            lost = f" The disk was too slow for {started.dropped} frames." * bool(started.dropped)
            self.chores.notice = Notice(f"Saved {path}.{lost}", is_error=bool(lost))

        self.chores.start(record, title="Recording")

    def _update(self, **changes: Any) -> None:
        with self._lock:
            if (choices := replace(self.choices, **changes)) != self.choices:
                self.choices = choices
