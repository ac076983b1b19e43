"""The stored runs: reopen, overlay, resume or delete one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.controller.state import EvolutionState
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.store.curves import RunsView
from lobula.drivers.bodies import TITLES
from lobula.widgets.dock import Latest
from lobula.widgets.evolution.curves import picture_of
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import (
    STRETCH,
    button,
    choose_path,
    column,
    label,
    menu_button,
    relabel,
    row,
)
from lobula.widgets.views.table import Cell, Table

_MORE_GENERATIONS, _MORE_ON_A_ROBOT = 30, 5
_HEADINGS = {
    "Run": "Select a run to open it. Tick it to overlay its curves on the others'",
    "Robot": "It is simulated unless it says Real",
    "Recipe": "The recipe's name",
    "Seed": "The same seed gives the same run",
    "Done": "Generations stored, of those planned",
    "Best": "The winner's fitness in the finals, or else the best of the last generation",
}


def _more_generations(view: RunsView) -> int:
    """0 while any run of the shown study is unfinished."""
    if not view.shown or not all(run.finished for run in view.study):
        return 0
    return _MORE_ON_A_ROBOT if view.shown.device else _MORE_GENERATIONS


class RunList(QWidget):
    """A table of runs, with the buttons that act on the shown one."""

    def __init__(self, controller: EvolutionController, request: Callable[[], RunRequest]) -> None:
        super().__init__()
        self._controller, self._request = controller, request
        self._view = RunsView()
        self._latest = Latest()
        self.table = Table(
            _HEADINGS, ("00 000", "Real e-puck", "robust", "000000", "100/100", "0.00")
        )
        self.table.chosen.connect(self._open)
        self.table.ticked.connect(self._overlay)
        self.resume = button("Resume", "play", "Breed more generations of this run", self._resume)
        self.delete, menu = menu_button("Delete", "delete", "Delete this run for good")
        self.confirm_delete = menu.addAction(
            "Delete this run and all its generations", self._delete
        )
        self.export, menu = menu_button("Export", "export", "Save the curves of this run's study")
        for text, kinds, name, save in (
            ("A table…", file_kinds.TABLES, "curves.csv", controller.export_table),
            ("A picture…", "PNG (*.png)", "curves.png", self._export_picture),
        ):
            menu.addAction(text, partial(choose_path, self, "Export", save, kinds, name))
        heading = row(label("Runs", bold=True), STRETCH, self.resume, self.export, self.delete)
        self.setLayout(layout := column(heading, self.table))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, state: EvolutionState) -> None:
        view, shown = state.view, state.view.shown
        self.resume.setEnabled(shown is not None and not self._controller.busy)
        self.delete.setEnabled(shown is not None and shown.study != state.evolving_study)
        if not self._latest.changed(view, state.overlaid):
            return
        self._view = view
        selected = next((place for place, run in enumerate(view.runs) if run is shown), None)
        self.table.fill(len(view.runs), self._cells, selected)
        more = _more_generations(view)
        relabel(self.resume, f"{more} more" if more else "Resume", "play")

    def _cells(self, place: int) -> tuple[Cell, ...]:
        run = self._view.runs[place]
        return (
            (str(run.id), run.id in self._controller.state.overlaid),
            f"Real {TITLES[run.robot]}" if run.device else TITLES[run.robot],
            run.recipe_name,
            str(run.seed),
            f"{run.generations_done}/{run.generations_planned}",
            "" if run.best is None else f"{run.best:.3f}",
        )

    def _open(self, place: int) -> None:
        self._controller.show(self._view.runs[place].id)

    def _overlay(self, place: int, wanted: bool) -> None:
        self._controller.overlay(self._view.runs[place].id, wanted)

    def _resume(self) -> None:
        if run := self._view.shown:
            generations = run.generations_planned + _more_generations(self._view)
            request = replace(self._request(), resume=run.id, generations=generations)
            self._controller.evolve(request)

    def _export_picture(self, path: Path) -> None:
        self._controller.export_picture(path, picture_of(self._view))

    def _delete(self) -> None:
        if self._view.shown:
            self._controller.delete(self._view.shown.id)
