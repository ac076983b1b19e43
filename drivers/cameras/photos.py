"""Image files, played in the order of their names."""

import logging
import re
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from lobula.drivers.device import Description, Image, Playback, Reading
from lobula.drivers.errors import UnreadableImage

PHOTO_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")

_RATE_HZ = 10.0
_log = logging.getLogger(__name__)


def is_photo(path: Path) -> bool:
    # macOS leaves a "._" twin beside each file that it copies to another disk.
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def _reading_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def photos_in(folder: Path) -> list[Path]:
    """The folder's images, with 2.jpg before 10.jpg."""
    return sorted(filter(is_photo, folder.iterdir()), key=_reading_order)


def read_photo(path: Path, enough_px: int | None = None) -> Image:
    """Upright and in 8 bits. Raises `UnreadableImage` for a file that is not a whole image.

    A JPEG may come smaller, and much sooner, but with its sides at least `enough_px`.
    """
    try:
        with PIL.Image.open(path) as stored:
            if enough_px:
                stored.draft(None, (enough_px, enough_px))
            upright = PIL.ImageOps.exif_transpose(stored)
            if upright.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
                return np.asarray(np.asarray(upright) >> 8, np.uint8)
            return np.asarray(upright.convert("RGB"))
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise UnreadableImage(f"{path.name} cannot be read as an image: {error}") from error


class Photos(Playback):
    """Image files as the frames of a video. One that cannot be read is skipped."""

    def __init__(self, name: str, paths: list[Path]) -> None:
        self.description = Description(name, _RATE_HZ, has_camera=True, is_playback=True)
        self._paths = paths
        self._next = 0
        self.duration_s = (len(paths) - 1) / _RATE_HZ

    def read(self) -> Reading:
        while self._next < len(self._paths):
            try:
                image = read_photo(self._paths[self._next])
            except UnreadableImage as error:
                if len(self._paths) == 1:
                    raise
                _log.warning("Skipped: %s", error)
                del self._paths[self._next]
            else:
                self._next += 1
                return Reading(image, time_s=(self._next - 1) / _RATE_HZ)
        raise EOFError

    def seek(self, time_s: float) -> None:
        self._next = round(time_s * _RATE_HZ)
