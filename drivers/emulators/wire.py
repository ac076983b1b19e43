"""Serves a firmware on a pseudo-terminal or a loopback port, as slowly as its wire would."""

import contextlib
import os
import select
import socket
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from lobula.drivers.emulators.world import World
from lobula.drivers.errors import LobulaError

LOOPBACK = "127.0.0.1"

_POLL_S = 0.02
_BURST_S = 0.002


class Firmware(ABC):
    """The robot's side of a protocol: bytes in, bytes out."""

    protocol: str
    baud: int
    stop_bits = 1
    banner = b""

    def __init__(self, world: World) -> None:
        self.world = world

    @abstractmethod
    def receive(self, data: bytes) -> bytes:
        """The replies to whatever requests these bytes complete."""

    def unasked(self) -> bytes:
        """Called often, for a firmware that speaks first."""
        return b""


class Emulator(ABC):
    """An emulated robot that is being served, until it is closed."""

    address: str
    """What to connect to."""

    @abstractmethod
    def close(self) -> None: ...


def port_in_use(port: int, error: OSError) -> LobulaError:
    return LobulaError(f"Port {port} cannot be served: {error.strerror}. Choose another.")


class _Wire(Emulator):
    def __init__(self, firmware: Firmware, paced: bool) -> None:
        self.firmware = firmware
        self.tamper: Callable[[bytes], bytes] = lambda reply: reply
        """What the wire does to each reply, for rehearsing faults."""
        self._byte_s = (9 + firmware.stop_bits) / firmware.baud if paced else 0.0
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._thread.start()

    @abstractmethod
    def _serve(self) -> None: ...

    def _answer(self, request: bytes, write: Callable[[bytes], object]) -> None:
        if self._byte_s:
            time.sleep(len(request) * self._byte_s)
        if reply := self.firmware.receive(request):
            self._transmit(self.tamper(reply), write)

    def _volunteer(self, write: Callable[[bytes], object]) -> None:
        if news := self.firmware.unasked():
            self._transmit(self.tamper(news), write)

    def _transmit(self, data: bytes, write: Callable[[bytes], object]) -> None:
        started_s = time.monotonic()
        burst = max(int(_BURST_S / self._byte_s) if self._byte_s else len(data), 1)
        for start in range(0, len(data), burst):
            end = min(start + burst, len(data))
            if (early_s := started_s + end * self._byte_s - time.monotonic()) > 0:
                time.sleep(early_s)
            write(data[start:end])

    def close(self) -> None:
        self._closing = True
        self._thread.join()


class TcpWire(_Wire):
    """Like a serial-to-network bridge, it serves one client at a time."""

    def __init__(self, firmware: Firmware, port: int = 0, paced: bool = True) -> None:
        try:
            self._listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise port_in_use(port, error) from error
        self.port: int = self._listener.getsockname()[1]
        self.address = f"{firmware.protocol}+tcp://{LOOPBACK}:{self.port}?baud={firmware.baud}"
        super().__init__(firmware, paced)

    def _readable(self, source: socket.socket) -> bool:
        while not self._closing:
            if source is not self._listener:
                self._volunteer(source.sendall)
            if select.select([source], [], [], _POLL_S)[0]:
                break
        return not self._closing

    def _serve(self) -> None:
        banner = self.firmware.banner
        with self._listener:
            while self._readable(self._listener):
                with self._listener.accept()[0] as client, contextlib.suppress(ConnectionError):
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    self._transmit(banner, client.sendall)
                    banner = b""
                    while self._readable(client) and (request := client.recv(4096)):
                        self._answer(request, client.sendall)


class TerminalWire(_Wire):
    """A program that sets another baud rate, or other stop bits, gets garbage."""

    _master: int
    _slave: int
    _link: Path | None

    def __init__(self, firmware: Firmware, link: Path | None = None, paced: bool = True) -> None:
        if sys.platform == "win32":
            raise LobulaError("Windows has no pseudo-terminals. Use --port.")
        import termios
        import tty

        if (speed := getattr(termios, f"B{firmware.baud}", None)) is None:
            raise LobulaError(f"{firmware.baud} is not a standard baud rate.")
        self._speed: int = speed
        self._link = link
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        if link:
            link.symlink_to(os.ttyname(self._slave))
        name = link or os.ttyname(self._slave)
        self.address = f"{firmware.protocol}+serial://{name}?baud={firmware.baud}"
        super().__init__(firmware, paced)

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody is reading, so the bytes are lost
            os.write(self._master, data)

    def _settings_match(self) -> bool:
        if sys.platform == "win32":
            return False
        import termios

        _, _, control, _, _, speed, _ = termios.tcgetattr(self._slave)
        enough_stop_bits = self.firmware.stop_bits == 1 or control & termios.CSTOPB
        return bool(speed == self._speed and enough_stop_bits)

    def _serve(self) -> None:
        banner = self.firmware.banner
        while not self._closing:
            if self._settings_match():
                self._volunteer(self._write)
            if select.select([self._master], [], [], _POLL_S)[0]:
                request = os.read(self._master, 4096)
                if self._settings_match():
                    self._transmit(banner, self._write)
                    banner = b""
                    self._answer(request, self._write)
                else:
                    self._transmit(bytes(byte | 0xE0 for byte in request), self._write)
        if self._link:
            self._link.unlink()
        os.close(self._master)
        os.close(self._slave)
