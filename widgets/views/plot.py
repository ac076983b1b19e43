"""A pyqtgraph plot that follows the theme, with labelled axes and a legend."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from lobula.widgets.views.theme import faded, ink, paper

pg.setConfigOptions(imageAxisOrder="row-major")

_AXIS_WIDTH_PX = 56


class Band:
    """A shaded range about a curve."""

    def __init__(self, plot_item: Any, colour: QColor) -> None:
        self.edges = pg.PlotCurveItem(), pg.PlotCurveItem()
        self._fill = pg.FillBetweenItem(*self.edges, brush=faded(colour, 0.25))
        plot_item.addItem(self._fill)

    def set(self, x: object, low: object, high: object, shown: bool) -> None:
        self._fill.setVisible(shown)
        if shown:
            self.edges[0].setData(x, low)
            self.edges[1].setData(x, high)


class Plot(QWidget):
    """One pair of axes, with lines, dots and bands."""

    def __init__(self, x_label: str, y_label: str, tip: str, legend_columns: int = 4) -> None:
        super().__init__(toolTip=tip)
        self._view = pg.PlotWidget(enableMenu=False)
        self.item: Any = self._view.getPlotItem()
        self.item.setMouseEnabled(False, False)
        self.item.hideButtons()
        self.item.layout.setContentsMargins(1, 7, 14, 1)  # for the numbers at the axes' ends
        self.item.getAxis("left").setWidth(_AXIS_WIDTH_PX)
        self.item.getAxis("left").setStyle(maxTextLevel=0)  # more would collide on a low plot
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.item.getAxis(side).enableAutoSIPrefix(False)
            self.item.setLabel(side, text or None)
        self._legend: Any = None
        self._legend_columns = legend_columns
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._view)
        self.setMinimumSize(160, 80)
        self._apply_theme()

    def line(
        self, name: str | None, colour: QColor, dashed: bool = False, width_px: int = 2
    ) -> Any:
        """A new curve. Those with a name are in the legend, above the plot."""
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        width = round(width_px * self.devicePixelRatio())  # its pens ignore the screen's scale
        curve = self.item.plot(pen=pg.mkPen(colour, width=width, style=style))
        curve.setDownsampling(auto=True, method="peak")
        curve.sigPlotChanged.connect(self._rescale_soon)
        if name:
            self._shown_legend().addItem(curve, name)
        return curve

    def dots(self, name: str, colour: QColor) -> Any:
        marks = self.item.plot(
            pen=None, symbol="o", symbolSize=7, symbolPen=None, symbolBrush=colour
        )
        marks.scatter.setBrush(colour)  # the legend paints with this, even before there is data
        marks.scatter.setPen(None)
        self._shown_legend().addItem(marks, name)
        return marks

    def band(self, colour: QColor) -> Band:
        return Band(self.item, colour)

    def remove(self, curve: Any) -> None:
        if self._legend:
            self._legend.removeItem(curve)
        self.item.removeItem(curve)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.PaletteChange:
            self._apply_theme()
        super().changeEvent(event)

    def customEvent(self, event: QEvent) -> None:
        self.item.vb.prepareForPaint()

    def _rescale_soon(self) -> None:
        """Before the paint. By itself pyqtgraph rescales during it, and so paints twice."""
        first = Qt.EventPriority.HighEventPriority.value
        QCoreApplication.postEvent(self, QEvent(QEvent.Type.User), first)

    def _shown_legend(self) -> Any:
        if self._legend is None:
            self._legend = pg.LegendItem(
                colCount=self._legend_columns, labelTextColor=ink(), verSpacing=-4
            )
            self.item.layout.removeItem(self.item.titleLabel)
            self._legend.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
            self.item.layout.addItem(self._legend, 0, 1, Qt.AlignmentFlag.AlignLeft)
        return self._legend

    def _apply_theme(self) -> None:
        self._view.setBackground(paper())
        for side in ("bottom", "left"):
            self.item.getAxis(side).setPen(ink(0.4))
            self.item.getAxis(side).setTextPen(ink())
        for _, name in self._legend.items if self._legend else ():
            name.setText(name.text, color=ink())
