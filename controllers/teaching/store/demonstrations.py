"""Demonstrations: a folder of ordinary recordings, each with an optional trim beside it."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from lobula.controllers.camera_checks import check_picture
from lobula.controllers.outputs import RECORDING, Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method.demonstration import RATE_HZ, Demonstration, meant_steps
from lobula.controllers.teaching.method.extractors import thumbnail
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import Description, Reading
from lobula.drivers.documents import Document
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, write_text
from lobula.drivers.recordings.reader import NotOurs, Recording
from lobula.drivers.recordings.writer import RecordingWriter

MOST_STEPS = 100_000
LONGEST_GAP_S = 0.55


class NoDemonstration(LobulaError):
    """A recording of something else: by another program, without a camera, or without driving."""


class Trim(Document):
    """The part of a recording that is learned from."""

    version: Literal[1] = 1
    start_s: float = Field(default=0.0, ge=0)
    end_s: float | None = None

    @staticmethod
    def path_for(recording: Path) -> Path:
        return recording.with_suffix(".trim.json")

    @classmethod
    def of(cls, recording: Path) -> "Trim":
        return cls.from_json(path) if (path := cls.path_for(recording)).exists() else cls()

    def save(self, recording: Path) -> None:
        write_text(self.path_for(recording), self.model_dump_json())


def recordings_in(folder: Path) -> list[Path]:
    try:
        if not folder.is_dir() and not folder.is_file():
            return []
        found = list(folder.iterdir()) if folder.is_dir() else [folder]
    except OSError as error:
        raise LobulaError(f"{folder} cannot be read: {error.strerror}.") from error
    return sorted(each for each in found if each.suffix.lower() == ".mcap" and each.name[0] != ".")


def numbered_path(folder: Path, name: str, number: int) -> Path:
    return folder / f"{name.lstrip('.')} {number}.mcap"  # a leading dot would hide it


def claim_recordings(workspace: Workspace, folder: Path, name: str) -> int:
    """Returns the first free number for `numbered_path`. All that follow it are free too."""
    pattern = re.compile(rf"{re.escape(name.lstrip('.'))} (\d+)", re.IGNORECASE)
    matches = (pattern.fullmatch(each.stem) for each in recordings_in(folder))
    first = 1 + max((int(each[1]) for each in matches if each), default=0)
    Outputs(workspace).folder(folder, RECORDING, [numbered_path(folder, name, first).name])
    return first


def write_recording(path: Path, description: Description, readings: Iterable[Reading]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        writer = RecordingWriter(file, description)
        for number, reading in enumerate(readings, 1):
            writer.add_state(time_ns := round(reading.time_s * 1e9), reading)
            if reading.image is not None:
                writer.add_image(time_ns, reading.image)
            if not number % 20:
                writer.flush()
        writer.finish()


def _pictured(recording: Recording, trim: Trim) -> Iterator[Reading]:
    """Raises `LobulaError` where the robot drove on without pictures."""
    name, last_s, has_moved = recording.description.name, trim.start_s, False
    if not recording.description.has_camera:
        raise NoDemonstration(f"{name} was recorded without a camera.")
    recording.seek(trim.start_s)
    with contextlib.suppress(EOFError):
        while (reading := recording.read()).time_s <= (trim.end_s or np.inf):
            is_moving = bool(reading.command.left or reading.command.right)
            matters = is_moving or (has_moved and reading.image is not None)
            if matters and reading.time_s - last_s > LONGEST_GAP_S:
                raise LobulaError(
                    f"{name} has no pictures after {last_s:.1f} s. Trim it there, or delete it."
                )
            has_moved |= is_moving
            if reading.image is not None:
                check_picture(reading.image, name)
                last_s = reading.time_s
                yield reading


def read_demonstration(path: Path) -> list[Demonstration]:
    """A faster camera gives two or three, interleaved."""
    times_s, thumbnails, commands = [], [], []
    trim = Trim.of(path)
    with contextlib.closing(Recording(path)) as recording:
        for reading in itertools.islice(_pictured(recording, trim), MOST_STEPS + 1):
            assert reading.image is not None
            times_s.append(reading.time_s)
            thumbnails.append(thumbnail(reading.image))
            commands.append((reading.command.left, reading.command.right))
    if len(times_s) < 2:
        raise LobulaError(f"{path.name} is empty. Delete it, or undo its trim.")
    if not np.any(commands[1:]):
        raise NoDemonstration(
            f"In {path.name} the robot never moves. Drive while you record, or delete it."
        )
    # A reading holds the command that led up to it, so each picture's answer is in the next.
    period_s = max(float(np.mean(np.diff(times_s))), 1e-3)
    stride = max(round(1 / RATE_HZ / period_s), 1)
    whole = Demonstration(
        path.name,
        np.array(thumbnails[:-1]),
        np.array(commands[1:]),
        np.arange(len(times_s) - 1) + round(trim.start_s / period_s),
        recording.description.speed_limit,
    )
    phases = (whole.part(np.s_[phase::stride]) for phase in range(min(stride, 3)))
    return [each.part(meant_steps(each.commands)) for each in phases if each.commands.any()]


def read_folder(folder: Path, report: Report) -> tuple[list[Demonstration], list[str]]:
    """The demonstrations, and why each other recording was left out."""
    if not (paths := recordings_in(folder)):
        raise LobulaError(f"{folder} holds no demonstrations, which are .mcap recordings.")
    found: list[Demonstration] = []
    left_out = []
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"Reading {path.name}"))
        try:
            found += read_demonstration(path)
        except (NoDemonstration, NotOurs) as error:
            left_out.append(str(error))
        if sum(map(len, found)) > MOST_STEPS:
            raise LobulaError(
                f"{folder} holds over {MOST_STEPS:,} pictures, the limit for a skill."
            )
    if not found:
        raise LobulaError(left_out[0])
    return found, [f"Left out: {each}" for each in left_out]
