"""Calling out on the networks that the computer is on, to hear who answers."""

import select
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

import ifaddr

from lobula.drivers.links.udp import LARGEST_DATAGRAM

_CALLS = 4  # Wi-Fi does not repeat a broadcast that is lost
_MOST_ANSWERS = 256


def own_addresses() -> list[str]:
    ips = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    return [ip for ip in ips if isinstance(ip, str)]  # an IPv6 address is a tuple


def call_out(
    request: bytes,
    called: tuple[str, int],
    own_ips: Iterable[str],
    seconds: float,
    names_in: Callable[[bytes, tuple[str, int]], dict[str, str]],
) -> dict[str, str]:
    """Names by host and port, as `names_in` reads them from each datagram and its sender."""
    names: dict[str, str] = {}
    with ExitStack() as opened:
        callers = []
        for ip in own_ips:
            with suppress(OSError):  # the adapter may be down
                caller = opened.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                caller.bind((ip, 0))
                caller.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
                caller.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(ip))
                callers.append(caller)
        for _ in range(_CALLS if callers else 0):
            for caller in callers:
                with suppress(OSError):
                    caller.sendto(request, called)
            deadline_s = time.monotonic() + seconds / _CALLS
            while (left_s := deadline_s - time.monotonic()) > 0 and len(names) < _MOST_ANSWERS:
                for caller in select.select(callers, [], [], left_s)[0]:
                    with suppress(OSError):
                        names |= names_in(*caller.recvfrom(LARGEST_DATAGRAM))
    return dict(sorted(names.items()))
