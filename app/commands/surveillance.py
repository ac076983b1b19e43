"""`watch` and `alarms`."""

import contextlib
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    check_range,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.devices.connection import Connection
from lobula.controllers.outputs import Outputs
from lobula.controllers.surveillance import service
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmFilter, AlarmKind, AlarmTable
from lobula.controllers.surveillance.store.settings import SENSITIVITIES, notifier_address
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import STREAM_PROTOCOLS

if TYPE_CHECKING:
    from lobula.controllers.surveillance.job.pipeline import CameraPipeline

commands = typer.Typer()


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


def _line(alarm: Alarm) -> str:
    return f"{alarm.started:%Y-%m-%d %H:%M:%S}  {alarm.headline}"


def _watch_live(
    store: AlarmStore, sources: list[str], options: WatchOptions
) -> list["CameraPipeline"]:
    from lobula.app.commands.live import hurried_station, open_on

    def reach(text: str) -> Connection:
        """After a power cut, a network camera may come up later than we do."""
        address = station.book.address_named(text)
        on_the_network = Address.parse(address).protocol in STREAM_PROTOCOLS
        return station.keep_open(address) if on_the_network else open_on(station, address)

    sessions = []
    with hurried_station(store.workspace, logged=True) as station:
        try:
            for connection in dict.fromkeys(map(reach, sources)):
                sessions.append(service.start_watch(station, store, connection, options))
            with contextlib.suppress(KeyboardInterrupt):
                service.follow_watches(store, sessions, _tell)
        finally:
            service.end_watches(sessions)
    for name in station.left_moving:
        raise LobulaError(f"{name} did not confirm the stop, and may still be moving.")
    if error := next((session.error for session in sessions if session.error), ""):
        raise LobulaError(error)
    return [session.pipeline for session in sessions if session.pipeline]


@commands.command()
def watch(
    context: typer.Context,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Devices, or one video, folder or recording.")
    ],
    learn_frames: Annotated[
        int | None, Option(min=10, help="Learn anew from this many frames.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="CSV", help="For frame,score,alarm,labels.")
    ] = None,
    masks: Annotated[Path | None, Option(metavar="DIR", help="For each frame's mask.")] = None,
    seconds: Annotated[float | None, Option(help="For how long. Default: until Ctrl+C.")] = None,
    patrol: Annotated[bool, Option(help="Turn a camera that has motors.")] = True,
    relearn: Annotated[bool, Option("--relearn", help="Learn a saved scene again.")] = False,
    sensitivity: Annotated[int | None, Option(min=SENSITIVITIES[0], max=SENSITIVITIES[-1])] = None,
    detector: Annotated[
        Path | None, Option(metavar="ONNX", help="Your own YOLO model, to name intruders.")
    ] = None,
    original: Annotated[
        bool, Option("--original", help="Use the Shuffled Linear Model alone.")
    ] = False,
    mqtt: Annotated[str | None, Option(metavar="URL", envvar="LOBULA_MQTT")] = None,
    webhook: Annotated[str | None, Option(metavar="URL", envvar="LOBULA_WEBHOOK")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a scene, then raise alarms. What is not given follows the window's settings."""
    check_range("seconds", 1 if seconds is None else seconds, 0.1, math.inf)
    broker = notifier_address("mqtt", mqtt) if mqtt else None
    hook = notifier_address("webhook", webhook) if webhook else None
    files = [each for each in map(Address.parse, sources) if each.is_file and each.path.exists()]
    if len(sources) > 1 and (report or masks or files):
        raise LobulaError("A file, --report and --masks each need a single source.")
    from lobula.controllers.surveillance.store.frame_reports import writing_reports

    place = workspace_for(context, workspace)
    own_detector = service.load_detector(detector) if detector else None
    with (
        writing_reports(Outputs(place, *sources), report, masks) as on_frame,
        contextlib.closing(AlarmStore(place, lambda alarm: _tell(_line(alarm)))) as store,
    ):
        options = WatchOptions(
            patrol,
            seconds or math.inf,
            learn_frames,
            relearn,
            sensitivity,
            broker,
            hook,
            on_frame,
            detector=own_detector,
            original=original,
        )
        if files:
            with shown_progress() as progress:
                watched = [service.watch_file(store, files[0], options, progress)]
        else:
            watched = _watch_live(store, sources, options)
    for fault in (fault for pipeline in watched for fault in pipeline.faults):
        _tell(fault)
    if store.unsaved:
        raise LobulaError(store.error)
    for pipeline in watched:
        service.check_armed(pipeline)
    frames = sum(pipeline.frames for pipeline in watched)
    count = sum(pipeline.alarms.count for pipeline in watched)
    finish(
        {"frames": frames, "alarms": count, "report": report},
        f"Watched {frames} frames. Alarms: {count}.",
        as_json,
    )


@commands.command()
def alarms(
    context: typer.Context,
    kind: Annotated[AlarmKind | None, Option(case_sensitive=False)] = None,
    new: Annotated[bool, Option("--new", help="Only those not acknowledged.")] = False,
    out: Annotated[Path | None, Option(metavar="CSV", help="Export them all.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the newest alarms."""
    place, wanted = workspace_for(context, workspace), AlarmFilter(kind, only_new=new)
    if out:
        count = service.export_alarms(place, wanted, out)
        finish({"alarms": count, "file": out}, f"Alarms saved in {out}: {count}.", as_json)
        return
    with place.database() as database:
        found = AlarmTable(place, database).page(wanted, 0)[::-1]
    listed = [
        each.facts | {"clip": each.clip(place) if each.clip_bytes else None} for each in found
    ]
    finish(listed, "\n".join(map(_line, found)) or "There are no alarms.", as_json)
