"""The loop on one open device: commands out, readings in."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from lobula.controllers.devices.heartbeat import STALL_S, Heartbeat
from lobula.controllers.devices.player import Player
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.pacing import Metronome
from lobula.controllers.progress import Cancelled
from lobula.controllers.safety import Arbiter, EmergencyStop
from lobula.drivers.arrivals import Pace
from lobula.drivers.device import STOP, Actuator, Command, Device, Reading, Scene, Simulator
from lobula.drivers.errors import DeviceError

STALLED = "Lobula was suspended or hung for a moment, so the robot was stopped."

_RESTING_STALL_S = 5.0  # a job that loads a library may hold every thread up for less
_LONGEST_WAIT_S = 0.1  # so that a command expires on time at any rate


class Controls:
    """What other threads set, and the link's thread obeys."""

    def __init__(self, stop: EmergencyStop) -> None:
        self.wake = threading.Event()
        self.arbiter = Arbiter(stop, self.wake.set)
        self.tuning = Tuning()
        self.speed_limit = 1.0
        """The share of the device's top speed that a drive command of 1 gives."""
        self.lockstep = False
        """Whether the device is read when a job calls `advance`, and not by the clock."""
        self.world_stands = False
        """Whether a simulator repeats its last reading, unless it is driven by hand."""
        self.closing = self.wants_new_trial = self.may_be_moving = False
        self.wants_reading = False
        self.cues: deque[str] = deque()
        """Those of a simulator's that the user has asked for."""

    def new_trial(self) -> None:
        """Ask a simulator for a new world. Other devices take no notice."""
        self.wants_new_trial = True

    def advance(self) -> None:
        if self.lockstep:
            self.wants_reading = True
            self.wake.set()


class Sample(NamedTuple):
    """A reading, with what the link knows of it."""

    reading: Reading
    pace: Pace
    latency_s: float
    scene: Scene | None


def _clocks_s() -> tuple[float, float]:
    """The monotonic one stands while the computer sleeps, and the other does not."""
    return time.monotonic(), time.time()


class DeviceLoop:
    """Runs one open device. A real robot has a `heartbeat`, which its guardian watches."""

    def __init__(
        self,
        device: Device,
        controls: Controls,
        publish: Callable[[Sample], None],
        heartbeat: Heartbeat | None,
    ) -> None:
        self._device, self._controls, self._publish = device, controls, publish
        self._heartbeat, self._awake_s = heartbeat, _clocks_s()
        self._ordered = self._written = STOP
        self._pace = Pace()
        self._clock_s = time.monotonic()
        self._sensors: Mapping[str, float] = {}
        self._last: Sample | None = None
        device.attend, device.before_sending = self._attend, self._show_life

    def run(self) -> None:
        """Until the connection closes, which raises `Cancelled`, or the device raises."""
        controls, metronome = self._controls, Metronome(self._device.description.rate_hz)
        self._write(STOP)  # whatever an earlier program, or a lost link, left it doing
        metronome.beat()
        self._read()
        while True:
            # A new command, and a stop above all, does not wait for the next beat.
            wait_s = _LONGEST_WAIT_S if controls.lockstep else metronome.remaining_s
            controls.wake.wait(min(wait_s, _LONGEST_WAIT_S))
            controls.wake.clear()
            due = controls.wants_reading if controls.lockstep else not metronome.remaining_s
            self._attend(feed_watchdog=due)
            if due:
                metronome.beat()
                self._read()

    def stop_and_close(self) -> None:
        # Nothing may hold up the stop, and the cycles would keep the device's memory.
        del self._device.attend, self._device.before_sending
        with contextlib.closing(self._device), contextlib.suppress(DeviceError):
            self._device.write(STOP)
            self._device.confirm_stop()
            self._controls.may_be_moving = False
            if self._heartbeat:
                self._heartbeat.beat(may_be_moving=False)

    def _attend(self, feed_watchdog: bool = False) -> None:
        controls = self._controls
        if controls.closing:
            raise Cancelled
        self._show_life()
        self._ordered = controls.tuning.within_limits(
            controls.arbiter.command(), self._device.description, self._sensors
        )
        command = controls.tuning.for_motors(self._ordered, controls.speed_limit)
        if feed_watchdog or command != self._written:
            self._write(command)

    def _write(self, command: Command) -> None:
        self._controls.may_be_moving |= command != STOP
        self._show_life()  # the guardian knows of the motion before the robot does
        self._device.write(command)
        self._written = command
        self._controls.may_be_moving = command != STOP or self._device.is_stopping
        self._show_life()

    def _show_life(self) -> None:
        """Raises `DeviceError` after a stall, since the guardian may have taken the link."""
        if not self._heartbeat:
            return
        controls, before_s, self._awake_s = self._controls, self._awake_s, _clocks_s()
        gap_s = max(now - then for now, then in zip(self._awake_s, before_s, strict=True))
        if (controls.may_be_moving and gap_s > STALL_S) or (
            gap_s > _RESTING_STALL_S and controls.arbiter.under_command
        ):
            controls.arbiter.revoke(STALLED)
            raise DeviceError(STALLED)
        self._heartbeat.beat(controls.may_be_moving)

    def _read(self) -> None:
        device, controls = self._device, self._controls
        is_needed = controls.wants_new_trial or controls.arbiter.is_manual(Actuator.DRIVE)
        if controls.world_stands and isinstance(device, Simulator) and self._last and not is_needed:
            self._pace.note(time.monotonic())
            self._publish(self._last)
            return
        if controls.wants_new_trial and isinstance(device, Simulator):
            controls.wants_new_trial = False
            device.new_trial()
        while controls.cues and isinstance(device, Simulator):
            device.cue(controls.cues.popleft())
        controls.wants_reading, device.centre_deg = False, controls.tuning.centre_for_motors
        started_s, ordered = time.monotonic(), self._ordered
        reading = device.read()
        self._pace.note(now_s := time.monotonic())
        self._sensors = controls.tuning.as_sensed(reading.sensors)
        reading = replace(
            reading, image=controls.tuning.upright(reading.image), sensors=self._sensors
        )
        if not isinstance(device, Player):
            period_s = 1 / (device.description.rate_hz or 1)
            self._clock_s = self._clock_s + period_s if controls.lockstep else now_s
            reading = replace(reading, command=ordered, time_s=self._clock_s)
        scene = device.scene() if isinstance(device, Simulator) else None
        self._last = Sample(reading, self._pace, now_s - started_s, scene)
        self._publish(self._last)
