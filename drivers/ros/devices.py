"""A ROS 2 robot, and its camera, which has a link of its own so that no stop waits for it."""

import contextlib
import logging
import time
from collections.abc import Mapping

from rosbags.serde import SerdeError

from lobula.drivers.address import Address
from lobula.drivers.arrivals import FIRST_SILENCE_S
from lobula.drivers.device import Actuator, Command, Description, Device, Reading
from lobula.drivers.errors import DeviceError, UnreadableImage
from lobula.drivers.ros.dds import Participant
from lobula.drivers.ros.drive import Drive, deliver_owed_stop
from lobula.drivers.ros.link import RosLink
from lobula.drivers.ros.messages import SENSORS, from_bytes, sensor_values
from lobula.drivers.ros.owed import OwedStop
from lobula.drivers.ros.settings import Settings
from lobula.drivers.ros.topics import NONE, Topic, TopicRole, choose

_RATE_HZ = 20.0
_SENSOR_LIFETIME_S = 2.0  # but for the battery's, which may be sent once a minute
_PICTURE_WAIT_S = 0.05
_MOST_BAD_PICTURES = 5
_log = logging.getLogger(__name__)


def open_ros(address: Address) -> Device:
    """Takes over a second where there is a drive, and otherwise three."""
    settings = Settings.of(address)
    with contextlib.ExitStack() as unless_open:
        participant = unless_open.enter_context(contextlib.closing(Participant(settings.network)))
        deliver_owed_stop(participant, OwedStop(settings))
        topics = _find_topics(participant, settings)
        _log.info("%s: %s.", address, ", ".join(f"{role} {topics[role].name}" for role in topics))
        kind = RosCamera if topics.keys() == {TopicRole.CAMERA} else RosRobot
        device = kind(participant, settings, topics)
        unless_open.pop_all()
    return device


def _topics_so_far(participant: Participant, settings: Settings) -> dict[TopicRole, Topic]:
    try:
        return choose(participant.graph, settings.namespace, settings.names)
    except DeviceError:
        return {}


def _find_topics(participant: Participant, settings: Settings) -> dict[TopicRole, Topic]:
    def is_done() -> bool:
        if not (participant.is_settled or settings.names.keys() == set(TopicRole)):
            return False
        topics = _topics_so_far(participant, settings)
        return (
            bool(topics)
            if settings.names.get(TopicRole.DRIVE) == NONE
            else TopicRole.DRIVE in topics
        )

    participant.search(is_done)
    graph, domain = participant.graph, settings.network.domain
    if not (graph.publishers or graph.subscriptions):
        raise DeviceError(
            f"No ROS 2 program answers in domain {domain}. Check the robot's ROS_DOMAIN_ID, and "
            "that it is on this network, or add ?interface=NAME or ?peer=HOST."
        )
    if topics := choose(graph, settings.namespace, settings.names):
        return topics
    others = ", ".join(f"ros2://{domain}{namespace}" for namespace in graph.robots()) or NONE
    raise DeviceError(
        f"ros2://{settings.place} has no drive, camera or sensor. Robots in its domain: {others}."
    )


class _RosDevice(Device):
    def __init__(
        self, participant: Participant, settings: Settings, topics: Mapping[TopicRole, Topic]
    ) -> None:
        self._participant, self._settings, self._topics = participant, settings, topics
        self._surveyed_s = participant.changed_s

    def _check_for_new_topics(self) -> None:
        """A robot's programs start one by one, but a description holds until the link closes."""
        changed_s = self._participant.changed_s
        if changed_s != self._surveyed_s and self._participant.is_settled:
            self._surveyed_s = changed_s
            for role, topic in _topics_so_far(self._participant, self._settings).items():
                if role not in self._topics:
                    raise DeviceError(f"The robot now offers {topic.name}, so it is opened again.")

    def close(self) -> None:
        self._participant.close()


class RosRobot(_RosDevice):
    """The drive and the sensors."""

    def __init__(
        self, participant: Participant, settings: Settings, topics: Mapping[TopicRole, Topic]
    ) -> None:
        super().__init__(participant, settings, topics)
        self._link = RosLink(
            participant, {r: t for r, t in topics.items() if r is not TopicRole.CAMERA}
        )
        self._drive = Drive(self._link, OwedStop(settings)) if TopicRole.DRIVE in topics else None
        camera = topics.get(TopicRole.CAMERA)
        self.description = Description(
            name=f"ROS 2 robot {settings.place}",
            rate_hz=_RATE_HZ,
            actuators=frozenset({Actuator.DRIVE} if self._drive else ()),
            sensors=tuple(sensor for role in topics for sensor in SENSORS.get(role, ())),
            top_speed_m_s=settings.chassis.top_speed_m_s if self._drive else None,
            has_watchdog=settings.has_watchdog,
            camera_address=settings.camera_address(camera) if camera else "",
            wheel_base_m=settings.chassis.wheel_base_m if self._drive else None,
            turns_on_the_spot=not settings.chassis.turning_radius_m,
        )

    def write(self, command: Command) -> None:
        if not self._drive:
            return
        if any(velocity := self._settings.chassis.velocity(command)):
            self._drive.check()
            self.before_sending()
            self._drive.move(*velocity)
        elif self._drive.is_moving:
            self._drive.stop()

    def read(self) -> Reading:
        if self._drive:
            self._drive.check()
        else:
            self._link.receive()
        if not (self._drive and self._drive.is_moving):
            self._check_for_new_topics()
        sensors: dict[str, float] = {}
        for role, arrival in self._link.newest.items():
            if role is TopicRole.BATTERY or time.monotonic() - arrival.time_s < _SENSOR_LIFETIME_S:
                kind = self._topics[role].kind
                with contextlib.suppress(SerdeError):
                    sensors |= sensor_values(kind, from_bytes(kind, arrival.data))
        return Reading(None, sensors)


class RosCamera(_RosDevice):
    """One topic of raw or compressed pictures."""

    def __init__(
        self, participant: Participant, settings: Settings, topics: Mapping[TopicRole, Topic]
    ) -> None:
        from lobula.drivers.ros.pictures import picture_in  # a guardian has no use for OpenCV

        super().__init__(participant, settings, topics)
        self._link, self._topic = RosLink(participant, topics), topics[TopicRole.CAMERA]
        self._picture_in = picture_in
        self.description = Description(f"ROS 2 camera {self._topic.name}", None, has_camera=True)

    def read(self) -> Reading:
        for _ in range(_MOST_BAD_PICTURES):
            try:
                return Reading(self._picture_in(from_bytes(self._topic.kind, self._next())))
            except (UnreadableImage, SerdeError) as error:
                problem = str(error).rstrip(".")
        raise DeviceError(f"On {self._topic.name}, {problem}. Choose another with ?camera=TOPIC.")

    def _next(self) -> bytes:
        deadline_s = time.monotonic() + FIRST_SILENCE_S
        while time.monotonic() < deadline_s:
            self.attend()
            self._link.wait_for(TopicRole.CAMERA, _PICTURE_WAIT_S)
            self._link.receive()
            self._check_for_new_topics()
            if arrival := self._link.newest.pop(TopicRole.CAMERA, None):
                return arrival.data
        raise DeviceError(
            f"No picture comes on {self._topic.name}. Over Wi-Fi, choose a compressed topic."
        )
