"""One generation's individuals, best first."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSpinBox, QWidget

from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.store.curves import RunsView
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, column, label, relabel, row
from lobula.widgets.views.table import Table

_HEADINGS = {
    "Rank": "Double-click an individual to run it",
    "Fitness": "The mean over its trials",
    "Speed": "Mean forward speed",
    "Clean": "The share of its trials in which it touched no wall",
    "Crossed": "The share in which, besides, it went across half the room and kept on the move",
}


class _GenerationBox(QSpinBox):
    """One step past the last generation are the finals, where the run has held them."""

    has_finals = False

    def textFromValue(self, value: int) -> str:
        return "Finals" if self.has_finals and value == self.maximum() else str(value)

    def valueFromText(self, text: str) -> int:
        return int(text) if text.isdecimal() else self.maximum()


class Population(QWidget):
    """A table of individuals, any of which can be run or inspected."""

    def __init__(self, controller: EvolutionController, inspect: Callable[[], None]) -> None:
        super().__init__()
        self._controller, self._show_genome = controller, inspect
        self._view = RunsView()
        self._latest = Latest()
        self.generation = _GenerationBox(minimum=1)
        self.generation.setKeyboardTracking(False)
        self.generation.setToolTip("The generation whose population is listed")
        self.generation.valueChanged.connect(self._go_to)
        self.table = Table(_HEADINGS, ("Rank", "Fitness", "000 mm/s", "Clean", "100%"))
        self.table.chosen.connect(controller.select)
        self.table.doubleClicked.connect(self._fly)
        self.run = button("Run", "play", "Let this individual steer the device", self._run_or_stop)
        self.inspect = button("Inspect", "magnify", "Open it in the Genome panel", self._inspect)
        heading = row(
            label("Generation", bold=True), self.generation, STRETCH, self.run, self.inspect
        )
        self.setLayout(layout := column(heading, self.table))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, view: RunsView) -> None:
        before, self._view, generation = self._view, view, view.generation
        relabel(self.run, *(("Stop", "stop") if self._selected_is_flying() else ("Run", "play")))
        for control in (self.generation, self.run, self.inspect):
            control.setEnabled(generation is not None)
        if not self._latest.changed(view):
            return
        with QSignalBlocker(self.generation):
            self.generation.has_finals = has_finals = bool(view.shown and view.shown.has_finals)
            done = view.shown.generations_done if view.shown else 0
            self.generation.setMaximum(done + 1 if has_finals else max(done, 1))
            if generation and not self.generation.hasFocus():
                self.generation.setValue(done + 1 if generation.is_final else generation.number)
        if generation is not before.generation:
            size = len(generation.genes) if generation else 0
            self.table.fill(size, self._cells, 0 if size else None)

    def _cells(self, rank: int) -> tuple[str, ...]:
        assert self._view.generation is not None
        fitness, speed_m_s, clean, crossed = self._view.generation.scores[rank].tolist()
        return (
            str(rank + 1),
            f"{fitness:.3f}",
            f"{speed_m_s * 1000:.0f} mm/s",
            f"{clean:.0%}",
            f"{crossed:.0%}",
        )

    def _selected_is_flying(self) -> bool:
        run, generation = self._view.shown, self._view.generation
        if not (run and generation and (flying := self._controller.flying_here)):
            return False
        name = generation.name(run, self.table.selected or 0)
        return (flying.name, flying.robot) == (name, run.robot)

    def _go_to(self, number: int) -> None:
        if run := self._view.shown:
            self._controller.show(run.id, None if number == self.generation.maximum() else number)

    def _run_or_stop(self) -> None:
        if self._selected_is_flying():
            self._controller.stop_job()
        else:
            self._fly()

    def _fly(self) -> None:
        self._controller.select(self.table.selected or 0)
        self._controller.fly()

    def _inspect(self) -> None:
        self._controller.select(self.table.selected or 0)
        self._show_genome()
