"""`watch` and `alarms`."""

import contextlib
import math
import sys
from collections import deque
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.cameras import LabelWord, MqttOption, group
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
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.service import exports, watching
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarm_table import PAGE, AlarmTable
from lobula.controllers.surveillance.store.alarms import LABELS, Alarm, AlarmFilter, AlarmKind
from lobula.controllers.surveillance.store.outlets import notifier_address
from lobula.controllers.surveillance.store.settings import SENSITIVITIES, read_settings
from lobula.controllers.surveillance.store.timeline import TimelineTable
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import STREAM_PROTOCOLS

if TYPE_CHECKING:
    from lobula.controllers.surveillance.job.pipeline import CameraPipeline
    from lobula.controllers.surveillance.job.session import CameraSession

commands = typer.Typer()
commands.add_typer(group)


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


def _line(alarm: Alarm) -> str:
    return f"{alarm.started:%Y-%m-%d %H:%M:%S}  {alarm.headline}"


def _announcer() -> Callable[[Alarm], None]:
    """Tells of each alarm, and again when its label comes."""
    recent: deque[tuple[str, str]] = deque(maxlen=PAGE)

    def announce(alarm: Alarm) -> None:
        if (alarm.key, alarm.label) not in recent:
            recent.append((alarm.key, alarm.label))
            _tell(_line(alarm))

    return announce


def _watch_live(
    store: AlarmStore, sources: list[str], options: WatchOptions
) -> list["CameraPipeline"]:
    from lobula.app.commands.live import hurried_station, open_on

    def reach(text: str) -> Connection:
        """After a power cut, a network camera may come up later than we do."""
        address = station.book.address_named(text)
        on_the_network = Address.parse(address).protocol in STREAM_PROTOCOLS
        return station.keep_open(address) if on_the_network else open_on(station, address)

    started: dict[str, CameraSession] = {}
    with hurried_station(store.workspace, logged=True) as station:
        try:
            for connection in dict.fromkeys(map(reach, sources)):
                started[str(len(started))] = watching.start_watch(
                    station, store, connection, options
                )
            with contextlib.suppress(KeyboardInterrupt):
                if sources:
                    watching.follow_watches(station, store, started.values(), _tell)
                else:
                    watching.serve_saved_cameras(station, store, options, started, _tell)
        finally:
            watching.end_watches(sessions := list(started.values()))
    for name in station.left_moving:
        raise LobulaError(f"{name} did not confirm the stop, and may still be moving.")
    if sources and (error := next((each.error for each in sessions if each.error), "")):
        raise LobulaError(error)
    return [session.pipeline for session in sessions if session.pipeline]


@commands.command()
def watch(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="[SOURCE]...",
            help="Devices, or one video, folder or recording. Default: the saved cameras.",
        ),
    ] = None,
    learn_frames: Annotated[
        int | None, Option(min=10, help="Learn anew from this many frames.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="CSV", help="For frame,score,alarm,labels.")
    ] = None,
    masks: Annotated[Path | None, Option(metavar="DIR", help="For each frame's mask.")] = None,
    seconds: Annotated[float | None, Option(help="For how long. Default: until Ctrl+C.")] = None,
    patrol: Annotated[
        bool | None, Option(help="Turn a camera that has motors. Default: if it is named here.")
    ] = None,
    follow: Annotated[
        bool | None, Option(help="Turn after an intruder, and then go on with the patrol.")
    ] = None,
    relearn: Annotated[bool, Option("--relearn", help="Learn a saved scene again.")] = False,
    sensitivity: Annotated[int | None, Option(min=SENSITIVITIES[0], max=SENSITIVITIES[-1])] = None,
    detector: Annotated[
        Path | None, Option(metavar="ONNX", help="Your own YOLO model, to name intruders.")
    ] = None,
    original: Annotated[
        bool, Option("--original", help="Use the Shuffled Linear Model alone.")
    ] = False,
    mqtt: MqttOption = None,
    webhook: Annotated[str | None, Option(metavar="URL", envvar="LOBULA_WEBHOOK")] = None,
    phone: Annotated[
        str | None, Option(metavar="URL", envvar="LOBULA_PHONE", help="An Apprise URL.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a scene, then raise alarms. What is not given follows the window's settings."""
    check_range("seconds", seconds, 0.1, math.inf)
    broker = notifier_address("mqtt", mqtt) if mqtt else None
    hook = notifier_address("webhook", webhook) if webhook else None
    pager = notifier_address("phone", phone) if phone else None
    sources, patrols = sources or [], bool(sources) if patrol is None else patrol
    files = [each for each in map(Address.parse, sources) if each.is_file and each.path.exists()]
    if len(sources) != 1 and (report or masks or files):
        raise LobulaError("A file, --report and --masks each need a single source.")
    if follow and (files or not patrols):
        raise LobulaError("Only a camera that patrols can follow an intruder.")
    from lobula.controllers.surveillance.store.frame_reports import writing_reports

    place = workspace_for(context, workspace)
    own_detector = watching.load_detector(detector) if detector else None
    with (
        writing_reports(Outputs(place, *sources), report, masks) as on_frame,
        contextlib.closing(AlarmStore(place, _announcer())) as store,
    ):
        options = WatchOptions(
            patrols,
            seconds or math.inf,
            learn_frames,
            relearn,
            sensitivity,
            broker,
            hook,
            on_frame,
            detector=own_detector,
            original=original,
            phone=pager,
            follows=follow,
        )
        if files:
            with shown_progress() as progress:
                watched = [watching.watch_file(store, files[0], options, progress)]
        else:
            watched = _watch_live(store, sources, options)
    for fault in (fault for pipeline in watched for fault in pipeline.faults):
        _tell(fault)
    if store.unsaved:
        raise LobulaError(store.error)
    for pipeline in watched if sources else ():  # a service may be stopped at any time
        watching.check_armed(pipeline)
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
    day: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")] = None,
    camera: Annotated[str | None, Option(metavar="NAME")] = None,
    label: Annotated[
        list[LabelWord] | None, Option(help="Those intruders, and any that have no name.")
    ] = None,
    named_only: Annotated[bool, Option("--named-only", help="Leave out the unnamed.")] = False,
    zone: Annotated[str | None, Option(metavar="NAME")] = None,
    key: Annotated[str | None, Option("--id", metavar="ID", help="One alarm.")] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Show when each camera was watched instead.")
    ] = False,
    clips: Annotated[
        Path | None, Option(metavar="DIR", help="Export their clips, with the boxes drawn in.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Export them all.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the newest alarms."""
    labels = {"", *(each.label for each in label)} if label else set()
    if named_only:
        labels = (labels - {""}) or (set(LABELS) - {""})
    wanted = AlarmFilter(kind, camera, new, day and day.date(), tuple(labels), zone, key)
    place = workspace_for(context, workspace)
    if sum(map(bool, (out, clips, timeline))) > 1:
        raise LobulaError("Give only one of --out, --clips and --timeline.")
    if out:
        count = exports.export_alarms(place, wanted, out)
        finish({"alarms": count, "file": out}, f"Alarms saved in {out}: {count}.", as_json)
    elif clips:
        with shown_progress() as progress:
            paths = exports.export_clips(place, wanted, clips, progress)
        finish({"clips": paths}, f"Clips saved in {clips}: {len(paths)}.", as_json)
    elif timeline:
        _show_timeline(place, wanted, as_json)
    else:
        _list_alarms(place, wanted, as_json)


def _show_timeline(place: Workspace, wanted: AlarmFilter, as_json: bool) -> None:
    def moment(time_s: float) -> datetime:
        return datetime.fromtimestamp(round(time_s)).astimezone()

    with place.database() as database:
        settings = read_settings(database)
        timeline = TimelineTable(database).read(
            wanted, list(map(settings.name_of, settings.watched))
        )
    lines, listed = [], []
    for lane in timeline.lanes:
        gaps = [tuple(map(moment, gap)) for gap in timeline.gaps(lane)]
        unwatched = [[each.isoformat() for each in gap] for gap in gaps]
        listed.append({"camera": lane.name, "unwatched": unwatched})
        lines.append(f"{lane.name}:" if gaps else f"{lane.name}: watched throughout.")
        lines += [
            f"  Not watched from {start:%a %H:%M:%S} to {end:%a %H:%M:%S}." for start, end in gaps
        ]
    finish(listed, "\n".join(lines) or "No camera was watched.", as_json)


def _list_alarms(place: Workspace, wanted: AlarmFilter, as_json: bool) -> None:
    with place.database() as database:
        found = AlarmTable(place, database).page(wanted, 0)[::-1]
    listed = [
        each.facts
        | {
            "seconds": round(each.seconds, 1),
            "told": each.told,
            "clip": each.clip(place) if each.clip_bytes else None,
        }
        for each in found
    ]
    finish(listed, "\n".join(map(_line, found)) or "There are no alarms.", as_json)
