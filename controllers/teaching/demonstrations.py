"""Demonstrations: a folder of ordinary recordings, each with an optional trim beside it."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import numpy.typing as npt
from pydantic import Field

from lobula.controllers.outputs import RECORDING, Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.sight import check_picture
from lobula.controllers.teaching.actions import Commands
from lobula.controllers.teaching.extractors import MEMORY, thumbnail
from lobula.drivers.device import Description, Image, Reading
from lobula.drivers.documents import Document
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, write_text
from lobula.drivers.recordings.reader import Recording
from lobula.drivers.recordings.writer import RecordingWriter

RATE_HZ = 10.0
MOST_STEPS = 100_000
LONGEST_GAP_S = 0.55

_LEAST_WAIT_STEPS, _RESTING_STEPS = 12, 20


class Trim(Document):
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


@dataclass(frozen=True)
class Demonstration:
    """At `RATE_HZ`, with the command that followed each picture."""

    name: str
    thumbnails: Image
    commands: Commands
    speed_limit: float | None

    def __len__(self) -> int:
        return len(self.commands)

    def part(self, steps: slice | npt.NDArray[np.int64]) -> "Demonstration":
        return replace(self, thumbnails=self.thumbnails[steps], commands=self.commands[steps])

    def clips(self, steps: Iterable[int]) -> Image:
        """Each step's thumbnail with those before it, the oldest first."""
        places = np.array(list(steps))[:, None] + np.arange(1 - MEMORY, 1)
        return np.asarray(self.thumbnails[places.clip(0)])


def recordings_in(folder: Path) -> list[Path]:
    try:
        found = list(folder.iterdir()) if folder.is_dir() else [folder] * folder.is_file()
    except OSError as error:
        raise LobulaError(f"{folder} cannot be read: {error.strerror}.") from error
    return sorted(each for each in found if each.suffix.lower() == ".mcap" and each.name[0] != ".")


def numbered_path(folder: Path, name: str, number: int) -> Path:
    return folder / f"{name.lstrip('.')} {number}.mcap"  # a leading dot would hide it


def next_number(folder: Path, name: str) -> int:
    """For `numbered_path`: one above the highest in the folder."""
    pattern = re.compile(rf"{re.escape(name.lstrip('.'))} (\d+)", re.IGNORECASE)
    matches = (pattern.fullmatch(each.stem) for each in recordings_in(folder))
    return 1 + max((int(each[1]) for each in matches if each), default=0)


def claim_recordings(outputs: Outputs, folder: Path, name: str) -> int:
    """Returns the first free number. All that follow it are free too."""
    first = next_number(folder, name)
    outputs.folder(folder, RECORDING, [numbered_path(folder, name, first).name])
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
        raise LobulaError(f"{name} was recorded without a camera.")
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


def _meant(commands: Commands) -> npt.NDArray[np.int64]:
    """The steps, but for the wait before setting off and the gaps between presses of a key."""
    moving = np.flatnonzero(commands.any(axis=1))
    kept = [
        np.arange(step, step + (gap if gap > _LEAST_WAIT_STEPS else 1))
        for step, gap in zip(moving, np.diff(moving), strict=False)
    ]
    return np.concatenate([*kept, np.arange(len(commands))[moving[-1] :][:_RESTING_STEPS]])


def read_demonstration(path: Path) -> list[Demonstration]:
    """A faster camera gives two or three, interleaved."""
    times_s, thumbnails, commands = [], [], []
    with contextlib.closing(Recording(path)) as recording:
        for reading in itertools.islice(_pictured(recording, Trim.of(path)), MOST_STEPS + 1):
            assert reading.image is not None
            times_s.append(reading.time_s)
            thumbnails.append(thumbnail(reading.image))
            commands.append((reading.command.left, reading.command.right))
    if len(times_s) < 2:
        raise LobulaError(f"{path.name} is empty. Delete it, or undo its trim.")
    if not np.any(commands[1:]):
        raise LobulaError(
            f"In {path.name} the robot never moves. Drive while you record, or delete it."
        )
    # A reading holds the command that led up to it, so each picture's answer is in the next.
    stride = max(round(1 / RATE_HZ / max(float(np.mean(np.diff(times_s))), 1e-3)), 1)
    whole = Demonstration(
        path.name,
        np.array(thumbnails[:-1]),
        np.array(commands[1:]),
        recording.description.speed_limit,
    )
    phases = (whole.part(np.s_[phase::stride]) for phase in range(min(stride, 3)))
    return [each.part(_meant(each.commands)) for each in phases if each.commands.any()]


def read_folder(folder: Path, report: Report) -> list[Demonstration]:
    if not (paths := recordings_in(folder)):
        hint = (
            " It is a tub: use `lobula teach import` first." * (folder / "manifest.json").exists()
        )
        raise LobulaError(f"{folder} holds no demonstrations, which are .mcap recordings.{hint}")
    found: list[Demonstration] = []
    for place, path in enumerate(paths):
        report(Progress(place, len(paths), f"Reading {path.name}"))
        found += read_demonstration(path)
        if sum(map(len, found)) > MOST_STEPS:
            raise LobulaError(
                f"{folder} holds over {MOST_STEPS:,} pictures, the limit for a skill."
            )
    return found
