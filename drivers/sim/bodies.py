"""The simulated robots and their standard rooms, as numbers."""

import math
from typing import NamedTuple

from lobula.drivers.address import SIM, Address

PERIOD_S = 0.1


class Body(NamedTuple):
    """A robot, its line camera and its room. Kernels take it as it is, so it holds no text."""

    flies: bool
    length_m: float
    width_m: float
    motor_spacing_m: float
    top_speed_m_s: float
    view_rad: float
    pixels: int
    room_length_m: float
    room_width_m: float
    narrowest_stripe_m: float
    widest_stripe_m: float
    has_steppers: bool = False
    """Stepper motors count their steps, and so cannot tell that a wall holds them."""


BODIES = {
    "khepera": Body(
        flies=False,
        length_m=0.057,
        width_m=0.057,
        motor_spacing_m=0.052,
        top_speed_m_s=0.08,
        view_rad=math.radians(36),
        pixels=64,
        room_length_m=0.6,
        room_width_m=0.4,
        narrowest_stripe_m=0.005,
        widest_stripe_m=0.05,
    ),
    "epuck": Body(
        flies=False,
        length_m=0.074,
        width_m=0.074,
        motor_spacing_m=0.053,
        top_speed_m_s=0.077,  # the real driver's first speed limit
        view_rad=0.84,
        pixels=160,
        room_length_m=0.8,
        room_width_m=0.6,
        narrowest_stripe_m=0.007,
        widest_stripe_m=0.07,
        has_steppers=True,
    ),
    "blimp": Body(
        flies=True,
        length_m=1.0,
        width_m=0.6,
        motor_spacing_m=0.4,
        top_speed_m_s=0.756,  # where drag equals full thrust
        view_rad=math.radians(150),
        pixels=48,
        room_length_m=5.0,
        room_width_m=5.0,
        narrowest_stripe_m=0.05,
        widest_stripe_m=0.5,
    ),
}


TITLES = {"khepera": "Khepera", "epuck": "e-puck", "blimp": "blimp"}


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
