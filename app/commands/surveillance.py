"""`watch` and `alarms`."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    check_range,
    finish,
    workspace_for,
)
from lobula.controllers.outputs import Outputs, picture
from lobula.controllers.surveillance.alarms import Alarm, AlarmTable, Filter, Kind
from lobula.controllers.surveillance.logbook import Logbook
from lobula.controllers.surveillance.settings import SENSITIVITIES, outlet_address
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import STREAM_PROTOCOLS

if TYPE_CHECKING:
    from lobula.controllers.devices.connection import Connection
    from lobula.controllers.surveillance.guard import Brief, Guard
    from lobula.controllers.surveillance.post import Post
    from lobula.drivers.device import Image

commands = typer.Typer()

_POLL_S = 0.2
_MASK_SOFTWARE = "Lobula, intruders"
_MASK = picture("mask of intruders", _MASK_SOFTWARE)

_Equip = Callable[["Brief"], "Guard"]


def _line(alarm: Alarm) -> str:
    return f"{alarm.started:%Y-%m-%d %H:%M:%S}  {alarm.headline}"


@contextlib.contextmanager
def _reporting(
    outputs: Outputs, report: Path | None, masks: Path | None
) -> Iterator[Callable[["Guard", "Image"], None]]:
    import PIL.Image
    from PIL.PngImagePlugin import PngInfo

    from lobula.controllers.surveillance.geometry import Size

    def note(guard: "Guard", image: "Image") -> None:
        assert guard.verdict is not None
        if write:
            write(guard.frames, f"{guard.verdict.score:.3f}", int(bool(guard.verdict.intruders)))
        if masks:
            mask = PIL.Image.fromarray(guard.mask(Size(*image.shape[1::-1])))
            try:
                masks.mkdir(parents=True, exist_ok=True)
                mask.save(masks / f"{guard.frames:06d}.png", pnginfo=mark, compress_level=1)
            except OSError as error:
                raise LobulaError(f"{masks} cannot be written: {error.strerror}.") from error

    (mark := PngInfo()).add_text("Software", _MASK_SOFTWARE)
    if masks:
        outputs.series(masks, _MASK, r"\d{6,}\.png")
    with contextlib.ExitStack() as stack:
        write = None
        if report:
            write = stack.enter_context(outputs.writing_csv(report, "frame,score,alarm"))
        yield note


def _watch_file(address: Address, equip: _Equip, seconds: float) -> "Guard":
    from lobula.app.commands.live import readings_in
    from lobula.controllers.surveillance.guard import Brief

    with readings_in(address) as (description, readings):
        brief = Brief(str(address), description.name, is_live=False, hurried=True)
        with contextlib.closing(equip(brief)) as guard:
            guard.recall()
            for reading in readings:
                guard.step(reading)
                if guard.time_s >= seconds:
                    break
    for fault in guard.faults:
        print(fault, file=sys.stderr)
    return guard


def _news_of(post: "Post") -> Iterator[str]:
    yield from (post.error, post.halted_because, post.connection.error)
    if (guard := post.guard) and guard.frames:
        yield f"{guard.brief.name}: {'armed' if guard.is_armed else 'learning'}."
    yield from guard.faults if guard else ()


def _was_never_let_in(post: "Post") -> bool:
    """True once its alarm has been raised."""
    guard = post.guard
    return bool(post.connection.refused and guard and guard.incidents.count and not guard.frames)


def _check_armed(guard: "Guard") -> None:
    """Or no alarms would pass for no intruders."""
    if not guard.frames:
        raise LobulaError(f"{guard.brief.name} sent no picture.")
    if not guard.is_armed:
        raise LobulaError(
            f"{guard.brief.name} was still being learned after {guard.frames} frames. "
            "Watch for longer, or give a smaller --learn-frames."
        )


def _watch_live(
    logbook: Logbook, sources: list[str], equip: _Equip, patrols: bool, seconds: float
) -> list["Guard"]:
    from lobula.app.commands.live import hurried_station, open_on
    from lobula.controllers.surveillance.guard import brief_for
    from lobula.controllers.surveillance.post import Post

    def guard_for(connection: "Connection") -> "Guard":
        return equip(brief_for(connection))

    def reach(text: str) -> "Connection":
        """After a power cut, a network camera may come up later than we do."""
        address = station.book.address_named(text)
        on_the_network = Address.parse(address).protocol in STREAM_PROTOCOLS
        return station.keep_open(address) if on_the_network else open_on(station, address)

    with (
        hurried_station(logbook.workspace, logged=True) as station,
        contextlib.ExitStack() as stack,
    ):
        posts, told = [], set[str]()
        for connection in dict.fromkeys(map(reach, sources)):
            posts.append(
                post := Post(station, connection, partial(guard_for, connection), patrols, seconds)
            )
            stack.callback(post.wait)
        for post in posts:
            stack.callback(post.stop)
        with contextlib.suppress(KeyboardInterrupt):
            while running := [post for post in posts if post.running]:
                news = {logbook.error, *(line for post in posts for line in _news_of(post))}
                for line in sorted(news - told - {""}):
                    print(line, file=sys.stderr)
                told = news
                if all(map(_was_never_let_in, running)):
                    raise LobulaError(running[0].connection.error)
                running[0].wait(_POLL_S)
    for fault in (fault for post in posts if post.guard for fault in post.guard.faults):
        print(fault, file=sys.stderr)
    for name in station.left_moving:
        raise LobulaError(f"{name} did not confirm the stop, and may still be moving.")
    if error := next((post.error for post in posts if post.error), ""):
        raise LobulaError(error)
    return [post.guard for post in posts if post.guard]


@commands.command()
def watch(
    context: typer.Context,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Devices, or one video, folder or recording.")
    ],
    learn_frames: Annotated[
        int | None, Option(min=10, help="Learn anew from this many frames.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="CSV", help="For frame,score,alarm.")] = None,
    masks: Annotated[Path | None, Option(metavar="DIR", help="For each frame's mask.")] = None,
    seconds: Annotated[float | None, Option(help="For how long. Default: until Ctrl+C.")] = None,
    patrol: Annotated[bool, Option(help="Turn a camera that has motors.")] = True,
    relearn: Annotated[bool, Option("--relearn", help="Learn a saved scene again.")] = False,
    sensitivity: Annotated[int | None, Option(min=SENSITIVITIES[0], max=SENSITIVITIES[-1])] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", envvar="LOBULA_MQTT")] = None,
    webhook: Annotated[str | None, Option(metavar="URL", envvar="LOBULA_WEBHOOK")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a scene, then raise alarms. What is not given follows the window's settings."""
    check_range("seconds", 1 if seconds is None else seconds, 0.1, math.inf)
    broker = outlet_address("mqtt", mqtt) if mqtt else None
    hook = outlet_address("webhook", webhook) if webhook else None
    files = [each for each in map(Address.parse, sources) if each.is_file and each.path.exists()]
    if len(sources) > 1 and (report or masks or files):
        raise LobulaError("A file, --report and --masks each need a single source.")
    from lobula.controllers.surveillance.guard import Guard

    def equip(brief: "Brief") -> Guard:
        brief = replace(brief, learn_frames=learn_frames, sensitivity=sensitivity)
        guard = Guard(logbook, replace(brief, relearn=relearn, mqtt=broker, webhook=hook))
        guard.on_verdict = note
        return guard

    place = workspace_for(context, workspace)
    with contextlib.ExitStack() as stack:
        note = stack.enter_context(_reporting(Outputs(place, *sources), report, masks))
        logbook = Logbook(place, lambda alarm: print(_line(alarm), file=sys.stderr))
        stack.callback(logbook.close)
        logbook.ready.wait()
        if files:
            guards = [_watch_file(files[0], equip, seconds or math.inf)]
        else:
            guards = _watch_live(logbook, sources, equip, patrol, seconds or math.inf)
    if logbook.unsaved:
        raise LobulaError(logbook.error)
    for guard in guards:
        _check_armed(guard)
    frames, count = (
        sum(each.frames for each in guards),
        sum(each.incidents.count for each in guards),
    )
    finish(
        {"frames": frames, "alarms": count, "report": report},
        f"Watched {frames} frames. Alarms: {count}.",
        as_json,
    )


@commands.command()
def alarms(
    context: typer.Context,
    kind: Annotated[Kind | None, Option(case_sensitive=False)] = None,
    new: Annotated[bool, Option("--new", help="Only those not acknowledged.")] = False,
    out: Annotated[Path | None, Option(metavar="CSV", help="Export them all.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the newest alarms."""
    place, wanted = workspace_for(context, workspace), Filter(kind, only_new=new)
    with place.database() as database:
        stored = AlarmTable(place, database)
        if out:
            count = stored.export(wanted, out)
            finish({"alarms": count, "file": out}, f"Alarms saved in {out}: {count}.", as_json)
            return
        found = stored.page(wanted, 0)[::-1]
    listed = [
        each.facts | {"clip": each.clip(place) if each.clip_bytes else None} for each in found
    ]
    finish(listed, "\n".join(map(_line, found)) or "There are no alarms.", as_json)
