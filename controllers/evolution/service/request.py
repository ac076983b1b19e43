"""What a user asks to evolve. Importing this loads nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from lobula.drivers.address import SIM

if TYPE_CHECKING:
    from lobula.controllers.devices.connection import Connection


@dataclass(frozen=True)
class RunRequest:
    """A new run or study, or more of a stored one."""

    robot: "str | Connection"
    """A simulated robot's address, or a real robot."""
    recipe: str | None = None
    seed: int | None = None
    generations: int | None = None
    runs: int = 1
    start_from: int | None = None
    resume: int | None = None
    """The stored run to go on with, which keeps its recipe and seeds."""
    unattended: bool = False


def simulator_address(robot: str, room: Path | None = None) -> str:
    return f"{SIM}://{robot}?room={quote(str(room))}" if room else f"{SIM}://{robot}"
