"""Opening a path with the driver that suits it, and going through its pictures."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lobula.drivers.address import Address
from lobula.drivers.cameras.photos import Photos, is_photo, photos_in
from lobula.drivers.cameras.video import Video
from lobula.drivers.device import Image, Playback
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import VIDEO_SUFFIXES
from lobula.drivers.recordings.opening import open_recording


class TimedImage(NamedTuple):
    """A frame of a video."""

    time_s: float
    image: Image


def pictures_in(playback: Playback) -> Iterator[TimedImage]:
    with contextlib.suppress(EOFError):
        while reading := playback.read():
            if reading.image is not None:
                yield TimedImage(reading.time_s, reading.image)


def _missing(address: Address) -> LobulaError:
    """It may be a URL without its scheme, so nothing is quoted past a first part that is absent."""
    first, *others = address.path.parts
    is_named_whole = address.has_secrets or not others or Path(first).exists()
    return LobulaError(
        f"{address if is_named_whole else first}: no such file or folder. "
        "A device's address looks like sim://khepera, camera://0 or rtsp://HOST."
    )


def open_path(address: Address) -> Playback:
    """A bag's path may end in `?camera=TOPIC`."""
    path, camera = address.path, ""
    try:
        if not path.exists():
            stored, _, camera = address.target.partition("?camera=")
            if not (camera and stored and (path := Path(stored).expanduser()).exists()):
                raise _missing(address)
        if recording := open_recording(path, camera):
            return recording
        if camera:
            raise address.error("only a bag has cameras to choose from.")
        if not path.is_dir():
            return Photos(path.name, [path]) if is_photo(path) else Video(path)
        if photos := photos_in(path):
            return Photos(path.resolve().name, photos)
        videos = [entry for entry in path.iterdir() if entry.suffix.lower() in VIDEO_SUFFIXES]
    except OSError as error:
        raise address.error(f"{error.strerror}.") from error
    if len(videos) == 1:
        return Video(videos[0])
    raise address.error("this folder holds no images. Choose one that does, or a video file.")
