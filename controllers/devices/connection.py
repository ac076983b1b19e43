"""One device, and the thread that owns its link."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from controllers.devices.guardian import Guardian
from controllers.devices.hover import Hover
from controllers.devices.player import Player
from controllers.devices.relay import Controls, Relay, Sample
from controllers.progress import Cancelled
from controllers.safety import COMMAND_LIFETIME_S, EmergencyStop
from drivers.address import Address
from drivers.device import Description, Device, Playback, Reading, Scene
from drivers.errors import DeviceError, Refused, explain
from drivers.pace import longest_silence_s
from drivers.registry import open_device
from drivers.sim.bodies import SIM, simulated_robot

STOP_OWED = "It has no watchdog and may still be moving."

_RETRY_S, _REFUSED_RETRY_S = 0.25, 60.0
_STALE_PERIODS = 2.5
_log = logging.getLogger(__name__)


class LinkState(Enum):
    CONNECTING = "Connecting"
    CONNECTED = "Connected"
    FAILED = "Failed"
    """It never opened, or it is a file that broke off."""
    LOST = "Lost"
    """It was open, and stopped answering. It is opened again as soon as it can be."""
    DISCONNECTED = "Disconnected"
    """The user closed it."""


@dataclass(frozen=True)
class Snapshot:
    """The newest that is known of a device."""

    number: int
    time_s: float
    """When the reading arrived, on the monotonic clock."""
    reading: Reading
    rate_hz: float
    latency_s: float
    """How long the reading took."""
    scene: Scene | None


class Host:
    """What a connection needs from its owner. Each method is called on the link's thread."""

    def prepare(self, connection: "Connection") -> None:
        """Before it is first opened. May block, and set `address`, `tuning` and `lockstep`."""

    def open(self, address: Address) -> Device:
        return open_device(address)

    def guard(self, address: Address) -> Callable[[bool], None]:
        """Start a guardian, and return its `dismiss`."""
        return Guardian(address).dismiss

    def state_changed(self, connection: "Connection") -> None: ...

    def published(self, connection: "Connection", snapshot: Snapshot) -> None: ...


class Connection(Controls):
    """Opens the device in the background. For any thread; only `wait_*` and `close` block."""

    def __init__(
        self, address: Address, stop: EmergencyStop, host: Host, persistent: bool = False
    ) -> None:
        """A `persistent` one is tried again even if it has never opened."""
        super().__init__(stop)
        self.persistent = persistent
        self.address = address
        self.state, self.error = LinkState.CONNECTING, ""
        self.refused = False
        """Whether the last failure was a password that the device did not take."""
        self.default_name = ""
        """The station's name for a device that the user has not named, set in `Host.prepare`."""
        self.snapshot: Snapshot | None = None
        self.camera: Connection | None = None
        """An outside camera whose pictures stand in for the device's own."""
        self.player: Player | None = None
        self.hover = Hover(self.arbiter)
        self.offered: Description | None = None
        """What the driver says, before the speed limit and any outside camera."""
        self._stop, self._host = stop, host
        self._news = threading.Condition()
        self._dismiss_guardian: Callable[[bool], None] | None = None
        self._thread = threading.Thread(target=self._run, name=f"link {address}", daemon=True)
        self._thread.start()

    @property
    def description(self) -> Description | None:
        """What a job gets."""
        if (offered := self.offered) is None:
            return None
        return replace(
            offered,
            name=self.name,
            speed_limit=self.speed_limit,
            has_camera=offered.has_camera or bool(self.camera_address),
            top_speed_m_s=offered.top_speed_m_s and offered.top_speed_m_s * self.speed_limit,
        )

    @property
    def name(self) -> str:
        drivers_name = self.offered.name if self.offered else str(self.address)
        return self.tuning.name or self.default_name or drivers_name

    @property
    def camera_address(self) -> str:
        return self.tuning.camera or (self.offered.camera_address if self.offered else "")

    @property
    def eye(self) -> "Connection":
        """Where its pictures come from, at their full rate."""
        return self.camera or self

    @property
    def simulated_robot(self) -> str | None:
        return simulated_robot(self.address)

    @property
    def is_real_robot(self) -> bool:
        return bool(self.offered and self.offered.actuators) and self.address.protocol != SIM

    @property
    def is_open(self) -> bool:
        return self.state in (LinkState.CONNECTING, LinkState.CONNECTED) and not self.closing

    @property
    def has_thread(self) -> bool:
        return self._thread.is_alive()

    @property
    def owes_stop(self) -> bool:
        """Whether the link went while a robot that cannot stop itself was moving."""
        unguarded = self.offered is not None and not self.offered.has_watchdog
        return unguarded and self.may_be_moving and self.state is not LinkState.CONNECTED

    @property
    def is_stale(self) -> bool:
        """Whether the newest reading is too old to show as live."""
        if (snapshot := self.snapshot) is None or self.state is not LinkState.CONNECTED:
            return True
        usual_s = _STALE_PERIODS / snapshot.rate_hz if snapshot.rate_hz else 0.0
        return time.monotonic() - snapshot.time_s > max(COMMAND_LIFETIME_S, usual_s)

    @property
    def pictures_overdue(self) -> bool:
        """Whether its camera has been silent for much longer than is usual for it.

        False before the first picture, and while a player is paused.
        """
        eye = self.eye
        if (snapshot := eye.snapshot) is None or (eye.player and eye.player.paused):
            return False
        return time.monotonic() - snapshot.time_s > longest_silence_s(snapshot.rate_hz)

    def wait_open(self, timeout_s: float | None = None) -> Description | None:
        """None if still connecting after the timeout. Raises `DeviceError` if it is not open."""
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

    def disconnect(self) -> None:
        """Stop the motors and let go of the device, in the background."""
        self.closing = True
        self.arbiter.revoke(f"{self.name} was disconnected.")

    def close(self, timeout_s: float = 5.0) -> None:
        self.disconnect()
        self._thread.join(timeout_s)

    def _check_open(self) -> None:
        if not self.is_open:
            raise DeviceError(self.error or f"{self.name} was disconnected.")

    def _announce(self, state: LinkState, error: str = "") -> None:
        # Nothing that was ordered before a loss, or during it, is carried out after it.
        if LinkState.CONNECTING is not self.state or state is not LinkState.CONNECTED:
            self.arbiter.revoke(error or self.error or f"{self.name} was disconnected.")
        with self._news:
            self.state, self.error = state, error
            self._news.notify_all()
        self._host.state_changed(self)

    def _run(self) -> None:
        ending, problem = LinkState.DISCONNECTED, ""
        try:
            self._host.prepare(self)
            while not self.closing:
                self._serve_until_lost()
        except Cancelled:
            pass
        except Exception as error:
            ending, problem = LinkState.FAILED, explain(error, _log)
        self._stop.forget(self.arbiter)
        self._announce(ending, problem)
        if self._dismiss_guardian:
            self._dismiss_guardian(self.owes_stop)

    def _serve_until_lost(self) -> None:
        relay = None
        try:
            relay = Relay(self._open(), self, self._publish)
            relay.run()
        except DeviceError as error:
            was_refused, self.refused = self.refused, isinstance(error, Refused)
            if (self.snapshot is None and not self.persistent) or self.player:
                raise
            if self.state is not LinkState.LOST or self.refused != was_refused:
                self._announce(LinkState.LOST, explain(error, _log))
        finally:
            if relay:
                relay.stop_and_close()
        self.wake.clear()
        if not self.closing:
            self.wake.wait(_REFUSED_RETRY_S if self.refused else _RETRY_S)

    def _open(self) -> Device:
        device = self._host.open(self.address)
        if isinstance(device, Playback):
            device = self.player = Player(device)
        if self.offered is None:
            self.speed_limit = device.description.first_speed_limit
        self.offered = device.description
        if self.is_real_robot and not self._dismiss_guardian:
            self._dismiss_guardian = self._host.guard(self.address)
        return device

    def _publish(self, sample: Sample) -> None:
        reading, now_s = sample.reading, time.monotonic()
        if self.camera_address:
            seen = self.camera.snapshot if self.camera else None
            fresh = seen and now_s - seen.time_s < COMMAND_LIFETIME_S
            reading = replace(reading, image=seen.reading.image if seen and fresh else None)
        self.hover.step(reading)
        number = self.snapshot.number + 1 if self.snapshot else 0
        snapshot = Snapshot(number, now_s, reading, sample.rate_hz, sample.latency_s, sample.scene)
        self._host.published(self, snapshot)
        with self._news:
            self.snapshot = snapshot
            self._news.notify_all()
        if self.state is not LinkState.CONNECTED:
            self.refused = False
            _log.info("Connected to %s.", self.name)
            self._announce(LinkState.CONNECTED)
