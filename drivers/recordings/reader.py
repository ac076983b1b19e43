"""A recording as a device. It needs no index, so one that a crash cut short opens too."""

import bisect
import contextlib
import io
import itertools
import json
import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.JointStates_pb2 import JointStates
from foxglove_schemas_protobuf.KeyValuePair_pb2 import KeyValuePair
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from lobula.drivers.device import STOP, Command, Description, Image, Playback, Reading, Sensor
from lobula.drivers.errors import DeviceError
from lobula.drivers.recordings.layout import CAMERA, COMMAND, METADATA, SENSORS, VERSION

_RECORD_HEAD, _CHUNK_HEAD = struct.Struct("<BQ"), struct.Struct("<3Q")
_MOST_CHUNK_BYTES = 512 * 1024 * 1024
_PICTURE_LIFETIME_NS = 500_000_000
_DAMAGE = (McapError, ZstdError, ValueError, struct.error, OverflowError)
_log = logging.getLogger(__name__)


class _ChunkPlace(NamedTuple):
    start_ns: int
    end_ns: int
    offset: int
    length: int


def _decoded(message: Message) -> Image | None:
    data = np.frombuffer(CompressedImage.FromString(message.data).data, np.uint8)
    if (pixels := cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)) is None:
        return None
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels)


class Recording(Playback):
    """Plays an MCAP file that Lobula wrote, one chunk at a time."""

    def __init__(self, path: Path) -> None:
        self._name = path.name
        try:
            with contextlib.ExitStack() as on_failure:
                self._file = on_failure.enter_context(path.open("rb"))
                self._chunks, self.facts = self._survey(path.stat().st_size)
                self.description = self._describe(self.facts)
                first = self._records(self._chunks[0]) if self._chunks else []
                self.topics = {each.id: each.topic for each in first if isinstance(each, Channel)}
                if not self.topics:
                    raise self._unreadable("it ends before its first reading")
                on_failure.pop_all()
        except OSError as error:
            raise self._unreadable(str(error.strerror)) from error
        self._start_ns = self._chunks[0].start_ns
        self.duration_s = (self._chunks[-1].end_ns - self._start_ns) / 1e9
        self.seek(0)

    def chunks(self) -> Iterator[list[McapRecord]]:
        """The records of each, as they are stored."""
        return map(self._records, self._chunks)

    def _unreadable(self, reason: str) -> DeviceError:
        return DeviceError(f"{self._name} cannot be played: {reason}.")

    def _survey(self, size: int) -> tuple[list[_ChunkPlace], dict[str, str]]:
        """Hop from record to record, as far as they are whole."""
        if self._file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise self._unreadable("it is not an MCAP file")
        chunks: list[_ChunkPlace] = []
        facts: dict[str, str] = {}
        while len(head := self._file.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
            (opcode, length), offset = _RECORD_HEAD.unpack(head), self._file.tell()
            if not opcode or offset + length > size or opcode == Opcode.DATA_END:
                break
            try:
                if opcode == Opcode.CHUNK:
                    chunk_head = self._file.read(_CHUNK_HEAD.size)
                    start_ns, end_ns, unpacked = _CHUNK_HEAD.unpack(chunk_head)
                    if max(unpacked, length) <= _MOST_CHUNK_BYTES:
                        chunks.append(_ChunkPlace(start_ns, end_ns, offset, length))
                elif opcode == Opcode.METADATA:
                    metadata = Metadata.read(ReadDataStream(io.BytesIO(self._file.read(length))))
                    facts = metadata.metadata if metadata.name == METADATA else facts
            except _DAMAGE:
                break
            self._file.seek(offset + length)
        return chunks, facts

    def _describe(self, texts: dict[str, str]) -> Description:
        try:
            facts = {key: json.loads(text) for key, text in texts.items()}
            if facts["version"] > VERSION:
                raise self._unreadable("it is from a newer Lobula")
            return Description(
                name=self._name,
                rate_hz=facts["rate_hz"],
                has_camera=facts["has_camera"],
                is_playback=True,
                sensors=tuple(Sensor(**sensor) for sensor in facts["sensors"]),
                top_speed_m_s=facts["top_speed_m_s"],
                speed_limit=facts.get("speed_limit"),
            )
        except (KeyError, TypeError, ValueError):
            raise self._unreadable("it was not recorded by Lobula") from None

    def _records(self, place: _ChunkPlace) -> list[McapRecord]:
        self._file.seek(place.offset)
        try:
            chunk = Chunk.read(ReadDataStream(io.BytesIO(self._file.read(place.length))))
            return breakup_chunk(chunk, validate_crc=True)
        except _DAMAGE:
            _log.warning("Skipped a damaged part of %s.", self._name)
            return []

    def _readings_from(self, wanted_ns: int) -> Iterator[Reading]:
        """One for each picture, or where there are none, for each set of sensor values."""
        wanted = bisect.bisect_left(self._chunks, wanted_ns, key=lambda each: each.end_ns)
        first = max(wanted - 1, 0)  # so that the first picture has its sensors
        records = itertools.chain.from_iterable(map(self._records, self._chunks[first:]))
        messages = (record for record in records if isinstance(record, Message))
        sensors: dict[str, float] = {}
        arriving: dict[str, float] = {}
        command = STOP
        pictured_ns = self._chunks[first].start_ns if self.description.has_camera else 0
        for time_ns, together in itertools.groupby(messages, lambda message: message.log_time):
            picture, has_state = None, False
            for message in together:
                topic = self.topics.get(message.channel_id, "")
                if topic == CAMERA:
                    picture, pictured_ns = message, time_ns
                elif topic.startswith(SENSORS):
                    pair = KeyValuePair.FromString(message.data)
                    arriving[pair.key] = float(pair.value)
                elif topic == COMMAND:
                    joints = JointStates.FromString(message.data).joints
                    command = Command(**{joint.name: joint.effort for joint in joints})
                    sensors, arriving, has_state = arriving, {}, True
            blind = time_ns - pictured_ns > _PICTURE_LIFETIME_NS
            if time_ns >= wanted_ns and (picture or (has_state and blind)):
                image = _decoded(picture) if picture else None
                yield Reading(image, sensors, command, (time_ns - self._start_ns) / 1e9)

    def read(self) -> Reading:
        try:
            return next(self._readings)
        except StopIteration:
            raise EOFError from None
        except OSError as error:
            raise self._unreadable(str(error.strerror)) from error

    def seek(self, time_s: float) -> None:
        self._readings = self._readings_from(self._start_ns + round(time_s * 1e9))

    def close(self) -> None:
        self._file.close()
