"""What is plugged in or in range. Nothing here opens a port or a camera."""

import sys
from dataclasses import dataclass
from pathlib import Path

from serial.tools import list_ports

from lobula.drivers.links import bluetooth

PROTOCOLS = {
    "khepera": "Khepera",
    "epuck": "e-puck",
    "lobula": "Home-built (Lobula protocol)",
    "maestro": "Maestro gimbal",
    "dynamixel": "Dynamixel gimbal",
    "mavlink": "MAVLink gimbal",
}
VIDEO_CLASS = Path("/sys/class/video4linux")

_EPUCK2_USB = (0x0483, 0x5740)
_ARDUINO_VENDORS = (0x2341, 0x2A03)


@dataclass(frozen=True)
class Found:
    """A port, a camera or a robot that could be connected."""

    kind: str
    """`serial`, `bluetooth`, `camera`, `tcp`, `onvif` or `ros2`."""
    name: str
    target: str
    protocol: str = ""
    """Where the name or the USB identity gives it away."""

    def address(self, protocol: str = "") -> str:
        if self.kind in ("camera", "onvif", "ros2"):
            return f"{self.kind}://{self.target}"
        address = f"{protocol or self.protocol or 'PROTOCOL'}+{self.kind}://{self.target}"
        if self.kind == "bluetooth" and self.name.lower().startswith("e-puck2"):
            return f"{address}?channel=2"
        return address


def _protocol_by_name(name: str) -> str:
    return next((each for each in PROTOCOLS if each in name.lower().replace("-", "")), "")


def serial_ports() -> list[Found]:
    found = []
    for port in sorted(list_ports.comports()):
        name = port.name if port.description == "n/a" else port.description
        protocol = _protocol_by_name(name)
        if (port.vid, port.pid) == _EPUCK2_USB:
            protocol = "epuck"
        elif port.vid in _ARDUINO_VENDORS:
            protocol = "lobula"
        found.append(Found("serial", name, port.device, protocol))
    return found


def cameras() -> list[Found]:
    if sys.platform != "linux":
        from cv2_enumerate_cameras import enumerate_cameras

        from lobula.drivers.cameras.webcam import BACKEND

        return [Found("camera", each.name, str(each.index)) for each in enumerate_cameras(BACKEND)]
    found = []
    for node in VIDEO_CLASS.glob("video*"):
        try:
            name, index = ((node / part).read_text(errors="replace") for part in ("name", "index"))
        except OSError:
            continue  # unplugged meanwhile
        if index.strip() == "0":  # a camera's other nodes carry its metadata
            found.append(Found("camera", name.strip(), node.name.removeprefix("video")))
    return sorted(found, key=lambda camera: int(camera.target))


def bluetooth_devices() -> list[Found]:
    """Blocks for about 8 s. Raises `DeviceError` with what to do instead."""
    return [
        Found("bluetooth", name, mac, _protocol_by_name(name)) for mac, name in bluetooth.nearby()
    ]


def onvif_cameras() -> list[Found]:
    """Only on request, since it calls out on the network. Blocks for 3 s."""
    from lobula.drivers.onvif.search import search

    return [Found("onvif", name, place, "onvif") for place, name in search().items()]


def ros_robots(domain: int) -> list[Found]:
    """Only on request, since it calls out on the network. Blocks for 3 s. Raises `LobulaError`."""
    from lobula.drivers.ros.search import search

    return [Found("ros2", name, target, "ros2") for target, name in search(domain).items()]


def raspberry_pi_rovers() -> list[Found]:
    """Only on request, since it calls out on the network. Blocks for 2 s."""
    from lobula.drivers.links.calling import own_addresses
    from lobula.drivers.robots.rover_search import search

    return [Found("tcp", name, place, "lobula") for place, name in search(own_addresses()).items()]
