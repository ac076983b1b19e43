"""Alarms and their clips, as files for the user."""

from pathlib import Path

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import AlarmFilter
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing


def export_alarms(workspace: Workspace, wanted: AlarmFilter, path: Path) -> int:
    with workspace.database() as database:
        return AlarmTable(workspace, database).export(wanted, path)


def export_clips(
    workspace: Workspace, wanted: AlarmFilter, path: Path, report: Report
) -> list[Path]:
    """With their boxes drawn in. The path is a file for one alarm's key, and otherwise a folder."""
    from lobula.controllers.surveillance.store.clip_files import EXPORTED_CLIP, write_with_boxes

    with workspace.database() as database:
        table = AlarmTable(workspace, database)
        keys = [each.key for each in table.matching(wanted) if each.clip(workspace).exists()]
        outputs, paths = Outputs(workspace), [path]
        if wanted.key and path.suffix.lower() == ".mp4":
            outputs.file(path, EXPORTED_CLIP)
        else:
            paths = [path / f"{key}.mp4" for key in keys]
            outputs.folder(path, EXPORTED_CLIP, (each.name for each in paths))
        if not keys:
            raise LobulaError("None of those alarms has a clip.")
        for done, (key, target) in enumerate(zip(keys, paths, strict=True)):

            def tell(share: float, done: int = done) -> None:
                report(Progress(done + share, len(keys), f"Clip {done + 1} of {len(keys)}"))

            for alarm in list(table.matching(AlarmFilter(key=key))):
                with replacing(target) as draft:
                    write_with_boxes(alarm.clip(workspace), alarm, table.boxes(key), draft, tell)
    return paths
