"""Videos, recordings and the live camera, as folders of photos in the workspace."""

import contextlib
import hashlib
import io
from datetime import datetime
from pathlib import Path

import PIL.Image

from controllers.progress import Progress, Report
from controllers.walkway.collection import walkway_folder
from controllers.workspace import Workspace
from drivers.address import FILE, Address
from drivers.cameras.files import open_path
from drivers.cameras.photos import is_photo
from drivers.device import Image
from drivers.errors import LobulaError
from drivers.files import write_bytes

MOST_FRAMES = 2000

_LEAST_GAP_S = 0.5


def save_photo(path: Path, image: Image) -> None:
    PIL.Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=95)
    write_bytes(path, file.getvalue())


def captures_folder(workspace: Workspace) -> Path:
    return walkway_folder(workspace) / "photos" / "Captures"


def capture_name() -> str:
    return f"capture-{datetime.now():%Y%m%d-%H%M%S-%f}.jpg"


def folder_of(workspace: Workspace, source: Path, report: Report) -> Path:
    """A folder itself, a photo's folder, or else the frames of a video or recording, taken once."""
    if source.is_dir() or (is_photo(source) and source.exists()):
        return source if source.is_dir() else source.parent
    with contextlib.closing(open_path(Address(FILE, str(source)))) as playback:
        # By content, so that its labels are found again after the video has been moved.
        with source.open("rb") as file:
            digest = hashlib.sha256(file.read(2**20) + b"%d" % source.stat().st_size).hexdigest()
        folder = walkway_folder(workspace) / "photos" / digest[:10] / source.stem[:60]
        if (finished := folder / "complete").exists():
            return folder
        gap_s, next_s = max(_LEAST_GAP_S, playback.duration_s / MOST_FRAMES), 0.0
        with contextlib.suppress(EOFError):
            while reading := playback.read():
                report(
                    Progress(
                        reading.time_s, playback.duration_s, f"Taking frames from {source.name}"
                    )
                )
                if reading.image is not None and reading.time_s >= next_s - 1e-6:
                    next_s = reading.time_s + gap_s
                    save_photo(
                        folder / f"frame-{round(reading.time_s * 1000):08}.jpg", reading.image
                    )
    if not folder.exists():
        raise LobulaError(f"{source.name} holds no pictures.")
    write_bytes(finished, b"")
    return folder
