"""Which robots can be emulated. Importing this loads nothing heavy."""

import pkgutil
import sys
from collections.abc import Collection
from enum import StrEnum
from typing import TYPE_CHECKING

from lobula.drivers.address import SIM, Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.drivers.emulators.wire import Emulator, Firmware
    from lobula.drivers.emulators.world import World

_GIMBALS = {
    "maestro": "maestro:MaestroFirmware",
    "dynamixel": "dynamixel:DynamixelFirmware",
    "mavlink": "mavlink_gimbal:ArduPilotFirmware",
    "mavlink-px4": "mavlink_gimbal:Px4Firmware",
}
# The simulated body of each, and its top speed where the protocol can ask for more than the body's.
EMULATED: dict[str, tuple[str, float | None]] = {
    "khepera": ("khepera", 0.4),
    "epuck": ("epuck", 0.141),
    "epuck2": ("epuck", 0.141),
    "pitanq": ("khepera", None),
    "ros2": ("park", None),
    "onvif": ("room", None),
    "raspberry-pi": ("park", None),
    "donkeycar": ("park", None),
    "lobula": ("khepera", None),
    "lobula-blimp": ("blimp", None),
    **dict.fromkeys(("lobula-gimbal", *_GIMBALS), ("khepera", None)),
}


class OnvifScene(StrEnum):
    """The simulators that an emulated ONVIF camera can stand in."""

    ROOM = "room"
    GIMBAL = "gimbal"


class OnvifQuirk(StrEnum):
    """Ways in which real ONVIF cameras differ. docs/onvif.md describes each."""

    PASSWORD = "password"
    DIGEST = "digest"
    WRONG_CLOCK = "wrong-clock"
    WRONG_HOST = "wrong-host"
    NO_POSITION = "no-position"
    FAKE_POSITION = "fake-position"
    FEW_COMMANDS = "few-commands"
    LATE = "late"
    NO_TIMEOUT = "no-timeout"
    SNAPSHOTS_ONLY = "snapshots-only"
    FIXED = "fixed"
    DISCOVERABLE = "discoverable"


def new_world(name: str, seed: int | None = None, lockstep: bool = False) -> "World":
    from lobula.drivers.emulators.world import World
    from lobula.drivers.sim.line_camera.robot import SimulatedRobot

    body, top_speed_m_s = EMULATED[name]
    address = Address(SIM, body, options={} if seed is None else {"seed": str(seed)})
    return World(SimulatedRobot(address, top_speed_m_s), lockstep)


def new_firmware(name: str, world: "World") -> "Firmware":
    from lobula.drivers.emulators import epuck, home_built, khepera

    if name in _GIMBALS:
        kind: type[Firmware] = pkgutil.resolve_name(f"lobula.drivers.emulators.{_GIMBALS[name]}")
        return kind(world)
    if name == "khepera":
        return khepera.KheperaFirmware(world)
    if name.startswith("epuck"):
        return epuck.EPuckFirmware(world, second=name == "epuck2")
    assert name.startswith("lobula"), f"{name} has no firmware"
    return home_built.HomeBuiltFirmware(world, name.partition("-")[2] or "rover")


def emulate(
    name: str,
    port: int | None = None,
    baud: int | None = None,
    seed: int | None = None,
    scene: OnvifScene | None = None,
    quirks: Collection[OnvifQuirk] = (),
) -> "Emulator":
    """Start serving: on a pseudo-terminal, or on that loopback port (0 for any)."""
    from lobula.drivers.emulators.wire import TcpWire, TerminalWire

    if (name := name.lower().replace("e-puck", "epuck")) not in EMULATED:
        raise LobulaError(f"There is no emulator of '{name}'. Use {', '.join(EMULATED)}.")
    if name == "onvif":
        from lobula.drivers.emulators.onvif.server import OnvifEmulator

        return OnvifEmulator(scene or OnvifScene.ROOM, quirks, port or 0, seed)
    if scene or quirks:
        raise LobulaError("Only the ONVIF emulator has scenes and quirks to choose from.")
    if name == "ros2":
        if port or baud:
            raise LobulaError("ROS 2 has no port or baud rate to choose. Leave the option out.")
        from lobula.drivers.emulators.ros import RosEmulator

        return RosEmulator(seed)
    if name in ("raspberry-pi", "donkeycar"):
        if baud:
            raise LobulaError("A Raspberry Pi has no baud rate to choose. Leave the option out.")
        from lobula.drivers.emulators.raspberry_pi import RaspberryPiEmulator

        return RaspberryPiEmulator(name == "donkeycar", port or 0, seed)
    if name == "pitanq":
        from lobula.drivers.emulators.pitanq import PiTanqEmulator

        return PiTanqEmulator(new_world(name, seed), port or 0)
    firmware = new_firmware(name, new_world(name, seed))
    firmware.baud = baud or firmware.baud
    if port is None and sys.platform != "win32":
        return TerminalWire(firmware)
    return TcpWire(firmware, port or 0)
