"""Videos, recordings and the live camera, as folders of photos in the workspace."""

import contextlib
import hashlib
import io
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
import PIL.Image

from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.masks import in_colour
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import FILE, Address
from lobula.drivers.cameras.files import open_path, pictures_in
from lobula.drivers.cameras.photos import is_photo, read_photo
from lobula.drivers.device import Image, Playback
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, write_bytes

FRAME_PREFIX = "frame-"

_USUAL_GAP_S, _MOST_USUAL_FRAMES = 0.5, 2000
_NOTE, _NOTE_VERSION = "complete", 1
_BLOCK_BYTES = 2**20
_COMPARED_SIZE = (32, 32)
_MOST_DECODER_ERROR = 4  # in levels of 255, for any cell of that grid


def _as_jpeg(image: Image) -> io.BytesIO:
    PIL.Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=95)
    return file


def save_photo(path: Path, image: Image) -> None:
    write_bytes(path, _as_jpeg(image).getvalue())


def photos_folder(workspace: Workspace) -> Path:
    return workspace.folder / Place.PHOTOS


def captures_folder(workspace: Workspace) -> Path:
    return photos_folder(workspace) / "Captures"


def capture_name() -> str:
    return f"capture-{datetime.now():%Y%m%d-%H%M%S-%f}.jpg"


def frame_name(time_s: float) -> str:
    return f"{FRAME_PREFIX}{round(time_s * 1000):08}.jpg"


def holds_photos(source: Path) -> bool:
    """Whether it is a folder or a photo, and so no video or recording."""
    return source.is_dir() or (is_photo(source) and source.exists())


def folder_of(workspace: Workspace, source: Path, report: Report) -> Path:
    """A folder itself, a photo's folder, or else the frames of a video or recording, taken once."""
    if holds_photos(source):
        return source if source.is_dir() else source.parent
    with contextlib.closing(open_playback(source)) as playback:
        start, whole = _digests(source, report)
        note = json.dumps({"version": _NOTE_VERSION, "sha256": whole}).encode()
        parent = photos_folder(workspace) / start[:10]
        folder = parent / source.stem[:60]
        if earlier := _taken_earlier(source, folder, note, report):
            return earlier
        if (folder / _NOTE).exists():  # of another video, which begins alike
            folder = parent / f"{folder.name}-{whole[:10]}"
        for name, image in _frames(playback, source, report):
            save_photo(folder / name, image)
    if not folder.exists():
        raise LobulaError(f"{source.name} holds no pictures.")
    write_bytes(folder / _NOTE, note)
    return folder


def open_playback(source: Path) -> Playback:
    return open_path(Address(FILE, str(source)))


def usual_gap_s(playback: Playback) -> float:
    """Between the frames that are taken when a video is first opened."""
    return max(_USUAL_GAP_S, playback.duration_s / _MOST_USUAL_FRAMES)


def _digests(source: Path, report: Report) -> tuple[str, str]:
    """Of its size and first block, which name the frames' folder, and of the whole file."""
    size_bytes = source.stat().st_size
    with source.open("rb") as file:
        whole = hashlib.sha256(first := file.read(_BLOCK_BYTES))
        while block := file.read(_BLOCK_BYTES):
            report(Progress(file.tell(), size_bytes, f"Reading {source.name}"))
            whole.update(block)
    return hashlib.sha256(first + b"%d" % size_bytes).hexdigest(), whole.hexdigest()


def _frames(playback: Playback, source: Path, report: Report) -> Iterator[tuple[str, Image]]:
    gap_s, next_s = usual_gap_s(playback), 0.0
    for time_s, image in pictures_in(playback):
        report(Progress(time_s, playback.duration_s, f"Taking frames from {source.name}"))
        if time_s >= next_s - 1e-6:
            next_s = time_s + gap_s
            yield frame_name(time_s), image


def _taken_earlier(source: Path, usual: Path, note: bytes, report: Report) -> Path | None:
    """The folder of its frames, under any name. Another decoder might not give the same again."""
    paths = sorted(usual.parent.glob(f"*/{_NOTE}"), key=lambda path: path.parent != usual)
    for path in paths:
        if (found := read_bytes(path)) == note:
            return path.parent
        if not found and _shows(source, path.parent, report):  # 0.2.0 left its note empty
            with contextlib.suppress(LobulaError):  # a read-only workspace is only slower
                write_bytes(path, note)
            return path.parent
    return None


def _shows(source: Path, folder: Path, report: Report) -> bool:
    """Whether the frames in the folder are those of this video."""
    with contextlib.closing(open_playback(source)) as playback:
        for name, image in _frames(playback, source, report):
            if (folder / name).exists():
                with PIL.Image.open(_as_jpeg(image)) as coded:
                    pair = (np.asarray(coded), read_photo(folder / name))
                ours, theirs = (in_colour(each, *_COMPARED_SIZE).astype(int) for each in pair)
                if np.abs((ours - theirs).mean(axis=2)).max() > _MOST_DECODER_ERROR:
                    return False
    return True
