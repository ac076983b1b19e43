"""The simulators that an address can name."""

from typing import NamedTuple

from lobula.drivers.address import SIM, Address
from lobula.drivers.bodies import BODIES, TITLES


class World(NamedTuple):
    """A simulator with a colour camera."""

    address: str
    title: str
    driver: str


PARK = World("sim://park", "park rover", "lobula.drivers.sim.park:open_park")
ROOM = World("sim://room", "guarded room", "lobula.drivers.sim.guarded_room:GuardedRoom")
GIMBAL = World("sim://gimbal", "gimbal", "lobula.drivers.sim.gimbal_device:SimulatedGimbal")
DOOR = World("sim://door", "door", "lobula.drivers.sim.door:Door")
COURSES = (
    DOOR,
    *(
        World(f"sim://{name}", name, f"lobula.drivers.sim.primers:{name.title()}")
        for name in ("line", "stripes", "crossing")
    ),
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


def world_at(address: Address) -> World | None:
    return WORLDS.get(address.simulator)


def simulated_robot(address: Address) -> str | None:
    return address.simulator if address.simulator in BODIES else None
