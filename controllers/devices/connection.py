"""One device, and the thread that owns its link."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from enum import Enum

from lobula.controllers.devices.device_loop import Controls, DeviceLoop, Sample
from lobula.controllers.devices.frozen_camera import FreezeDetector
from lobula.controllers.devices.guardian import Guardian
from lobula.controllers.devices.heartbeat import Heartbeat, turn_to_open
from lobula.controllers.devices.hover import Hover
from lobula.controllers.devices.odometry import Odometer
from lobula.controllers.devices.player import Player
from lobula.controllers.progress import Cancelled
from lobula.controllers.safety import COMMAND_LIFETIME_S, EmergencyStop
from lobula.drivers.address import Address
from lobula.drivers.arrivals import FIRST_SILENCE_S
from lobula.drivers.device import Description, Device, Playback, Reading, Scene
from lobula.drivers.errors import DeviceError, Refused, explain
from lobula.drivers.registry import open_device

STOP_OWED = "It has no watchdog and may still be moving."

_RETRY_S, _REFUSED_RETRY_S = 0.25, 60.0
_STALE_PERIODS = 2.5
_log = logging.getLogger(__name__)


class LinkState(Enum):
    """Where a connection stands, in the word that the window shows."""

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
    pictured_s: float
    """When its picture arrived, which is earlier if that is from an outside camera."""


class Host:
    """What a connection needs from its owner. Each method is called on the link's thread."""

    def prepare(self, connection: "Connection") -> None:
        """Before it is first opened. May block, and set `address`, `tuning` and `lockstep`."""

    def open(self, address: Address) -> Device:
        return open_device(address)

    def guard(self, address: Address) -> Callable[[bool], None]:
        """Start a guardian for a link that has just been opened, and return its `dismiss`."""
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
        self.odometer = Odometer()
        self.view = FreezeDetector()
        """Of its own camera."""
        self.offered: Description | None = None
        """What the driver says, before the speed limit and any outside camera."""
        self._stop, self._host = stop, host
        self._news = threading.Condition()
        self._longest_silence_s = FIRST_SILENCE_S
        self._thread = threading.Thread(target=self._run, name=f"link {address}", daemon=True)
        self._thread.start()

    @property
    def description(self) -> Description | None:
        """What a job gets."""
        if (offered := self.offered) is None:
            return None
        if self.camera_address:
            lens = self.camera and self.camera.offered
            offered = replace(
                offered,
                field_of_view_deg=lens.field_of_view_deg if lens else None,
                picture_delay_s=lens.picture_delay_s if lens else None,
                mount=None,
            )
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
    def is_real_robot(self) -> bool:
        return bool(self.offered and self.offered.actuators) and not self.address.is_simulated

    @property
    def is_open(self) -> bool:
        return self.state in (LinkState.CONNECTING, LinkState.CONNECTED) and not self.closing

    @property
    def has_thread(self) -> bool:
        return self._thread.is_alive()

    @property
    def owes_stop(self) -> bool:
        """Whether the link went while a robot that cannot stop itself was moving.

        This is for the warning. Any robot that was moving is sent its stop when the link is back.
        """
        unguarded = self.offered is not None and not self.offered.has_watchdog
        return unguarded and self.may_be_moving and self.state is not LinkState.CONNECTED

    @property
    def is_stale(self) -> bool:
        """Whether the newest reading is too old to show as live."""
        if (snapshot := self.snapshot) is None or self.state is not LinkState.CONNECTED:
            return True
        if self.view.is_frozen:
            return True
        usual_s = _STALE_PERIODS / snapshot.rate_hz if snapshot.rate_hz else 0.0
        return time.monotonic() - snapshot.time_s > max(COMMAND_LIFETIME_S, usual_s)

    @property
    def pictures_overdue(self) -> bool:
        """Whether it, or its camera, has been silent for much longer than is usual for it.

        A camera that stays frozen under a job that steers by it counts as silent. It is False
        before the first picture, and while a player is paused.
        """
        eye = self.eye
        frozen_s = time.monotonic() - eye.view.frozen_since_s
        if frozen_s > eye._longest_silence_s and self.arbiter.under_command:
            return True
        return self._is_silent or eye._is_silent

    @property
    def _is_silent(self) -> bool:
        if (snapshot := self.snapshot) is None or (self.player and self.player.paused):
            return False
        return time.monotonic() - snapshot.time_s > self._longest_silence_s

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

    def _serve_until_lost(self) -> None:
        with ExitStack() as opened:
            try:
                self._open(opened).run()
            except DeviceError as error:
                was_refused, self.refused = self.refused, isinstance(error, Refused)
                if (self.snapshot is None and not self.persistent) or self.player:
                    raise
                if self.state is not LinkState.LOST or self.refused != was_refused:
                    self._announce(LinkState.LOST, explain(error, _log))
        self.wake.clear()
        if not self.closing:
            self.wake.wait(_REFUSED_RETRY_S if self.refused else _RETRY_S)

    def _open(self, opened: ExitStack) -> DeviceLoop:
        """`opened` is given all that has to be closed: the device first, and then its guardian."""
        with turn_to_open(self.address, self._check_wanted), ExitStack() as unless_ready:
            device = self._host.open(self.address)
            unless_ready.callback(device.close)
            if isinstance(device, Playback):
                device = self.player = Player(device)
            if self.offered is None:
                self.speed_limit = min(
                    device.description.first_speed_limit, self.tuning.speed_limit
                )
            self.offered = device.description
            heartbeat = self._guard(opened) if self.is_real_robot else None
            loop = DeviceLoop(device, self, self._publish, heartbeat)
            opened.callback(loop.stop_and_close)
            unless_ready.pop_all()
        return loop

    def _check_wanted(self) -> None:
        if self.closing:
            raise Cancelled

    def _guard(self, opened: ExitStack) -> Heartbeat:
        heartbeat = opened.enter_context(closing(Heartbeat(self.address)))
        dismiss = self._host.guard(self.address)
        opened.callback(lambda: dismiss(self.may_be_moving))
        # A stop that is owed from before is now ours to send, and its guardian stands down.
        self.may_be_moving |= bool(heartbeat.last_s)
        heartbeat.beat(self.may_be_moving)
        return heartbeat

    def _publish(self, sample: Sample) -> None:
        reading, pace = sample.reading, sample.pace
        pictured_s = now_s = time.monotonic()
        if self.camera_address:
            seen = self.camera.snapshot if self.camera else None
            if seen and now_s - seen.time_s < COMMAND_LIFETIME_S:
                reading, pictured_s = replace(reading, image=seen.reading.image), seen.time_s
            else:
                reading = replace(reading, image=None)
        elif reading.image is not None and not self.address.is_simulated:
            self.view.see(reading.image, now_s)
        self.hover.step(reading)
        if not self.lockstep and (description := self.description):
            self.odometer.note(reading, description)
        self._longest_silence_s = pace.longest_silence_s
        number = self.snapshot.number + 1 if self.snapshot else 0
        snapshot = Snapshot(
            number, now_s, reading, pace.rate_hz, sample.latency_s, sample.scene, pictured_s
        )
        self._host.published(self, snapshot)
        with self._news:
            self.snapshot = snapshot
            self._news.notify_all()
        if self.state is not LinkState.CONNECTED:
            self.refused = False
            _log.info("Connected to %s.", self.name)
            self._announce(LinkState.CONNECTED)
