"""A process that stops a real robot if the station crashes, hangs or cannot reach it."""

import contextlib
import logging
import os
import re
import subprocess
import sys
import threading
import time

from lobula.controllers.devices.heartbeat import STALL_S, Heartbeat, turn_to_open
from lobula.controllers.devices.link_release import copy_descriptors, serial_path, sever
from lobula.drivers.address import Address
from lobula.drivers.device import STOP
from lobula.drivers.registry import driver_for

_POLL_S = 0.05
_LEAST_PAUSE_S, _MOST_PAUSE_S, _PAUSE_GROWTH = 0.1, 2.0, 1.2
_RESTART_PAUSE_S = 1.0
_PSEUDO_TERMINAL = re.compile(r"/dev/(pts/|ttys)\d+")
_log = logging.getLogger(__name__)


class Guardian:
    """Keeps one such process alive for a link that has just been opened."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._descriptors = copy_descriptors(address)
        self._lock = threading.Lock()
        self._closed_s: float | None = None
        self._unneeded = threading.Event()
        self._process = self._start()
        self._keeper = threading.Thread(target=self._keep, name="guardian", daemon=True)
        self._keeper.start()

    def dismiss(self, stop_is_owed: bool) -> None:
        """The link is closed. With a stop owed, the process goes on trying, and may outlive us."""
        with self._lock:
            self._closed_s = time.monotonic()
            while self._descriptors:
                sever(descriptor := self._descriptors.pop())
                os.close(descriptor)
            if not stop_is_owed:
                self._unneeded.set()
                self._process.kill()
            self._close_pipe()
        if not stop_is_owed:
            self._keeper.join()

    def _start(self) -> subprocess.Popen[bytes]:
        # Apart from our terminal, so that what ends the station does not end it too.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, self._descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=self._descriptors,
            start_new_session=True,
            creationflags=flags,
        )
        assert process.stdin is not None
        with contextlib.suppress(OSError):  # the keeper will see that it has ended
            process.stdin.write(f"{self._address.with_password()}\n".encode())
        return process

    def _close_pipe(self) -> None:
        assert self._process.stdin is not None
        with contextlib.closing(self._process.stdin) as pipe, contextlib.suppress(OSError):
            if self._closed_s and not pipe.closed:
                pipe.write(str(self._closed_s).encode())

    def _keep(self) -> None:
        pause_s = 0.0
        while (self._process.wait() or not self._closed_s) and not self._unneeded.wait(pause_s):
            pause_s = _RESTART_PAUSE_S
            _log.warning("The guardian of %s has ended, and is started again.", self._address)
            with self._lock, contextlib.suppress(OSError):  # it is tried again after the pause
                if not self._unneeded.is_set():
                    self._close_pipe()
                    self._process = self._start()
                    if self._closed_s:
                        self._close_pipe()


def _usb_identity(address: Address) -> tuple[object, ...] | None:
    """Of the adapter that now has that port's name. The next one to be plugged in may get it."""
    if address.link != "serial":
        return None
    from serial.tools.list_ports import comports

    wanted = serial_path(address).resolve()
    for port in comports():
        if port.vid and port.device in (str(wanted), address.target.rstrip("/")):
            return port.vid, port.pid, port.serial_number
    return None


def _is_pseudo_terminal(descriptor: int) -> bool:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            return bool(_PSEUDO_TERMINAL.fullmatch(os.ttyname(descriptor)))
    return False


class _Watch:
    """The process's side. It watches the heartbeat, and a pipe that closes with the link."""

    def __init__(self, address: Address, descriptors: list[int]) -> None:
        self._address, self._descriptors = address, descriptors
        self._driver = driver_for(address)  # imported now, so that the stop does not wait for it
        self._heartbeat = Heartbeat(address)
        self._identity = _usb_identity(address)
        self._terminals = [each for each in descriptors if _is_pseudo_terminal(each)]
        self._closed_s = 0.0

    def run(self) -> None:
        pipe = threading.Thread(target=self._await_closing, daemon=True)
        pipe.start()
        while pipe.is_alive():
            beat_s = self._heartbeat.last_s
            # A little later than the station's own limit, so that on waking it is sure to know.
            if beat_s and time.monotonic() - beat_s > STALL_S + _POLL_S:
                self._deliver_stop(beat_s)
            pipe.join(_POLL_S)
        if (beat_s := self._heartbeat.last_s) <= self._closed_s:  # a later one is another link's
            self._deliver_stop(beat_s)

    def _await_closing(self) -> None:
        """A station that lives says when it closed the link, and one that dies says nothing."""
        self._closed_s = float(sys.stdin.buffer.read() or time.monotonic())

    def _deliver_stop(self, beat_s: float) -> None:
        """Until it is delivered, or a change of the heartbeat shows that a station is in charge."""
        self._free_link()
        pause_s = _LEAST_PAUSE_S
        while beat_s and not self._is_gone_for_good:
            with turn_to_open(self._address):
                if self._heartbeat.last_s != beat_s:
                    return
                if self._try_stop():
                    self._heartbeat.beat(may_be_moving=False)
                    return
            time.sleep(pause_s)
            pause_s = min(pause_s * _PAUSE_GROWTH, _MOST_PAUSE_S)

    def _free_link(self) -> None:
        while self._descriptors:
            sever(descriptor := self._descriptors.pop())
            # Held open, a pseudo-terminal's name cannot pass to another program. A USB port must
            # be let go, or it would come back under a new name.
            if descriptor not in self._terminals:
                os.close(descriptor)

    @property
    def _is_gone_for_good(self) -> bool:
        """A pseudo-terminal never comes back, though a link to it may while its folder stands."""
        path = serial_path(self._address)
        if _PSEUDO_TERMINAL.fullmatch(str(path)):
            return not any(map(os.isatty, self._terminals))
        return bool(self._terminals) and not path.parent.exists()

    def _try_stop(self) -> bool:
        with contextlib.suppress(Exception):  # whatever a driver raises, the stop is still owed
            if self._identity in (None, _usb_identity(self._address)):
                with contextlib.closing(self._driver(self._address)) as device:
                    device.write(STOP)
                    device.confirm_stop()
                    return True
        return False


if __name__ == "__main__":
    _Watch(Address.parse(sys.stdin.buffer.readline().decode()), [*map(int, sys.argv[1:])]).run()
