"""What the commands that work a live device share."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lobula.app.commands.terminal import MAX_SECONDS, check_range, shown_progress
from lobula.app.signals import refuse_suspension
from lobula.controllers.devices.connection import STOP_OWED, Connection, LinkState
from lobula.controllers.journal import listening
from lobula.controllers.loop import Job
from lobula.controllers.outputs import RECORDING, Outputs
from lobula.controllers.progress import Progress
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError

_POLL_S = 0.1
_STOP_PATIENCE_S = 2.0


@contextmanager
def hurried_station(workspace: Workspace, logged: bool = False) -> Iterator[Station]:
    refuse_suspension()
    # With a handler in place, a fault is not printed by the log as well as by the command.
    with (
        listening(logging.NullHandler()),
        Station(workspace, hurried=True, logged=logged) as station,
    ):
        yield station


def open_on(station: Station, text: str) -> Connection:
    connection = station.connect(station.book.address_named(text))
    while not connection.wait_open(_POLL_S):
        pass
    return connection


@contextmanager
def connected(
    workspace: Workspace, text: str, needs_camera: bool = False
) -> Iterator[tuple[Station, Connection]]:
    """`text` is an address or a saved connection's name. However the block ends, a stop is sent."""
    with hurried_station(workspace) as station:
        connection = open_on(station, text)
        if needs_camera:
            _wait_for_camera(connection)
        try:
            yield station, connection
        except LobulaError as error:
            deadline_s = time.monotonic() + _STOP_PATIENCE_S
            while connection.owes_stop and time.monotonic() < deadline_s:
                time.sleep(_POLL_S)
            if connection.owes_stop:
                raise LobulaError(f"{error} {STOP_OWED}") from error
            raise
    if connection.owes_stop:
        raise LobulaError(f"{connection.name} did not confirm the stop. {STOP_OWED}")


def _wait_for_camera(connection: Connection) -> None:
    """Raises `LobulaError` if the robot has an outside camera that does not open."""
    while connection.camera_address and connection.state is LinkState.CONNECTED:
        if connection.camera and connection.camera.wait_open(_POLL_S):
            return
        time.sleep(_POLL_S / 10)


@contextmanager
def _recording(station: Station, connection: Connection, path: Path) -> Iterator[Task[None]]:
    if path.suffix.lower() != ".mcap":
        raise LobulaError(f"{path} should end in .mcap, or Lobula will not know it as a recording.")
    if path.exists():
        raise LobulaError(
            f"{path} exists, and a recording cannot be made again. Choose a new name."
        )
    recorder = station.record(connection, Outputs(station.workspace).file(path, RECORDING))
    task: Task[None] = station.tasks.start("", lambda task: recorder.run(task.report))
    try:
        while task.active and not task.progress.note:  # nothing moves until the file is open
            task.wait(_POLL_S / 10)
        yield task
    finally:
        recorder.finish()
        task.wait()
    if task.error:
        raise LobulaError(task.error)


def run_job(
    station: Station, connection: Connection, job: Job, seconds: float, record: Path | None
) -> None:
    """Until the job ends. Raises `LobulaError` if that was not of its own accord."""
    if record:
        _wait_for_camera(connection)
    with ExitStack() as stack:
        recorder = stack.enter_context(_recording(station, connection, record)) if record else None
        report = stack.enter_context(shown_progress())
        if recorder and not recorder.active:
            return  # leaving the block raises its error
        loop = station.run(job, connection, seconds=seconds)
        stack.callback(loop.stop)
        while loop.running and (not recorder or recorder.active):
            report(
                Progress(loop.elapsed_s, seconds, f"{job.title} is running on {connection.name}")
            )
            loop.wait(_POLL_S)
    if loop.ended_because:
        raise LobulaError(loop.ended_because)


def steer(
    workspace: Workspace, text: str, job: Job, seconds: float, record: Path | None = None
) -> str:
    """Connect, run a job that goes by the camera, and stop. Returns the device's name."""
    check_range("seconds", seconds, 0.1, MAX_SECONDS)
    with connected(workspace, text, needs_camera=True) as (station, robot):
        run_job(station, robot, job, seconds, record)
    return robot.name
