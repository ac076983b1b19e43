"""Driving by twists, and stops that are known to have arrived."""

import time
from contextlib import ExitStack, closing

from lobula.drivers.errors import DeviceError
from lobula.drivers.ros import messages
from lobula.drivers.ros.dds import Participant, Publisher, is_best_effort
from lobula.drivers.ros.link import RosLink
from lobula.drivers.ros.owed import OwedStop
from lobula.drivers.ros.pulse import ANSWER_S
from lobula.drivers.ros.topics import TWIST_STAMPED, Topic, TopicRole

_STOP_PATIENCE_S = 0.7
_STEP_S = 0.01
_BLIND_REPEATS = 5


def _twist(topic: Topic, forward_m_s: float, left_rad_s: float, time_ns: int) -> bytes:
    message = messages.new_twist(forward_m_s, left_rad_s)
    if topic.kind == TWIST_STAMPED:
        header = messages.new_header(time_ns, "base_link")
        message = messages.new_message(TWIST_STAMPED, header=header, twist=message)
    return messages.to_bytes(message)


class Drive:
    """It is silent except while it moves the robot, and for the stop that follows."""

    def __init__(self, link: RosLink, owed: OwedStop) -> None:
        self._link, self._owed, self._topic = link, owed, link.topics[TopicRole.DRIVE]
        self._publisher = link.participant.publisher(self._topic)
        if not self._publisher.is_matched:
            raise DeviceError(
                f"The robot listens to {self._topic.name} with a QoS that Lobula cannot offer."
            )
        self.is_moving = False
        self._listeners = link.participant.graph.subscriptions_to(self._topic)
        self._doubted_s: float | None = None

    def check(self) -> None:
        """Receive, and raise `DeviceError` if the robot is lost or has restarted.

        A new listener is an onlooker if the robot's own programs are heard from after it came.
        """
        self._link.receive()
        now_s, pulse = time.monotonic(), self._link.pulse
        listeners = self._link.participant.graph.subscriptions_to(self._topic)
        if listeners.keys() - self._listeners.keys():
            self._doubted_s = now_s
            pulse.ask(now_s)
        self._listeners = listeners
        if self._doubted_s is None or pulse.all_heard_since(self._doubted_s):
            self._doubted_s = None
        elif now_s - self._doubted_s > ANSWER_S:
            raise DeviceError("The robot seems to have restarted.")

    def move(self, forward_m_s: float, left_rad_s: float) -> None:
        """After a `check`. A robot that may be restarting is told to stand still instead.

        DDS would hand the last unacknowledged command to whoever takes its place.
        """
        if self._doubted_s is None and not self._link.pulse.is_overdue(time.monotonic()):
            self._owed.note(self._link.topics)
            self.is_moving = True
            self._publish(forward_m_s, left_rad_s)
        elif self.is_moving:
            self._publish(0.0, 0.0)

    def stop(self) -> None:
        """Send it at once, then wait until it has arrived, or raise `DeviceError`."""
        deadline_s = time.monotonic() + _STOP_PATIENCE_S
        # Twice, since a subscription that has only just found us acknowledges what it has missed.
        for _ in range(2):
            self._publish(0.0, 0.0)
            while not self._publisher.is_acknowledged(_STEP_S):
                self._keep_waiting(deadline_s)
        if any(map(is_best_effort, self._link.wheels.values())):
            self._repeat_stop(deadline_s)
        self._link.receive()  # with nobody left to listen, all counts as acknowledged
        self.is_moving = False
        self._owed.settle()

    def close(self) -> None:
        self._publisher.close()

    def _repeat_stop(self, deadline_s: float) -> None:
        """It will not be acknowledged, so a sign of life among the repeats has to do."""
        self._link.receive()
        pulse, started_s, repeats = self._link.pulse, time.monotonic(), 0
        pulse.ask(started_s)
        while repeats < _BLIND_REPEATS or (
            pulse.is_prompt and not pulse.all_heard_since(started_s)
        ):
            time.sleep(_STEP_S)
            self._publish(0.0, 0.0)
            self._keep_waiting(deadline_s)
            repeats += 1

    def _keep_waiting(self, deadline_s: float) -> None:
        self._link.receive()
        if time.monotonic() > deadline_s:
            raise DeviceError(f"The robot did not confirm the stop on {self._topic.name}.")

    def _publish(self, forward_m_s: float, left_rad_s: float) -> None:
        self._publisher.publish(
            _twist(self._topic, forward_m_s, left_rad_s, self._robots_time_ns())
        )

    def _robots_time_ns(self) -> int:
        """A robot drops commands that look old, and its clock may be simulated or unset."""
        arrival = self._link.newest.get(TopicRole.ODOMETRY)
        if arrival and self._topic.kind == TWIST_STAMPED:
            stamp = messages.stamp_ns(arrival.data)
            if stamp:
                return stamp + round((time.monotonic() - arrival.time_s) * 1e9)
        return time.time_ns()


def deliver_owed_stop(participant: Participant, owed: OwedStop) -> None:
    """If there is one. Raises `DeviceError` if it cannot be known to have arrived."""
    if not (topics := owed.topics()):
        return
    topic, graph = topics[TopicRole.DRIVE], participant.graph
    early: list[Publisher] = []

    def is_there() -> bool:
        """The first stops go out during the search, to whoever has been found."""
        if not graph.subscriptions_to(topic):
            return False
        if not early:
            early.append(opened.enter_context(closing(participant.publisher(topic))))
        early[0].publish(_twist(topic, 0.0, 0.0, time.time_ns()))
        return TopicRole.ODOMETRY not in topics or bool(
            graph.publishers_of(topics[TopicRole.ODOMETRY])
        )

    with ExitStack() as opened:
        participant.search(lambda: is_there() and participant.is_settled)
        if not is_there():
            raise DeviceError(
                f"The robot that was left driving on {topic.name} does not answer. "
                "To open another in its place, name that one's topic with ?drive=TOPIC."
            )
        link = opened.enter_context(closing(RosLink(participant, topics)))
        drive = opened.enter_context(closing(Drive(link, owed)))
        if TopicRole.ODOMETRY in topics:
            link.wait_for(TopicRole.ODOMETRY, ANSWER_S)  # for the robot's clock
            link.receive()
        drive.stop()
