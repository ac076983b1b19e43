"""Image files, played in the order of their names."""

import logging
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import numpy.typing as npt
import pi_heif
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from lobula.drivers.device import Description, Image, Playback, Reading
from lobula.drivers.errors import UnreadableImage

PHOTO_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
IMAGE_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    PIL.Image.DecompressionBombError,
)
"""What Pillow and its decoders raise for a file that is not a whole image."""

_RATE_HZ = 10.0
_SENSOR_BITS = (8, 10, 12, 14, 16)
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_log = logging.getLogger(__name__)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def is_photo(path: Path) -> bool:
    # macOS leaves a "._" twin beside each file that it copies to another disk.
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def reading_order(name: str) -> list[str | int]:
    """A key that sorts 2.jpg before 10.jpg."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def photos_in(folder: Path) -> list[Path]:
    """The folder's images, with 2.jpg before 10.jpg."""
    return sorted(filter(is_photo, folder.iterdir()), key=lambda path: reading_order(path.name))


def open_image(file: BinaryIO) -> PIL.Image.Image:
    """As Pillow does, and also a colour TIFF of floating-point numbers. Raises `IMAGE_ERRORS`."""
    try:
        return PIL.Image.open(file)
    except PIL.UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in _TIFF_STARTS:
            raise ValueError("its format is unknown") from None
        return PIL.Image.fromarray(_in_bytes(deep_samples(file)[..., :3], stretch=True))


def has_deep_colour(stored: PIL.Image.Image) -> bool:
    """Whether Pillow would keep only the upper 8 of each colour's 16 bits. Ask before loading."""
    if not isinstance(stored, PIL.ImageFile.ImageFile) or stored.mode not in ("RGB", "RGBA"):
        return False
    return stored.format in ("PNG", "TIFF") and any(";16" in str(tile.args) for tile in stored.tile)


def deep_samples(file: BinaryIO) -> npt.NDArray[Any]:
    """Red, green, blue and any alpha, with all their bits. A TIFF comes upright."""
    import cv2

    file.seek(0)
    try:
        samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        samples = None
    if samples is None:
        raise ValueError("its samples cannot be decoded")
    if samples.ndim == 2:
        return np.dstack([samples] * 3)
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]]


def _in_bytes(samples: npt.NDArray[Any], stretch: bool) -> Image:
    """A 16-bit file often holds only a sensor's 10 or 12 bits, which `stretch` brings to white."""
    samples = np.nan_to_num(samples, posinf=0).clip(min=0)
    brightest = float(samples.max())
    if samples.dtype.kind == "f" and brightest < 2:  # from 0 to 1, and highlights a little over
        return np.asarray((samples.clip(max=1) * 255).round(), np.uint8)
    depths = _SENSOR_BITS if stretch else _SENSOR_BITS[-1:]
    bits = next((each for each in depths if brightest < 2**each), int(brightest).bit_length())
    return np.asarray(samples // 2 ** (bits - 8), np.uint8)


def read_photo(path: Path, enough_px: int | None = None, stretch: bool = True) -> Image:
    """Upright and in 8 bits. Raises `UnreadableImage` for a file that is not a whole image.

    A JPEG may come smaller, and much sooner, but with its sides at least `enough_px`.
    Without `stretch`, 16 bits are scaled alike in every photo, however dark.
    """
    try:
        with path.open("rb") as file:
            return decode_photo(file, enough_px, stretch)
    except IMAGE_ERRORS as error:
        raise UnreadableImage(f"{path.name} cannot be read as an image: {error}") from error


def decode_photo(file: BinaryIO, enough_px: int | None = None, stretch: bool = True) -> Image:
    """As `read_photo`, but raises `IMAGE_ERRORS`."""
    with open_image(file) as stored:
        if stored.format == "TIFF" and has_deep_colour(stored):
            return _in_bytes(deep_samples(file)[..., :3], stretch)
        if enough_px:
            stored.draft(None, (enough_px, enough_px))
        upright = PIL.ImageOps.exif_transpose(stored)
        if upright.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them
            return _in_bytes(np.asarray(upright), stretch)
        return np.asarray(upright.convert("RGB"))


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
                image = read_photo(self._paths[self._next], stretch=False)  # or they would flicker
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
