"""Changing the words in a recording, and nothing else."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from foxglove_schemas_protobuf.Log_pb2 import Log
from mcap.records import Channel, Message, Schema
from mcap.writer import Writer

from lobula.drivers.files import replacing
from lobula.drivers.recordings.layout import EVENTS, METADATA
from lobula.drivers.recordings.reader import Recording


def _changed_event(data: bytes, change: Callable[[str], str]) -> bytes:
    event = Log.FromString(data)
    event.message = change(event.message)
    return event.SerializeToString()


def _would_change(recording: Recording, change: Callable[[str], str]) -> bool:
    name = json.loads(recording.facts["name"])
    return change(name) != name or any(
        _changed_event(record.data, change) != record.data
        for chunk in recording.chunks()
        for record in chunk
        if isinstance(record, Message) and recording.topics.get(record.channel_id) == EVENTS
    )


def _copy(recording: Recording, change: Callable[[str], str], file: BinaryIO) -> None:
    writer = Writer(file, chunk_size=2**40)
    writer.start(library="lobula")
    name = json.dumps(change(json.loads(recording.facts["name"])))
    writer.add_metadata(METADATA, recording.facts | {"name": name})
    schemas, channels = {}, {}
    for chunk in recording.chunks():
        for record in chunk:
            if isinstance(record, Schema):
                schemas[record.id] = writer.register_schema(
                    record.name, record.encoding, record.data
                )
            elif isinstance(record, Channel):
                channels[record.id] = writer.register_channel(
                    record.topic, record.message_encoding, schemas[record.schema_id]
                )
            elif isinstance(record, Message):
                is_event = recording.topics[record.channel_id] == EVENTS
                data = _changed_event(record.data, change) if is_event else record.data
                channel = channels[record.channel_id]
                writer.add_message(channel, record.log_time, data, record.publish_time)
        writer.flush()  # type: ignore[no-untyped-call]
    writer.finish()  # type: ignore[no-untyped-call]


def rewrite_texts(path: Path, change: Callable[[str], str]) -> None:
    """Pass the device's name and each event through `change`. The file keeps its date."""
    with closing(Recording(path)) as recording:
        if not _would_change(recording, change):
            return
    before = path.stat()
    with replacing(path) as draft, closing(Recording(path)) as recording, draft.open("wb") as file:
        _copy(recording, change, file)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
