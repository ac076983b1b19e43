"""The Recordings panel: the workspace's recordings, and where each can go."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPushButton

from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.driving.recordings import RecordingFile
from lobula.controllers.progress import minutes_and_seconds
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import STRETCH, button, column, label, row
from lobula.widgets.views.table import Table
from lobula.widgets.views.throttle import Throttle

_LOOK_EVERY_S = 1.0
_HEADINGS = {
    "Recording": "Its file, which is named by the time when it began",
    "Length": "Minutes and seconds",
    "Size": "On the disk",
}


def _cells(recording: RecordingFile) -> tuple[str, ...]:
    duration_s = recording.duration_s
    length = "Unreadable" if duration_s is None else minutes_and_seconds(round(duration_s))
    return recording.path.stem, length, f"{recording.size_bytes / 1e6:.1f} MB"


class RecordingsPanel(Panel):
    """Lists the recordings, plays one, or hands it to a job."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._controller, self._latest = controller, Latest()
        self._looking = Throttle(_LOOK_EVERY_S)
        self._listed: tuple[RecordingFile, ...] = ()
        self._chosen: Path | None = None
        self.table = Table(_HEADINGS, ("0000-00-00_00-00-00-000 0000", "Unreadable", "0000.0 MB"))
        self.table.chosen.connect(self._choose)
        self.hint = label("There are none yet. Connect a device, and press Record.")
        self.buttons: dict[str, QPushButton] = {}
        self._actions = row(STRETCH)
        self._add("Play", "play", "Open it as a device", self._play)
        self.setLayout(column(self.hint, self.table, self._actions))

    def offer_recordings_to(self, job: str, icon: str) -> None:
        self._add(job, icon, f"Take it to {job}", partial(self.sends_recording.emit, job))

    def refresh(self) -> None:
        if self._looking.passes():
            self._controller.look_for_recordings()
        listed = self._controller.state.recordings
        if self._latest.changed(listed):
            self._listed, paths = listed, [each.path for each in listed]
            if self._chosen not in paths:
                self._chosen = next(iter(paths), None)
            place = paths.index(self._chosen) if self._chosen else None
            self.table.fill(len(listed), lambda place: _cells(listed[place]), place)
            self.hint.setHidden(bool(listed))
            for each in self.buttons.values():
                each.setEnabled(bool(listed))

    def _add(self, text: str, icon: str, tip: str, use: Callable[[Path], object]) -> None:
        self.buttons[text] = button(text, icon, tip, lambda: self._chosen and use(self._chosen))
        self._actions.insertWidget(self._actions.count() - 1, self.buttons[text])

    def _choose(self, place: int) -> None:
        self._chosen = self._listed[place].path

    def _play(self, path: Path) -> None:
        self._controller.connect(str(path))
        self.wants_panel.emit("Video")
