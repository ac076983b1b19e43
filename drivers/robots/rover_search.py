"""The robots on this network that run Lobula's own program."""

import socket
import time
from contextlib import suppress

from lobula.drivers.errors import DeviceError
from lobula.drivers.robots.lobula_protocol import END, FIND, Frame, decode
from lobula.resources.firmware.lobula_rover import PORT

_EVERYONE = "255.255.255.255"
_CALLS = 4  # Wi-Fi does not repeat a broadcast that is lost
_REQUEST = Frame(FIND, 0, bytes(256))


def search(host: str = _EVERYONE, port: int = PORT, seconds: float = 2.0) -> dict[str, str]:
    """Each robot's name, by its host and port. No key is needed, and none is sent."""
    names = {}
    with socket.socket(type=socket.SOCK_DGRAM) as caller:
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
        for _ in range(_CALLS):
            try:
                caller.sendto(_REQUEST.encode(), (host, port))
            except OSError as error:
                raise DeviceError(
                    f"Rovers cannot be searched for: {error.strerror}. Join their network."
                ) from error
            deadline_s = time.monotonic() + seconds / _CALLS
            while (remaining_s := deadline_s - time.monotonic()) > 0:
                caller.settimeout(remaining_s)
                with suppress(OSError):
                    datagram, (sender, its_port) = caller.recvfrom(1024)
                    reply = decode(datagram.strip(END))
                    if reply and reply == _REQUEST.reply(reply.payload):
                        name = reply.payload.decode(errors="replace")[:60]
                        names[f"{sender}:{its_port}"] = "".join(filter(str.isprintable, name))
    return names
