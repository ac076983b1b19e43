"""The Demonstrate tab: record, review, trim and delete."""

from PySide6.QtWidgets import QWidget

from lobula.controllers.teaching.controller import TeachingController
from lobula.controllers.teaching.service.simulated import is_course
from lobula.controllers.teaching.store.task_folders import DemonstrationFile
from lobula.controllers.workspace.places import Place
from lobula.widgets.dock import Latest
from lobula.widgets.views.clip_view import ClipView
from lobula.widgets.views.controls import (
    STRETCH,
    button,
    choose_path,
    column,
    menu_button,
    relabel,
    row,
)
from lobula.widgets.views.table import Table


def _cells(entry: DemonstrationFile) -> list[str]:
    start_s, end_s = entry.trim.start_s, entry.trim.end_s
    kept = f"{start_s:.1f}–{end_s or entry.duration_s:.1f} s" if start_s or end_s else "All"
    return [f"{entry.duration_s:.0f} s", kept, entry.path.stem]


class DemonstrateTab(QWidget):
    """Lists a task's demonstrations, and plays the chosen one."""

    def __init__(self, controller: TeachingController) -> None:
        super().__init__()
        self._station, self._controller = controller.station, controller
        self._latest = Latest()
        self._chosen: DemonstrationFile | None = None
        self.record = button(
            "Record",
            "record",
            "Then drive the task with W, A, S and D or the arrow keys",
            self._record,
        )
        self.add, menu = menu_button(
            "Add", "plus", "A recording, a DonkeyCar tub, or the scripted teacher"
        )
        self._scripted = menu.addAction("One by the scripted teacher", self._add_scripted)
        menu.addAction("A recording…", self._add_recording)
        menu.addAction(
            "A DonkeyCar tub…", lambda: choose_path(self, "Import a tub", controller.add_tub)
        )
        self.delete = button(
            "Delete", "delete", "Move it to the task's deleted folder", self._delete
        )
        self.table = Table(
            {
                "Length": "Of the whole recording",
                "Used": "What the trim leaves",
                "Demonstration": "Choose one to play it",
            },
            ["Length", "00.0–00.0 s"],
        )
        self.table.chosen.connect(self._choose)
        self.clip = ClipView(
            "Drive the task about three times, recording each. Choose one to review it."
        )
        self.start_here = button(
            "Start here",
            "ray-start",
            "Leave out all before this picture",
            lambda: self._trim("start_s"),
        )
        self.end_here = button(
            "End here", "ray-end", "Leave out all after this picture", lambda: self._trim("end_s")
        )
        self.untrim = button("Use all", "undo", "Undo the trim", self._untrim)
        listing = column(row(self.record, self.add, STRETCH, self.delete), self.table)
        review = column(self.clip, row(STRETCH, self.start_here, self.end_here, self.untrim))
        self.setLayout(layout := row(listing, review))
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)

    def refresh(self) -> None:
        controller, device = self._controller, self._station.current
        state = controller.state
        if state.is_recording:
            relabel(self.record, "Finish", "stop")
        else:
            relabel(self.record, "Record", "record")
        self.record.setEnabled(device is not None and (state.is_recording or not controller.busy))
        self._scripted.setEnabled(bool(device and is_course(device.address)))
        if self._latest.changed(entries := state.taught.demonstrations):
            paths = [each.path for each in entries]
            chosen = self._chosen.path if self._chosen else None
            place = paths.index(chosen) if chosen in paths else None
            self._chosen = None if place is None else entries[place]
            self.table.fill(len(entries), lambda line: _cells(entries[line]), place)
        self.clip.play(self._chosen.path if self._chosen else None)
        self.clip.refresh()
        if self._chosen is None and device and (seen := device.eye.snapshot):
            self.clip.picture.display(seen.reading.image)  # to drive by
        for control in (self.delete, self.start_here, self.end_here, self.untrim):
            control.setEnabled(self._chosen is not None)

    def _choose(self, place: int) -> None:
        entries = self._controller.state.taught.demonstrations
        self._chosen = entries[place] if place < len(entries) else None

    def _record(self) -> None:
        if device := self._station.current:
            self._chosen = None
            self.table.clearSelection()
            self.clip.setFocus()  # so that no field takes the driving keys
            self._controller.toggle_recording(device)

    def _add_recording(self) -> None:
        add = self._controller.take_recording
        folder = self._station.workspace.folder / Place.RECORDINGS
        choose_path(self, "Add a recording", add, "Recordings (*.mcap)", folder=folder)

    def _add_scripted(self) -> None:
        if device := self._station.current:
            self._controller.add_scripted(device)

    def _delete(self) -> None:
        if entry := self._chosen:
            self._chosen = None
            self.clip.play(None)
            self._controller.delete(entry.path)

    def _trim(self, end: str) -> None:
        if self._chosen and self.clip.connection and (player := self.clip.connection.player):
            self._controller.trim(self._chosen.path, **{end: player.position_s})

    def _untrim(self) -> None:
        if self._chosen:
            self._controller.trim(self._chosen.path, start_s=0.0, end_s=None)
