"""A process that stops a real robot if the station crashes or is killed."""

import contextlib
import subprocess
import sys
import threading
import time

from drivers.address import Address
from drivers.device import STOP
from drivers.errors import LobulaError
from drivers.registry import driver_for

_PATIENCE_S, _RETRY_S = 15.0, 0.05


class Guardian:
    """It watches a pipe, which the system closes however the station ends."""

    def __init__(self, address: Address) -> None:
        # Apart from our terminal, so that what ends the station does not end it too.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=flags,
        )
        assert self._process.stdin is not None
        self._process.stdin.write(f"{address.with_password()}\n".encode())

    def dismiss(self, stop_is_owed: bool) -> None:
        """Does not block. With a stop owed, it goes on trying by itself, and may outlive us."""
        if stop_is_owed:
            assert self._process.stdin is not None
            self._process.stdin.close()
            threading.Thread(target=self._process.wait, name="guardian", daemon=True).start()
        else:
            with self._process:
                self._process.kill()


def _watch() -> None:
    address = Address.parse(sys.stdin.buffer.readline().decode())
    driver = driver_for(address)  # imported now, so that the stop does not wait for it
    sys.stdin.buffer.read()
    deadline_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline_s:
        with contextlib.suppress(LobulaError), contextlib.closing(driver(address)) as device:
            device.write(STOP)
            return
        time.sleep(_RETRY_S)


if __name__ == "__main__":
    _watch()
