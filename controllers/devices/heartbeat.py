"""One number for each real robot, in memory that all of a user's Lobula processes share.

It is 0 while the robot is at rest. Otherwise it is the moment, on the system's monotonic clock, at
which the thread that drives the robot last showed that it was alive.
"""

import contextlib
import hashlib
import mmap
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

STALL_S = 1.0
"""A link's thread that is silent for longer has hung. Drivers raise or attend within this time."""

_SIZE_BYTES = 8
_TURN_PATIENCE_S, _TURN_POLL_S = 6.0, 0.02  # one try at a host that does not answer takes 5 s


def _path(address: Address) -> Path:
    in_memory = os.environ.get("XDG_RUNTIME_DIR", "")
    folder = Path(in_memory) if os.access(in_memory, os.W_OK) else platformdirs.user_cache_path()
    place = f"{address.link}://{address.target.strip('/')}"
    place += address.options.get("drive", "")  # ROS robots of one domain differ by their topics
    return folder / "lobula" / "heartbeats" / hashlib.sha256(os.fsencode(place)).hexdigest()[:16]


class Heartbeat:
    """Once it is made, nothing here blocks, whatever has become of the other processes."""

    def __init__(self, address: Address) -> None:
        path = _path(address)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with path.open("a+b", buffering=0) as file:
                if not file.tell():
                    file.write(bytes(_SIZE_BYTES))
                self._memory = mmap.mmap(file.fileno(), _SIZE_BYTES)
        except OSError as error:
            raise LobulaError(
                f"The robot cannot be guarded, since {path} cannot be written: {error.strerror}."
            ) from error
        self._moment_s = memoryview(self._memory).cast("d")

    @property
    def last_s(self) -> float:
        return self._moment_s[0]

    def beat(self, may_be_moving: bool) -> None:
        self._moment_s[0] = time.monotonic() if may_be_moving else 0.0

    def close(self) -> None:
        self._moment_s.release()
        self._memory.close()


@contextlib.contextmanager
def turn_to_open(address: Address, attend: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keeps a guardian and a station from opening one robot at once. `attend` may raise.

    One who is suspended in mid-turn holds the others up for some seconds only.
    """
    if not os.access(path := _path(address), os.W_OK):  # no robot has been driven there
        yield
        return
    import filelock

    lock = filelock.FileLock(path.with_suffix(".lock"))
    deadline_s = time.monotonic() + _TURN_PATIENCE_S
    while not lock.is_locked and time.monotonic() < deadline_s:
        attend()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=_TURN_POLL_S, poll_interval=_TURN_POLL_S)
    try:
        yield
    finally:
        lock.release()
