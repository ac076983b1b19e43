"""Changing the words in a recording, and nothing else."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from foxglove_schemas_protobuf.Log_pb2 import Log
from mcap.writer import Writer

from lobula.drivers.files import replacing
from lobula.drivers.recordings.layout import EVENTS, METADATA
from lobula.drivers.recordings.reader import Recording


def _changed_event(data: bytes, change: Callable[[str], str]) -> bytes:
    event = Log.FromString(data)
    event.message = change(event.message)
    return event.SerializeToString()


def _changed_facts(recording: Recording, change: Callable[[str], str]) -> dict[str, str]:
    name = json.loads(recording.facts.get("name", '""'))
    if change(name) == name:
        return recording.facts
    return recording.facts | {"name": json.dumps(change(name))}


def _would_change(recording: Recording, change: Callable[[str], str]) -> bool:
    return _changed_facts(recording, change) != recording.facts or any(
        _changed_event(message.data, change) != message.data
        for part in recording.file.parts()
        for message in part
        if recording.topic_of(message) == EVENTS
    )


def _copy(recording: Recording, change: Callable[[str], str], file: BinaryIO) -> None:
    source, writer = recording.file, Writer(file, chunk_size=2**40)
    writer.start(library="lobula")
    if recording.facts:
        writer.add_metadata(METADATA, _changed_facts(recording, change))
    schemas = {
        key: writer.register_schema(schema.name, schema.encoding, schema.data)
        for key, schema in source.schemas.items()
    }
    channels = {
        key: writer.register_channel(each.topic, each.message_encoding, schemas[each.schema_id])
        for key, each in source.channels.items()
    }
    for part in source.parts():
        for message in part:
            is_event = recording.topic_of(message) == EVENTS
            data = _changed_event(message.data, change) if is_event else message.data
            channel = channels[message.channel_id]
            writer.add_message(channel, message.log_time, data, message.publish_time)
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
