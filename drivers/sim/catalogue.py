"""The simulators that an address can name."""

from typing import NamedTuple

from lobula.drivers.address import SIM, Address
from lobula.drivers.bodies import BODIES, TITLES


class ColourWorld(NamedTuple):
    """A simulator with a colour camera."""

    address: str
    title: str
    driver: str
    """Its module within this package, and what opens it."""


PARK = ColourWorld("sim://park", "park rover", "park:open_park")
SEASONS = ("autumn", "summer")
"""Of the park. The first is the default."""
ROOM = ColourWorld("sim://room", "guarded room", "room:GuardedRoom")
GIMBAL = ColourWorld("sim://gimbal", "gimbal", "gimbal_device:SimulatedGimbal")
DOOR = ColourWorld("sim://door", "door", "teaching.door:DoorTask")
ROUTE = ColourWorld("sim://route", "route in the park", "teaching.route:ParkRoute")
COURSES = (
    DOOR,
    ROUTE,
    ColourWorld("sim://line", "line", "teaching.basic_tasks:LineTask"),
    ColourWorld("sim://stripes", "stripes", "teaching.basic_tasks:StripesTask"),
    ColourWorld("sim://crossing", "crossing", "teaching.basic_tasks:CrossingTask"),
)
WORLDS = {world.address.removeprefix("sim://"): world for world in (PARK, ROOM, GIMBAL, *COURSES)}
SIMULATORS = {f"{SIM}://{name}": title for name, title in TITLES.items()} | {
    world.address: world.title for world in WORLDS.values()
}


def body_at(address: Address) -> str:
    """The key in `BODIES` that the address names. Raises `LobulaError` for any other address."""
    choices = " or ".join(f"{SIM}://{name}" for name in BODIES)
    if address.protocol != SIM:
        raise address.error(f"this is not a simulated robot. Use {choices}.")
    address.allow("seed", "room")
    if (name := simulated_robot(address)) is None:
        raise address.error(
            f"the name after {SIM}:// is not a known robot with a room. Use {choices}."
        )
    return name


def world_at(address: Address) -> ColourWorld | None:
    return WORLDS.get(address.simulator)


def simulated_robot(address: Address) -> str | None:
    return address.simulator if address.simulator in BODIES else None


def seed_at(address: Address) -> int | None:
    return address.whole_number("seed", 0, 2**32 - 1)
