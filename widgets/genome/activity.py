"""A running network's spike raster, and its membrane potentials."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.job.pilot import SHOWN_MS, Activity
from lobula.widgets.views.controls import row
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, ink, rgba


class ActivityView(QWidget):
    """A running network's spikes, and one neuron's potential."""

    def __init__(self) -> None:
        super().__init__()
        self.raster = Plot("Time (ms)", "Spikes, by neuron", "The chosen neuron's are in blue")
        self.membrane = Plot(
            "Time (ms)", "Potential", "The membrane potential of the chosen neuron"
        )
        self.spikes = pg.ImageItem()
        self.raster.item.addItem(self.spikes)
        self.raster.item.invertY()
        self.potential = self.membrane.line("Chosen neuron", BLUE, width_px=1)
        self._threshold = self.membrane.line("Threshold", ORANGE, width_px=1)
        self._reach = 0.0
        for plot in (self.raster, self.membrane):
            plot.item.setXRange(-SHOWN_MS, 0, padding=0.02)
        self.setLayout(layout := row(self.raster, self.membrane))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, activity: Activity, neuron: int, threshold: float) -> None:
        duration_ms, neurons = activity.spikes.shape
        neuron = min(neuron, neurons - 1)
        # Three rows of pixels for each neuron, and a blank one between neurons.
        picture = np.zeros((neurons, 4, duration_ms, 4), np.uint8)
        picture[:, :3] = activity.spikes.T[:, None, :, None] * np.array(rgba(ink()), np.uint8)
        picture[neuron, :3, :, :3] = rgba(BLUE)[:3]
        self.spikes.setImage(picture.reshape(-1, duration_ms, 4), levels=None, autoLevels=False)
        self.spikes.setRect(QRectF(-duration_ms, 0.625, duration_ms, neurons))
        self.raster.item.setYRange(0.5, neurons + 0.5, padding=0.02)

        potentials = activity.potentials[:, neuron]
        self.potential.setData(np.arange(-duration_ms, 0), potentials)
        self._threshold.setData([-SHOWN_MS, 0], [threshold, threshold])
        # An axis that rescaled with every cycle would be hard to read.
        reach = max(float(np.abs(potentials).max()), 2 * threshold)
        if not self._reach / 4 < reach < self._reach:
            self._reach = 1.5 * reach
            self.membrane.item.setYRange(-self._reach, self._reach, padding=0)
