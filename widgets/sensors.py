"""The Sensors panel: any of a device's values over the last half minute."""

import itertools
import math
from collections import deque
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSplitter

from lobula.controllers.devices.connection import Connection
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.device import Actuator, Reading, Sensor
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import boxed, column, tipped
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, SERIES
from lobula.widgets.views.throttle import Throttle

_SPAN_S, _PLOT_EVERY_S = 30.0, 0.09
_LONGEST_STEP_S = 2.0
_MOST_POINTS = 1000
_MOTOR = "_motor"


def _signals(connection: Connection | None) -> tuple[Sensor, ...]:
    if not (connection and (offered := connection.offered)):
        return ()
    motors = Actuator.DRIVE.value if connection.player and offered.sensors else offered.motors
    return *offered.sensors, *(Sensor(motor + _MOTOR, "%") for motor in motors)


def _values(reading: Reading) -> dict[str, float]:
    motors = {motor + _MOTOR: 100 * value for motor, value in vars(reading.command).items()}
    return motors | dict(reading.sensors)


class SensorsPanel(Panel):
    """Values that share a unit share a plot."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._station = station = controller.station
        self._device, self._snapshot, self._drawn = Latest(), Latest(), Latest()
        self._plotting = Throttle(_PLOT_EVERY_S)
        self._signals: tuple[Sensor, ...] = ()
        self._history: deque[tuple[float, dict[str, float]]] = deque(maxlen=_MOST_POINTS)
        self.curves: dict[str, Any] = {}
        self._plots: list[Plot] = []
        self.list = tipped(QListWidget(), "Tick the values to plot")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemChanged.connect(self._make_plots)
        self._column = column()
        self._column.setSpacing(0)
        parts = QSplitter(childrenCollapsible=False)
        parts.addWidget(self.list)
        parts.addWidget(boxed(self._column))
        parts.setSizes([330, 670])
        self.stack = OrEmpty(
            parts,
            "Plots a robot's sensors and motor commands as they change.",
            "Connect a simulated Khepera",
            lambda: station.connect_simulated("khepera"),
        )
        self.setLayout(column(self.stack))

    def refresh(self) -> None:
        connection = self._station.current
        if self._device.changed(connection, connection.offered if connection else None):
            self._list(_signals(connection))
        self.stack.show_content(bool(self._signals))
        snapshot = connection.snapshot if connection else None
        if snapshot and self._snapshot.changed(snapshot):
            self._note(snapshot.reading)
        if self._plotting.passes() and self._drawn.changed(snapshot):
            self._draw()

    def _note(self, reading: Reading) -> None:
        now_s = reading.time_s
        if self._history and now_s < self._history[-1][0]:  # a recording has gone back
            self._history.clear()
        self._history.append((now_s, _values(reading)))
        while now_s - self._history[0][0] > _SPAN_S:
            self._history.popleft()

    def _list(self, signals: tuple[Sensor, ...]) -> None:
        self._history.clear()
        if signals == self._signals:
            return
        self._signals = signals
        self.list.clear()
        for place, signal in enumerate(signals):
            item = QListWidgetItem(signal.title)
            ticked = place < 2 and signal.unit == signals[0].unit
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
            self.list.addItem(item)
        self._make_plots()

    def _make_plots(self) -> None:
        for plot in self._plots:
            plot.hide()
            plot.deleteLater()
        self._plots, self.curves = [], {}
        ticked = [
            signal
            for place, signal in enumerate(self._signals)
            if self.list.item(place).checkState() is Qt.CheckState.Checked
        ]
        units = list(dict.fromkeys(signal.unit for signal in ticked))
        for unit in units:
            x_label = "Seconds ago" if unit == units[-1] else ""
            plot = Plot(x_label, unit or "Level", "The last half minute", legend_columns=2)
            plot.item.setXRange(0, _SPAN_S, padding=0.02)
            plot.item.invertX()
            alike = (signal for signal in ticked if signal.unit == unit)
            for signal, colour in zip(alike, itertools.cycle((BLUE, ORANGE, *SERIES))):
                self.curves[signal.name] = plot.line(signal.title, colour, width_px=1)
            self._plots.append(plot)
            self._column.addWidget(plot)
        self._draw()

    def _draw(self) -> None:
        ages_s = np.array([self._history[-1][0] - time_s for time_s, _ in self._history])
        # Nothing is read while the panel is hidden or the link is down. No line may cross that.
        gaps = np.flatnonzero(np.diff(ages_s) < -_LONGEST_STEP_S) + 1
        for name, curve in self.curves.items():
            levels = np.array([values.get(name, math.nan) for _, values in self._history])
            kept = np.insert(np.isfinite(levels), gaps, True)
            x, y = np.insert(ages_s, gaps, ages_s[gaps]), np.insert(levels, gaps, math.nan)
            curve.setData(x[kept], y[kept], connect="finite")
