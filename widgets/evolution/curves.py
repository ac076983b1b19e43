"""Fitness and how the trials end, for the shown run and those overlaid on it."""

from typing import Any

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.store.curves import CURVE, RunsView, quartiles
from lobula.drivers.device import Image
from lobula.widgets.views.controls import column
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, PURPLE, SERIES


def _draw(lines: dict[str, Any], curve: npt.NDArray[np.float64]) -> None:
    for measure, line in lines.items():
        known = curve[~np.isnan(curve[:, CURVE.index(measure)])]
        line.setData(known[:, 0], known[:, CURVE.index(measure)])


class Curves(QWidget):
    """Two plots that share their generations."""

    def __init__(self) -> None:
        super().__init__()
        self.fitness = Plot(
            "", "Fitness", "By the recipe's measure. For a study: medians and quartiles"
        )
        self.shares = Plot(
            "Generation",
            "Share",
            "Of all the generation's trials: those that touched no wall, and those that also\n"
            "crossed the room. Diversity is the share of genes in which two individuals differ",
        )
        self.shares.item.setYRange(0, 1, padding=0.04)
        self.lines = {
            "best": self.fitness.line("Best", BLUE),
            "mean": self.fitness.line("Mean", ORANGE),
            "clean": self.shares.line("Trials with no contact", ORANGE),
            "crossed": self.shares.line("Trials that crossed", BLUE),
        }
        self.bands = {
            "best": self.fitness.band(BLUE),
            "mean": self.fitness.band(ORANGE),
            "crossed": self.shares.band(BLUE),
        }
        self.overlays: dict[int, dict[str, Any]] = {}
        self.setLayout(layout := column(self.fitness, self.shares))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)

    def display(self, view: RunsView) -> None:
        if view.shown is None:
            return
        study = [run.id for run in view.study]
        others = [run_id for run_id in view.curves if run_id not in study]
        if others != list(self.overlays):
            self._make_overlays(others)
        # A strategy scatters its population anew in each generation, so its diversity is constant.
        self._show_diversity(view.shown.recipe.genetic is not None)
        low, middle, high = quartiles([view.curves[run_id] for run_id in study])
        name = f"Fitness, median of {len(study)}" if len(study) > 1 else "Fitness"
        if name != (axis := self.fitness.item.getAxis("left")).labelText:
            axis.setLabel(name)
        for measure, band in self.bands.items():
            known = ~np.isnan(middle[:, place := CURVE.index(measure)])
            edges = low[known, place], high[known, place]
            band.set(middle[known, 0], *edges, shown=len(study) > 1)
        _draw(self.lines, middle)
        for run_id in others:
            _draw(self.overlays[run_id], view.curves[run_id])
        last = max(view.shown.generations_planned, 2, *map(len, view.curves.values()))
        for plot in (self.fitness, self.shares):
            plot.item.setXRange(1, last, padding=0.01)

    def _show_diversity(self, wanted: bool) -> None:
        if wanted and "diversity" not in self.lines:
            self.lines["diversity"] = self.shares.line("Diversity", PURPLE, dashed=True)
        elif not wanted and "diversity" in self.lines:
            self.shares.remove(self.lines.pop("diversity"))

    def _make_overlays(self, run_ids: list[int]) -> None:
        for lines in self.overlays.values():
            self.fitness.remove(lines["best"])
            self.fitness.remove(lines["mean"])
            self.shares.remove(lines["crossed"])
        self.overlays = {}
        for place, run_id in enumerate(run_ids):
            colour = SERIES[place % len(SERIES)]
            self.overlays[run_id] = {
                "best": self.fitness.line(f"Run {run_id}, mean dashed", colour),
                "mean": self.fitness.line(None, colour, dashed=True),
                "crossed": self.shares.line(None, colour),
            }


def picture_of(view: RunsView) -> Image:
    """At a size that does not depend on the window's."""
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
    return np.array(picture.constBits()).reshape(picture.height(), picture.width(), 4)[..., 2::-1]
