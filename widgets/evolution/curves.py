"""Fitness and diversity over the generations, for the shown run and those overlaid on it."""

from typing import Any

from PySide6.QtWidgets import QWidget

from controllers.evolution.controller import RunsView
from widgets.views.controls import column
from widgets.views.plot import Plot
from widgets.views.theme import BLUE, ORANGE, SERIES


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fitness = Plot("", "Fitness (× top speed)", "Mean forward speed, less any penalties")
        self.diversity = Plot(
            "Generation", "Diversity", "The share of bits in which two individuals differ"
        )
        self.diversity.item.setYRange(0, 0.55, padding=0)
        self.best, self.mean = self.fitness.line("Best", BLUE), self.fitness.line("Mean", ORANGE)
        self.spread = self.diversity.line(None, BLUE)
        self.overlays: dict[int, tuple[Any, Any, Any]] = {}
        self.setLayout(layout := column(self.fitness, self.diversity))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.setStretch(0, 2)
        layout.setStretch(1, 1)

    def display(self, view: RunsView) -> None:
        if view.shown is None:
            return
        others = [run_id for run_id in view.curves if run_id != view.shown.id]
        if others != list(self.overlays):
            self._make_overlays(others)
        lines = {view.shown.id: (self.best, self.mean, self.spread), **self.overlays}
        for run_id, curve in view.curves.items():
            for place, line in enumerate(lines[run_id], 1):
                line.setData(curve[:, 0], curve[:, place])
        last = max(view.shown.generations_planned, 2, *map(len, view.curves.values()))
        for plot in (self.fitness, self.diversity):
            plot.item.setXRange(1, last, padding=0.01)

    def _make_overlays(self, run_ids: list[int]) -> None:
        for best, mean, spread in self.overlays.values():
            self.fitness.remove(best)
            self.fitness.remove(mean)
            self.diversity.remove(spread)
        self.overlays = {}
        for place, run_id in enumerate(run_ids):
            colour = SERIES[place % len(SERIES)]
            self.overlays[run_id] = (
                self.fitness.line(f"Run {run_id}, mean dashed", colour),
                self.fitness.line(None, colour, dashed=True),
                self.diversity.line(None, colour),
            )
