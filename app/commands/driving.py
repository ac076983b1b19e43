"""`devices`, `drive`, `aim`, `record`, `emulate` and `sketch`."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    MAX_SECONDS,
    DeviceArgument,
    JsonOption,
    RecordOption,
    WorkspaceOption,
    check_range,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs, copy_of
from lobula.drivers.emulators.catalogue import EMULATED, OnvifQuirk, OnvifScene
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes
from lobula.resources import SKETCH

commands = typer.Typer()


@commands.command()
def devices(
    context: typer.Context,
    bluetooth: Annotated[
        bool, Option(help="Search for Bluetooth devices too, which takes about 8 s.")
    ] = True,
    network: Annotated[
        bool, Option(help="Search your networks for ONVIF cameras and rovers too, in 5 s.")
    ] = False,
    ros: Annotated[
        int | None,
        Option(metavar="DOMAIN", min=0, max=232, help="Search the network for ROS 2 robots too."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """List saved connections, ports, cameras and Bluetooth devices. Nothing is opened."""
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.drivers import discovery
    from lobula.drivers.sim.catalogue import SIMULATORS

    saved = AddressBook(workspace_for(context, workspace)).entries()
    rows = [("saved", tuning.name, address) for address, tuning in saved.items()]
    found = [*discovery.serial_ports(), *discovery.cameras()]
    if bluetooth:
        try:
            found += discovery.bluetooth_devices()
        except LobulaError as error:
            print(error, file=sys.stderr)
    if network:
        found += discovery.onvif_cameras() + discovery.raspberry_pi_rovers()
    if ros is not None:
        found += discovery.ros_robots(ros)
    rows += [(each.kind, each.name, each.address()) for each in found]
    rows += [("simulated", title, address) for address, title in SIMULATORS.items()]
    width = max(len(name) for _, name, _ in rows)
    lines = [f"{kind:10} {name:{width}}  {address}" for kind, name, address in rows]
    if any(each.kind != "camera" and not each.protocol for each in found):
        lines.append(f"PROTOCOL is {' or '.join(discovery.PROTOCOLS)}.")
    listed = [dict(zip(("kind", "name", "address"), row, strict=True)) for row in rows]
    finish(listed, "\n".join(lines), as_json)


@commands.command()
def drive(
    context: typer.Context,
    uri: DeviceArgument,
    left: Annotated[float, Option(help="From -1 to 1 of the speed limit.")],
    right: Annotated[float, Option(help="From -1 to 1 of the speed limit.")],
    seconds: Annotated[float, Option(help="For how long.")],
    speed_limit: Annotated[
        float | None, Option(metavar="PERCENT", help="Of top speed. Default: the robot's own.")
    ] = None,
    record: RecordOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drive a robot at steady speeds, then stop it."""
    from lobula.app.commands.live import connected, run_job
    from lobula.controllers.driving.job import Steady
    from lobula.drivers.device import Command

    check_range("left", left, -1, 1)
    check_range("right", right, -1, 1)
    check_range("seconds", seconds, 0.05, MAX_SECONDS)
    check_range("speed-limit", speed_limit, 1, 100)
    with connected(workspace_for(context, workspace), uri) as (station, connection):
        if speed_limit:
            connection.speed_limit = speed_limit / 100
        job = Steady("The drive", Command(left, right))
        run_job(station, connection, job, seconds, record)
    assert connection.snapshot is not None
    result = {"device": connection.name, "seconds": seconds, "recording": record}
    finish(
        result | {"sensors": connection.snapshot.reading.sensors},
        f"Drove {connection.name} for {seconds:g} s.{f' Saved {record}.' if record else ''}",
        as_json,
    )


@commands.command()
def aim(
    context: typer.Context,
    uri: DeviceArgument,
    pan: Annotated[float, Option(help="From -1, left, to 1 of the top speed.")] = 0.0,
    tilt: Annotated[float, Option(help="From -1, down, to 1 of the top speed.")] = 0.0,
    zoom: Annotated[float, Option(help="From -1, out, to 1 of the top speed.")] = 0.0,
    seconds: Annotated[float, Option(help="For how long.")] = 1.0,
    preset: Annotated[str, Option(metavar="NAME", help="Go to this stored view instead.")] = "",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pan, tilt or zoom a camera, or go to a preset. Without a move, list presets and streams."""
    from lobula.app.commands.live import connected
    from lobula.controllers.driving import service
    from lobula.drivers.device import STOP, Command

    for name, speed in (("pan", pan), ("tilt", tilt), ("zoom", zoom)):
        check_range(name, speed, -1, 1)
    check_range("seconds", seconds, 0.05, MAX_SECONDS)
    speeds = Command(pan=pan, tilt=tilt, zoom=zoom)
    if preset and speeds != STOP:
        raise LobulaError("Give either --preset, or --pan, --tilt and --zoom.")
    with connected(workspace_for(context, workspace), uri) as (_, camera):
        assert camera.offered is not None
        presets, streams = camera.offered.presets, camera.offered.streams
        if preset:
            with shown_progress() as report:
                service.go_to_preset(camera, preset, report)
            lines = [f"{camera.name} is at {preset}."]
        elif speeds != STOP:
            with shown_progress() as report:
                service.turn(camera, speeds, seconds, report)
            lines = [f"Moved {camera.name} for {seconds:g} s."]
        else:
            lines = [camera.name, *(f"preset    {name}" for name in presets)]
            lines += [f"stream {number:<2} {title}" for number, title in enumerate(streams, 1)]
    assert camera.snapshot is not None
    result = {"device": camera.name, "presets": presets, "streams": streams}
    finish(result | {"sensors": camera.snapshot.reading.sensors}, "\n".join(lines), as_json)


@commands.command()
def record(
    context: typer.Context,
    uri: DeviceArgument,
    seconds: Annotated[float, Option(help="For how long. Ctrl+C ends it early, and keeps it.")],
    out: Annotated[Path, Option(metavar="FILE.mcap")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a device's pictures and sensors, without moving it."""
    from lobula.app.commands.live import connected, run_job
    from lobula.controllers.driving.job import Steady

    check_range("seconds", seconds, 0.05, MAX_SECONDS)
    with connected(workspace_for(context, workspace), uri) as (station, connection):
        run_job(station, connection, Steady("The recording"), seconds, out)
    finish({"device": connection.name, "recording": out}, f"Saved {out}.", as_json)


@commands.command()
def emulate(
    protocol: Annotated[str, Argument(help=f"One of {', '.join(EMULATED)}.")],
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="Serve this loopback port, and not a pseudo-terminal."),
    ] = None,
    baud: Annotated[
        int | None, Option(min=300, max=4_000_000, help="Default: the robot's.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**31 - 1, help="Picks the room.")] = None,
    scene: Annotated[
        OnvifScene | None, Option(help="What an ONVIF camera sees. Default: room.")
    ] = None,
    quirk: Annotated[
        list[OnvifQuirk] | None, Option(help="Of an ONVIF camera. Repeat it for several.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve a simulated robot in a real protocol, until Ctrl+C, and print its address."""
    from lobula.drivers.emulators import catalogue

    emulator = catalogue.emulate(protocol, port, baud, seed, scene, quirk or ())
    with contextlib.closing(emulator):
        finish({"address": emulator.address}, emulator.address, as_json)
        sys.stdout.flush()
        print("Connect to that address. Ctrl+C ends the emulator.", file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)


@commands.command()
def sketch(
    context: typer.Context,
    out: Annotated[Path, Option(metavar="FOLDER", help="Your Arduino sketchbook.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the Arduino sketch for home-built robots."""
    path = out / SKETCH.stem / SKETCH.name
    outputs = Outputs(workspace_for(context, workspace), SKETCH)
    outputs.write(path, copy_of("the sketch", SKETCH), read_bytes(SKETCH))
    finish({"sketch": path}, f"Saved {path}.", as_json)
