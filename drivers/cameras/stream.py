"""Network cameras: RTSP, and MJPEG over HTTP."""

import contextlib
import threading
import time
from collections import deque

import av

from lobula.drivers.address import Address
from lobula.drivers.arrivals import FIRST_SILENCE_S, MOST_SILENCE_S, Pace
from lobula.drivers.cameras.packets import Tape
from lobula.drivers.cameras.video import upright_image
from lobula.drivers.device import Description, Device, Reading
from lobula.drivers.errors import DeviceError, Refused

WRONG_LOGIN = "it wants the right name and password, typed before the host"

_POLL_S, _CLOSE_PATIENCE_S = 0.05, 0.5
_MOST_PACKETS = 600
_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,rtp,rtsp",
    "rtsp_transport": "tcp",  # UDP would listen for the pictures, and smear them on a bad link
    "http_proxy": "",
    "allowed_media_types": "video",
    "analyzeduration": "1",
    "fpsprobesize": "0",
}
_REMEDIES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: WRONG_LOGIN,
    av.HTTPForbiddenError: WRONG_LOGIN,
    av.HTTPNotFoundError: "the camera has no stream at that path",
    av.InvalidDataError: "what it sends is not an RTSP or MJPEG stream",
    av.ExitError: "it does not answer",
}


class Stream(Device):
    """A thread empties the socket as packets come, so a slow reader skips and never lags."""

    def __init__(self, address: Address) -> None:
        if address.link:
            address.allow()
        try:
            self._container = av.open(
                address.with_password(),
                options=_OPTIONS,
                timeout=(FIRST_SILENCE_S, MOST_SILENCE_S),
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            cause = _REMEDIES.get(type(error), error.strerror)
            kind = Refused if cause == WRONG_LOGIN else DeviceError
            raise kind(f"{address} cannot be opened: {cause}.") from None
        if not self._container.streams.video:
            self._container.close()
            raise DeviceError(f"{address} sends no pictures.")
        self.description = Description(f"Camera at {address.place}", rate_hz=None, has_camera=True)
        self._decoder = self._container.streams.video[0].codec_context
        self._tape = Tape(self._container.streams.video[0])
        self._packets: deque[av.Packet[av.VideoStream]] = deque()
        self._news = threading.Condition()
        self._pace, self._heard_s = Pace(), time.monotonic()
        self._ended, self._closing = False, threading.Event()
        self._receiver = threading.Thread(target=self._receive, name="stream", daemon=True)
        self._receiver.start()

    def _receive(self) -> None:
        with self._container:
            with contextlib.suppress(av.FFmpegError):
                for packet in self._container.demux(video=0):
                    # On a time-out, FFmpeg hands over the old picture that it was still holding.
                    if self._closing.is_set() or self._is_silent:
                        break
                    if len(self._packets) > _MOST_PACKETS:
                        break
                    if packet.size:
                        self._offer(packet)
            self._ended = True
            self._closing.wait()  # the reader may still be using the container's decoder

    def _offer(self, packet: "av.Packet[av.VideoStream]") -> None:
        self._heard_s = time.monotonic()
        self._pace.note(self._heard_s)
        self._tape.add(packet)
        with self._news:
            if packet.is_keyframe:
                self._packets.clear()
            self._packets.append(packet)
            self._news.notify()

    @property
    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard_s >= self._pace.longest_silence_s

    def read(self) -> Reading:
        newest = None
        while newest is None:
            self.attend()
            with self._news:
                self._news.wait_for(lambda: self._packets, _POLL_S)
                packets, self._packets = self._packets, deque()
            if not packets and (self._ended or self._is_silent):
                raise DeviceError("The stream has stopped. Check the camera and the network.")
            for packet in packets:
                with contextlib.suppress(av.FFmpegError):  # one damaged picture is no lost link
                    if frames := self._decoder.decode(packet):
                        newest = frames[-1]
        image = upright_image(newest)
        return Reading(image, footage=self._tape.footage(newest, image))

    def close(self) -> None:
        """FFmpeg cannot be woken, so a silent stream is let go at its next packet or time-out."""
        self._closing.set()
        self._receiver.join(_CLOSE_PATIENCE_S)
