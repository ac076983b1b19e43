"""Another program's recording as a device: one camera's pictures, with the robot's sensors."""

import contextlib
import heapq
import itertools
import logging
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import av

from lobula.drivers.cameras.video import upright_image
from lobula.drivers.device import Description, Image, Playback, Reading
from lobula.drivers.errors import UnreadableImage
from lobula.drivers.recordings.bag_files import BAD_MESSAGE, BagFile, Entry
from lobula.drivers.recordings.mcap_file import next_reading, unplayable
from lobula.drivers.ros.messages import SENSORS, sensor_values
from lobula.drivers.ros.pictures import picture_in
from lobula.drivers.ros.topics import KINDS, Topic, TopicRole, likeliest, listed, named

_PICTURE_KINDS = (
    *KINDS[TopicRole.CAMERA],
    *(f"foxglove_msgs/msg/{name}" for name in ("CompressedImage", "RawImage", "CompressedVideo")),
)
_CODECS = {"h264": "h264", "h265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}
_LEAD_NS = 5 * 10**9
"""Reading starts this much before a seek's time, for the sensors and for a video's key frame."""
_PACE_PICTURES = 20
_log = logging.getLogger(__name__)


class _Pictures:
    """Decodes one topic's messages in turn. In a video, each builds on those before."""

    def __init__(self) -> None:
        self._codec: Any = None

    def next(self, message: Any, is_wanted: bool) -> Image | None:
        if not (codec := _CODECS.get(getattr(message, "format", "").lower())):
            return picture_in(message) if is_wanted else None
        self._codec = self._codec or av.CodecContext.create(codec, "r")
        frames = self._codec.decode(av.Packet(bytes(message.data)))
        return upright_image(frames[-1]) if frames and is_wanted else None


class Bag(Playback):
    """Timed from its first picture. The files are the parts of one bag, and it closes them."""

    def __init__(self, name: str, files: Sequence[BagFile], camera: str = "") -> None:
        self._name, self._files = name, files
        offered = {topic for file in files for topic in file.topics}
        self._camera = self._choose_camera(offered, camera)
        senses = {
            role: topic
            for role in SENSORS
            if (topic := likeliest(each for each in offered if each.kind in KINDS[role]))
        }
        self._topics = {self._camera, *senses.values()}
        first = itertools.islice(self._entries({self._camera}, 0), _PACE_PICTURES)
        times_ns = [entry.time_ns for entry in first]
        gaps_ns = [later - earlier for earlier, later in itertools.pairwise(times_ns)]
        usual_ns = statistics.median(gaps_ns or [0])
        self._start_ns = min(times_ns, default=0)
        self.duration_s = (max(file.end_ns for file in files) - self._start_ns) / 1e9
        self.description = Description(
            name=name,
            rate_hz=1e9 / usual_ns if usual_ns else None,
            has_camera=True,
            sensors=tuple(sensor for role in senses for sensor in SENSORS[role]),
            is_playback=True,
        )
        self._has_pictured, self._problem = False, ""
        self.seek(0)

    def _choose_camera(self, offered: set[Topic], name: str) -> Topic:
        if name:
            name = name if any(topic.name == name for topic in offered) else f"/{name.lstrip('/')}"
            return named(TopicRole.CAMERA, name, offered, _PICTURE_KINDS)
        cameras = [topic for topic in offered if topic.kind in _PICTURE_KINDS]
        if not (camera := likeliest(cameras)):
            reason = (
                f"it was not recorded by Lobula, and has no pictures. Topics: {listed(offered)}"
            )
            raise unplayable(self._name, reason)
        if len(cameras) > 1:
            _log.info(
                "%s plays %s. Add ?camera=TOPIC to its path for another of %s.",
                *(self._name, camera.name, listed(cameras)),
            )
        return camera

    def _entries(self, topics: set[Topic], from_ns: int) -> Iterator[Entry]:
        each_files = (file.entries(topics, from_ns) for file in self._files)
        return heapq.merge(*each_files, key=lambda entry: entry.time_ns)

    def _readings_from(self, wanted_ns: int) -> Iterator[Reading]:
        pictures = _Pictures()
        sensors: dict[str, float] = {}
        for topic, time_ns, decode in self._entries(self._topics, max(wanted_ns - _LEAD_NS, 0)):
            if topic != self._camera:
                with contextlib.suppress(*BAD_MESSAGE):
                    sensors = sensors | sensor_values(topic.kind, decode())
                continue
            try:
                image = pictures.next(decode(), is_wanted=time_ns >= wanted_ns)
            except (*BAD_MESSAGE, AttributeError, UnreadableImage, av.FFmpegError) as error:
                if not self._problem and time_ns >= wanted_ns:
                    self._problem = str(error).rstrip(".")
                    _log.warning("Skipping pictures of %s: %s.", self._name, self._problem)
                continue
            if image is not None:
                self._has_pictured = True
                yield Reading(image, sensors, time_s=(time_ns - self._start_ns) / 1e9)
        if not self._has_pictured and wanted_ns == self._start_ns:
            problem = self._problem or "no picture is whole"
            raise unplayable(self._name, f"on {self._camera.name}, {problem}")

    def read(self) -> Reading:
        return next_reading(self._readings, self._name)

    def seek(self, time_s: float) -> None:
        self._readings = self._readings_from(self._start_ns + round(time_s * 1e9))

    def close(self) -> None:
        for file in self._files:
            file.close()
