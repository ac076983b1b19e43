"""What the pretrained models made of each picture, kept so that it is computed once."""

import contextlib
import logging
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from lobula.controllers.pretrained import cache
from lobula.controllers.walkway.store.identity import Picture
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import make_private, replacing

VERSION = 2
"""Raise it when the layers, the grid or the size at which a model is run changes."""
LIMIT_BYTES = 2_000_000_000

Arrays = list[npt.NDArray[Any]]

_log = logging.getLogger(__name__)


class EncodingCache:
    """It only saves time, so it never fails. Any number of programs and workspaces may share it.

    Each method blocks on the disk. `maker` names the model, with all that its output depends on.
    """

    def __init__(self, limit_bytes: int = LIMIT_BYTES) -> None:
        self.folder, self._limit_bytes = cache.folder() / "encodings", limit_bytes

    def read(self, maker: str, picture: Picture) -> Arrays | None:
        """None if they are missing or damaged."""
        path = self._path(maker, picture)
        try:
            with path.open("rb") as file, np.load(file) as stored:
                arrays = list(stored.values())
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return arrays

    def write(self, maker: str, picture: Picture, arrays: Arrays) -> None:
        """Those that have gone unused for longest make room."""
        try:
            make_private(self.folder)
            with replacing(self._path(maker, picture)) as draft:
                np.savez(draft, *arrays)
            self._trim()
        except (LobulaError, OSError) as error:
            _log.warning("An encoding is not kept: %s", error)

    def _path(self, maker: str, picture: Picture) -> Path:
        return self.folder / f"{picture.digest}-{picture.orientation}.{maker}.v{VERSION}.npz"

    def _trim(self) -> None:
        files = []
        for path in self.folder.glob("*.npz"):
            with contextlib.suppress(FileNotFoundError):  # another program is trimming too
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        total_bytes = 0
        for _, size_bytes, path in sorted(files, reverse=True):
            total_bytes += size_bytes
            if total_bytes > self._limit_bytes:
                path.unlink(missing_ok=True)
