"""`cameras`: the saved cameras, and what is set for each."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    check_range,
    finish,
    workspace_for,
)
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.service import cameras
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarms import LABELS
from lobula.controllers.surveillance.store.orders import Order
from lobula.controllers.surveillance.store.outlets import notifier_address
from lobula.controllers.surveillance.store.settings import (
    LONGEST_LEAST_S,
    LONGEST_SNOOZE_S,
    WatchSettings,
)
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import driver_for

group = typer.Typer(name="cameras", help="List, save and set up the cameras that are watched.")

CameraArgument = Annotated[str, Argument(metavar="CAMERA", help="Its name or its address.")]
MqttOption = Annotated[str | None, Option(metavar="URL", envvar="LOBULA_MQTT")]


class LabelWord(StrEnum):
    """A label, as it is typed."""

    PERSON = "person"
    VEHICLE = "vehicle"
    ANIMAL = "animal"
    UNNAMED = "unnamed"

    @property
    def label(self) -> str:
        return "" if self is LabelWord.UNNAMED else self.value


@contextmanager
def _editing(
    context: typer.Context, workspace: Path | None
) -> Iterator[tuple[AlarmStore, AddressBook]]:
    place = workspace_for(context, workspace)
    with closing(AlarmStore(place, lambda _: None)) as store:
        store.ready.wait()
        yield store, AddressBook(place)
        store.flush()
    if store.error:
        raise LobulaError(store.error)


def _facts(settings: WatchSettings, camera: str) -> dict[str, object]:
    return {"address": camera, "saved": camera in settings.watched} | asdict(settings.of(camera))


def _line(settings: WatchSettings, camera: str) -> str:
    own = settings.of(camera)
    muted = ", ".join(LABELS[label].lower() for label in own.muted_labels)
    parts = [
        settings.why_quiet(camera) or "armed",
        "" if camera in settings.watched else "not saved",
        muted and f"muted: {muted}",
        f"at least {own.least_s:g} s" if own.least_s else "",
        own.schedule,
        "follows intruders" if own.follows else "",
        *(f"zone {zone.name}" for zone in own.zones),
    ]
    return f"{own.name} ({camera}): {'; '.join(filter(None, parts))}".strip()


def _show(store: AlarmStore, camera: str, as_json: bool) -> None:
    finish(_facts(store.settings, camera), _line(store.settings, camera), as_json)


@group.callback(invoke_without_command=True)
def list_cameras(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    if context.invoked_subcommand:
        if workspace:
            context.find_root().params["workspace"] = workspace
        return
    with _editing(context, workspace) as (store, _):
        settings = store.settings
    known = dict.fromkeys([*settings.watched, *settings.cameras])
    listed = [camera for camera in known if not settings.of(camera).removed]
    text = "\n".join(_line(settings, camera) for camera in listed) or "No camera is saved."
    finish([_facts(settings, camera) for camera in listed], text, as_json)


@group.command()
def add(
    context: typer.Context,
    uri: Annotated[str, Argument(help="A camera's address, or a saved connection's name.")],
    name: Annotated[str, Option(help="What its alarms are to call it.")] = "",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a camera, for the window and for `lobula watch` with no source."""
    with _editing(context, workspace) as (store, book):
        address = book.whole(book.address_for(uri))
        driver_for(address)
        tuning = book.tuning(address)
        camera = cameras.save_camera(store, book, address, name or tuning.name)
        if name:
            book.save(address, replace(tuning, name=name))
    _show(store, camera, as_json)


@group.command()
def remove(
    context: typer.Context,
    camera: CameraArgument,
    mqtt: MqttOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """End its watch, and take it out of Home Assistant. Its alarms stay."""
    broker = notifier_address("mqtt", mqtt) if mqtt else None
    with _editing(context, workspace) as (store, book):
        cameras.remove_camera(store, camera := cameras.camera_named(store.settings, book, camera))
        cameras.drop_secrets(store, book, camera)
    if broker or store.settings.mqtt:
        cameras.withdraw_from_broker(book, broker or Address.parse(store.settings.mqtt), camera)
    finish({"removed": camera}, f"{store.settings.name_of(camera)} is removed.", as_json)


@group.command("set")
def set_camera(
    context: typer.Context,
    camera: CameraArgument,
    armed: Annotated[bool | None, Option("--arm/--disarm", help="Whether it tells you.")] = None,
    mute: Annotated[list[LabelWord] | None, Option(help="Tell nobody of these.")] = None,
    unmute: Annotated[list[LabelWord] | None, Option(help="Tell of these again.")] = None,
    least_seconds: Annotated[float | None, Option(help="Tell only of longer visits.")] = None,
    schedule: Annotated[
        str | None, Option(help="Such as 'Mon-Fri 22:00-06:00; Sat,Sun', or '' for always.")
    ] = None,
    snooze: Annotated[float | None, Option(metavar="MINUTES", help="0 ends a snooze.")] = None,
    follow: Annotated[bool | None, Option(help="Whether its patrol turns after intruders.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Choose when a camera tells you, and whether it follows. A running watch obeys at once."""
    check_range("least-seconds", least_seconds or 0, 0, LONGEST_LEAST_S)
    check_range("snooze", snooze or 0, 0, LONGEST_SNOOZE_S / 60)
    with _editing(context, workspace) as (store, book):
        camera = cameras.camera_named(store.settings, book, camera)
        if schedule is not None:
            cameras.set_schedule(store, camera, schedule)
        if armed is not None:
            store.change(camera, armed=armed)
        if least_seconds is not None:
            store.change(camera, least_s=least_seconds)
        if follow is not None:
            store.change(camera, follows=follow)
        if snooze is not None:
            store.change(camera, snoozed_until_s=time.time() + 60 * snooze)
        if mute or unmute:
            muted = {*store.settings.of(camera).muted_labels, *(each.label for each in mute or ())}
            store.change(camera, muted_labels=sorted(muted - {each.label for each in unmute or ()}))
    _show(store, camera, as_json)


@group.command()
def zone(
    context: typer.Context,
    camera: CameraArgument,
    name: Annotated[str, Argument(help="The zone's.")],
    corners: Annotated[
        list[str] | None, Argument(metavar="X,Y...", help="Shares of the picture, from 0 to 1.")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Watch only within such zones.")] = False,
    ignore: Annotated[bool, Option("--ignore", help="Ignore all that happens there.")] = False,
    removes: Annotated[bool, Option("--remove", help="Remove the zone.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name a polygon of the camera's picture as it is now."""
    if sum((watch, ignore, removes)) > 1:
        raise LobulaError("Give only one of --watch, --ignore and --remove.")
    try:
        points = [[float(share) for share in corner.split(",")] for corner in corners or ()]
    except ValueError:
        raise LobulaError("Write each corner as X,Y, such as 0.25,0.8.") from None
    with _editing(context, workspace) as (store, book):
        camera = cameras.camera_named(store.settings, book, camera)
        if removes:
            cameras.remove_zone(store, camera, name)
        else:
            effect = "watch" if watch else "ignore" if ignore else "name"
            cameras.set_zone(store, camera, NamedZone(name.strip(), points, effect))
    _show(store, camera, as_json)


def _add_order(order: Order, purpose: str) -> None:
    @group.command(order.value, help=purpose)
    def give(
        context: typer.Context,
        camera: CameraArgument,
        workspace: WorkspaceOption = None,
        as_json: JsonOption = False,
    ) -> None:
        with _editing(context, workspace) as (store, book):
            camera = cameras.camera_named(store.settings, book, camera)
        cameras.give_order(store.workspace, camera, order)
        finish({"camera": camera, "order": order}, "The watch has taken the order.", as_json)


_add_order(Order.ACCEPT, "Take what has changed as the new normal.")
_add_order(Order.RELEARN, "Learn the scene anew. Zones stay.")
