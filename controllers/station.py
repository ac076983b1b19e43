"""All that one window or one command has open: devices, running jobs and long work."""

import logging
import math
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.connection import STOP_OWED, Connection, Host, LinkState, Snapshot
from lobula.controllers.devices.recorder import Recorder
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.journal import Journal
from lobula.controllers.loop import ControlLoop, Job
from lobula.controllers.pacing import Moment
from lobula.controllers.safety import EmergencyStop
from lobula.controllers.tasks import Tasks
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.addresses import camera_name
from lobula.drivers.address import SIM, Address
from lobula.drivers.registry import STREAM_PROTOCOLS, kernels_for

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    """Something the user must hear of, whichever panels are showing."""

    message: str
    alarm_panel: str = ""
    """For an alarm: the title of the panel that lists it."""
    with_sound: bool = False
    is_urgent: bool = False
    """Whether it comes before the alarms."""
    is_true: Callable[[], bool] | None = field(default=None, compare=False)
    """The message goes once this says no. It must not block."""


def _is_at(connection: Connection, address: Address) -> bool:
    if address.is_short_form:
        return str(connection.address) == str(address)
    if address.has_secrets:  # a server may read more in a query than we do
        return connection.address.with_password() == address.with_password()
    return connection.address == address


def _ask_for_the_camera() -> None:
    if threading.current_thread() is threading.main_thread():
        from lobula.drivers.cameras.webcam import ask_for_permission

        ask_for_permission()


def got_no_stop(robot: str) -> str:
    return f"{robot} got no stop. {STOP_OWED} Switch it off."


class Station(Host):
    """For any thread. Only `close` and `save_tuning` block.

    A `hurried` station runs its simulators as fast as their jobs can take the readings. A
    `logged` one writes the workspace's log.
    """

    def __init__(self, workspace: Workspace, hurried: bool = False, logged: bool = False) -> None:
        self.workspace, self._hurried = workspace, hurried
        self._exits = ExitStack()
        self.journal = Journal(workspace)
        if logged:
            self._exits.enter_context(self.journal)
        self.book = AddressBook(workspace)
        self.tasks = Tasks()
        self.stop = EmergencyStop()
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.connections: tuple[Connection, ...] = ()
        self.current: Connection | None = None
        """The device that the panels show, and that a job starts on."""
        self.left_moving: list[str] = []
        """The robots that were let go while a stop was owed."""
        self.on_close: list[Callable[[], None]] = []
        """For jobs with threads of their own. Each is called once the motors have their stop."""
        self._closing: list[Connection] = []
        self._opened_for_a_robot: set[Connection] = set()
        self._loops: list[ControlLoop] = []
        self._standing_by: set[object] = set()
        self._recorders: list[Recorder] = []
        self._lock, self._saving = threading.RLock(), threading.Lock()

    def connect(self, text: str) -> Connection:
        """Make this address the current device, opening it unless it is open.

        Raises `LobulaError` only if the text is no address. Other faults show in the connection.
        """
        address = Address.parse(text)
        with self._lock:
            for other in self.connections:
                if other.state is LinkState.FAILED and other not in self._opened_for_a_robot:
                    self.disconnect(other)
            self.current = connection = self._open(address)
            self._pair_cameras()
        return connection

    def keep_open(self, text: str) -> Connection:
        """Open it in the background, and go on trying if it does not answer."""
        with self._lock:
            return self._open(Address.parse(text), persistent=True)

    def connect_simulated(self, robot: str) -> Connection:
        """Like `connect`, but any open simulator of that robot in its standard room will do."""
        for connection in self.connections:
            standard = "room" not in connection.address.options
            if connection.is_open and connection.address.simulator == robot and standard:
                self.current = connection
                return connection
        return self.connect(f"{SIM}://{robot}")

    def prefer(self, connection: Connection) -> None:
        """Make it the current device, unless the user has chosen a real one or a file."""
        if self.current is None or self.current.address.is_simulated:
            self.current = connection

    def disconnect(self, connection: Connection) -> None:
        connection.disconnect()
        with self._lock:
            self._closing = [other for other in (*self._closing, connection) if other.has_thread]
            self.connections = tuple(other for other in self.connections if other is not connection)
            self._opened_for_a_robot.discard(connection)
            self._pair_cameras()
            if self.current not in self.connections:
                self.current = self.connections[-1] if self.connections else None

    def disconnect_all(self) -> None:
        while self.connections:
            self.disconnect(self.connections[0])

    def tune(self, connection: Connection, **changes: Any) -> None:
        """Change fields of its `Tuning`, as `retune` does. `save_tuning` makes that last."""
        tuning = connection.tuning.inverting(changes.get("inverted", connection.tuning.inverted))
        self.retune(connection, replace(tuning, **changes))

    def save_tuning(self, connection: Connection) -> None:
        """Blocks on the disk."""
        with self._saving:  # the newest tuning is read here, so a late save cannot undo it
            self.book.save(connection.address, connection.tuning)

    def retune(self, connection: Connection, tuning: Tuning) -> None:
        """Raises `LobulaError` if its camera is no address, or its own."""
        if tuning.camera and _is_at(connection, camera := Address.parse(tuning.camera)):
            raise camera.error("a device cannot be its own outside camera.")
        with self._lock:
            connection.tuning = tuning
            self._open_camera(connection)

    def run(
        self,
        job: Job,
        connection: Connection,
        asked_at: Moment | None = None,
        seconds: float = math.inf,
    ) -> ControlLoop:
        with self._lock:
            loop = ControlLoop(job, connection, asked_at, seconds)
            self._loops = [*(other for other in self._loops if other.has_thread), loop]
        return loop

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """For work that starts one job after another. Between them, the stop keys stay armed."""
        self._standing_by.add(token := object())
        try:
            yield
        finally:
            self._standing_by.remove(token)

    def record(self, connection: Connection, path: Path) -> Recorder:
        """It takes readings from now on, and the caller must `run` it."""
        with self._lock:
            recorder = Recorder(connection, path)
            self._recorders = [*(other for other in self._recorders if other.accepting), recorder]
        return recorder

    def recorder_of(self, connection: Connection | None) -> Recorder | None:
        recorders = (each for each in self._recorders if each.accepting)
        return next((each for each in recorders if each.connection is connection), None)

    def may_move(self, connection: Connection | None) -> bool:
        """Whether a command from the user would reach it now."""
        is_connected = connection is not None and connection.state is LinkState.CONNECTED
        return is_connected and not self.stop.latched

    @property
    def loops(self) -> list[ControlLoop]:
        """Those that are running."""
        return [loop for loop in self._loops if loop.running]

    @property
    def under_command(self) -> bool:
        """Whether any motor is under command, or a job that is getting ready may soon be."""
        starting = bool(self._standing_by) or any(loop.starting for loop in self._loops)
        return starting or any(connection.arbiter.under_command for connection in self.connections)

    @property
    def real_motor_under_command(self) -> bool:
        """As `under_command`, without the simulators."""
        real = [each for each in self.connections if not each.address.is_simulated]
        starting = any(loop.starting and loop.connection in real for loop in self._loops)
        standing_by = bool(self._standing_by) and any(each.is_real_robot for each in real)
        return starting or standing_by or any(each.arbiter.under_command for each in real)

    @property
    def is_idle(self) -> bool:
        """Whether nothing runs, and the current device is at most a simulator left to itself."""
        is_live = self.current is not None and not self.current.address.is_simulated
        works = any(task.title for task in self.tasks.active)
        return not (is_live or works or self.loops or self.under_command)

    def close(self) -> None:
        """Stop every motor first, then wait for all threads and processes to end."""
        self.disconnect_all()
        self.tasks.close()
        while self.on_close:
            self.on_close.pop()()
        for loop in self._loops:
            loop.stop()
        for connection in self._closing:
            connection.close()
        for loop in self._loops:
            loop.wait(timeout_s=5.0)
        self._exits.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, connection: Connection) -> None:
        for earlier in self._closing:
            if earlier is not connection and earlier.address.target == connection.address.target:
                earlier.close()  # it may still hold the port
        if kernels := kernels_for(connection.address):
            self.tasks.compile(kernels)
        connection.address = address = self.book.whole(connection.address)
        connection.tuning = self.book.tuning(address)
        if address.number and address.protocol in STREAM_PROTOCOLS:
            connection.default_name = camera_name(address)
        on_its_own_time = address.is_simulated and not connection.tuning.camera
        connection.lockstep = self._hurried and on_its_own_time

    def state_changed(self, connection: Connection) -> None:
        if connection.state is LinkState.CONNECTED:
            with self._lock:
                self._open_camera(connection)
        elif connection.owes_stop and connection.state is not LinkState.LOST:
            self.left_moving.append(connection.name)
            _log.warning("%s", message := got_no_stop(connection.name))
            self.events.put(Event(message, is_urgent=True))
        elif connection.snapshot and connection.error:
            message = f"Lost {connection.name}. {connection.error}"
            self.events.put(Event(message, is_true=partial(self._is_lost, connection)))

    def published(self, connection: Connection, snapshot: Snapshot) -> None:
        for recorder in self._recorders:
            recorder.offer(connection, snapshot)

    def _is_lost(self, connection: Connection) -> bool:
        return connection in self.connections and connection.state is not LinkState.CONNECTED

    def _at(self, address: Address) -> Connection | None:
        return next((each for each in self.connections if _is_at(each, address)), None)

    def _open(self, address: Address, persistent: bool = False) -> Connection:
        """One that is lost counts as open, since it is already trying."""
        if known := self._at(address):
            if known.state is not LinkState.FAILED:
                return known
            self.disconnect(known)
        if address.protocol == "camera" and sys.platform == "darwin":
            _ask_for_the_camera()
        self.connections = (
            *self.connections,
            new := Connection(address, self.stop, self, persistent),
        )
        return new

    def _open_camera(self, robot: Connection) -> None:
        if robot in self.connections and robot.camera_address:
            before = self.connections
            if (
                camera := self._open(Address.parse(robot.camera_address), persistent=True)
            ) not in before:
                self._opened_for_a_robot.add(camera)
        self._pair_cameras()

    def _pair_cameras(self) -> None:
        for each in self.connections:
            each.camera = (
                self._at(Address.parse(each.camera_address)) if each.camera_address else None
            )
        for unused in self._opened_for_a_robot - {each.camera for each in self.connections}:
            self.disconnect(unused)
