"""The rate at which a video is labelled.

A video has one folder of frames, whatever the rate. Frames are added to it and never written
again, so each stays the picture that its label belongs to. A note says which of them are shown.
"""

import contextlib
from pathlib import Path
from typing import NamedTuple

import pydantic

from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.store.sources import (
    FRAME_PREFIX,
    frame_name,
    open_playback,
    save_photo,
    usual_gap_s,
)
from lobula.drivers.cameras.files import pictures_in
from lobula.drivers.cameras.photos import photos_in
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, write_text

VERSION = 1
MOST_FRAMES = 20_000
"""No rate is offered that takes more. So many fill about 10 GB, at 1920 × 1080."""

_ROUND_RATES_HZ = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0)
_WEBCAM_HZ = 30.0  # a recording of one states no rate
_NOTE = "rate.json"
_CLOCK_ERROR_S = 0.001  # some containers round their times to milliseconds


class FrameRates(NamedTuple):
    """How many frames of each second of a video are shown, and what else the user may choose."""

    video: Path
    chosen_hz: float
    choices_hz: tuple[float, ...]
    full_hz: float
    """The rate at which every frame is taken."""


class _RateNote(pydantic.BaseModel):
    version: int = VERSION
    rate_hz: float = pydantic.Field(gt=0)
    names: list[str]


def frames_to_show(
    video: Path, folder: Path, rate_hz: float | None, report: Report
) -> tuple[FrameRates, set[str]]:
    """The names in the video's folder that belong to a rate, or with None to the last one chosen.

    Frames that the folder lacks are taken. Raises `LobulaError`.
    """
    with contextlib.closing(open_playback(video)) as playback:
        full_hz, duration_s = playback.description.rate_hz or _WEBCAM_HZ, playback.duration_s
        usual_hz = min(1 / usual_gap_s(playback), full_hz)
        choices_hz = {
            each
            for each in (*_ROUND_RATES_HZ, usual_hz, full_hz)
            if each <= full_hz and each * duration_s <= MOST_FRAMES
        }
        note = _read_note(folder) or _RateNote(rate_hz=usual_hz, names=_names_in(folder))
        if rate_hz is not None and rate_hz != note.rate_hz:
            if rate_hz not in choices_hz:
                raise LobulaError(f"{video.name} cannot be opened at {rate_hz:g} frames a second.")
            write_text(folder / _NOTE, note.model_dump_json())  # it holds if the rest is cut short
            note, last_period = _RateNote(rate_hz=rate_hz, names=[]), -1.0
            for time_s, image in pictures_in(playback):
                report(Progress(time_s, duration_s, f"Taking frames from {video.name}"))
                period = (time_s + _CLOCK_ERROR_S) * rate_hz // 1
                if rate_hz == full_hz or period > last_period:
                    last_period = period
                    note.names.append(name := frame_name(time_s))
                    if not (folder / name).exists():
                        save_photo(folder / name, image)
            write_text(folder / _NOTE, note.model_dump_json())
    captures = (name for name in _names_in(folder) if not name.startswith(FRAME_PREFIX))
    rates = FrameRates(video, note.rate_hz, tuple(sorted({*choices_hz, note.rate_hz})), full_hz)
    return rates, {*note.names, *captures}


def _names_in(folder: Path) -> list[str]:
    return [path.name for path in photos_in(folder)]


def _read_note(folder: Path) -> _RateNote | None:
    """Without one that can be read, every frame is shown, so nothing is lost."""
    if (folder / _NOTE).exists():
        with contextlib.suppress(pydantic.ValidationError):
            note = _RateNote.model_validate_json(read_bytes(folder / _NOTE))
            if note.version == VERSION:
                return note
    return None
