"""A byte stream to a robot, read against a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.bluetooth import Rfcomm
from lobula.drivers.links.exchanges import SILENCE_S, BadReply
from lobula.drivers.links.ports import Port, open_serial, open_tcp
from lobula.drivers.links.udp import UdpPort

Result = TypeVar("Result")

_OPTIONS_BY_LINK = {"serial": (), "tcp": (), "udp": ("listen",), "bluetooth": ("channel",)}
_BITS_PER_BYTE = 11
_MOST_UNREAD_BYTES = 65536


class Link:
    """Reading raises `BadReply` when the reply is overdue, and `DeviceError` if the port dies."""

    def __init__(self, port: Port, baud: int) -> None:
        self.baud = baud
        self.before_sending: Callable[[], None] = lambda: None
        self._port = port
        self._unread = bytearray()
        self._last_byte_s = self._deadline_s = 0.0
        self._heard = False

    @classmethod
    def open(
        cls, address: Address, *options: str, baud: int, stop_bits: int = 1, channel: int = 1
    ) -> "Link":
        """Open the link that the address names. `options` are those that the driver reads."""
        own = _OPTIONS_BY_LINK.get(address.link, ())
        address.allow("baud", *own, *options, links=tuple(_OPTIONS_BY_LINK))
        baud = address.whole_number("baud", 300, 4_000_000) or baud
        if address.link == "serial":
            return cls(open_serial(address, baud, stop_bits), baud)
        if address.link == "tcp":
            return cls(open_tcp(address), baud)
        if address.link == "udp":
            return cls(UdpPort(address), baud)
        return cls(Rfcomm(address, address.whole_number("channel", 1, 30) or channel), baud)

    def send(self, request: bytes, reply_bytes: int = 0) -> None:
        """The reply is due once `reply_bytes` have had time to cross the wire."""
        self.before_sending()
        self._guarded(lambda: self._port.send(request))
        self._last_byte_s, self._heard = time.monotonic(), False
        wire_s = (len(request) + reply_bytes) * _BITS_PER_BYTE / self.baud
        self._deadline_s = self._last_byte_s + wire_s + SILENCE_S

    def read_until(self, end: bytes) -> bytes:
        """What came before `end`."""
        while (place := self._unread.find(end)) < 0:
            self._wait()
        return self.read_exactly(place + len(end))[:place]

    def read_exactly(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._wait()
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def read_waiting(self) -> bytes:
        """For a device that speaks unasked. It waits only a moment."""
        return self._guarded(self._port.receive)

    def discard(self) -> None:
        """Drop what has arrived, and what more arrives without a pause."""
        deadline_s = time.monotonic() + SILENCE_S
        while self._guarded(self._port.receive) and time.monotonic() < deadline_s:
            pass
        self._unread.clear()

    def close(self) -> None:
        self._port.close()

    def _wait(self) -> None:
        # Look first: a thread that was kept waiting must not blame the robot.
        data, now_s = self._guarded(self._port.receive), time.monotonic()
        overdue = self._last_byte_s > self._deadline_s
        if data and not overdue:
            self._unread += data
            del self._unread[:-_MOST_UNREAD_BYTES]
            self._last_byte_s, self._heard = now_s, True
        elif now_s > min(self._deadline_s, self._last_byte_s + SILENCE_S):
            raise BadReply("sends garbled replies" if self._heard else "does not answer")

    @staticmethod
    def _guarded(use_port: Callable[[], Result]) -> Result:
        try:
            return use_port()
        except OSError as error:
            raise DeviceError("The link is broken. Check the cable and the power.") from error
