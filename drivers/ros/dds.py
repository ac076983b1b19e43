"""A ROS 2 domain as DDS shows it: who is there, and messages in and out as bytes."""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from lobula.drivers.errors import DeviceError, needing_extra
from lobula.drivers.ros.network import RosNetwork
from lobula.drivers.ros.topics import Endpoint, Topic, TopicGraph

with needing_extra("ros"):
    import cyclonedds.topic
    from cyclonedds import builtin
    from cyclonedds.core import DDSException, InstanceState, ReadCondition, SampleState, WaitSet
    from cyclonedds.domain import Domain, DomainParticipant
    from cyclonedds.internal import load_cyclonedds
    from cyclonedds.pub import DataWriter
    from cyclonedds.qos import Policy, Qos
    from cyclonedds.sub import DataReader

    from lobula.drivers.ros.dds_types import ROLL_KIND, dds_type, ros_kind

_LEAST_SEARCH_S = 1.25  # Fast DDS offers a newcomer its topics only once a second
_MOST_SEARCH_S, _SEARCH_STEP_S = 3.0, 0.02
_QUIET_S = 0.2
_TOPIC_PREFIX = "rt"
_ROLL_TOPIC = "ros_discovery_info"
_MOST_AT_ONCE = 256
_RELIABLE = Policy.Reliability.Reliable(max_blocking_time=0)
_LATCHED = Policy.Durability.TransientLocal
_NEWEST = Policy.History.KeepLast(1)
_PLAIN_CDR = Policy.DataRepresentation(use_cdrv0_representation=True)

# A process shares all that it knows of a domain among its participants, the dead included. Under
# a number of its own, each of ours starts afresh, so whoever it finds is there now.
_inner_domains = itertools.count(1)


def _delete(entity: Any) -> None:
    """With all that it holds. The library offers only its finalizer, which may run twice."""
    entity.__del__()


def _reading_qos(publishers: Sequence[Endpoint]) -> Any:
    """The most that all of them offer."""
    offered = [_RELIABLE, _LATCHED]
    if any(map(is_best_effort, publishers)):
        offered.remove(_RELIABLE)
    if any(each.qos[Policy.Durability] == Policy.Durability.Volatile for each in publishers):
        offered.remove(_LATCHED)
    return Qos(_NEWEST, *offered)


def _writing_qos(subscriptions: Sequence[Endpoint]) -> Any:
    """The most that any of them asks for."""
    policies = [_NEWEST, _RELIABLE, _PLAIN_CDR]
    if asked := [each.qos for each in subscriptions]:
        deadlines = (qos[Policy.Deadline] for qos in asked)
        leases = (qos[Policy.Liveliness] for qos in asked)
        policies.append(min(deadlines, key=lambda each: each.deadline))
        policies.append(min(leases, key=lambda each: each.lease_duration))
        if any(qos[Policy.Durability] == _LATCHED for qos in asked):
            policies.append(_LATCHED)
    return Qos(*policies)


def is_best_effort(endpoint: Endpoint) -> bool:
    return bool(endpoint.qos[Policy.Reliability] == Policy.Reliability.BestEffort)


class Publisher:
    """Reliable, so that it serves subscriptions of either kind. It keeps only the newest."""

    def __init__(self, writer: Any) -> None:
        self._writer = writer

    def publish(self, data: bytes) -> None:
        self._writer.write(self._writer.data_type.deserialize(data))

    @property
    def is_matched(self) -> bool:
        return bool(self._writer.get_matched_subscriptions())

    def is_acknowledged(self, patience_s: float) -> bool:
        """By every reliable subscription. The library's public method fails on a time-out."""
        return not self._writer._wait_for_acks(self._writer._ref, round(patience_s * 1e9))

    def close(self) -> None:
        _delete(self._writer)


class Subscription:
    """It keeps only the newest message."""

    def __init__(self, reader: Any, publishers: dict[int, Endpoint]) -> None:
        self._reader, self._publishers = reader, publishers
        self._waiting = WaitSet(reader.participant)
        self._waiting.attach(ReadCondition(reader, SampleState.Any))

    def wait(self, patience_s: float) -> None:
        """Until there is something to take."""
        self._waiting.wait(round(patience_s * 1e9))

    def take(self) -> list[tuple[UUID | None, bytes]]:
        """What has arrived, each with the program that sent it, if that is known yet."""
        taken = []
        for sample in self._reader.take(_MOST_AT_ONCE):
            if sample.sample_info.valid_data:
                sender = self._publishers.get(sample.sample_info.publication_handle)
                taken.append((sender.program if sender else None, sample.serialized))
        return taken

    def close(self) -> None:
        _delete(self._waiting)
        _delete(self._reader)


class Participant:
    """Making one announces it to the network. For one thread."""

    def __init__(self, network: RosNetwork) -> None:
        inner = next(_inner_domains)
        if "CYCLONEDDS_URI" not in os.environ:  # whoever sets that needs to see its complaints
            load_cyclonedds().dds_set_log_mask(0)  # or a cut link prints a line for each packet
        try:
            with network.confining_new_sockets():
                self._domain = Domain(inner, network.configuration())
                self._participant = DomainParticipant(inner)
        except (DDSException, UnicodeError) as error:
            where = f"the interface '{network.interface}'" if network.interface else "any network"
            raise DeviceError(
                f"ROS 2 cannot be spoken on {where}. Check that it is up, and check the option "
                "`peer` and the variable CYCLONEDDS_URI if you have set them."
            ) from error
        self.graph = TopicGraph()
        """Other programs' topics, as of the last `look`."""
        self._started_s = self.changed_s = time.monotonic()
        self._announcements = [
            (builtin.BuiltinDataReader(self._participant, topic), known)
            for topic, known in (
                (builtin.BuiltinTopicDcpsPublication, self.graph.publishers),
                (builtin.BuiltinTopicDcpsSubscription, self.graph.subscriptions),
            )
        ]
        self._topics: dict[tuple[str, str], Any] = {}

    def look(self) -> None:
        """Take note of who has come and gone."""
        for reader, known in self._announcements:
            while samples := reader.take(_MOST_AT_ONCE):
                for sample in samples:
                    key = sample.sample_info.instance_handle
                    if sample.sample_info.instance_state != InstanceState.Alive:
                        endpoint = known.pop(key, None)
                    elif endpoint := self._endpoint(sample):
                        known[key] = endpoint
                    if endpoint and endpoint.topic.name != _ROLL_TOPIC:
                        self.changed_s = time.monotonic()

    @property
    def is_settled(self) -> bool:
        """Whether all have had time to show their topics, and no more are turning up."""
        return time.monotonic() > max(self._started_s + _LEAST_SEARCH_S, self.changed_s + _QUIET_S)

    def search(self, is_done: Callable[[], bool]) -> None:
        """Look until `is_done`, or else for some seconds."""
        deadline_s = time.monotonic() + _MOST_SEARCH_S
        while time.monotonic() < deadline_s:
            self.look()
            if is_done():
                return
            time.sleep(_SEARCH_STEP_S)

    def publisher(self, topic: Topic) -> Publisher:
        qos = _writing_qos(list(self.graph.subscriptions_to(topic).values()))
        dds_topic = self._topic(_TOPIC_PREFIX + topic.name, topic.kind)
        return Publisher(DataWriter(self._participant, dds_topic, qos))

    def subscription(self, topic: Topic) -> Subscription:
        publishers = self.graph.publishers_of(topic)
        qos = _reading_qos(publishers) if publishers else Qos(_NEWEST, _RELIABLE)
        return self._subscribe(_TOPIC_PREFIX + topic.name, topic.kind, qos)

    def roll_call(self) -> Subscription:
        """Every ROS 2 program answers a new subscription to this topic with its list of nodes."""
        qos = Qos(Policy.History.KeepLast(_MOST_AT_ONCE), _RELIABLE, _LATCHED)
        return self._subscribe(_ROLL_TOPIC, ROLL_KIND, qos)

    def close(self) -> None:
        _delete(self._participant)
        _delete(self._domain)

    def _endpoint(self, sample: Any) -> Endpoint | None:
        """None for our own, for services, and for what is not ROS's."""
        name = sample.topic_name or ""
        if sample.participant_key == self._participant.guid:
            return None
        if name.startswith(f"{_TOPIC_PREFIX}/"):
            name = name.removeprefix(_TOPIC_PREFIX)
        elif name != _ROLL_TOPIC:
            return None
        return Endpoint(Topic(name, ros_kind(sample.type_name)), sample.participant_key, sample.qos)

    def _subscribe(self, name: str, kind: str, qos: Any) -> Subscription:
        reader = DataReader(self._participant, self._topic(name, kind), qos)
        return Subscription(reader, self.graph.publishers)

    def _topic(self, name: str, kind: str) -> Any:
        if (name, kind) not in self._topics:
            self._topics[name, kind] = cyclonedds.topic.Topic(
                self._participant, name, dds_type(kind)
            )
        return self._topics[name, kind]
