"""The method's inner workings: what one camera expects, and makes of the difference."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.job.preview import PreviewFrame
from lobula.controllers.surveillance.store.live import LiveFrame
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import (
    boxed,
    row,
)
from lobula.widgets.views.picture import coloured
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, RED, ink, paper
from lobula.widgets.views.throttle import Throttle

_HEAT = (QColor("#101828"), QColor("#16405e"), ORANGE, QColor("white"))
_PLOT_EVERY_S = 0.25


def _draw_diagonal(painter: QPainter, frame: QRectF) -> None:
    painter.setPen(QPen(ink(0.5), 1, Qt.PenStyle.DotLine))
    painter.drawLine(frame.topLeft(), frame.bottomRight())


class Workings:
    """Two pictures, and plots that are only for a camera that this window watches."""

    def __init__(self) -> None:
        self._shown: LiveFrame | None = None
        self._plotting = Throttle(_PLOT_EVERY_S)
        self.predicted = PictureView(
            "Predicted", "The remembered scene, moved as the model expects. Black is unknown"
        )
        self.error = PictureView("Error", "The difference, in units of each place's own noise")
        self.plot = Plot("Seconds ago", "% of picture", "The largest unexpected thing in view")
        self._score, self._threshold = (
            self.plot.line("Score", BLUE, width_px=1),
            self.plot.line("Threshold", RED, dashed=True, width_px=1),
        )
        self.plot.item.setLogMode(y=True)
        self.plot.item.setYRange(-2, 2, padding=0.08)
        self.plot.item.getAxis("left").setTicks(
            [[(power, f"{10**power:g}") for power in range(-2, 3)]]
        )
        self.plot.item.invertX()
        self.progress = Bars(
            "Learning progress",
            "How fast each action's prediction error is falling",
            "The camera is not moving.",
        )
        self.matrix = PictureView(
            "Learned matrix",
            "Where each column of the next picture comes from. A turn shifts the band",
            smooth=False,
        )
        self.matrix.decorate = _draw_diagonal

        self.plots = boxed(plots := row(self.plot, self.progress, self.matrix))
        for place, share in enumerate((6, 3, 2)):
            plots.setStretch(place, share)
        self.pictures = boxed(row(self.predicted, self.error))
        self.show(False)

    def show(self, wanted: bool, with_plots: bool = False) -> None:
        self.pictures.setVisible(wanted)
        self.plots.setVisible(wanted and with_plots)

    def refresh(self, live: LiveFrame | None, pipeline: CameraPipeline | None) -> None:
        if live is not self._shown:
            self._shown = live
            self.predicted.display(live.expected if live else None)
            self.error.display(coloured(live.evidence / 8, _HEAT) if live else None)
        if pipeline and self._plotting.passes():
            self._plot(pipeline.preview.look())

    def _plot(self, frame: PreviewFrame | None) -> None:
        ago_s, score, threshold = frame.scores.T if frame else np.zeros((3, 0))
        self._score.setData(-ago_s, score.clip(0.01))
        armed = np.isfinite(threshold)
        self._threshold.setData(-ago_s[armed], threshold[armed])
        self.progress.display(frame.progress if frame else {})
        colours = ORANGE, paper(), BLUE
        self.matrix.display(coloured(frame.matrix / 2 + 0.5, colours) if frame else None)
