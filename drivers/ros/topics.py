"""Which of the topics in a domain, or in a bag, are a robot's drive, camera and sensors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID

from lobula.drivers.errors import DeviceError

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
COMPRESSED_IMAGE, IMAGE = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image"
ODOMETRY, BATTERY_STATE = "nav_msgs/msg/Odometry", "sensor_msgs/msg/BatteryState"
LASER_SCAN, RANGE_FINDER = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Range"
NONE = "none"

_USUAL_DRIVE = "cmd_vel"
_NOT_WHAT_IS_AHEAD = ("depth", "disparity", "cliff", "rear", "back")


class TopicRole(StrEnum):
    """What a topic is used for. The value is the option that names the topic."""

    DRIVE = "drive"
    CAMERA = "camera"
    ODOMETRY = "odometry"
    RANGE = "range"
    BATTERY = "battery"


KINDS = {
    TopicRole.DRIVE: (TWIST, TWIST_STAMPED),
    TopicRole.CAMERA: (COMPRESSED_IMAGE, IMAGE),
    TopicRole.ODOMETRY: (ODOMETRY,),
    TopicRole.RANGE: (LASER_SCAN, RANGE_FINDER),
    TopicRole.BATTERY: (BATTERY_STATE,),
}


class Topic(NamedTuple):
    """A name, and the type of its messages, as in `geometry_msgs/msg/Twist`."""

    name: str
    kind: str

    @property
    def namespace(self) -> str:
        return self.name.rpartition("/")[0]

    def is_within(self, namespace: str) -> bool:
        """The root namespace is the empty text."""
        return self.name.startswith(f"{namespace}/")


class Endpoint(NamedTuple):
    """One program's publisher or subscription."""

    topic: Topic
    program: UUID
    """Its DDS participant. ROS gives each process one."""
    qos: Any = None


@dataclass
class TopicGraph:
    """Who publishes and subscribes to what, each under a key of its own."""

    publishers: dict[int, Endpoint] = field(default_factory=dict)
    subscriptions: dict[int, Endpoint] = field(default_factory=dict)

    def publishers_of(self, topic: Topic | None) -> list[Endpoint]:
        return [each for each in self.publishers.values() if each.topic == topic]

    def subscriptions_to(self, topic: Topic | None) -> dict[int, Endpoint]:
        return {key: each for key, each in self.subscriptions.items() if each.topic == topic}

    def offered(self, role: TopicRole) -> set[Topic]:
        """Of any type: those listened to for a drive, and those published for the rest."""
        endpoints = self.subscriptions if role is TopicRole.DRIVE else self.publishers
        return {each.topic for each in endpoints.values()}

    def drives(self) -> list[Topic]:
        """Arms take twists too, so a drive must be named as one, or come with odometry."""
        rolling = {each.program for each in self.publishers.values() if each.topic.kind == ODOMETRY}
        twists = (e for e in self.subscriptions.values() if e.topic.kind in KINDS[TopicRole.DRIVE])
        # Of two types on one topic, the one that the wheels' own program takes comes first.
        ranked = sorted(twists, key=lambda each: (each.program not in rolling, each.topic))
        found: dict[str, Topic] = {}
        for each in ranked:
            if _USUAL_DRIVE in each.topic.name or each.program in rolling:
                found.setdefault(each.topic.name, each.topic)
        return sorted(found.values())

    def robots(self) -> list[str]:
        """The namespaces with a `cmd_vel`, but for those of ros2_control's controllers."""
        usual = (each for each in self.drives() if each.name == _usual_drive(each.namespace))
        return [each.namespace for each in usual if "_cont" not in each.namespace]


def _usual_drive(namespace: str) -> str:
    return f"{namespace}/{_USUAL_DRIVE}"


def likeliest(topics: Iterable[Topic]) -> Topic | None:
    """The one that looks ahead and has the plainest name. Compressed pictures spare the link."""

    def rank(topic: Topic) -> tuple[object, ...]:
        name = topic.name.lower()
        is_aside = any(word in name for word in _NOT_WHAT_IS_AHEAD)
        return is_aside, "Compressed" not in topic.kind, "front" not in name, name.count("/"), topic

    return min(topics, key=rank, default=None)


def listed(topics: Iterable[Topic]) -> str:
    return ", ".join(sorted({topic.name for topic in topics})) or NONE


def named(role: TopicRole, name: str, offered: set[Topic], kinds: tuple[str, ...]) -> Topic:
    """Raises `DeviceError` if it is not on offer, or is of none of those types."""
    there = sorted(topic for topic in offered if topic.name == name)
    if suitable := [topic for topic in there if topic.kind in kinds]:
        return suitable[0]
    if there:
        wanted = " or ".join(KINDS[role])
        raise DeviceError(f"{name} carries {there[0].kind}, but the {role} needs {wanted}.")
    absence = "listens to" if role is TopicRole.DRIVE else "publishes"
    others = listed(topic for topic in offered if topic.kind in kinds)
    raise DeviceError(f"Nothing {absence} {name}. Topics that could be the {role}: {others}.")


def choose(
    graph: TopicGraph, namespace: str, names: Mapping[TopicRole, str]
) -> dict[TopicRole, Topic]:
    """`names` are the user's, in full, or `NONE`. Raises `DeviceError` with what to choose from."""
    chosen: dict[TopicRole, Topic] = {}
    for role in TopicRole:
        if (name := names.get(role)) == NONE:
            continue
        topic: Topic | None
        if role is TopicRole.DRIVE:
            topic = _drive(graph, namespace, name)
        elif name:
            topic = named(role, name, graph.offered(role), KINDS[role])
        else:
            topic = _sense(graph, role, namespace, chosen.get(TopicRole.DRIVE))
        if topic:
            chosen[role] = topic
    return chosen


def _drive(graph: TopicGraph, namespace: str, name: str | None) -> Topic | None:
    """It never guesses among several, since the wrong robot might move."""
    offered = graph.offered(TopicRole.DRIVE)
    drives = [topic for topic in graph.drives() if topic.is_within(namespace)]
    usual = _usual_drive(namespace)
    if name or any(topic.name == usual for topic in offered):
        topic = named(TopicRole.DRIVE, name or usual, offered, KINDS[TopicRole.DRIVE])
        return next((each for each in drives if each.name == topic.name), topic)
    for topic in drives:
        is_main = topic.name == _usual_drive(topic.namespace)
        if len(drives) == 1 or (is_main and all(e.is_within(topic.namespace) for e in drives)):
            return topic
    twists = [e for e in offered if e.kind in KINDS[TopicRole.DRIVE] and e.is_within(namespace)]
    if twists:
        raise DeviceError(
            f"It is not clear which topic drives the robot: {listed(twists)}. "
            "Add the robot's namespace to the address, or ?drive=TOPIC, or ?drive=none."
        )
    return None


def _sense(graph: TopicGraph, role: TopicRole, namespace: str, drive: Topic | None) -> Topic | None:
    """Another robot's sensors are never taken for this one's."""
    own = drive.name if drive else f"{namespace}/"
    others = [
        other
        for other in graph.robots()
        if not own.startswith(f"{other}/") and (drive or len(graph.robots()) > 1)
    ]
    return likeliest(
        topic
        for topic in graph.offered(role)
        if topic.kind in KINDS[role]
        and topic.is_within(namespace)
        and not any(map(topic.is_within, others))
    )
