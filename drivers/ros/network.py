"""Where ROS 2 programs are looked for."""

import contextlib
import html
import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
MOST_DOMAIN = 232

_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250
_opening = threading.Lock()


@dataclass(frozen=True)
class RosNetwork:
    """A domain, and how to reach it."""

    domain: int
    interface: str = ""
    """This computer's, by name or address. By default DDS chooses."""
    peer: str = ""
    """A host to greet directly, where multicast does not get through."""

    @property
    def is_loopback(self) -> bool:
        return self.interface == LOOPBACK

    def configuration(self) -> str:
        """For Cyclone DDS. Its own variable comes last, so that a user's settings win."""
        general, peer, users = "", self.peer, os.environ.get("CYCLONEDDS_URI", "")
        if self.interface:
            key = "address" if re.fullmatch(r"[\d.]+", self.interface) else "name"
            interface = f'<NetworkInterface {key}="{html.escape(self.interface)}"/>'
            general = f"<Interfaces>{interface}</Interfaces>"
        if self.is_loopback:
            general, peer, users = f"{general}<AllowMulticast>false</AllowMulticast>", LOOPBACK, ""
        peers = f'<Peers><Peer Address="{html.escape(peer)}"/></Peers>' if peer else ""
        # A stop is acknowledged at the next heartbeat, and no command outlives its publisher.
        ours = f"""<CycloneDDS><Domain>
            <General>{general}</General>
            <Discovery>
                <ExternalDomainId>{self.domain}</ExternalDomainId>
                <ParticipantIndex>auto</ParticipantIndex>
                <MaxAutoParticipantIndex>60</MaxAutoParticipantIndex>
                <SPDPInterval>1s</SPDPInterval>
                {peers}
            </Discovery>
            <Internal>
                <HeartbeatInterval>20ms</HeartbeatInterval>
                <WriterLingerDuration>0s</WriterLingerDuration>
                <SocketReceiveBufferSize max="16MiB"/>
            </Internal>
            <Compatibility><IgnoreTypeInformation>1.1,1.15,1.16</IgnoreTypeInformation></Compatibility>
        </Domain></CycloneDDS>"""
        return f"{ours},{users}" if users else ours

    @contextlib.contextmanager
    def confining_new_sockets(self) -> Iterator[None]:
        """DDS listens on every interface, whichever it speaks on. Linux can hold it to loopback."""
        with _opening:
            if not (self.is_loopback and sys.platform == "linux"):
                yield
                return
            before = self._sockets()
            yield
            for _, descriptor in self._sockets() - before:
                with socket.socket(fileno=os.dup(descriptor)) as opened:
                    opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")

    def _sockets(self) -> set[tuple[str, int]]:
        """The name and descriptor of each that this process has on the domain's UDP ports."""
        first = _FIRST_PORT + _PORTS_PER_DOMAIN * self.domain
        rows = [line.split() for line in Path("/proc/thread-self/net/udp").read_text().splitlines()]
        names = {
            f"socket:[{row[9]}]"
            for row in rows[1:]
            if first <= int(row[1].partition(":")[2], 16) < first + _PORTS_PER_DOMAIN
        }
        found = set()
        for link in Path("/proc/self/fd").iterdir():
            with contextlib.suppress(OSError):  # other threads close theirs meanwhile
                if (name := str(link.readlink())) in names:
                    found.add((name, int(link.name)))
        return found
