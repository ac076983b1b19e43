"""One device, and the thread that owns its link."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from controllers.hover import Hover
from controllers.pacing import Metronome
from controllers.progress import Cancelled
from controllers.safety import COMMAND_LIFETIME_S, Arbiter, EmergencyStop
from drivers.address import Address
from drivers.device import STOP, Command, Description, Device, Playback, Reading, Scene, Simulator
from drivers.errors import DeviceError, explain
from drivers.registry import open_device
from drivers.sim.bodies import BODIES, SIM

_RATE_WINDOW = 20
_log = logging.getLogger(__name__)


class LinkState(Enum):
    CONNECTING = "Connecting"
    CONNECTED = "Connected"
    FAILED = "Failed"
    """It never opened."""
    LOST = "Lost"
    """It was open, and stopped answering."""
    DISCONNECTED = "Disconnected"
    """The user closed it."""


@dataclass(frozen=True)
class Snapshot:
    """The newest that is known of a device."""

    number: int
    time_s: float
    """When the reading arrived, on the monotonic clock."""
    reading: Reading
    command: Command
    """What the motors were doing up to this reading."""
    rate_hz: float
    latency_s: float
    """How long the reading took."""
    scene: Scene | None


class Connection:
    """Opens the device in the background. For any thread; only `wait_*` and `close` block."""

    def __init__(
        self,
        address: Address,
        stop: EmergencyStop,
        opener: Callable[[Address], Device] = open_device,
        on_lost: Callable[["Connection"], None] = lambda _: None,
    ) -> None:
        self.address = address
        self.state = LinkState.CONNECTING
        self.error = ""
        self.description: Description | None = None
        self.snapshot: Snapshot | None = None
        self._stop, self._opener, self._on_lost = stop, opener, on_lost
        self._wake = threading.Event()
        self._news = threading.Condition()
        self._closing = self._wants_new_trial = False
        self._written = STOP
        self._arrivals_s: deque[float] = deque(maxlen=_RATE_WINDOW)
        self.arbiter = Arbiter(stop, self._wake.set)
        self.hover = Hover(self.arbiter)
        self._thread = threading.Thread(target=self._run, name=f"link {address}", daemon=True)
        self._thread.start()

    @property
    def name(self) -> str:
        return self.description.name if self.description else str(self.address)

    @property
    def simulated_robot(self) -> str | None:
        name = self.address.target.rstrip("/").lower()
        return name if self.address.protocol == SIM and name in BODIES else None

    @property
    def is_open(self) -> bool:
        return self.state in (LinkState.CONNECTING, LinkState.CONNECTED) and not self._closing

    @property
    def has_thread(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_stale(self) -> bool:
        """Whether the newest reading is too old to show as live."""
        if self.snapshot is None or self.description is None:
            return True
        allowed_s = max(COMMAND_LIFETIME_S, 2 / (self.description.rate_hz or float("inf")))
        return time.monotonic() - self.snapshot.time_s > allowed_s

    def wait_open(self, timeout_s: float | None = None) -> Description | None:
        """None if still connecting after the timeout. Raises `DeviceError` if it has ended."""
        with self._news:
            self._news.wait_for(lambda: self.state is not LinkState.CONNECTING, timeout_s)
        self._check_open()
        return self.description if self.state is LinkState.CONNECTED else None

    def wait_snapshot(self, after: int, timeout_s: float) -> Snapshot | None:
        """The newest, once its number is above `after`. Raises as `wait_open` does."""

        def newer() -> Snapshot | None:
            return self.snapshot if self.snapshot and self.snapshot.number > after else None

        with self._news:
            self._news.wait_for(lambda: newer() or not self.is_open, timeout_s)
        self._check_open()
        return newer()

    def new_trial(self) -> None:
        """Ask a simulator for a new world. Other devices take no notice."""
        self._wants_new_trial = True

    def disconnect(self) -> None:
        """Stop the motors and let go of the device, in the background."""
        self._closing = True
        self.arbiter.revoke(f"{self.name} was disconnected.")

    def close(self, timeout_s: float = 5.0) -> None:
        self.disconnect()
        self._thread.join(timeout_s)

    def _check_open(self) -> None:
        if not self.is_open:
            raise DeviceError(self.error or f"{self.name} was disconnected.")

    def _announce(self, state: LinkState) -> None:
        with self._news:
            self.state = state
            self._news.notify_all()

    def _run(self) -> None:
        ending = LinkState.DISCONNECTED
        try:
            device = self._opener(self.address)
            try:
                self.description = device.description
                self._serve(device)
            finally:
                with contextlib.closing(device), contextlib.suppress(DeviceError):
                    device.write(STOP)
        except Cancelled:
            pass
        except Exception as error:
            self.error = explain(error, _log)
            ending = LinkState.LOST if self.snapshot else LinkState.FAILED
        self.arbiter.revoke(self.error or f"{self.name} was disconnected.")
        self._stop.forget(self.arbiter)
        self._announce(ending)
        if ending is LinkState.LOST:
            self._on_lost(self)

    def _serve(self, device: Device) -> None:
        metronome = Metronome(device.description.rate_hz)
        device.write(STOP)  # whatever an earlier program left it doing
        while not self._closing:
            # A new command, and a stop above all, does not wait for the next beat.
            self._wake.wait(metronome.remaining_s)
            self._wake.clear()
            command, due = self.arbiter.command(), not metronome.remaining_s
            if due or command != self._written:
                device.write(command)
                self._written = command
            if due:
                metronome.beat()
                self._read(device)

    def _read(self, device: Device) -> None:
        if self._wants_new_trial and isinstance(device, Simulator):
            self._wants_new_trial = False
            device.new_trial()
        started_s = time.monotonic()
        try:
            reading = device.read()
        except EOFError:
            assert isinstance(device, Playback)
            device.rewind()
            reading = device.read()
        self._arrivals_s.append(now_s := time.monotonic())
        span_s = now_s - self._arrivals_s[0]
        self.hover.step(reading, now_s)
        if self.snapshot is None:
            _log.info("Connected to %s.", self.name)
        self.snapshot = Snapshot(
            number=self.snapshot.number + 1 if self.snapshot else 0,
            time_s=now_s,
            reading=reading,
            command=self._written,
            rate_hz=(len(self._arrivals_s) - 1) / span_s if span_s else 0.0,
            latency_s=now_s - started_s,
            scene=device.scene() if isinstance(device, Simulator) else None,
        )
        self._announce(LinkState.CONNECTED)
