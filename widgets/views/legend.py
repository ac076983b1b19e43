"""What the colours of a picture stand for."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lobula.widgets.views.theme import ink

_SWATCH_PX, _GAP_PX = 10, 10

Entries = Sequence[tuple[QColor, str]]


def draw_legend(painter: QPainter, line: QRectF, entries: Entries, remark: str = "") -> None:
    line = QRectF(line)
    painter.setPen(ink())
    for colour, text in entries:
        top_px = line.center().y() - _SWATCH_PX / 2
        painter.fillRect(QRectF(line.left(), top_px, _SWATCH_PX, _SWATCH_PX), colour)
        line.setLeft(line.left() + _SWATCH_PX + 4)
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, text)
        line.setLeft(line.left() + painter.fontMetrics().horizontalAdvance(text) + _GAP_PX)
    painter.setPen(ink(0.7))
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, remark)


class Legend(QWidget):
    """One line of swatches, and a remark."""

    def __init__(self, entries: Entries, remark: str) -> None:
        super().__init__(toolTip=remark, accessibleName="Legend")
        self._entries, self._remark = entries, remark
        self.setFixedHeight(self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_legend(painter, QRectF(self.rect()), self._entries, self._remark)
