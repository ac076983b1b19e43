"""Keeps a pipeline running on a live device, through lost links and emergency stops."""

import logging
import math
import threading
import time
from functools import partial

from lobula.controllers import tracking
from lobula.controllers.awake import kept_awake
from lobula.controllers.camera_checks import check_camera
from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.loop import ControlLoop, Finished
from lobula.controllers.pacing import now
from lobula.controllers.progress import Cancelled
from lobula.controllers.station import Event, Station
from lobula.controllers.surveillance import KERNELS
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.job.watch_job import WatchJob
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.drivers.errors import LobulaError, explain
from lobula.drivers.kernels.cache import load_kernels

FIRST_PICTURE_S = 15.0

_POLL_S = 0.05
_log = logging.getLogger(__name__)


def _has_fault(pipeline: CameraPipeline, fault: str) -> bool:
    return fault in pipeline.faults


class CameraSession:
    """One live watch. Whatever takes the motors away ends its patrol, and the watch goes on."""

    def __init__(
        self, station: Station, store: AlarmStore, connection: Connection, options: WatchOptions
    ) -> None:
        self.connection, self.patrols = connection, options.patrols
        self.pipeline: CameraPipeline | None = None
        self.error = self.halted_because = ""
        self._station, self._options = station, options
        self._asked_at = now()
        self._loop: ControlLoop | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(store,), name="camera session")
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

    def _run(self, store: AlarmStore) -> None:
        try:
            with kept_awake():
                with self._station.standing_by():
                    self._station.tasks.compile(KERNELS)
                    self.pipeline = CameraPipeline(store, self._await_camera(), self._options)
                    self.pipeline.open()
                self._keep(self.pipeline)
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
            if self.pipeline:
                self.pipeline.close()

    def _await_camera(self) -> WatchedCamera:
        """Its name and its whole address are known once it has been tried."""
        connection = self.connection
        while connection.state is LinkState.CONNECTING and not self._stopping.is_set():
            self._stopping.wait(_POLL_S)
        is_live = not connection.address.is_file
        return WatchedCamera(str(connection.address), connection.name, is_live, connection.lockstep)

    def _keep(self, pipeline: CameraPipeline) -> None:
        connection, started_s = self.connection, time.monotonic()
        told: set[str] = set()
        while not self._stopping.is_set():
            silent_s = time.monotonic() - max(pipeline.clock.pictured_s, started_s)
            never_came = not pipeline.frames and silent_s > FIRST_PICTURE_S
            has_failed = connection.state is LinkState.FAILED
            is_refused = connection.refused or connection.eye.refused
            if is_refused or never_came or connection.pictures_overdue:
                pipeline.note_silence(silent_s)
                # With no link there is no loop to count the time.
                if pipeline.clock.time_s + silent_s >= self._options.seconds:
                    return
            if has_failed:
                raise LobulaError(connection.error)
            if pipeline.camera.is_live and pipeline.is_removed:
                return
            if connection.closing:
                if pipeline.camera.is_live:
                    text = f"{connection.name} was disconnected, and is no longer watched."
                    self._station.events.put(Event(text, is_true=self._is_unwatched))
                return
            pipeline.link_fault = connection.error
            if description := connection.description:
                check_camera(description)
            if self.patrols and pipeline.follows and not pipeline.following.is_ready:
                self._station.tasks.compile(tracking.KERNELS)
                load_kernels(tracking.KERNELS)
                pipeline.following.is_ready = True
            self._keep_job(pipeline)
            # The panel shows why intruders have no names. It loses no alarm, so it is no event.
            for fault in (faults := set(pipeline.faults) - {pipeline.naming.fault}) - told:
                lasts = partial(_has_fault, pipeline, fault)
                self._station.events.put(Event(f"{connection.name}: {fault}", is_true=lasts))
            told = faults
            self._stopping.wait(_POLL_S)

    def _is_unwatched(self) -> bool:
        watches = (loop for loop in self._station.loops if isinstance(loop.job, WatchJob))
        return all(loop.connection.name != self.connection.name for loop in watches)

    def _keep_job(self, pipeline: CameraPipeline) -> None:
        left_s = self._options.seconds - pipeline.clock.time_s
        if loop := self._loop:
            job, has_ended = loop.job, not loop.running
            assert isinstance(job, WatchJob)
            if job.failure:
                raise job.failure
            if job.patrols == self.patrols:
                if not has_ended:
                    return
                if math.isfinite(left_s) and loop.step_times_s and not loop.ended_because:
                    raise Finished  # it ran to its time limit
                if job.patrols:
                    self.patrols, self.halted_because = False, loop.fault
            loop.stop()
            loop.wait()
            self._loop = None
        if self.connection.state is LinkState.CONNECTED:
            job, left_s = WatchJob(pipeline, self.patrols), left_s - pipeline.clock.silent_s
            self._loop = self._station.run(job, self.connection, self._asked_at, left_s)
