"""The robots nearby that run Lobula's own program."""

from collections.abc import Iterable

from lobula.drivers.links.calling import call_out
from lobula.drivers.robots.lobula_protocol import END, FIND, Frame, decode
from lobula.resources.firmware.lobula_rover import PORT

_EVERYONE = ("255.255.255.255", PORT)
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
    return call_out(_REQUEST.encode(), called, own_ips, seconds, _robot_in)
