"""The files that other programs keep messages in, behind one interface."""

import base64
import importlib
import json
import logging
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import apsw
from google.protobuf.message import DecodeError
from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from lobula.drivers.recordings.mcap_file import McapFile, unplayable
from lobula.drivers.ros.messages import from_bytes, standard_types
from lobula.drivers.ros.topics import Topic

BAD_MESSAGE = (SerdeError, TypesysError, DecodeError, ValueError, KeyError, TypeError)
"""What `Entry.decode` may raise."""

_BAD_BAG = (rosbag1.ReaderError, rosbag2.ReaderError, apsw.Error, struct.error, ValueError)
_log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A stored message, which costs little until it is decoded."""

    topic: Topic
    time_ns: int
    decode: Callable[[], Any]


class BagFile(ABC):
    """The constructor raises `DeviceError`. Types are named as in ROS 2."""

    topics: set[Topic]
    """Those with messages."""
    end_ns: int

    @abstractmethod
    def entries(self, topics: Collection[Topic], from_ns: int) -> Iterator[Entry]:
        """In the order of their times. Damaged parts are logged and left out."""

    @abstractmethod
    def close(self) -> None: ...


def _ros2_name(kind: str) -> str:
    """ROS 1 has `sensor_msgs/Image`, and Foxglove has `foxglove.RawImage`."""
    package, _, name = kind.replace("foxglove.", "foxglove_msgs/").partition("/")
    return f"{package}/msg/{name}" if name and "/" not in name else kind


def _ros_decoder(is_ros1: bool, kind: str, definition: str) -> Callable[[bytes], Any]:
    """Standard types go by the standard, since older bags hold no definitions."""
    types = standard_types(Stores.ROS1_NOETIC) if is_ros1 else standard_types()
    if kind not in types.types:
        types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
        types.register({kind: get_types_from_msg(definition, kind)[kind]})
    elif not is_ros1:
        return partial(from_bytes, kind)
    return partial(types.deserialize_ros1 if is_ros1 else types.deserialize_cdr, typename=kind)


def _from_json(data: bytes) -> Any:
    fields = json.loads(data)
    return SimpleNamespace(**fields | {"data": base64.b64decode(fields["data"])})


def _decoder(encoding: str, kind: str, definition: str) -> Callable[[bytes], Any]:
    if encoding == "json":
        return _from_json
    if encoding == "protobuf":
        name = kind.rpartition("/")[2]
        module = importlib.import_module(f"foxglove_schemas_protobuf.{name}_pb2")
        decoder: Callable[[bytes], Any] = getattr(module, name).FromString
        return decoder
    if encoding not in ("cdr", "ros1"):
        raise ValueError(f"messages in {encoding} cannot be read")
    return _ros_decoder(encoding == "ros1", kind, definition)


class _Decoding:
    """One topic's. Its decoder is made on first use, so that a failure is that of a message."""

    def __init__(self, topic: Topic, encoding: str, definition: str) -> None:
        self._topic, self._encoding, self._definition = topic, encoding, definition
        self._decoder: Callable[[bytes], Any] | None = None

    def entry(self, time_ns: int, data: bytes) -> Entry:
        return Entry(self._topic, time_ns, partial(self._decode, data))

    def _decode(self, data: bytes) -> Any:
        if not self._decoder:
            self._decoder = _decoder(self._encoding, self._topic.kind, self._definition)
        return self._decoder(data)


class McapBagFile(BagFile):
    """From ROS 1, ROS 2 or Foxglove. It takes over the open file."""

    def __init__(self, file: McapFile) -> None:
        self._file, self.end_ns = file, file.end_ns
        self._topics = {
            channel.id: Topic(channel.topic, _ros2_name(file.schema_name(channel)))
            for channel in file.channels_in_use
        }
        self.topics = set(self._topics.values())

    def entries(self, topics: Collection[Topic], from_ns: int) -> Iterator[Entry]:
        decodings = {}
        for key, topic in self._topics.items():
            if topic in topics:
                channel = self._file.channels[key]
                definition = self._file.schemas[channel.schema_id].data.decode(errors="replace")
                decodings[key] = _Decoding(topic, channel.message_encoding, definition)
        for message in self._file.messages(from_ns):
            if decoding := decodings.get(message.channel_id):
                yield decoding.entry(message.log_time, message.data)

    def close(self) -> None:
        self._file.close()


class RosBagFile(BagFile):
    """ROS 1's `.bag`, ROS 2's `.db3`, or the folder of a compressed ROS 2 bag."""

    def __init__(self, path: Path) -> None:
        self._name, self._encoding = path.name, "ros1" if path.suffix.lower() == ".bag" else "cdr"
        self._reader: Any
        try:
            self._reader = (
                rosbag1.Reader(path) if self._encoding == "ros1" else rosbag2.Reader(path)
            )
            self._reader.open()
        except _BAD_BAG as error:
            raise unplayable(path.name, " ".join(str(error).split()).rstrip(".")) from error
        self._connections = [each for each in self._reader.connections if each.msgcount]
        self.topics = {Topic(each.topic, each.msgtype) for each in self._connections}
        self.end_ns = self._reader.end_time

    def entries(self, topics: Collection[Topic], from_ns: int) -> Iterator[Entry]:
        wanted = [each for each in self._connections if (each.topic, each.msgtype) in topics]
        decodings = {
            each.id: _Decoding(Topic(each.topic, each.msgtype), self._encoding, each.msgdef.data)
            for each in wanted
        }
        try:
            for each, time_ns, data in self._reader.messages(wanted, from_ns) if wanted else ():
                yield decodings[each.id].entry(time_ns, data)
        except (*_BAD_BAG, RuntimeError):
            _log.warning("Skipped the rest of %s, which is damaged.", self._name)

    def close(self) -> None:
        self._reader.close()
