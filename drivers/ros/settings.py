"""What a `ros2://` address asks for."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from lobula.drivers.address import Address
from lobula.drivers.device import Command
from lobula.drivers.ros.network import MOST_DOMAIN, RosNetwork
from lobula.drivers.ros.topics import NONE, Topic, TopicRole

_TARGET = re.compile(r"(?P<domain>\d{1,3})(?P<namespace>(/[A-Za-z_]\w*)*)/?", re.ASCII)
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_OPTIONS = (
    *TopicRole,
    "speed",
    "turn",
    "steering",
    "radius",
    "watchdog",
    "interface",
    "peer",
    "only",
)


@dataclass(frozen=True)
class Chassis:
    """How the robot moves. ROS does not tell, so the defaults suit a small indoor robot."""

    top_speed_m_s: float = 0.5
    top_turn_deg_s: float = 120.0
    turning_radius_m: float = 0.0
    """A car's least. With 0, it turns on the spot."""

    @property
    def wheel_base_m(self) -> float | None:
        """That of a rover which would turn as it does. A car has none."""
        if self.turning_radius_m:
            return None
        return 2 * self.top_speed_m_s / math.radians(self.top_turn_deg_s)

    def velocity(self, command: Command) -> tuple[float, float]:
        """Forward in m/s, and to the left in rad/s."""
        forward_m_s = (command.left + command.right) / 2 * self.top_speed_m_s
        left_rad_s = (command.right - command.left) / 2 * math.radians(self.top_turn_deg_s)
        if self.turning_radius_m:
            most_rad_s = abs(forward_m_s) / self.turning_radius_m
            left_rad_s = min(max(left_rad_s, -most_rad_s), most_rad_s)
        return forward_m_s, left_rad_s


@dataclass(frozen=True)
class Settings:
    """An address, checked."""

    network: RosNetwork
    namespace: str
    """As in `/rover`, or empty."""
    names: Mapping[TopicRole, str]
    """The topics that the user chose, in full, or `NONE`."""
    chassis: Chassis
    has_watchdog: bool

    @classmethod
    def of(cls, address: Address) -> "Settings":
        address.allow(*_OPTIONS)
        target = _TARGET.fullmatch(address.target)
        if not target or int(target["domain"]) > MOST_DOMAIN:
            raise address.error(
                f"give the robot's ROS_DOMAIN_ID, from 0 to {MOST_DOMAIN}, and then any namespace, "
                "as in ros2://0 or ros2://30/rover."
            )
        options, namespace = address.options, target["namespace"]
        names = {
            role: _topic_name(address, role, namespace) for role in TopicRole if role in options
        }
        if "only" in options and address.choice("only", TopicRole.CAMERA):
            names |= {role: NONE for role in TopicRole if role is not TopicRole.CAMERA}
        is_car = address.choice("steering", "differential", "car") == "car"
        if "radius" in options and not is_car:
            raise address.error("option 'radius' is for steering=car.")
        return cls(
            RosNetwork(
                int(target["domain"]), options.get("interface", ""), options.get("peer", "")
            ),
            namespace,
            names,
            Chassis(
                _number(address, "speed", "m/s", 0.01, 20, Chassis.top_speed_m_s),
                _number(address, "turn", "degrees a second", 1, 1000, Chassis.top_turn_deg_s),
                _number(address, "radius", "m", 0.05, 50, 0.5) if is_car else 0.0,
            ),
            address.choice("watchdog", "no", "yes") == "yes",
        )

    @property
    def place(self) -> str:
        return f"{self.network.domain}{self.namespace}"

    def camera_address(self, topic: Topic) -> str:
        network = self.network
        options = {"only": "camera", "camera": topic.name}
        options |= {"interface": network.interface, "peer": network.peer}
        given = {name: value for name, value in options.items() if value}
        return f"ros2://{self.place}?{urlencode(given, safe='/:', quote_via=quote)}"


def _topic_name(address: Address, role: TopicRole, namespace: str) -> str:
    if not _TOPIC.fullmatch(name := address.options[role]):
        raise address.error(f"option '{role}' must be a topic's name, or {NONE}, but is '{name}'.")
    return name if name == NONE or name.startswith("/") else f"{namespace}/{name}"


def _number(
    address: Address, option: str, unit: str, low: float, high: float, default: float
) -> float:
    try:
        value = float(address.options.get(option, default))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise address.error(f"option '{option}' must be from {low} to {high}, in {unit}.")
    return value
