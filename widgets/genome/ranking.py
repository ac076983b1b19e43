"""A genome's neurons, ranked by what silencing each one costs."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.controller.editor import GenomeEditor
from lobula.controllers.evolution.controller.state import EvolutionState
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import boxed, column, readout
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.table import Table
from lobula.widgets.views.task_bar import TaskBar

if TYPE_CHECKING:
    from lobula.controllers.evolution.service.silencing import Ranking

_HEADINGS = {
    "Silenced": "The neuron that the pilot misses most is first. Click one to choose it",
    "Fitness lost": "Against the whole network. A loss within the error means nothing",
    "Fitness": "The mean, and its standard error",
    "No contact": "The share of trials in which it touched no wall",
    "Crossed": "The share in which, besides, it went across half the room and kept on the move",
}


class RankingView(QWidget):
    """It shows a ranking only while the genome is the one that was ranked."""

    neuron_chosen = Signal(int)

    def __init__(self, editor: GenomeEditor) -> None:
        super().__init__()
        self._ranking: Ranking | None = None
        self._latest = Latest()
        widths = ("neuron 3 (right forward) ", "Fitness lost ", "0.000 ± 0.000", "No contact ")
        self.table, self.caption = Table(_HEADINGS, widths), readout()
        self.table.chosen.connect(self._choose)
        self.task_bar = TaskBar(pausable=False)
        self.stack = OrEmpty(
            boxed(column(self.table, self.caption)),
            "Finds out which neurons this pilot needs, by testing it without each in turn.",
            "Silence each neuron",
            editor.rank_neurons,
        )
        self.setLayout(layout := column(self.task_bar, self.stack))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, state: EvolutionState) -> None:
        self.task_bar.follow(task := state.ranking_task)
        if self._latest.changed(ranking := state.ranking, opened := state.opened):
            self._ranking = None
            self.table.fill(0, self._cells, None)
            if ranking and opened and ranking.genome == opened.genome:
                self._ranking = ranking
                self.table.fill(len(ranking.neurons) + 1, self._cells, None)
                self.caption.setText(f"{ranking.caption}.")
        self.stack.show_content(bool(self._ranking), "Testing…" if task and task.active else "")

    def _cells(self, row: int) -> tuple[str, ...]:
        assert self._ranking is not None
        name, lost, result = "none", "", self._ranking.whole
        if row:
            each = self._ranking.neurons[row - 1]
            name, lost = self._ranking.genome.sender_name(each.neuron), f"{each.fitness_lost:.3f}"
            result = each.result
        fitness = f"{result.fitness:.3f} ± {result.fitness_error:.3f}"
        return name, lost, fitness, f"{result.clean_share:.0%}", f"{result.crossed_share:.0%}"

    def _choose(self, row: int) -> None:
        if self._ranking and row:
            self.neuron_chosen.emit(self._ranking.neurons[row - 1].neuron)
