"""DonkeyCar's tubs as recordings."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.store import tub_records
from lobula.controllers.teaching.store.demonstrations import (
    claim_recordings,
    numbered_path,
    recordings_in,
    write_recording,
)
from lobula.controllers.teaching.store.tub_records import TubRecord
from lobula.controllers.workspace import Workspace
from lobula.drivers.cameras.photos import read_photo
from lobula.drivers.device import STOP, Actuator, Description, Reading
from lobula.drivers.errors import LobulaError, UnreadableImage

_RATE_HZ = 20.0  # DonkeyCar's default. A tub's timestamps may be those of a later copying.


@dataclass
class TubImport:
    """What an import added, and what it left out."""

    recordings: list[Path] = field(default_factory=list)
    records: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    """How many records, for each reason."""
    first_damage: str = ""

    def leave_out(self, reason: str, records: int = 1, damage: str = "") -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + records
        self.first_damage = self.first_damage or damage

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        counts = f"{self.records} records imported, {sum(self.left_out.values())} left out"
        if reasons:
            counts += f": {reasons}"
        damage = f" The first damage: {self.first_damage}" if self.first_damage else ""
        return f"{counts}.{damage}"


def _driven(tub: Path, result: TubImport) -> Iterator[TubRecord]:
    """The records of a person's driving."""
    readers, deleted_indexes = tub_records.read_tub(tub)
    for read in readers:
        try:
            record = read()
        except LobulaError as error:
            result.leave_out("damaged or incomplete", damage=str(error))
            continue
        if record.index in deleted_indexes:
            result.leave_out("deleted")
        elif record.mode != "user":
            result.leave_out("not in user mode")
        else:
            yield record


def _pictured(
    tub: Path, records: list[TubRecord], result: TubImport, report: Report
) -> Iterator[TubRecord]:
    if records and not any(each.image_in(tub).exists() for each in records):
        first = records[0].image_in(tub).name
        raise LobulaError(f"{tub} lacks {len(records)} of its images, such as {first}.")
    for done, record in enumerate(records):
        report(Progress(done, len(records), f"Checking the images of {tub.name}"))
        try:
            read_photo(record.image_in(tub), enough_px=1)
        except UnreadableImage:
            name = record.image_in(tub).name
            result.leave_out("without a readable image", damage=f"{name} is missing or broken.")
        else:
            yield record


def _drives(records: Iterator[TubRecord], result: TubImport) -> Iterator[list[TubRecord]]:
    """The records, split wherever some are missing."""
    drives: list[list[TubRecord]] = []
    for record in records:
        if not (drives and record.follows(drives[-1][-1])):
            drives.append([])
        drives[-1].append(record)
    for drive in drives:
        if any(each.command != STOP for each in drive[:-1]):
            yield drive
        else:
            result.leave_out("in stretches without movement", len(drive))


def _readings(tub: Path, drive: list[TubRecord], report: Report) -> Iterator[Reading]:
    for step, record in enumerate(drive):
        report(Progress(step, len(drive), f"Importing {tub.name}"))
        command = drive[step - 1].command if step else STOP
        yield Reading(read_photo(record.image_in(tub)), {}, command, step / _RATE_HZ)


def _digest(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise LobulaError(f"{path} cannot be read: {error.strerror}.") from error


def import_tub(tub: Path, folder: Path, workspace: Workspace, report: Report) -> TubImport:
    """Adds the drives that the folder lacks: all of them, or on any failure none."""
    tub, result = tub.resolve(), TubImport()
    first = claim_recordings(workspace, folder, tub.name)
    records = _pictured(tub, list(_driven(tub, result)), result, report)
    if not (drives := list(_drives(records, result))):
        raise LobulaError(f"{tub} holds no usable driving by a person. {result}")
    description = Description(tub.name, _RATE_HZ, True, frozenset({Actuator.DRIVE}), speed_limit=1)
    earlier = {_digest(each) for each in recordings_in(folder) if each.is_file()}
    try:
        for drive in drives:
            path = numbered_path(folder, tub.name, first + len(result.recordings))
            write_recording(path, description, _readings(tub, drive, report))
            if _digest(path) in earlier:  # the same drive always gives the same bytes
                path.unlink()
                result.leave_out("imported before", len(drive))
            else:
                result.recordings.append(path)
                result.records += len(drive)
    except BaseException:
        for path in result.recordings:
            path.unlink()
        raise
    return result
