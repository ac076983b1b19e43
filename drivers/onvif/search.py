"""Finding cameras by WS-Discovery, which calls out on every network that the computer is on."""

import contextlib
import uuid
from functools import partial
from urllib.parse import unquote, urlsplit

from lobula.drivers.links.calling import call_out, own_addresses
from lobula.drivers.onvif import messages
from lobula.drivers.onvif.messages import NAMESPACES, BadXml, one_line, text_at

GROUP = ("239.255.255.250", 3702)

_SEARCH_S = 3.0
_NAME_SCOPES = ("onvif://www.onvif.org/name/", "onvif://www.onvif.org/hardware/")


def _probe(identity: str) -> bytes:
    header = (
        f"<a:Action>{NAMESPACES['d']}/Probe</a:Action><a:MessageID>{identity}</a:MessageID>"
        "<a:To>urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To>"
    )
    body = "<d:Probe><d:Types>dn:NetworkVideoTransmitter</d:Types></d:Probe>"
    return messages.envelope(body, header).encode()


def _camera_in(identity: str, datagram: bytes, sender: tuple[str, int]) -> dict[str, str]:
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
            return {f"{sender[0]}:{ports[0]}": next(names, "") or "ONVIF camera"}
    return {}


def search() -> dict[str, str]:
    """Each camera's name, by its host and port. Blocks for 3 s."""
    identity = uuid.uuid4().urn
    return call_out(
        _probe(identity), GROUP, own_addresses(), _SEARCH_S, partial(_camera_in, identity)
    )
