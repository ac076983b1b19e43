"""The control loop that runs any job on any device."""

import itertools
import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from lobula.controllers.awake import kept_awake
from lobula.controllers.devices.connection import Connection, Snapshot
from lobula.controllers.pacing import Metronome, Moment, now
from lobula.controllers.progress import Cancelled
from lobula.controllers.safety import COMMAND_LIFETIME_S, ENDED_BY_STOP, STOP_IS_LATCHED, Lease
from lobula.drivers.device import STOP, Actuator, Command, Description, Device, Playback, Reading
from lobula.drivers.errors import LobulaError, explain

_POLL_S, _IDLE_S, _OVERTIME_S = 0.1, 0.01, 0.5
_TIMINGS_KEPT = 600
_log = logging.getLogger(__name__)


class Finished(Exception):
    """Raised by a job's `step` when it has done what it set out to do."""


class Job(ABC):
    """What turns readings into commands. It knows a device only by its `Description`."""

    title: str
    rate_hz: float
    steers_by_camera = True
    """If so, the motors stop whenever the picture is missing, old or frozen."""

    @property
    def is_idle(self) -> bool:
        """While it is, a hurried simulator stands, so that a seed gives the same run each time."""
        return False

    @property
    def is_paused(self) -> bool:
        """While it is, it takes no step, its motors stand, and so does a simulator's world."""
        return False

    @abstractmethod
    def prepare(self, description: Description) -> frozenset[Actuator]:
        """The actuators it will command. May block; raises `LobulaError` if the device won't do."""

    @abstractmethod
    def step(self, reading: Reading, description: Description) -> Command:
        """The description is the newest, since a user may change the speed limit at any time."""


class _Stepper:
    """What a step is in any loop: the time limit, and the stop of a job that cannot see."""

    def __init__(self, job: Job, seconds: float) -> None:
        self.seconds, self.elapsed_s = seconds, 0.0
        self._job = job
        self._last_s: float | None = None

    def count_time(self, reading: Reading) -> float:
        """The time since the last reading. Raises `Finished` once the limit is reached."""
        gap_s = 0.0 if self._last_s is None else max(reading.time_s - self._last_s, 0)
        self._last_s, self.elapsed_s = reading.time_s, self.elapsed_s + gap_s
        if self.seconds - self.elapsed_s < gap_s / 2:
            raise Finished
        return gap_s

    def command_for(self, reading: Reading, description: Description) -> Command:
        is_blind = self._job.steers_by_camera and reading.image is None
        return STOP if is_blind else self._job.step(reading, description)


def run_offline(
    job: Job, device: Device, seconds: float = math.inf
) -> Iterator[tuple[Reading, Command]]:
    """`ControlLoop` for a file or a simulator that the caller has to itself, with no threads.

    It takes every reading once, as fast as the job can, and yields each with its command. It ends
    with the file, the time or the job. No real motor may be run by it, since it has no arbiter.
    """
    description, stepper, command = device.description, _Stepper(job, seconds), STOP
    job.prepare(description)
    with suppress(Finished, EOFError):
        for step in itertools.count():
            reading = device.read()
            if not isinstance(device, Playback):
                time_s = step / (description.rate_hz or job.rate_hz)
                reading = replace(reading, command=command, time_s=time_s)
            stepper.count_time(reading)
            device.write(command := stepper.command_for(reading, description))
            yield reading, command


class ControlLoop:
    """Runs a job on its own thread until it is stopped, fails, or loses its actuators."""

    def __init__(
        self,
        job: Job,
        connection: Connection,
        asked_at: Moment | None = None,
        seconds: float = math.inf,
    ) -> None:
        """It does not start if the motors have been taken from everyone since `asked_at`.

        It ends after `seconds` by the device's clock, or by ours if the device falls silent.
        """
        self._stepper = _Stepper(job, seconds)
        self.job, self.connection = job, connection
        self.ended_because = ""
        """Empty while it runs, and after a plain `stop`."""
        self.step_times_s: deque[float] = deque(maxlen=_TIMINGS_KEPT)
        self._lease: Lease | None = None
        self._is_paused = False
        self._warnings: set[str] = set()
        self._stopping = threading.Event()
        self._asked_at = asked_at or now()
        self._thread = threading.Thread(target=self._run, name=job.title, daemon=True)
        self._thread.start()

    @property
    def elapsed_s(self) -> float:
        return self._stepper.elapsed_s

    @property
    def running(self) -> bool:
        return not self._stopping.is_set()

    @property
    def starting(self) -> bool:
        return self.running and self._lease is None

    @property
    def has_thread(self) -> bool:
        return self._thread.is_alive()

    @property
    def fault(self) -> str:
        """Why it ended, unless that was the emergency stop, which has a banner of its own."""
        return "" if self.ended_because in (ENDED_BY_STOP, STOP_IS_LATCHED) else self.ended_because

    def stop(self) -> None:
        """The motors stop at once, even if the job hangs. Does not block."""
        self._stopping.set()
        if self._is_paused:
            self.connection.world_stands = self._is_paused = False
        if self._lease:
            self.connection.arbiter.release(self._lease)

    def wait(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            while not (description := self.connection.wait_open(_POLL_S)):
                if self._stopping.is_set():
                    return
            actuators = self.job.prepare(description)
            if not self._stopping.is_set():
                self._lease = self.connection.arbiter.claim(
                    self.job.title, actuators, self._asked_at
                )
                with kept_awake():
                    self._repeat(self._lease)
        except (Cancelled, Finished):
            pass
        except Exception as error:
            closed_by_user = not self.connection.is_open and not self.connection.error
            if not (self._stopping.is_set() or closed_by_user):
                self.ended_because = explain(error, _log)
        finally:
            self.stop()

    def _repeat(self, lease: Lease) -> None:
        connection, metronome = self.connection, None
        # Begin on a new reading, so that each beat falls just after one and not just before.
        seen = connection.snapshot.number if connection.snapshot else -1
        connection.advance()
        deadline_s = time.monotonic() + self._stepper.seconds + _OVERTIME_S
        while not self._stopping.wait(metronome.remaining_s if metronome else 0):
            snapshot = connection.wait_snapshot(seen, _POLL_S)
            if lease.revoked_because:
                raise LobulaError(lease.revoked_because)
            if time.monotonic() > deadline_s and not connection.lockstep:
                return
            if connection.lockstep and self.job.is_idle:
                self._stopping.wait(_IDLE_S)
                continue
            if snapshot is None:
                continue  # with no new reading there is no new command, and the last one expires
            metronome = metronome or Metronome(None if connection.lockstep else self.job.rate_hz)
            metronome.beat()
            seen, gap_s = snapshot.number, self._stepper.count_time(snapshot.reading)
            self.step_times_s.append(time.monotonic())
            if is_paused := self.job.is_paused:
                connection.arbiter.submit(lease, STOP)
            else:
                self._step(lease, snapshot, gap_s)
            if is_paused != self._is_paused:  # after the command, which the world then obeys once
                connection.world_stands = self._is_paused = is_paused
            connection.advance()

    def _step(self, lease: Lease, snapshot: Snapshot, gap_s: float) -> None:
        connection, reading, sensed_s = self.connection, snapshot.reading, snapshot.time_s
        description = connection.description
        assert description is not None
        # A pan-tilt unit is there to aim a camera, so it goes by sight whatever its job says.
        if lease.actuators and (self.job.steers_by_camera or Actuator.PAN_TILT in lease.actuators):
            view, sensed_s = connection.eye.view, snapshot.pictured_s
            view.note_motion(reading.command, gap_s, snapshot.time_s)
            if view.is_frozen:
                reading = replace(reading, image=None)
                self._warn_once("waits for the picture to change, since the camera seems frozen")
        command = self._stepper.command_for(reading, description)
        # In lock step the world waits for the job, so its readings never age.
        age_s = 0.0 if connection.lockstep else time.monotonic() - sensed_s
        if lease.actuators and command != STOP and age_s > COMMAND_LIFETIME_S:
            self._warn_once(f"moves nothing by a reading that is over {COMMAND_LIFETIME_S} s old")
        connection.arbiter.submit(lease, command, age_s)

    def _warn_once(self, what: str) -> None:
        if what not in self._warnings:
            self._warnings.add(what)
            _log.warning("%s %s.", self.job.title, what)
