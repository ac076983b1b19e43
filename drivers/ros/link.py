"""What arrives from one robot's topics, and whether the robot is still there."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from lobula.drivers.errors import DeviceError
from lobula.drivers.ros.dds import Participant, Subscription
from lobula.drivers.ros.pulse import Pulse
from lobula.drivers.ros.topics import Topic, TopicRole


class Arrival(NamedTuple):
    """A message, and when it came on the monotonic clock."""

    time_s: float
    data: bytes


class RosLink:
    """Subscribes to all of the given topics but the drive."""

    def __init__(self, participant: Participant, topics: Mapping[TopicRole, Topic]) -> None:
        self.participant, self.topics, graph = participant, topics, participant.graph
        self.newest: dict[TopicRole, Arrival] = {}
        self._subscriptions: dict[TopicRole, Subscription] = {
            role: participant.subscription(topic)
            for role, topic in topics.items()
            if role is not TopicRole.DRIVE
        }
        self._roll: Subscription | None = None
        rolling = {each.program for each in graph.publishers_of(topics.get(TopicRole.ODOMETRY))}
        listeners = graph.subscriptions_to(topics.get(TopicRole.DRIVE))
        own = {key: each for key, each in listeners.items() if each.program in rolling}
        self.wheels = own or listeners
        """The subscriptions that move the robot, as far as they can be told from onlookers'."""
        programs = rolling | {each.program for each in self.wheels.values()}
        sensing = {each.program for topic in topics.values() for each in graph.publishers_of(topic)}
        self._programs = programs or sensing
        self.pulse = Pulse(self._programs, self._call_roll, time.monotonic())

    def wait_for(self, role: TopicRole, patience_s: float) -> None:
        self._subscriptions[role].wait(patience_s)

    def receive(self) -> None:
        """Take in what has arrived. Raises `DeviceError` once the robot is lost."""
        self.participant.look()
        now_s, graph = time.monotonic(), self.participant.graph
        for role, subscription in self._subscriptions.items():
            for program, data in subscription.take():
                self.newest[role] = Arrival(now_s, data)
                self.pulse.note(program, now_s)
        for program, _ in self._roll.take() if self._roll else ():
            self.pulse.note(program, now_s, is_answer=True)
        if not self.wheels.keys() <= graph.subscriptions.keys():
            raise DeviceError(
                f"The robot no longer listens to {self.topics[TopicRole.DRIVE].name}."
            )
        present = {e.program for e in (*graph.publishers.values(), *self.wheels.values())}
        if not self._programs <= present or self.pulse.is_lost(now_s):
            raise DeviceError("The robot does not answer. Check that it is on, and in range.")

    def close(self) -> None:
        for subscription in filter(None, (*self._subscriptions.values(), self._roll)):
            subscription.close()

    def _call_roll(self) -> None:
        if self._roll:
            self._roll.close()
        self._roll = self.participant.roll_call()
