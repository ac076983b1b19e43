"""Bluetooth: searching through PyBluez, and RFCOMM through Python's own sockets."""

import contextlib
import importlib
import re
import select
import socket
from typing import Any

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.ports import POLL_S

_NO_SEARCH = (
    "Searching for Bluetooth devices needs Lobula's `bluetooth` extra. Without it, pair the robot "
    "in your system's settings. Then type its address, as in "
    "epuck+bluetooth://10:00:E8:52:A9:C1, or connect to its serial port."
)
_NO_SOCKETS = (
    "This Python has no Bluetooth sockets. Install Lobula's `bluetooth` extra, or pair the robot "
    "in your system's settings and connect to its serial port: an outgoing COM port on Windows, "
    "/dev/cu.NAME on macOS, or on Linux /dev/rfcomm0 after `sudo rfcomm bind 0 ADDRESS CHANNEL`."
)
_MAC = re.compile(r"[0-9A-F]{2}(:[0-9A-F]{2}){5}")
_INQUIRY_UNITS = 6  # of 1.28 s
_SEND_TIMEOUT_S = 0.3


def _pybluez(without: str = _NO_SEARCH) -> Any:
    try:
        return importlib.import_module("bluetooth")
    except ImportError as error:
        raise DeviceError(without) from error


def _new_socket() -> Any:
    """Python has no Bluetooth sockets on macOS, nor where it was built without BlueZ's headers."""
    family, protocol = (getattr(socket, name, None) for name in ("AF_BLUETOOTH", "BTPROTO_RFCOMM"))
    if family is not None and protocol is not None:
        return socket.socket(family, socket.SOCK_STREAM, protocol)
    pybluez = _pybluez(_NO_SOCKETS)
    return pybluez.BluetoothSocket(pybluez.RFCOMM)


def nearby() -> list[tuple[str, str]]:
    """The address and name of each device in range. Blocks for about 8 s."""
    try:
        return list(_pybluez().discover_devices(duration=_INQUIRY_UNITS, lookup_names=True))
    except OSError as error:
        raise DeviceError(f"Bluetooth cannot search: {error}. Check that it is on.") from error


def own_address() -> str:
    try:
        return str(_pybluez().read_local_bdaddr()[0])
    except (OSError, IndexError) as error:
        raise DeviceError(f"No adapter answers: {error}. Check that Bluetooth is on.") from error


class Rfcomm:
    """A `Port`."""

    def __init__(self, address: Address, channel: int) -> None:
        if not _MAC.fullmatch(mac := address.target.rstrip("/").upper().replace("-", ":")):
            raise address.error("a Bluetooth address looks like 10:00:E8:52:A9:C1.")
        with contextlib.ExitStack() as unless_connected:
            try:
                self._socket = _new_socket()
                unless_connected.callback(self.close)
                self._socket.connect((mac, channel))
                self._socket.settimeout(_SEND_TIMEOUT_S)
            except OSError as error:
                raise DeviceError(
                    f"{mac} cannot be reached on channel {channel}: {error}. Check that Bluetooth "
                    "is on, and that the robot is on and paired."
                ) from error
            unless_connected.pop_all()

    def receive(self) -> bytes:
        if not select.select([self._socket], [], [], POLL_S)[0]:
            return b""
        if not (data := self._socket.recv(4096)):
            raise ConnectionResetError("the robot hung up")
        return bytes(data)

    def send(self, data: bytes) -> None:
        while data:
            data = data[self._socket.send(data) :]

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.close()
