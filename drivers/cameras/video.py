"""A video file."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from lobula.drivers.cameras.packets import Tape
from lobula.drivers.device import Description, Image, Playback, Reading
from lobula.drivers.errors import DeviceError

_TRANSPORT_STREAM_SUFFIXES = (".ts", ".mts", ".m2ts")
_UNSTATED_RATE_HZ = 25.0
_MOST_FAILED_READS = 1000  # in a row, since a demuxer may fail without moving on
_MOST_WARNINGS = 10
_GAP_PERIODS, _LEAST_GAP_S = 2.5, 0.25
_log = logging.getLogger(__name__)


def upright_image(frame: av.VideoFrame) -> Image:
    """Phones store a turned picture, and a note of how to turn it back."""
    turned = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(turned, np.uint8)


def _open_container(path: Path) -> av.container.InputContainer:
    def opened(kind: str | None) -> av.container.InputContainer:
        # A playlist among the user's files must not make FFmpeg go to the network.
        options = {"protocol_whitelist": "file"}
        return av.open(str(path.resolve()), "r", kind, options, metadata_errors="replace")

    try:
        return opened(None)
    except av.FFmpegError:
        if path.suffix.lower() not in _TRANSPORT_STREAM_SUFFIXES:
            raise
        return opened("mpegts")  # it has no header, so damage near its start hides its kind


class Video(Playback):
    """Damaged parts are logged and skipped. Only a file with no readable picture is an error."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._damaged_seconds: set[int] = set()
        self._open()
        stream = self._container.streams.video[0]
        self._time_base = stream.time_base or 0
        rate_hz = float(stream.guessed_rate or _UNSTATED_RATE_HZ)
        self.description = Description(path.name, rate_hz, has_camera=True, is_playback=True)
        self._period_s = 1 / rate_hz
        self._start_s = (self._container.start_time or 0) / av.time_base
        length_s = (self._container.duration or 0) / av.time_base
        if stream.duration:  # the sound may go on for longer
            end_s = float(((stream.start_time or 0) + stream.duration) * self._time_base)
            length_s = min(length_s, end_s - self._start_s)
        self.duration_s = max(length_s - self._period_s, 0)

    def _open(self) -> None:
        try:
            self._container = _open_container(self._path)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        if not self._container.streams.video:
            self._container.close()
            raise self._unreadable("it holds no pictures")
        self._frames = self._readable_frames()
        self._time_s: float | None = None
        self._wanted_s = -math.inf

    def _unreadable(self, reason: object) -> DeviceError:
        return DeviceError(f"{self._path.name} cannot be played as a video: {reason}.")

    def _readable_packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        failures = 0
        while failures < _MOST_FAILED_READS:
            try:
                for packet in self._container.demux(video=0):
                    failures = 0
                    if packet.size:  # an empty one would tell the decoder that the file has ended
                        yield packet
                return
            except av.FFmpegError as error:
                if isinstance(error, OSError):  # the disk has failed, and not the file
                    raise
                failures += 1
                self._note_damage()

    def _readable_frames(self) -> Iterator[av.VideoFrame]:
        stream = self._container.streams.video[0]
        self._tape = Tape(stream)
        for packet in itertools.chain(self._readable_packets(), [None]):
            if packet:
                self._tape.add(packet)
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                self._note_damage()
                continue
            if (packet and packet.is_corrupt) or any(frame.is_corrupt for frame in frames):
                self._note_damage()
            yield from frames

    def _note_damage(self) -> None:
        second, told = int(self._time_s or 0), self._damaged_seconds
        if second not in told and len(told) < _MOST_WARNINGS:
            told.add(second)
            _log.warning(
                "%s has damaged or missing pictures at about %d s. The rest is used.",
                self._path.name,
                second,
            )

    def _check_for_gap(self, until_s: float) -> None:
        """Some demuxers pass over damage, or stop at a cut, without a word."""
        gap_s = until_s - max(self._time_s or 0, self._wanted_s)
        if gap_s > max(_GAP_PERIODS * self._period_s, _LEAST_GAP_S):
            self._note_damage()

    def read(self) -> Reading:
        try:
            for frame in self._frames:
                if frame.pts is not None:
                    time_s = float(frame.pts * self._time_base) - self._start_s
                    self._check_for_gap(time_s)
                    self._time_s = time_s
                else:
                    self._time_s = 0.0 if self._time_s is None else self._time_s + self._period_s
                if self._time_s > self._wanted_s:
                    image = upright_image(frame)
                    footage = self._tape.footage(frame, image)
                    return Reading(image, time_s=self._time_s, footage=footage)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        if self._time_s is None:
            raise self._unreadable("it holds no picture that can be read")
        self._check_for_gap(self.duration_s)
        raise EOFError

    def seek(self, time_s: float) -> None:
        if time_s and self.duration_s:
            with contextlib.suppress(av.FFmpegError):
                self._container.seek(round((self._start_s + time_s) * av.time_base))
                self._frames = self._readable_frames()
        else:
            self.close()  # not every container can seek
            self._open()
        self._wanted_s = time_s - self._period_s / 2 if time_s else -math.inf

    def close(self) -> None:
        self._frames = iter(())  # the generator refers to us, and would keep the decoder's memory
        self._container.close()
