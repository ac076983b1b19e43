"""Taking turns with other programs that write labels or classes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from lobula.drivers.errors import LobulaError

_TIMEOUT_S = 5.0


@contextlib.contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Raises `LobulaError` if the lock cannot be had, or the block cannot write."""
    folder = lock_file.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock_file, _TIMEOUT_S):
            yield
    except filelock.Timeout as error:
        raise LobulaError(f"Another program holds the labels in {folder}.") from error
    except OSError as error:
        raise LobulaError(f"{folder} cannot be written: {error.strerror}.") from error
