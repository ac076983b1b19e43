"""Clips as files: written from packets, compressed where there are none, and exported."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.video.frame import PictureType

from lobula.controllers.outputs import OutputKind
from lobula.controllers.surveillance.store.alarms import Alarm, ClipBox, box_at
from lobula.controllers.surveillance.store.pictures import marked
from lobula.drivers.cameras.packets import JPEG, CodedPicture, blank_container
from lobula.drivers.cameras.video import Video

_FULL_RATE_S, LAPSE_GAP_S = 300.0, 5.0
_LAPSE_GAP_SHARE = 1 / 60
"""Of a clip's length so far, so that a parcel which stays for a week does not fill the disk."""
_TICK = Fraction(1, 90_000)
# In fragments of a second, so that a clip which a kill cuts short still plays.
_FRAGMENTED = {
    "movflags": "frag_keyframe+delay_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
}
_QUICK = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "15", "threads": "1"}
_FINE = {"preset": "veryfast", "crf": "20"}
_USUAL_RATE_HZ = 15
_EXPORT_COMMENT = "An alarm, exported by Lobula"


def _is_exported(path: Path) -> bool:
    with (
        suppress(av.FFmpegError),
        av.open(str(path), "r", "mp4", metadata_errors="replace") as file,
    ):
        return file.metadata.get("comment") == _EXPORT_COMMENT
    return False


EXPORTED_CLIP = OutputKind("exported clip", _is_exported)


def _even(side_px: int) -> int:
    return max(side_px // 2 * 2, 2)


class ClipFile:
    """One alarm's clip. Somebody who stays for hours is filmed in time-lapse, by key frames."""

    def __init__(
        self, path: Path, template: av.VideoStream, size: tuple[int, int], start_s: float
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(path), "w", "mp4", _FRAGMENTED)
        self._stream = self._container.add_stream_from_template(template, opaque=True)
        self._stream.width, self._stream.height = size
        self._stream.time_base = _TICK
        self.start_s = start_s
        """When its first picture was taken, which must be a key frame."""
        self._last: CodedPicture | None = None
        self._decoded_ticks = -math.inf

    def is_lapse(self, now_s: float) -> bool:
        return now_s - self.start_s > _FULL_RATE_S

    def add(self, packet: CodedPicture) -> None:
        """It passes over what it has already, and what could not be decoded."""
        step = packet.number - self._last.number if self._last else math.inf
        if step == 1 or (step > 1 and packet.is_key):
            self._last = packet
            if packet.shown_s >= self.start_s:  # an earlier one refers to pictures that we lack
                self._write(packet)

    def add_to_lapse(self, packet: CodedPicture) -> None:
        gap_s = max(LAPSE_GAP_S, _LAPSE_GAP_SHARE * (packet.shown_s - self.start_s))
        if packet.is_key and self._last and packet.shown_s - self._last.shown_s >= gap_s:
            self.add(packet)

    def close(self) -> None:
        self._container.close()

    def _write(self, coded: CodedPicture) -> None:
        packet = av.Packet(coded.data)
        decoded = round((coded.decoded_s - self.start_s) / _TICK)
        packet.dts = self._decoded_ticks = int(max(decoded, self._decoded_ticks + 1))
        packet.pts = max(round((coded.shown_s - self.start_s) / _TICK), packet.dts)
        packet.time_base, packet.stream, packet.is_keyframe = _TICK, self._stream, coded.is_key
        self._container.mux(packet)


class StillsEncoder:
    """Turns JPEG pictures into H.264, once for all the clips that want them."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = _even(size[0]), _even(size[1])
        self.template = blank_container().add_stream("libx264", _USUAL_RATE_HZ)
        self.template.width, self.template.height = self.size
        self._decoder = cast(av.VideoCodecContext, av.CodecContext.create(JPEG, "r"))
        self._encoder = av.VideoCodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height = self.size
        self._encoder.pix_fmt, self._encoder.time_base = "yuv420p", _TICK
        self._encoder.framerate = Fraction(_USUAL_RATE_HZ)
        self._encoder.options = _QUICK | {"forced-idr": "1"}
        self.last: CodedPicture | None = None

    def encode(self, still: CodedPicture) -> CodedPicture | None:
        """None for one that is damaged. After a gap, it makes a key frame."""
        try:
            (frame,) = self._decoder.decode(av.Packet(still.data))
        except (av.FFmpegError, ValueError):
            return None
        frame = frame.reformat(*self.size, "yuv420p", dst_color_range="MPEG")
        frame.pts, frame.time_base = round(still.shown_s / _TICK), _TICK
        follows = self.last and still.number == self.last.number + 1
        frame.pict_type = PictureType.NONE if follows else PictureType.I
        (packet,) = self._encoder.encode(frame)
        self.last = still._replace(data=bytes(packet), is_key=packet.is_keyframe)
        return self.last


def write_with_boxes(
    clip: Path, alarm: Alarm, boxes: Sequence[ClipBox], path: Path, tell: Callable[[float], None]
) -> None:
    """An H.264 copy that any player shows with the box. `tell` is given the share that is done."""
    with closing(Video(clip)) as video, av.open(str(path), "w", "mp4") as file:
        file.metadata["comment"] = _EXPORT_COMMENT
        stream = file.add_stream("libx264", _USUAL_RATE_HZ, _FINE)
        stream.codec_context.time_base = _TICK
        ticks = -1
        try:
            while (image := (reading := video.read()).image) is not None:
                if ticks < 0:
                    stream.height, stream.width = map(_even, image.shape[:2])
                if box := box_at(boxes, reading.time_s):
                    image = marked(image, box, alarm.title)
                frame = av.VideoFrame.from_ndarray(image, "rgb24")
                frame.pts = ticks = max(round(reading.time_s / _TICK), ticks + 1)
                frame.time_base = _TICK
                file.mux(stream.encode(frame))
                tell(min(reading.time_s / (video.duration_s or math.inf), 1))
        except EOFError:
            file.mux(stream.encode())
