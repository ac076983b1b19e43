"""Which driver opens a path."""

from pathlib import Path

from lobula.drivers.address import Address
from lobula.drivers.cameras.photos import Photos, is_photo, photos_in
from lobula.drivers.cameras.video import VIDEO_SUFFIXES, Video
from lobula.drivers.device import Playback
from lobula.drivers.errors import LobulaError


def _missing(address: Address) -> LobulaError:
    """It may be a URL without its scheme, so nothing is quoted past a first part that is absent."""
    first, *others = address.path.parts
    is_named_whole = address.has_secrets or not others or Path(first).exists()
    return LobulaError(
        f"{address if is_named_whole else first}: no such file or folder. "
        "A device's address looks like sim://khepera, camera://0 or rtsp://HOST."
    )


def open_path(address: Address) -> Playback:
    path = address.path
    try:
        if not path.exists():
            raise _missing(address)
        if path.suffix.lower() == ".mcap":
            from lobula.drivers.recordings.reader import Recording

            return Recording(path)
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
