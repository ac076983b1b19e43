"""From an address to its driver. A driver is imported only when an address asks for it."""

import pkgutil
from collections.abc import Callable
from importlib.metadata import entry_points

from lobula.drivers.address import FILE, SIM, Address
from lobula.drivers.bodies import BODIES
from lobula.drivers.device import Device
from lobula.drivers.sim.catalogue import SIMULATORS, body_at, simulated_robot, world_at

ENTRY_POINT_GROUP = "lobula.drivers"
STREAM_PROTOCOLS = ("rtsp", "rtsps", "http", "https", "onvif")
"""Those of network cameras."""

_LINE_CAMERA_ROBOT = "lobula.drivers.sim.line_camera.robot:SimulatedRobot"
_ROVER = "lobula.drivers.sim.furnished.rover:SimulatedRover"
_BUILT_IN = {
    "camera": "lobula.drivers.cameras.webcam:Webcam",
    "khepera": "lobula.drivers.robots.khepera:Khepera",
    "epuck": "lobula.drivers.robots.epuck:EPuck",
    "lobula": "lobula.drivers.robots.home_built:HomeBuilt",
    "lobula-camera": "lobula.drivers.cameras.rover_camera:RoverCamera",
    "maestro": "lobula.drivers.robots.maestro:Maestro",
    "dynamixel": "lobula.drivers.robots.dynamixel:Dynamixel",
    "mavlink": "lobula.drivers.robots.mavlink_gimbal:MavlinkGimbal",
    "pitanq": "lobula.drivers.robots.pitanq:PiTanq",
    "ros2": "lobula.drivers.ros.devices:open_ros",
    "onvif": "lobula.drivers.onvif.camera:OnvifCamera",
    **dict.fromkeys(("rtsp", "rtsps"), "lobula.drivers.cameras.stream:Stream"),
    **dict.fromkeys(("http", "https"), "lobula.drivers.cameras.snapshots:open_web_camera"),
    FILE: "lobula.drivers.cameras.files:open_path",
}


def _driver_name(address: Address) -> str:
    if world := world_at(address):
        return f"lobula.drivers.sim.{world.driver}"
    if robot := simulated_robot(address):
        return _ROVER if BODIES[robot].sees_pictures else _LINE_CAMERA_ROBOT
    if address.protocol == SIM:
        raise address.error(f"this is not a known simulator. Use {', '.join(SIMULATORS)}.")
    if address.protocol in _BUILT_IN:
        return _BUILT_IN[address.protocol]
    plug_ins = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
    if address.protocol not in plug_ins:
        known = ", ".join(sorted({SIM, *_BUILT_IN, *plug_ins}))
        raise address.error(f"unknown protocol '{address.protocol}'. Known protocols: {known}.")
    return plug_ins[address.protocol]


def kernels_for(address: Address) -> str | None:
    """The module whose kernels the device runs on, for a caller that wants them compiled first."""
    if not simulated_robot(address):
        return None
    body_at(address)  # a bad option should not have to wait for the compiler
    return _driver_name(address).partition(":")[0]


def driver_for(address: Address) -> Callable[[Address], Device]:
    """Imports the driver, and opens nothing."""
    driver: Callable[[Address], Device] = pkgutil.resolve_name(_driver_name(address))
    return driver


def open_device(address: Address | str) -> Device:
    """Blocks until the device answers. Raises `LobulaError` with what to try."""
    if isinstance(address, str):
        address = Address.parse(address)
    return driver_for(address)(address)
