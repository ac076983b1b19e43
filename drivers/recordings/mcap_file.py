"""Any MCAP file. It needs no index, so one that a crash cut short opens too."""

import contextlib
import functools
import heapq
import io
import itertools
import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata, Schema, Statistics
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from lobula.drivers.device import Reading
from lobula.drivers.errors import DeviceError

_RECORD_HEAD, _CHUNK_HEAD, _MESSAGE_HEAD = map(struct.Struct, ("<BQ", "<3Q", "<6xQ"))
_MOST_CHUNK_BYTES = 512 * 1024 * 1024
_LOOSE_PART_BYTES = 1024 * 1024
_DECLARATIONS: dict[int, Any] = {
    Opcode.SCHEMA: Schema,
    Opcode.CHANNEL: Channel,
    Opcode.METADATA: Metadata,
    Opcode.STATISTICS: Statistics,
}
# lz4 raises `RuntimeError`.
_DAMAGE = (McapError, ZstdError, RuntimeError, ValueError, struct.error, OverflowError)
_log = logging.getLogger(__name__)


def unplayable(name: str, reason: object) -> DeviceError:
    return DeviceError(f"{name} cannot be played: {reason}.")


def next_reading(readings: Iterator[Reading], name: str) -> Reading:
    """Ends and fails as `Playback.read` does."""
    try:
        return next(readings)
    except StopIteration:
        raise EOFError from None
    except OSError as error:
        raise unplayable(name, error.strerror or error) from error


class _Part(NamedTuple):
    """A chunk, or a run of messages that are in none."""

    start_ns: int
    end_ns: int
    offset: int
    length: int
    is_chunk: bool


class McapFile:
    """The constructor raises `DeviceError`, and reading may raise `OSError`."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.schemas: dict[int, Schema] = {}
        self.channels: dict[int, Channel] = {}
        """At least those of every message that has been read."""
        self.metadata: dict[str, dict[str, str]] = {}
        self._counts: dict[int, int] = {}
        self._parts: list[_Part] = []
        try:
            with contextlib.ExitStack() as on_failure:
                self._file = on_failure.enter_context(path.open("rb"))
                self._survey(path.stat().st_size)
                self._parts.sort(key=lambda part: part.start_ns)
                for end in (0, -1):  # the times of an empty or damaged part mean nothing
                    while self._parts and not self._messages_in(self._parts[end]):
                        del self._parts[end]
                on_failure.pop_all()
        except OSError as error:
            raise unplayable(self.name, error.strerror) from error
        self.is_empty = not self._parts
        self.start_ns = min((part.start_ns for part in self._parts), default=0)
        self.end_ns = max((part.end_ns for part in self._parts), default=0)

    @functools.cached_property
    def channels_in_use(self) -> list[Channel]:
        """Those with messages. Without a summary, this reads the whole file."""
        used = {key for key, count in self._counts.items() if count}
        if not (used and used <= self.channels.keys()):
            used = {message.channel_id for part in self.parts() for message in part}
        return [channel for key, channel in self.channels.items() if key in used]

    def schema_name(self, channel: Channel) -> str:
        schema = self.schemas.get(channel.schema_id)
        return schema.name if schema else ""

    def parts(self) -> Iterator[list[Message]]:
        """The messages, grouped as they are stored."""
        return map(self._messages_in, self._parts)

    def part_before(self, time_ns: int) -> int:
        """The start of the last part that ends before that time, or else of the file."""
        earlier = (part.start_ns for part in self._parts if part.end_ns < time_ns)
        return max(earlier, default=self.start_ns)

    def messages(self, from_ns: int) -> Iterator[Message]:
        """In the order of their times, though parts may overlap."""
        waiting: list[tuple[int, int, Message]] = []
        order = itertools.count()
        for part in self._parts:
            while waiting and waiting[0][0] <= part.start_ns:
                yield heapq.heappop(waiting)[-1]
            for message in self._messages_in(part) if part.end_ns >= from_ns else ():
                if message.log_time >= from_ns:
                    heapq.heappush(waiting, (message.log_time, next(order), message))
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def close(self) -> None:
        self._file.close()

    def _hop(self, offset: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each whole record's opcode, offset and length, with the file placed at its content."""
        while offset + _RECORD_HEAD.size <= end:
            self._file.seek(offset)
            opcode, length = _RECORD_HEAD.unpack(self._file.read(_RECORD_HEAD.size))
            if not opcode or offset + (length := length + _RECORD_HEAD.size) > end:
                return
            if length <= _MOST_CHUNK_BYTES:
                yield opcode, offset, length
            offset += length

    def _content(self, length: int) -> ReadDataStream:
        return ReadDataStream(io.BytesIO(self._file.read(length - _RECORD_HEAD.size)))

    def _survey(self, size: int) -> None:
        if self._file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise unplayable(self.name, "it is not an MCAP file")
        with contextlib.suppress(*_DAMAGE):
            for opcode, offset, length in self._hop(len(MCAP0_MAGIC), size):
                if opcode == Opcode.CHUNK:
                    head = self._file.read(_CHUNK_HEAD.size)
                    start_ns, end_ns, unpacked = _CHUNK_HEAD.unpack(head)
                    if unpacked <= _MOST_CHUNK_BYTES:
                        self._parts.append(_Part(start_ns, end_ns, offset, length, True))
                elif opcode == Opcode.MESSAGE:
                    (time_ns,) = _MESSAGE_HEAD.unpack(self._file.read(_MESSAGE_HEAD.size))
                    self._add_loose(_Part(time_ns, time_ns, offset, length, False))
                elif opcode in _DECLARATIONS:
                    self._note(_DECLARATIONS[opcode].read(self._content(length)))

    def _add_loose(self, new: _Part) -> None:
        last = self._parts[-1] if self._parts else None
        if last and not last.is_chunk and new.offset - last.offset < _LOOSE_PART_BYTES:
            start_ns, end_ns = min(last.start_ns, new.start_ns), max(last.end_ns, new.end_ns)
            length = new.offset + new.length - last.offset
            self._parts[-1] = _Part(start_ns, end_ns, last.offset, length, False)
        else:
            self._parts.append(new)

    def _note(self, record: McapRecord) -> None:
        if isinstance(record, Schema):
            self.schemas[record.id] = record
        elif isinstance(record, Channel):
            self.channels[record.id] = record
        elif isinstance(record, Metadata):
            self.metadata[record.name] = record.metadata
        elif isinstance(record, Statistics):
            self._counts = record.channel_message_counts

    def _messages_in(self, part: _Part) -> list[Message]:
        records: list[McapRecord] = []
        try:
            for opcode, _, length in self._hop(part.offset, part.offset + part.length):
                if opcode == Opcode.CHUNK:
                    records += breakup_chunk(Chunk.read(self._content(length)), validate_crc=True)
                elif opcode == Opcode.MESSAGE:
                    records.append(Message.read(self._content(length), length - _RECORD_HEAD.size))
        except _DAMAGE:
            _log.warning("Skipped a damaged part of %s.", self.name)
        for record in records:
            self._note(record)
        return [record for record in records if isinstance(record, Message)]
