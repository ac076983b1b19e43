"""All that one window or one command has open: devices, running jobs and long work."""

import queue
import threading
from dataclasses import dataclass
from typing import Self

from controllers.connection import Connection
from controllers.loop import ControlLoop, Job
from controllers.safety import EmergencyStop
from controllers.tasks import Tasks
from controllers.workspace import Workspace
from drivers.address import Address
from drivers.device import Device
from drivers.registry import kernels_for, open_device
from drivers.sim.bodies import SIM


@dataclass(frozen=True)
class Event:
    """Something the user must hear of, whichever panels are showing."""

    message: str


class Station:
    """Only `close` blocks."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tasks = Tasks()
        self.stop = EmergencyStop()
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.connections: tuple[Connection, ...] = ()
        self.current: Connection | None = None
        """The device that the panels show, and that a job starts on."""
        self._closing: list[Connection] = []
        self._loops: list[ControlLoop] = []
        self._lock = threading.Lock()

    def connect(self, text: str) -> Connection:
        """Make this address the current device, opening it unless it is open.

        Raises `LobulaError` only if the text is no address. Other faults show in the connection.
        """
        address = Address.parse(text)
        same = [other for other in self.connections if other.address == address]
        if same and same[0].is_open:
            self.current = same[0]
            return same[0]
        for other in self.connections:
            if other in same or (not other.is_open and other.snapshot is None):
                self.disconnect(other)
        connection = Connection(address, self.stop, self._open, self._announce_loss)
        self.connections = (*self.connections, connection)
        self.current = connection
        return connection

    def connect_simulated(self, robot: str) -> Connection:
        """Like `connect`, but any open simulator of that robot will do, whatever its options."""
        for connection in self.connections:
            if connection.is_open and connection.simulated_robot == robot:
                self.current = connection
                return connection
        return self.connect(f"{SIM}://{robot}")

    def disconnect(self, connection: Connection) -> None:
        connection.disconnect()
        self._closing = [other for other in (*self._closing, connection) if other.has_thread]
        self.connections = tuple(other for other in self.connections if other is not connection)
        if self.current is connection:
            self.current = self.connections[-1] if self.connections else None

    def run(self, job: Job, connection: Connection) -> ControlLoop:
        """Start a job. Unlike the other methods, any thread may call this."""
        with self._lock:
            loop = ControlLoop(job, connection)
            self._loops = [*(other for other in self._loops if other.has_thread), loop]
        return loop

    @property
    def loops(self) -> list[ControlLoop]:
        """Those that are running."""
        return [loop for loop in self._loops if loop.running]

    @property
    def under_command(self) -> bool:
        """Whether any motor is under command, or a job that is getting ready may soon be."""
        starting = any(loop.starting for loop in self._loops)
        return starting or any(connection.arbiter.under_command for connection in self.connections)

    def close(self) -> None:
        """Stop every motor first, then wait for all threads and processes to end."""
        for connection in self.connections:
            self.disconnect(connection)
        self.tasks.close()
        for loop in self._loops:
            loop.stop()
        for connection in self._closing:
            connection.close()
        for loop in self._loops:
            loop.wait(timeout_s=5.0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, address: Address) -> Device:
        if kernels := kernels_for(address):
            self.tasks.compile(kernels)
        return open_device(address)

    def _announce_loss(self, connection: Connection) -> None:
        self.events.put(Event(f"Lost {connection.name}. {connection.error}"))
