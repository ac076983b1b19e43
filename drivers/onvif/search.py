"""Finding cameras by WS-Discovery, which calls out on every network that the computer is on."""

import contextlib
import select
import socket
import time
import uuid
from urllib.parse import unquote, urlsplit

import ifaddr

from lobula.drivers.onvif import messages
from lobula.drivers.onvif.messages import NAMESPACES, BadXml, one_line, text_at

GROUP = ("239.255.255.250", 3702)
LARGEST_DATAGRAM = 65535

_SEARCH_S, _PROBES = 3.0, 3  # a datagram may be lost, above all on Wi-Fi
_MOST_CAMERAS = 256
_NAME_SCOPES = ("onvif://www.onvif.org/name/", "onvif://www.onvif.org/hardware/")


def own_addresses() -> list[str]:
    ips = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    return [ip for ip in ips if isinstance(ip, str)]  # an IPv6 address is a tuple


def _probe(identity: str) -> bytes:
    header = (
        f"<a:Action>{NAMESPACES['d']}/Probe</a:Action><a:MessageID>{identity}</a:MessageID>"
        "<a:To>urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To>"
    )
    body = "<d:Probe><d:Types>dn:NetworkVideoTransmitter</d:Types></d:Probe>"
    return messages.envelope(body, header).encode()


def _camera_in(datagram: bytes, sender: str, identity: str) -> dict[str, str]:
    """Its host is the one that answered, whichever it names, since a password will go there."""
    with contextlib.suppress(BadXml, ValueError):
        reply = messages.parse(datagram)
        urls = map(urlsplit, text_at(reply, ".//ProbeMatch/XAddrs").split())
        ports = [url.port or 80 for url in urls if url.scheme == "http"]
        if ports and text_at(reply, "Header/RelatesTo") == identity:
            scopes = text_at(reply, ".//ProbeMatch/Scopes").split()
            names = (
                one_line(unquote(scope.removeprefix(start)))
                for start in _NAME_SCOPES
                for scope in scopes
                if scope.startswith(start)
            )
            return {f"{sender}:{ports[0]}": next(names, "") or "ONVIF camera"}
    return {}


def search() -> dict[str, str]:
    """Each camera's name, by its host and port. Blocks for 3 s."""
    identity, found = uuid.uuid4().urn, dict[str, str]()
    with contextlib.ExitStack() as opened:
        sockets = []
        for ip in own_addresses():
            with contextlib.suppress(OSError):  # the adapter may be down
                one = opened.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
                one.bind((ip, 0))
                one.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(ip))
                sockets.append(one)
        for _ in range(_PROBES if sockets else 0):
            for one in sockets:
                with contextlib.suppress(OSError):
                    one.sendto(_probe(identity), GROUP)
            deadline_s = time.monotonic() + _SEARCH_S / _PROBES
            while (left_s := deadline_s - time.monotonic()) > 0 and len(found) < _MOST_CAMERAS:
                for one in select.select(sockets, [], [], left_s)[0]:
                    with contextlib.suppress(OSError):
                        datagram, (sender, _) = one.recvfrom(LARGEST_DATAGRAM)
                        found |= _camera_in(datagram, sender, identity)
    return dict(sorted(found.items()))
