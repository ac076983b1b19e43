"""The camera of a robot on the Lobula protocol. It has its own link, so no stop waits for it."""

import socket
import time

import cv2
import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import Description, Device, Reading
from lobula.drivers.errors import DeviceError
from lobula.drivers.robots.lobula_conversation import Conversation, key_in
from lobula.drivers.robots.lobula_protocol import PICTURE

_CONNECT_S, _SILENCE_S, _NO_PICTURE_S = 3.0, 0.8, 5.0
_MOST_FRAME_BYTES = 16 * 1024 * 1024


class RoverCamera(Device):
    """Each picture is asked for, so a slow network skips some and never lags."""

    def __init__(self, address: Address) -> None:
        address.allow("key")
        key, (host, port) = key_in(address), address.host_and_port()
        try:
            self._socket = socket.create_connection((host.strip("[]"), port), _CONNECT_S)
        except OSError as error:
            cause = error.strerror or "no answer"
            raise DeviceError(f"The camera at {host}:{port} cannot be reached: {cause}.") from error
        self._unread = bytearray()
        self._conversation = Conversation(self._send, self._read_until)
        try:
            if key:
                self._conversation.use_key(key)
        except BaseException:
            self.close()
            raise
        self._socket.settimeout(_SILENCE_S)
        self.description = Description(f"Camera at {host}:{port}", rate_hz=None, has_camera=True)

    def read(self) -> Reading:
        deadline_s = time.monotonic() + _NO_PICTURE_S
        while time.monotonic() < deadline_s:
            self.attend()
            if jpeg := self._conversation.ask(PICTURE):
                image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
                if image is not None:
                    return Reading(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), np.uint8))
        raise DeviceError("The robot's camera gives no pictures. See what its program prints.")

    def close(self) -> None:
        self._socket.close()

    def _send(self, request: bytes, _reply_bytes: int) -> None:
        try:
            self._socket.sendall(request)
        except OSError as error:
            raise _silence() from error

    def _read_until(self, end: bytes) -> bytes:
        searched = 0
        while (place := self._unread.find(end, searched)) < 0:
            if (searched := len(self._unread)) > _MOST_FRAME_BYTES:
                raise DeviceError("The robot's pictures are too large. Choose a smaller size.")
            self.attend()
            try:
                data = self._socket.recv(1024 * 1024)
            except OSError as error:
                raise _silence() from error
            if not data:
                raise _silence()
            self._unread += data
        frame = bytes(self._unread[:place])
        del self._unread[: place + len(end)]
        return frame


def _silence() -> DeviceError:
    return DeviceError("The robot's camera does not answer. Check the robot and the network.")
