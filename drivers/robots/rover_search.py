"""The robots nearby that run Lobula's own program."""

import select
import socket
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from lobula.drivers.robots.lobula_protocol import END, FIND, Frame, decode
from lobula.resources.firmware.lobula_rover import PORT

_EVERYONE = ("255.255.255.255", PORT)
_CALLS = 4  # Wi-Fi does not repeat a broadcast that is lost
_MOST_ROBOTS = 256
_REQUEST = Frame(FIND, 0, bytes(256))


def _robot_in(datagram: bytes, sender: tuple[str, int]) -> dict[str, str]:
    reply = decode(datagram.strip(END))
    if not (reply and reply == _REQUEST.reply(reply.payload)):
        return {}
    name = reply.payload.decode(errors="replace")[:60]
    return {f"{sender[0]}:{sender[1]}": "".join(filter(str.isprintable, name))}


def search(
    own_ips: Iterable[str], called: tuple[str, int] = _EVERYONE, seconds: float = 2.0
) -> dict[str, str]:
    """Each robot's name, by its host and port. It calls out from each of those IPv4 addresses."""
    names: dict[str, str] = {}
    with ExitStack() as opened:
        callers = []
        for ip in own_ips:
            with suppress(OSError):  # the adapter may be down
                caller = opened.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                caller.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
                caller.bind((ip, 0))
                callers.append(caller)
        for _ in range(_CALLS if callers else 0):
            for caller in callers:
                with suppress(OSError):
                    caller.sendto(_REQUEST.encode(), called)
            deadline_s = time.monotonic() + seconds / _CALLS
            while (left_s := deadline_s - time.monotonic()) > 0 and len(names) < _MOST_ROBOTS:
                for caller in select.select(callers, [], [], left_s)[0]:
                    with suppress(OSError):
                        names |= _robot_in(*caller.recvfrom(1024))
    return dict(sorted(names.items()))
