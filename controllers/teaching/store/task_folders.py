"""A taught task on disk: one folder, with its demonstrations and its skill."""

import contextlib
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.teaching.store.demonstrations import Trim, recordings_in
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, timestamp
from lobula.drivers.recordings.reader import Recording

FIRST_TASK = "My route"
SKILL, DELETED, CORRECTION = "task.skill", "deleted", "correction"

_FOLDER_NAME = re.compile(
    r'(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[^\\/:*?"<>|.\x00-\x1f][^\\/:*?"<>|\x00-\x1f]{0,59}(?<!\.)',
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DemonstrationFile:
    """A recording in a task's folder, with its trim."""

    path: Path
    duration_s: float
    trim: Trim


@dataclass(frozen=True)
class TaughtTask:
    """One task's folder, as it was last read."""

    name: str = FIRST_TASK
    others: tuple[str, ...] = ()
    demonstrations: tuple[DemonstrationFile, ...] = ()
    skill: AnySkill | None = None
    is_outdated: bool = False
    """Whether the demonstrations have changed since the skill was learned."""


def task_folder(workspace: Workspace, name: str) -> Path:
    return workspace.folder / Place.TAUGHT_TASKS / name


def _folders(root: Path) -> list[Path]:
    return [each for each in root.glob("*") if each.is_dir()]


def latest_name(workspace: Workspace) -> str:
    folders = _folders(workspace.folder / Place.TAUGHT_TASKS)
    latest = max(folders, key=lambda each: each.stat().st_mtime, default=None)
    return latest.name if latest else FIRST_TASK


def checked_name(wanted: str, known: tuple[str, ...]) -> str:
    """In the letter case of the known task, if there is one."""
    if wanted in known:  # one that was named after a file may have any name
        return wanted
    if not _FOLDER_NAME.fullmatch(wanted):
        raise LobulaError(
            f"A task cannot be called '{wanted}'. Use a name that a folder could have."
        )
    return next((each for each in known if each.casefold() == wanted.casefold()), wanted)


def _described(path: Path) -> DemonstrationFile:
    try:
        with contextlib.closing(Recording(path)) as recording:
            return DemonstrationFile(path, recording.duration_s, Trim.of(path))
    except LobulaError:
        return DemonstrationFile(path, 0.0, Trim())  # listed, so that it can be deleted


def listed(folder: Path, skill: AnySkill | None) -> TaughtTask:
    """All but the skill is read afresh."""
    others = sorted({folder.name, *(each.name for each in _folders(folder.parent))})
    demonstrations = tuple(map(_described, recordings_in(folder)))
    path = folder / SKILL
    is_outdated = bool(demonstrations and path.exists()) and any(
        each.lstat().st_mtime > path.stat().st_mtime for each in folder.glob("[!.]*")
    )
    return TaughtTask(folder.name, tuple(others), demonstrations, skill, is_outdated)


def new_path(folder: Path, kind: str) -> Path:
    return folder / f"{kind} {timestamp()}.mcap"


def check_demonstrated(folder: Path) -> None:
    """A skill that came as a file would be lost to one learned from its corrections alone."""
    if (paths := recordings_in(folder)) and all(each.stem.startswith(CORRECTION) for each in paths):
        raise LobulaError(
            "This task has corrections but no demonstrations, so its skill stays as it is. "
            "Add those that it was learned from."
        )


def copy_recording(path: Path, folder: Path) -> None:
    Recording(path).close()
    with replacing(new_path(folder, path.stem[:60])) as draft:
        shutil.copyfile(path, draft)


def change_trim(recording: Path, changes: dict[str, float | None]) -> None:
    new = Trim.of(recording).model_copy(update=changes)
    if new.end_s is not None and new.end_s <= new.start_s:
        raise LobulaError("The end must come after the start.")
    new.save(recording)


def move_aside(recording: Path) -> None:
    """With its trim, so that moving both back undoes it."""
    moved = new_path(recording.parent / DELETED, recording.stem)
    try:
        moved.parent.mkdir(exist_ok=True)
        recording.rename(moved)
        if (trim := Trim.path_for(recording)).exists():
            trim.rename(Trim.path_for(moved))
    except OSError as error:
        raise LobulaError(f"{recording} cannot be moved: {error.strerror}.") from error
