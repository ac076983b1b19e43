"""Serial ports and TCP sockets, through pyserial."""

import contextlib
import errno
import socket
import sys
from typing import Protocol

import serial
from serial.urlhandler import protocol_socket

from lobula.drivers.address import Address
from lobula.drivers.errors import DeviceError

POLL_S = 0.02

_WRITE_TIMEOUT_S = 0.3
_BUSY = (
    "is in use by another program. Close any serial monitor or other Lobula. On Linux, "
    "ModemManager holds new ports for some seconds: `sudo systemctl stop ModemManager`."
)
_FORBIDDEN = (
    "may not be opened by you. Join the dialout group with `sudo usermod -aG dialout $USER` "
    "(on Arch, uucp), then log out and in."
)
_ABSENT = "does not exist. Check the cable; `lobula devices` lists the ports."
_REMEDIES: dict[int | None, str] = {
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
    errno.EACCES: _FORBIDDEN,
    errno.EPERM: _FORBIDDEN,
    errno.ENOENT: _ABSENT,
}


class Port(Protocol):
    """Every method raises `OSError` once the link is gone."""

    def receive(self) -> bytes:
        """All that has arrived. Waits up to `POLL_S` for the first byte."""

    def send(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class _Socket(protocol_socket.Serial):
    """Unchanged, it would delay small requests, read byte by byte and sleep on closing."""

    _socket: socket.socket

    def open(self) -> None:
        super().open()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    @property
    def in_waiting(self) -> int:
        return super().in_waiting and len(self._socket.recv(4096, socket.MSG_PEEK))

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._socket.close()


class _PySerialPort:
    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port

    def receive(self) -> bytes:
        first = self._port.read(1)
        return first and first + self._port.read(self._port.in_waiting)  # type: ignore[attr-defined]

    def send(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._port.close()


def _why_not_open(error: Exception) -> str:
    if sys.platform == "win32":  # there, pyserial gives the cause as text only
        return _BUSY if "PermissionError" in str(error) else _ABSENT
    return _REMEDIES.get(getattr(error, "errno", None), f"is not a usable serial port: {error}.")


def open_serial(address: Address, baud: int, stop_bits: int) -> Port:
    if not (name := address.target.rstrip("/")):
        raise address.error("name the port, as in ///dev/ttyUSB0 or //COM3.")
    if name.startswith("dev/"):  # three slashes in a row are easy to miscount
        name = f"/{name}"
    try:
        port = serial.Serial(
            name,
            baud,
            stopbits=stop_bits,
            timeout=POLL_S,
            write_timeout=_WRITE_TIMEOUT_S,
            exclusive=True,
        )
    except (OSError, ValueError) as error:
        raise DeviceError(f"{name} {_why_not_open(error)}") from error
    return _PySerialPort(port)


def open_tcp(address: Address) -> Port:
    host, port = address.host_and_port()
    try:
        url = f"socket://{host}:{port}"
        return _PySerialPort(_Socket(url, timeout=POLL_S, write_timeout=_WRITE_TIMEOUT_S))
    except OSError as error:
        cause = getattr(error.__context__, "strerror", None) or "no answer"
        raise DeviceError(
            f"{host}:{port} cannot be reached: {cause}. Check that it is on, and on your network."
        ) from error
