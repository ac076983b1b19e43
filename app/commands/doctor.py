"""`doctor`: what this computer has, what it lacks, and what to do about it."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

import typer

from lobula.app.commands.terminal import JsonOption, WorkspaceOption, finish, workspace_for
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import MODELS
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing

commands = typer.Typer()

OK, ABSENT, FAULT = "ok", "absent", "fault"

_EXTRAS = {
    "bluetooth": ("bluetooth", "searching for Bluetooth devices"),
    "dask": ("distributed", "studies on a cluster"),
    "dynamixel": ("dynamixel_sdk", "Dynamixel servos"),
    "gamepad": ("sdl2", "gamepads"),
    "mavlink": ("pymavlink", "MAVLink gimbals"),
    "ros": ("cyclonedds", "ROS 2 robots"),
}
_JOIN = "Run `sudo usermod -aG {} $USER`, then log out and in."


class Finding(NamedTuple):
    """One line of the report."""

    subject: str
    state: str
    """What is only `ABSENT` may not be wanted, and does not fail the command."""
    detail: str


def _display() -> Iterator[Finding]:
    """In a process of its own, since Qt ends the one in which it cannot open a display."""
    trial = "from lobula.app.qt import try_display; try_display()"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", trial], capture_output=True, text=True, timeout=30
        )
    except subprocess.TimeoutExpired:
        yield Finding("Display", FAULT, "It does not answer. Check the DISPLAY variable.")
        return
    problem = done.stderr.strip().rpartition("\n")[2].removeprefix("lobula: ")
    is_absent = problem.startswith("There is no display")
    state = OK if not done.returncode else ABSENT if is_absent else FAULT
    yield Finding("Display", state, problem if done.returncode else "The window can open.")


def _workspace(workspace: Workspace) -> Iterator[Finding]:
    try:
        with workspace.database() as database, replacing(trial := workspace.folder / ".doctor"):
            (health,) = database.execute("PRAGMA quick_check(1)").fetchone()
        trial.unlink()
    except LobulaError as error:
        yield Finding("Workspace", FAULT, str(error))
        return
    damage = "" if health == "ok" else f" is damaged: {health}. Restore it, or choose another."
    yield Finding("Workspace", FAULT if damage else OK, f"{workspace.folder}{damage}")


def _may_use(path: str) -> bool:
    return sys.platform == "win32" or os.access(path, os.R_OK | os.W_OK)


def _ports_and_cameras() -> Iterator[Finding]:
    from lobula.drivers import discovery

    for port in (ports := discovery.serial_ports()):
        remedy = (
            "" if _may_use(port.target) else f" may not be opened by you. {_JOIN.format('dialout')}"
        )
        yield Finding("Serial port", FAULT if remedy else OK, f"{port.target}{remedy}")
    if not ports:
        yield Finding(
            "Serial port", ABSENT, "None. Check that the cable carries data, not only power."
        )
    for camera in (cameras := discovery.cameras()):
        barred = sys.platform == "linux" and not _may_use(f"/dev/video{camera.target}")
        remedy = f" may not be opened by you. {_JOIN.format('video')}" if barred else ""
        yield Finding(
            "Camera", FAULT if barred else OK, f"{camera.name} ({camera.address()}){remedy}"
        )
    if not cameras:
        yield Finding("Camera", ABSENT, "None. Check its cable, and the system's privacy settings.")


def _bluetooth() -> Iterator[Finding]:
    from lobula.drivers.links import bluetooth

    try:
        yield Finding("Bluetooth", OK, f"The adapter is {bluetooth.own_address()}.")
    except LobulaError as error:
        yield Finding("Bluetooth", ABSENT, str(error))


def _onvif() -> Iterator[Finding]:
    """It only looks at this computer's adapters, and calls out on none."""
    from lobula.drivers.links.calling import own_addresses

    if own := [ip for ip in own_addresses() if not ip.startswith("127.")]:
        detail = f"`lobula devices --network` would search for cameras from {', '.join(own)}."
        yield Finding("ONVIF", OK, detail)
    else:
        yield Finding("ONVIF", ABSENT, "This computer is on no network. Join the camera's.")


def _rovers(workspace: Workspace) -> Iterator[Finding]:
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.drivers.address import Address

    book = AddressBook(workspace)
    try:
        saved = [Address.parse(text) for text in book.entries()]
    except LobulaError:
        return  # the workspace's own line says why
    keyed = [each for each in saved if each.protocol == "lobula" and each.is_short_form]
    for address in keyed:
        try:
            book.whole(address)
            yield Finding("Raspberry Pi", OK, f"The key of {address.place} is stored.")
        except LobulaError as error:
            yield Finding("Raspberry Pi", FAULT, str(error))
    if not keyed:
        yield Finding("Raspberry Pi", ABSENT, "No rover or car is saved. See `lobula rover`.")


def _extras() -> Iterator[Finding]:
    for extra, (module, purpose) in _EXTRAS.items():
        remedy = (
            "" if importlib.util.find_spec(module) else f" Install Lobula again as `.[{extra}]`."
        )
        yield Finding(f"Extra {extra}", ABSENT if remedy else OK, f"For {purpose}.{remedy}")


def _models() -> Iterator[Finding]:
    for model in MODELS:
        subject, about = f"Model {model.name}", f"{model.title} {model.purpose}."
        if cache.is_fetched(model):
            yield Finding(subject, OK, about)
        else:
            remedy = f"Run `lobula models fetch {model.name}` ({model.size})."
            yield Finding(subject, ABSENT, f"{about} {remedy}")


def _keyring() -> Iterator[Finding]:
    import keyring
    from keyring.backends import fail

    if isinstance(keyring.get_keyring(), fail.Keyring):
        detail = f"Secrets go to {Place.SECRETS} in the workspace, which only you can read."
        yield Finding("Keyring", ABSENT, detail)
    else:
        yield Finding("Keyring", OK, "Secrets go to the keyring.")


@commands.command()
def doctor(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Check the display, workspace, devices, extras and models. No device is opened."""
    checks = (
        _display(),
        _workspace(workspace_for(context, workspace)),
        _ports_and_cameras(),
        _bluetooth(),
        _onvif(),
        _keyring(),
        _rovers(workspace_for(context, workspace)),
        _extras(),
        _models(),
    )
    findings = [finding for check in checks for finding in check]
    lines = (f"{each.state:7} {each.subject:16} {each.detail}" for each in findings)
    finish([each._asdict() for each in findings], "\n".join(lines), as_json)
    if any(each.state == FAULT for each in findings):
        raise typer.Exit(1)
