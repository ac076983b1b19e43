"""The stored runs: reopen, overlay, resume or delete one."""

from PySide6.QtWidgets import QWidget

from controllers.evolution.controller import EvolutionController, RunsView
from drivers.sim.bodies import TITLES
from widgets.dock import Latest
from widgets.views.controls import STRETCH, button, column, label, menu_button, relabel, row
from widgets.views.table import Cell, Table

_MORE_GENERATIONS = 30
_HEADINGS = {
    "Run": "Select a run to open it. Tick it to overlay its curves on the others'",
    "Robot": "The simulated robot",
    "Recipe": "The recipe's name",
    "Seed": "The same seed gives the same run",
    "Done": "Generations stored, of those planned",
    "Best": "The best fitness in the last generation",
}


class RunList(QWidget):
    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._controller = controller
        self._view = RunsView()
        self._latest = Latest()
        self.table = Table(_HEADINGS, ("00 000", "Khepera", "Recipe", "000000", "100/100", "0.00"))
        self.table.chosen.connect(self._open)
        self.table.ticked.connect(self._overlay)
        self.resume = button("Resume", "play", "Breed more generations of this run", self._resume)
        self.delete, menu = menu_button("Delete", "delete", "Delete this run for good")
        self.confirm_delete = menu.addAction(
            "Delete this run and all its generations", self._delete
        )
        heading = row(label("Runs", bold=True), STRETCH, self.resume, self.delete)
        self.setLayout(layout := column(heading, self.table))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, view: RunsView) -> None:
        controller, shown = self._controller, view.shown
        self.resume.setEnabled(shown is not None and not controller.busy)
        self.delete.setEnabled(shown is not None and shown.id != controller.evolving_id)
        if not self._latest.changed(view, controller.overlaid):
            return
        self._view = view
        selected = next((place for place, run in enumerate(view.runs) if run is shown), None)
        self.table.fill(len(view.runs), self._cells, selected)
        finished = shown and shown.generations_done >= shown.generations_planned
        relabel(self.resume, f"{_MORE_GENERATIONS} more" if finished else "Resume", "play")

    def _cells(self, place: int) -> tuple[Cell, ...]:
        run = self._view.runs[place]
        return (
            (str(run.id), run.id in self._controller.overlaid),
            TITLES[run.robot],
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
            finished = run.generations_done >= run.generations_planned
            self._controller.resume(run, run.generations_planned + _MORE_GENERATIONS * finished)

    def _delete(self) -> None:
        if self._view.shown:
            self._controller.delete(self._view.shown.id)
