"""Named arrays in an .npz file that carries a version, and never a pickle."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing


class Damaged(LobulaError):
    """A file of arrays is cut short, or holds something else."""


def write_arrays(path: Path, version: int, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, version=version, **arrays)


def names_of_arrays(path: Path) -> set[str]:
    """Empty for a file of another kind."""
    try:
        with zipfile.ZipFile(path) as stored:
            return {name.removesuffix(".npy") for name in stored.namelist()}
    except zipfile.BadZipFile:
        return set()


@contextmanager
def reading_arrays(path: Path, version: int, what: str) -> Iterator[Any]:
    """Within the block too, an array that is missing or of the wrong shape raises `Damaged`."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            if stored["version"] > version:
                raise LobulaError(f"{path} is from a newer Lobula. Upgrade Lobula to open it.")
            yield stored
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, TypeError) as error:
        raise Damaged(f"{path} is not a whole file of {what}.") from error
    except OSError as error:
        raise LobulaError(f"{path} cannot be read: {error.strerror}.") from error
