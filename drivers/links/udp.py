"""UDP, to a host or from whoever first sends to a port of ours."""

import contextlib
import select
import socket
from typing import Any

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.ports import POLL_S

LARGEST_DATAGRAM = 65535

_MOST_DATAGRAMS = 256


class UdpPort:
    """A `Port`. It talks with one peer, and drops what any other sends."""

    def __init__(self, address: Address) -> None:
        host, port = address.host_and_port()
        listens = address.choice("listen", "0", "1") == "1"
        if host in ("0.0.0.0", "[::]") and not listens:
            raise address.error("name the robot's host, or add ?listen=1 to wait for the robot.")
        self._peer: Any = None
        with contextlib.ExitStack() as unless_ready:
            try:
                found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_DGRAM)
                # Nothing tells whether a peer is there, and most have IPv4 alone.
                family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
                self._socket = unless_ready.enter_context(socket.socket(family, socket.SOCK_DGRAM))
                self._socket.setblocking(False)
                if listens:
                    self._socket.bind(place)
                else:
                    self._talk_to(place)
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", "no such host")
                raise DeviceError(
                    f"{host}:{port} cannot be listened on: {cause}. Name an address of this "
                    "computer, and close any other station."
                    if listens
                    else f"{host}:{port} cannot be reached: {cause}. Check the network."
                ) from error
            unless_ready.pop_all()

    def receive(self) -> bytes:
        select.select([self._socket], [], [], POLL_S)
        data = bytearray()
        # A peer whose port is not open yet is only silent, which the driver times.
        with contextlib.suppress(BlockingIOError, ConnectionError):
            for _ in range(_MOST_DATAGRAMS):
                datagram, sender = self._socket.recvfrom(LARGEST_DATAGRAM)
                if self._peer is None:
                    self._talk_to(sender)
                if sender == self._peer:
                    data += datagram
        return bytes(data)

    def send(self, data: bytes) -> None:
        """Until a listener has heard its peer, what it sends is lost, as any datagram may be."""
        if self._peer is not None:
            with contextlib.suppress(BlockingIOError, ConnectionError):
                self._socket.send(data)

    def close(self) -> None:
        self._socket.close()

    def _talk_to(self, peer: Any) -> None:
        self._socket.connect(peer)
        self._peer = self._socket.getpeername()
