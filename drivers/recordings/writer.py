"""Writing a recording, in chunks that each reach the disk whole."""

import json
import logging
from dataclasses import asdict
from typing import Any, BinaryIO

import cv2
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.JointStates_pb2 import JointStates
from foxglove_schemas_protobuf.KeyValuePair_pb2 import KeyValuePair
from foxglove_schemas_protobuf.Log_pb2 import Log
from mcap.writer import Writer
from mcap_protobuf.schema import register_schema

from lobula.drivers.device import Description, Image, Reading
from lobula.drivers.recordings.layout import CAMERA, COMMAND, EVENTS, METADATA, SENSORS, VERSION

_JPEG_QUALITY = 90
_MOST_LOSSLESS_PIXELS = 64 * 64
_LEVELS = {logging.INFO: Log.INFO, logging.WARNING: Log.WARNING}


def _compressed(image: Image) -> CompressedImage:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    kind = "png" if image.shape[0] * image.shape[1] <= _MOST_LOSSLESS_PIXELS else "jpeg"
    settings = (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY) if kind == "jpeg" else ()
    data = cv2.imencode(f".{kind}", pixels, settings)[1].tobytes()
    return CompressedImage(frame_id="camera", format=kind, data=data)


class RecordingWriter:
    """Times are in nanoseconds since 1970. Every method may raise `OSError`."""

    def __init__(self, file: BinaryIO, description: Description) -> None:
        # Only `flush` ends a chunk, so that none splits a reading.
        self._writer = Writer(file, chunk_size=2**40)
        self._writer.start(library="lobula")
        facts = {
            "version": VERSION,
            "name": description.name,
            "rate_hz": description.rate_hz,
            "has_camera": description.has_camera,
            "sensors": [asdict(sensor) for sensor in description.sensors],
            "speed_limit": description.speed_limit,
            "top_speed_m_s": description.top_speed_m_s,
        }
        self._writer.add_metadata(METADATA, {key: json.dumps(facts[key]) for key in facts})
        self._motors = description.motors
        topics: dict[str, Any] = {CAMERA: CompressedImage, COMMAND: JointStates, EVENTS: Log}
        topics |= {SENSORS + sensor.name: KeyValuePair for sensor in description.sensors}
        schemas = {
            kind: register_schema(self._writer, kind) for kind in dict.fromkeys(topics.values())
        }
        self._channels = {
            topic: self._writer.register_channel(topic, "protobuf", schemas[kind])
            for topic, kind in topics.items()
        }
        self._last_ns = 0

    def add_state(self, time_ns: int, reading: Reading) -> None:
        """The reading's sensors and command."""
        for name, value in reading.sensors.items():
            if SENSORS + name in self._channels:
                self._add(SENSORS + name, time_ns, KeyValuePair(key=name, value=str(float(value))))
        joints = JointStates()
        for motor in self._motors:
            joints.joints.add(name=motor, effort=getattr(reading.command, motor))
        self._add(COMMAND, time_ns, joints)

    def add_image(self, time_ns: int, image: Image) -> None:
        self._add(CAMERA, time_ns, _compressed(image))

    def add_event(self, time_ns: int, level: int, text: str) -> None:
        self._add(EVENTS, time_ns, Log(level=_LEVELS.get(level, Log.ERROR), message=text))

    def flush(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]

    def _add(self, topic: str, time_ns: int, message: Any) -> None:
        self._last_ns = time_ns = max(time_ns, self._last_ns)  # two links' threads may overtake
        if hasattr(message, "timestamp"):
            message.timestamp.FromNanoseconds(time_ns)
        self._writer.add_message(
            self._channels[topic], time_ns, message.SerializeToString(), time_ns
        )
