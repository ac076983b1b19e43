"""Which picture a file holds, whatever its name, its metadata, and the way up that it is shown."""

import contextlib
import hashlib
import io
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps

from lobula.drivers.cameras.photos import IMAGE_ERRORS, open_image
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import write_text

INDEX_VERSION = 1
MIRRORED = (2, 4, 5, 7)
SIDEWAYS = (5, 6, 7, 8)

_ROTATIONS = (1, 3, 6, 8)
_MARKER = re.compile(rb"\xff([^\x00\xff])")
_METADATA_MARKERS = (*range(0xE0, 0xF0), 0xFE)
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, b"\xff\xd9"
_SAMPLES_A_SIDE = 16


class Picture(NamedTuple):
    """What a photo shows. Labels are filed under the digest, so its recipe must never change."""

    digest: str
    orientation: int
    """As in EXIF: how the pixels behind the digest are turned to stand upright."""
    height: int
    width: int
    """Both of the upright photo."""


def turned(pixels: npt.NDArray[Any], orientation: int) -> npt.NDArray[Any]:
    """A view of them, as an EXIF orientation asks."""
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def opposite(orientation: int) -> int:
    return {6: 8, 8: 6}.get(orientation, orientation)


def stamp_of(path: Path) -> str:
    """It changes whenever the file does, and is empty while there is none."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def identify(path: Path) -> Picture:
    """Reads the whole file. Raises `UnreadableImage`."""
    try:
        content = path.read_bytes()
        with open_image(io.BytesIO(content)) as stored:
            if stored.format in ("JPEG", "MPO"):
                return _by_coded_data(stored, content)
            return _by_pixels(stored)
    except IMAGE_ERRORS as error:
        raise UnreadableImage(f"{path.name} cannot be read as an image: {error}") from error


def _by_coded_data(stored: PIL.Image.Image, content: bytes) -> Picture:
    """Decoding a JPEG is slow, and two decoders may give different pixels."""
    digest, end = hashlib.sha256(), 2
    while (marker := _MARKER.search(content, end)) and marker[1][0] != _START_OF_SCAN:
        end = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        if marker[1][0] not in _METADATA_MARKERS:
            digest.update(content[marker.start() : end])
    if marker is None:
        raise ValueError("it holds no picture")
    last = content.find(_END_OF_IMAGE, marker.end())  # phones append previews and films
    digest.update(memoryview(content)[marker.start() : last if last > 0 else None])
    orientation = stored.getexif().get(PIL.ExifTags.Base.Orientation)
    orientation = int(orientation) if orientation in (*_ROTATIONS, *MIRRORED) else 1
    height, width = stored.size if orientation in SIDEWAYS else stored.size[::-1]
    return Picture(digest.hexdigest()[:32], orientation, height, width)


def _by_pixels(stored: PIL.Image.Image) -> Picture:
    """Of its four rotations, the one that sorts first stands for all."""
    upright = PIL.ImageOps.exif_transpose(stored)
    if upright.mode.startswith(("I", "F")):
        pixels = np.asarray(upright).astype("<f4")
    else:
        pixels = np.asarray(upright.convert("RGBA")).view("<u4")[..., 0]
    step = max(min(pixels.shape) // _SAMPLES_A_SIDE, 1)

    def rank(orientation: int) -> tuple[int, bytes]:
        view = turned(pixels, opposite(orientation))
        return len(view), view[::step, ::step].tobytes()

    orientation = min(_ROTATIONS, key=rank)
    first = np.ascontiguousarray(turned(pixels, opposite(orientation)))
    digest = hashlib.sha256(b"%d %d " % first.shape)
    digest.update(first.data)
    return Picture(digest.hexdigest()[:32], orientation, upright.height, upright.width)


class PictureIndex:
    """Which picture each file of a folder held when it was last read. It only saves time."""

    def __init__(self, folder: Path, path: Path) -> None:
        self._folder, self._path = folder, path
        self._entries: dict[str, tuple[str, Picture]] = {}
        self._read_here: set[str] = set()
        self._is_saved = True
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            document = json.loads(path.read_bytes())
            if document["version"] == INDEX_VERSION:
                self._entries = {
                    name: (stamp, Picture(*picture)) for name, stamp, picture in document["photos"]
                }

    def likely(self, name: str) -> tuple[str, Picture] | None:
        """As `read`, without reading the file. Some disks let a replaced file keep its stamp."""
        entry = self._entries.get(name)
        return entry if entry and entry[0] == stamp_of(self._folder / name) else None

    def read(self, name: str, afresh: bool = False) -> tuple[str, Picture]:
        """The file's stamp and picture. An unchanged file is read once, unless `afresh`."""
        stamp, earlier = stamp_of(path := self._folder / name), self._entries.get(name)
        if earlier and earlier[0] == stamp and name in self._read_here and not afresh:
            return earlier
        self._entries[name] = entry = stamp, identify(path)
        self._read_here.add(name)
        if entry != earlier:
            self._is_saved = False
        return entry

    def save(self, names: list[str]) -> None:
        if self._is_saved:
            return
        self._is_saved = True
        photos = [(name, *self._entries[name]) for name in names if name in self._entries]
        with contextlib.suppress(LobulaError):  # a read-only workspace is only slower
            write_text(self._path, json.dumps({"version": INDEX_VERSION, "photos": photos}))
