"""A camera's pictures as it compressed them, so that a clip need not compress them again."""

import io
from collections import deque
from typing import NamedTuple

import av
import numpy as np
import numpy.typing as npt

JPEG = "mjpeg"

_CODECS = ("h264", "hevc", JPEG)
_PACKETS_KEPT = 250
_UNSTATED_GAP_S, _MOST_REORDERING_S = 0.001, 0.5


class CodedPicture(NamedTuple):
    """One compressed picture. Unless it is a key frame, it needs those before it."""

    number: int
    data: bytes
    shown_s: float
    decoded_s: float
    is_key: bool


def blank_container() -> av.container.OutputContainer:
    """It is never written. It only holds a stream's parameters, for others to copy."""
    return av.open(io.BytesIO(), "w", "mp4")


class Tape:
    """The newest packets of one unbroken stream. One thread adds to it, and any may read it."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.codec = stream.codec_context.name
        self.template: av.VideoStream | None = None
        """The stream's parameters, which outlast its connection. None if no clip can hold it."""
        if self.codec in _CODECS:
            self.template = blank_container().add_stream_from_template(stream, opaque=True)
        self._time_base = stream.time_base or 0
        self._packets: deque[CodedPicture] = deque(maxlen=_PACKETS_KEPT)

    def add(self, packet: "av.Packet[av.VideoStream]") -> None:
        if not self.template:
            return
        last = self._packets[-1] if self._packets else None
        shown_s = last.shown_s + _UNSTATED_GAP_S if last else 0.0
        if packet.pts is not None:
            shown_s = float(packet.pts * self._time_base)
        decoded_s = last.decoded_s + _UNSTATED_GAP_S if last else shown_s - _MOST_REORDERING_S
        if packet.dts is not None:
            decoded_s = float(packet.dts * self._time_base)
        if self.codec == JPEG and len(self._packets) > 1:  # they are large, and need no others
            self._packets.popleft()
        number = last.number + 1 if last else 0
        self._packets.append(
            CodedPicture(number, bytes(packet), shown_s, decoded_s, packet.is_keyframe)
        )

    def after(self, number: int) -> list[CodedPicture]:
        return [packet for packet in self._packets.copy() if packet.number > number]

    def footage(self, frame: av.VideoFrame, image: npt.NDArray[np.uint8]) -> "Footage | None":
        if not self.template or frame.pts is None or (self.codec == JPEG and frame.rotation):
            return None
        return Footage(self, float(frame.pts * self._time_base), (frame.width, frame.height), image)


class Footage(NamedTuple):
    """Where a picture is on its tape."""

    tape: Tape
    shown_s: float
    size: tuple[int, int]
    """The width and height that it is stored in, before any turn."""
    image: npt.NDArray[np.uint8]
    """As it was decoded. The tape does not show a picture that has been put in its place."""
