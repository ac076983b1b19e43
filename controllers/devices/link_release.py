"""How a guardian frees a link that a suspended station still holds.

A copy of a descriptor shares the port's lock, or the socket's connection, with the original. The
copies are found by the address, so this serves any driver. Windows has no such means.
"""

import contextlib
import os
import socket
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError


def serial_path(address: Address) -> Path:
    name = address.target.rstrip("/")
    return Path(f"/{name}" if name.startswith("dev/") else name)


def copy_descriptors(address: Address) -> list[int]:
    """Of what this process has open to that address. The caller closes them."""
    if sys.platform == "win32" or address.link not in ("serial", "tcp", "bluetooth"):
        return []
    copies = []
    with contextlib.suppress(OSError, LobulaError):
        for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
            with contextlib.suppress(OSError):  # other threads close theirs meanwhile
                if _leads_to(descriptor, address):
                    copies.append(os.dup(descriptor))
    return copies


def sever(descriptor: int) -> None:
    """Let others open the link, whoever else has a copy."""
    if sys.platform == "win32":
        return
    import fcntl

    with contextlib.suppress(OSError):
        if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
            with _as_socket(descriptor) as link:
                link.shutdown(socket.SHUT_RDWR)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _leads_to(descriptor: int, address: Address) -> bool:
    if sys.platform == "win32":
        return False
    status = os.fstat(descriptor)
    if address.link == "serial":
        port = serial_path(address).stat()
        return stat.S_ISCHR(status.st_mode) and status.st_rdev == port.st_rdev
    if not stat.S_ISSOCK(status.st_mode):
        return False
    with _as_socket(descriptor) as link:
        peer = link.getpeername()
    if not isinstance(peer, tuple):
        return False
    if address.link == "bluetooth":
        return bool(peer[0] == address.target.rstrip("/").upper().replace("-", ":"))
    host, port_number = address.host_and_port()
    return peer[1] == port_number and any(
        found[4][0] == peer[0] for found in socket.getaddrinfo(host.strip("[]"), port_number)
    )


@contextlib.contextmanager
def _as_socket(descriptor: int) -> Iterator[socket.socket]:
    borrowed = socket.socket(fileno=descriptor)
    try:
        yield borrowed
    finally:
        borrowed.detach()
