"""Starting, following and ending watches."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.devices.connection import Connection
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report
from lobula.controllers.station import Station
from lobula.controllers.surveillance.job.options import WatchedCamera, WatchOptions
from lobula.controllers.surveillance.service.cameras import is_held
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.pretrained.detector import Detector
    from lobula.controllers.surveillance.job.pipeline import CameraPipeline
    from lobula.controllers.surveillance.job.session import CameraSession

_POLL_S, _RETRY_S = 0.2, 5.0


def start_watch(
    station: Station, store: AlarmStore, connection: Connection, options: WatchOptions
) -> "CameraSession":
    """It runs on a thread of its own, until its time is up or `end_watches`."""
    from lobula.controllers.surveillance.job.session import CameraSession

    store.ready.wait()
    return CameraSession(station, store, connection, options)


def follow_watches(
    station: Station,
    store: AlarmStore,
    sessions: Collection["CameraSession"],
    tell: Callable[[str], None],
) -> None:
    """Tell each change of state until all have ended, or every camera has refused its password."""
    told: set[str] = set()
    while running := [session for session in sessions if session.running]:
        told = _tell_news(station, store, sessions, told, tell)
        if all(map(_was_never_let_in, running)):
            raise LobulaError(running[0].connection.error)
        running[0].wait(_POLL_S)


def serve_saved_cameras(
    station: Station,
    store: AlarmStore,
    options: WatchOptions,
    sessions: dict[str, "CameraSession"],
    tell: Callable[[str], None],
) -> None:
    """Keep each saved camera watched until the time is up, as cameras are saved and removed.

    One that fails, or that a window holds, is tried again. The caller ends `sessions`.
    """
    store.ready.wait()
    if not store.settings.watched:
        raise LobulaError(
            store.error or "No camera is saved. Name a source, or use: lobula cameras add URI"
        )
    end_s, endless = time.monotonic() + options.seconds, replace(options, seconds=math.inf)
    retry_s: dict[str, float] = {}
    told: set[str] = set()
    while (now_s := time.monotonic()) < end_s:
        for camera, session in list(sessions.items()):
            if not session.running:
                session.wait()
                station.disconnect(session.connection)
                retry_s.setdefault(camera, now_s + _RETRY_S)
        for camera in store.settings.watched:
            is_running = camera in sessions and sessions[camera].running
            if not is_running and now_s >= retry_s.get(camera, 0):
                # Only a first start may patrol: nothing that failed sets off again by itself.
                again = replace(endless, patrols=False, relearn=False, learn_frames=None)
                if is_held(store.workspace, camera):
                    if camera not in retry_s:
                        tell(f"{store.settings.name_of(camera)} is left to another Lobula for now.")
                    retry_s[camera] = now_s + _RETRY_S
                else:
                    wanted = again if camera in sessions or camera in retry_s else endless
                    sessions[camera] = start_watch(
                        station, store, station.keep_open(camera), wanted
                    )
                    retry_s.pop(camera, None)
        told = _tell_news(station, store, sessions.values(), told, tell)
        time.sleep(_POLL_S)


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


def _tell_news(
    station: Station,
    store: AlarmStore,
    sessions: Collection["CameraSession"],
    told: set[str],
    tell: Callable[[str], None],
) -> set[str]:
    while not station.events.empty():  # they are for a window, and would pile up
        station.events.get()
    news = {store.error, *(line for session in sessions for line in _news_of(session))}
    for line in sorted(news - told - {""}):
        tell(line)
    return news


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
