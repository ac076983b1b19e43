"""One of our own recordings as a device, also after a tool has filtered or repacked it."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.JointStates_pb2 import JointStates
from foxglove_schemas_protobuf.KeyValuePair_pb2 import KeyValuePair
from mcap.records import Message

from lobula.drivers.device import STOP, Command, Description, Image, Playback, Reading, Sensor
from lobula.drivers.errors import DeviceError
from lobula.drivers.recordings.layout import CAMERA, COMMAND, METADATA, SENSORS, VERSION
from lobula.drivers.recordings.mcap_file import McapFile, next_reading, unplayable

_PICTURE_LIFETIME_NS = 500_000_000


class NotOurs(DeviceError):
    """An MCAP file that another program wrote."""


def _decoded(message: Message) -> Image | None:
    data = np.frombuffer(CompressedImage.FromString(message.data).data, np.uint8)
    if (pixels := cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)) is None:
        return None
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels)


class Recording(Playback):
    """Plays an MCAP file that Lobula wrote, one chunk at a time."""

    def __init__(self, path: Path) -> None:
        self.file = file = McapFile(path)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(file.close)
            self.facts = file.metadata.get(METADATA, {})
            self.description = self._described() if self.facts else self._inferred()
            if file.is_empty:
                raise unplayable(file.name, "it ends before its first reading")
            on_failure.pop_all()
        self.duration_s = (file.end_ns - file.start_ns) / 1e9
        self.seek(0)

    def topic_of(self, message: Message) -> str:
        channel = self.file.channels.get(message.channel_id)
        return channel.topic if channel else ""

    def _not_ours(self) -> NotOurs:
        return NotOurs(*unplayable(self.file.name, "it was not recorded by Lobula").args)

    def _described(self) -> Description:
        try:
            facts = {key: json.loads(text) for key, text in self.facts.items()}
            if facts["version"] > VERSION:
                raise unplayable(self.file.name, "it is from a newer Lobula")
            return Description(
                name=self.file.name,
                rate_hz=facts["rate_hz"],
                has_camera=facts["has_camera"],
                is_playback=True,
                sensors=tuple(Sensor(**sensor) for sensor in facts["sensors"]),
                top_speed_m_s=facts["top_speed_m_s"],
                speed_limit=facts.get("speed_limit"),
            )
        except (KeyError, TypeError, ValueError):
            raise self._not_ours() from None

    def _inferred(self) -> Description:
        """From its topics, where a tool has dropped the metadata. Units and speeds are gone."""
        file = self.file
        kinds = {channel.topic: file.schema_name(channel) for channel in file.channels_in_use}
        is_ours = kinds.get(COMMAND) == JointStates.DESCRIPTOR.full_name
        pictures = CompressedImage.DESCRIPTOR.full_name
        if not is_ours or kinds.get(CAMERA, pictures) != pictures:
            raise self._not_ours()
        names = (topic.removeprefix(SENSORS) for topic in kinds if topic.startswith(SENSORS))
        sensors = tuple(map(Sensor, names))
        return Description(file.name, None, CAMERA in kinds, sensors=sensors, is_playback=True)

    def _readings_from(self, wanted_ns: int) -> Iterator[Reading]:
        """One for each picture, or where there are none, for each set of sensor values."""
        from_ns = self.file.part_before(wanted_ns)  # so that the first picture has its sensors
        messages = self.file.messages(from_ns)
        sensors: dict[str, float] = {}
        arriving: dict[str, float] = {}
        command = STOP
        pictured_ns = from_ns if self.description.has_camera else 0
        for time_ns, together in itertools.groupby(messages, lambda message: message.log_time):
            picture, has_state = None, False
            for message in together:
                topic = self.topic_of(message)
                if topic == CAMERA:
                    picture, pictured_ns = message, time_ns
                elif topic.startswith(SENSORS):
                    pair = KeyValuePair.FromString(message.data)
                    arriving[pair.key], has_state = float(pair.value), True
                elif topic == COMMAND:
                    joints = JointStates.FromString(message.data).joints
                    command = Command().at_speeds({joint.name: joint.effort for joint in joints})
                    has_state = True
            if has_state:
                sensors, arriving = arriving, {}
            blind = time_ns - pictured_ns > _PICTURE_LIFETIME_NS
            if time_ns >= wanted_ns and (picture or (has_state and blind)):
                image = _decoded(picture) if picture else None
                yield Reading(image, sensors, command, (time_ns - self.file.start_ns) / 1e9)

    def read(self) -> Reading:
        return next_reading(self._readings, self.file.name)

    def seek(self, time_s: float) -> None:
        self._readings = self._readings_from(self.file.start_ns + round(time_s * 1e9))

    def close(self) -> None:
        self.file.close()
