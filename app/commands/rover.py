"""`rover`: the program for a Raspberry Pi rover or a DonkeyCar, with a key of its own."""

import secrets
import stat
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from lobula.app.commands.terminal import JsonOption, WorkspaceOption, finish, workspace_for
from lobula.controllers.outputs import OutputKind, Outputs, copy_of
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, replacing
from lobula.resources import ROVER_PROGRAM

commands = typer.Typer()

# A robot may depend on a key, so none gives way to another.
_KEY = OutputKind("key", lambda _: False)


def _save_connection(workspace: Workspace, address: Address) -> str:
    """A robot that gets a new key keeps its name and set-up. Returns the name."""
    from lobula.controllers.devices.address_book import AddressBook

    book = AddressBook(workspace)
    before, tuning = book.entries().keys(), book.tuning(address)
    book.save(address, tuning := replace(tuning, name=tuning.name or address.place))
    for replaced in before - book.entries().keys():
        book.release(replaced)
    return tuning.name


@commands.command()
def rover(
    context: typer.Context,
    out: Annotated[Path, Option(metavar="FOLDER", help="One for each robot.")],
    host: Annotated[
        str | None,
        Option(metavar="HOST[:PORT]", help="The robot's. Saves a connection that has the key."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the program for a Raspberry Pi rover or a DonkeyCar, with a new key."""
    from lobula.drivers.robots.lobula_conversation import KEY_BYTES
    from lobula.resources.firmware.lobula_rover import KEY_FILE, PORT

    place, key, address = workspace_for(context, workspace), secrets.token_hex(KEY_BYTES), None
    if host is not None:
        name, port = Address("lobula", host, "tcp").host_and_port(PORT)
        address = Address.parse(f"lobula+tcp://{name}:{port}?key={key}")
    outputs = Outputs(place, ROVER_PROGRAM)
    program = outputs.file(out / ROVER_PROGRAM.name, copy_of("the program", ROVER_PROGRAM))
    if (key_file := out / KEY_FILE.name).is_file():
        raise LobulaError(f"{key_file} exists, and a robot may depend on it. Choose a new folder.")
    outputs.file(key_file, _KEY)
    for path, content in ((program, read_bytes(ROVER_PROGRAM)), (key_file, f"{key}\n".encode())):
        with replacing(path) as draft:
            draft.chmod(stat.S_IRUSR | stat.S_IWUSR)
            draft.write_bytes(content)
    if saved := address and _save_connection(place, address):
        then = f"Then open the saved connection {saved}."
    else:
        then = f"Then connect to lobula+tcp://HOST:{PORT}?key=KEY, with the key from that file."
    finish(
        {"program": program, "key_file": key_file, "connection": saved},
        f"Saved {program} and {key_file}. Copy both to the robot, and start the program. {then}",
        as_json,
    )
