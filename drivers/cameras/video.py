"""A video file."""

from pathlib import Path

import av
import numpy as np

from drivers.device import Description, Image, Playback, Reading
from drivers.errors import DeviceError

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")

_UNSTATED_RATE_HZ = 25.0


def upright_image(frame: av.VideoFrame) -> Image:
    """Phones store a turned picture, and a note of how to turn it back."""
    turned = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(turned, np.uint8)


class Video(Playback):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()
        rate_hz = float(self._container.streams.video[0].guessed_rate or _UNSTATED_RATE_HZ)
        self.description = Description(path.name, rate_hz, has_camera=True)

    def _open(self) -> None:
        try:
            # A playlist among the user's files must not make FFmpeg go to the network.
            options = {"protocol_whitelist": "file"}
            self._container = av.open(str(self._path.resolve()), options=options)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        if not self._container.streams.video:
            self._container.close()
            raise self._unreadable("it holds no pictures")
        self._frames = self._container.decode(video=0)
        self._any_decoded = False

    def _unreadable(self, reason: object) -> DeviceError:
        return DeviceError(f"{self._path.name} cannot be played as a video: {reason}.")

    def read(self) -> Reading:
        try:
            frame = next(self._frames, None)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        if frame is None:
            raise EOFError if self._any_decoded else self._unreadable("it holds no pictures")
        self._any_decoded = True
        return Reading(upright_image(frame))

    def rewind(self) -> None:
        self.close()  # not every container can seek
        self._open()

    def close(self) -> None:
        self._container.close()
