"""Fitness and diversity over the generations, for the shown run and those overlaid on it."""

from typing import Any

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.store.curves import CURVES_SOFTWARE, RunsView, quartiles
from lobula.widgets.views.controls import column
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, SERIES


class Curves(QWidget):
    """Two plots that share their generations."""

    def __init__(self) -> None:
        super().__init__()
        self.fitness = Plot(
            "", "Fitness", "By the recipe's measure. For a study: medians and quartiles"
        )
        self.diversity = Plot(
            "Generation", "Diversity", "The share of genes in which two individuals differ"
        )
        self.diversity.item.setYRange(0, 1.15, padding=0)
        self.best, self.mean = self.fitness.line("Best", BLUE), self.fitness.line("Mean", ORANGE)
        self.spread = self.diversity.line(None, BLUE)
        self.bands = [self.fitness.band(BLUE), self.fitness.band(ORANGE), self.diversity.band(BLUE)]
        self.overlays: dict[int, tuple[Any, Any, Any]] = {}
        self.setLayout(layout := column(self.fitness, self.diversity))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.setStretch(0, 2)
        layout.setStretch(1, 1)

    def display(self, view: RunsView) -> None:
        if view.shown is None:
            return
        study = [run.id for run in view.study]
        others = [run_id for run_id in view.curves if run_id not in study]
        if others != list(self.overlays):
            self._make_overlays(others)
        low, middle, high = quartiles([view.curves[run_id] for run_id in study])
        name = f"Fitness, median of {len(study)}" if len(study) > 1 else "Fitness"
        if name != (axis := self.fitness.item.getAxis("left")).labelText:
            axis.setLabel(name)
        for place, band in enumerate(self.bands, 1):
            band.set(middle[:, 0], low[:, place], high[:, place], shown=len(study) > 1)
        overlays = ((self.overlays[run_id], view.curves[run_id]) for run_id in others)
        for lines, curve in (((self.best, self.mean, self.spread), middle), *overlays):
            for place, line in enumerate(lines, 1):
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


def picture_of(view: RunsView) -> bytes:
    """As a PNG file, at a size that does not depend on the window's."""
    curves = Curves()
    curves.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    curves.resize(800, 500)
    curves.display(view)
    curves.show()
    picture = QImage(curves.size() * 2, QImage.Format.Format_RGB32)
    picture.setDevicePixelRatio(2)
    for _ in range(2):  # the axes find their size in the first pass
        curves.render(picture)
    curves.close()
    curves.deleteLater()
    picture.setText("Software", CURVES_SOFTWARE)
    picture.save(png := QBuffer(), "PNG")  # type: ignore[call-overload]
    return bytes(png.data().data())
