"""What a user can do in surveillance. Nothing heavy is loaded until a camera is watched."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.connection import Connection
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report
from lobula.controllers.station import Station
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import AlarmFilter, AlarmTable
from lobula.controllers.surveillance.store.settings import notifier_address
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.pretrained.detector import Detector
    from lobula.controllers.surveillance.job.pipeline import CameraPipeline
    from lobula.controllers.surveillance.job.session import CameraSession

_POLL_S = 0.2


def start_watch(
    station: Station, store: AlarmStore, connection: Connection, options: WatchOptions
) -> "CameraSession":
    """It runs on a thread of its own, until its time is up or `end_watches`."""
    from lobula.controllers.surveillance.job.session import CameraSession

    store.ready.wait()
    return CameraSession(station, store, connection, options)


def follow_watches(
    store: AlarmStore, sessions: Collection["CameraSession"], tell: Callable[[str], None]
) -> None:
    """Tell each change of state until all have ended, or every camera has refused its password."""
    told: set[str] = set()
    while running := [session for session in sessions if session.running]:
        news = {store.error, *(line for session in sessions for line in _news_of(session))}
        for line in sorted(news - told - {""}):
            tell(line)
        told = news
        if all(map(_was_never_let_in, running)):
            raise LobulaError(running[0].connection.error)
        running[0].wait(_POLL_S)


def end_watches(sessions: Collection["CameraSession"]) -> None:
    for session in sessions:
        session.stop()
    for session in sessions:
        session.wait()


def watch_file(
    store: AlarmStore, address: Address, options: WatchOptions, report: Report
) -> "CameraPipeline":
    """Every frame once, as fast as they can be taken."""
    from lobula.controllers.surveillance.job.pipeline import CameraPipeline
    from lobula.controllers.surveillance.job.watch_job import WatchJob
    from lobula.drivers.cameras.files import open_path

    store.ready.wait()
    with closing(open_path(address)) as source:
        camera = WatchedCamera(str(address), source.description.name, is_live=False, hurried=True)
        with closing(CameraPipeline(store, camera, options)) as pipeline:
            pipeline.open(report)
            job = WatchJob(pipeline, patrols=False)
            for reading, _ in run_offline(job, source, options.seconds):
                report(Progress(reading.time_s, source.duration_s, f"At {reading.time_s:.0f} s"))
    return pipeline


def load_detector(path: Path) -> "Detector":
    """The user's own ONNX file, to name intruders in place of DETR."""
    from lobula.controllers.pretrained.yolo import YoloDetector

    return YoloDetector(path)


def check_armed(pipeline: "CameraPipeline") -> None:
    """Or no alarms would pass for no intruders."""
    if not pipeline.frames:
        raise LobulaError(f"{pipeline.camera.name} sent no picture.")
    if not pipeline.is_armed:
        raise LobulaError(
            f"{pipeline.camera.name} was still being learned after {pipeline.frames} frames. "
            "Watch for longer, or give a smaller --learn-frames."
        )


def set_notifier(store: AlarmStore, book: AddressBook, notifier: str, text: str) -> None:
    """An empty text turns it off."""
    earlier = getattr(store.settings, notifier)
    shown = str(book.keep(notifier_address(notifier, text))) if text.strip() else ""
    store.change(outlets_revision=time.time(), **{notifier: shown})
    store.flush()
    book.release(earlier)


def export_alarms(workspace: Workspace, wanted: AlarmFilter, path: Path) -> int:
    with workspace.database() as database:
        return AlarmTable(workspace, database).export(wanted, path)


def _news_of(session: "CameraSession") -> Iterator[str]:
    yield from (session.error, session.halted_because, session.connection.error)
    if pipeline := session.pipeline:
        if pipeline.frames:
            yield f"{pipeline.camera.name}: {'armed' if pipeline.is_armed else 'learning'}."
        yield from pipeline.faults


def _was_never_let_in(session: "CameraSession") -> bool:
    """True once its alarm has been raised."""
    pipeline, refused = session.pipeline, session.connection.refused
    return bool(refused and pipeline and pipeline.alarms.count and not pipeline.frames)
