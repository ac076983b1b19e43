"""Answers WS-Discovery probes from this computer."""

import contextlib
import socket
import threading
import uuid
from xml.sax.saxutils import escape

from lobula.drivers.emulators.wire import LOOPBACK
from lobula.drivers.links.udp import LARGEST_DATAGRAM
from lobula.drivers.onvif import messages
from lobula.drivers.onvif.messages import NAMESPACES, BadXml, text_at

_POLL_S = 0.05
_SCOPES = "onvif://www.onvif.org/name/Emulated%20dome onvif://www.onvif.org/Profile/Streaming"


def joined_on_loopback(group: tuple[str, int]) -> socket.socket:
    """Raises `OSError`."""
    with contextlib.ExitStack() as unless_ready:
        listener = unless_ready.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        listener.bind(group)
        membership = socket.inet_aton(group[0]) + socket.inet_aton(LOOPBACK)
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        unless_ready.pop_all()
    return listener


class ProbeResponder:
    """It owns the socket, until it is closed."""

    def __init__(self, listener: socket.socket, device_url: str) -> None:
        self._listener, self._device_url, self._identity = listener, device_url, uuid.uuid4().urn
        self._closing = False
        listener.settimeout(_POLL_S)
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._listener.close()

    def _serve(self) -> None:
        while not self._closing:
            with contextlib.suppress(OSError, BadXml):
                datagram, sender = self._listener.recvfrom(LARGEST_DATAGRAM)
                probe = messages.parse(datagram)
                if sender[0] == LOOPBACK and probe.find("Body/Probe") is not None:
                    self._listener.sendto(self._match(text_at(probe, "Header/MessageID")), sender)

    def _match(self, probe_identity: str) -> bytes:
        header = (
            f"<a:Action>{NAMESPACES['d']}/ProbeMatches</a:Action>"
            f"<a:MessageID>{uuid.uuid4().urn}</a:MessageID>"
            f"<a:RelatesTo>{escape(probe_identity)}</a:RelatesTo>"
            f"<a:To>{NAMESPACES['a']}/role/anonymous</a:To>"
        )
        body = (
            "<d:ProbeMatches><d:ProbeMatch>"
            f"<a:EndpointReference><a:Address>{self._identity}</a:Address></a:EndpointReference>"
            f"<d:Types>dn:NetworkVideoTransmitter</d:Types><d:Scopes>{_SCOPES}</d:Scopes>"
            f"<d:XAddrs>{self._device_url}</d:XAddrs><d:MetadataVersion>1</d:MetadataVersion>"
            "</d:ProbeMatch></d:ProbeMatches>"
        )
        return messages.envelope(body, header).encode()
