"""A video file."""

import contextlib
import math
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
        self._period_s = 1 / rate_hz
        self._start_s = (self._container.start_time or 0) / av.time_base
        self.duration_s = max((self._container.duration or 0) / av.time_base - self._period_s, 0)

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
        self._time_s: float | None = None
        self._wanted_s = -math.inf

    def _unreadable(self, reason: object) -> DeviceError:
        return DeviceError(f"{self._path.name} cannot be played as a video: {reason}.")

    def read(self) -> Reading:
        try:
            for frame in self._frames:
                if frame.pts is not None:
                    self._time_s = frame.time - self._start_s
                else:
                    self._time_s = 0.0 if self._time_s is None else self._time_s + self._period_s
                if self._time_s > self._wanted_s:
                    return Reading(upright_image(frame), time_s=self._time_s)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        raise self._unreadable("it holds no pictures") if self._time_s is None else EOFError

    def seek(self, time_s: float) -> None:
        if time_s and self.duration_s:
            with contextlib.suppress(av.FFmpegError):
                self._container.seek(round((self._start_s + time_s) * av.time_base))
                self._frames = self._container.decode(video=0)
        else:
            self.close()  # not every container can seek
            self._open()
        self._wanted_s = time_s - self._period_s / 2 if time_s else -math.inf

    def close(self) -> None:
        self._container.close()
