"""Keeps a guard running on a live device, through lost links and emergency stops."""

import logging
import math
import threading
import time
from collections.abc import Callable

from lobula.controllers.awake import kept_awake
from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.loop import ControlLoop, Finished, Job
from lobula.controllers.pacing import now
from lobula.controllers.progress import Cancelled
from lobula.controllers.sight import check_camera
from lobula.controllers.station import Event, Station
from lobula.controllers.surveillance import KERNELS
from lobula.controllers.surveillance.guard import Guard
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError, explain

FIRST_PICTURE_S = 15.0

_POLL_S = 0.05
_log = logging.getLogger(__name__)


class Watching(Job):
    title, rate_hz = "Surveillance", 30.0

    def __init__(self, guard: Guard, patrols: bool, until_s: float) -> None:
        self.patrols = patrols
        self.failure: Exception | None = None
        self._guard, self._until_s = guard, until_s
        self._image: Image | None = None
        self._command = STOP

    def prepare(self, description: Description) -> frozenset[Actuator]:
        actuator = self._guard.mount(description, self.patrols).actuator
        if actuator:
            self.rate_hz = 10.0
        return frozenset({actuator} if actuator and self.patrols else ())

    def step(self, reading: Reading, description: Description) -> Command:
        try:
            if self._guard.time_s >= self._until_s:
                raise Finished
            if reading.image is not self._image:  # an outside camera may be slower than its robot
                self._image, self._command = reading.image, self._guard.step(reading)
        except Exception as error:
            self.failure = error
            raise
        return self._command


class Post:
    """Whatever takes the motors away ends the patrol, but the watch goes on where it stands."""

    def __init__(
        self,
        station: Station,
        connection: Connection,
        new_guard: Callable[[], Guard],
        patrols: bool,
        seconds: float = math.inf,
    ) -> None:
        self.connection, self.patrols = connection, patrols
        self.guard: Guard | None = None
        self.error = self.halted_because = ""
        self._station, self._seconds = station, seconds
        self._asked_at = now()
        self._loop: ControlLoop | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(new_guard,), name="post")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self._stopping.is_set()

    def patrol(self, wanted: bool) -> None:
        self._asked_at, self.halted_because, self.patrols = now(), "", wanted
        if (loop := self._loop) and not wanted:
            loop.stop()  # at once, so that another job may have the motors

    def stop(self) -> None:
        """The motors stop at once. Does not block."""
        self._stopping.set()
        if self._loop:
            self._loop.stop()

    def wait(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self, new_guard: Callable[[], Guard]) -> None:
        try:
            with kept_awake():
                with self._station.standing_by():
                    self._station.tasks.compile(KERNELS)
                    while self.connection.state is LinkState.CONNECTING and not self._stopping.wait(
                        _POLL_S
                    ):
                        pass
                    self.guard = new_guard()
                    self.guard.recall()
                self._keep(self.guard)
        except (Cancelled, Finished):
            pass
        except Exception as error:
            self.error = explain(error, _log)
            self._station.events.put(
                Event(f"{self.connection.name} is not being watched here. {self.error}")
            )
        finally:
            self.stop()
            if self._loop:
                self._loop.wait()
            if self.guard:
                self.guard.close()

    def _keep(self, guard: Guard) -> None:
        connection, started_s = self.connection, time.monotonic()
        told: set[str] = set()
        while not self._stopping.is_set():
            silent_s = time.monotonic() - max(guard.pictured_s, started_s)
            never_came = not guard.frames and silent_s > FIRST_PICTURE_S
            has_failed = connection.state is LinkState.FAILED
            is_refused = connection.refused or connection.eye.refused
            if is_refused or never_came or connection.pictures_overdue:
                guard.note_silence(silent_s)
                if guard.time_s + silent_s >= self._seconds:
                    return
            if has_failed:
                raise LobulaError(connection.error)
            if connection.closing:
                return
            if description := connection.description:
                check_camera(description)
            self._keep_job(guard)
            for fault in (faults := set(guard.faults)) - told:
                self._station.events.put(Event(f"{connection.name}: {fault}"))
            told = faults
            self._stopping.wait(_POLL_S)

    def _keep_job(self, guard: Guard) -> None:
        if loop := self._loop:
            job = loop.job
            assert isinstance(job, Watching)
            if job.failure:
                raise job.failure
            if loop.running and job.patrols == self.patrols:
                return
            if job.patrols and self.patrols and not loop.running:
                self.patrols, self.halted_because = False, loop.fault
            loop.stop()
            loop.wait()
            self._loop = None
        if self.connection.state is LinkState.CONNECTED:
            job = Watching(guard, self.patrols, self._seconds)
            self._loop = self._station.run(job, self.connection, self._asked_at)
