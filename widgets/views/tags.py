"""Words over a picture, on a ground that keeps them legible."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

_PADDING_PX = 3


def draw_tag(painter: QPainter, frame: QRectF, foot: QPointF, text: str, colour: QColor) -> None:
    """Above and to the right of `foot`, or as near to that as the frame allows."""
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 2 * _PADDING_PX, metrics.height()
    left = max(min(foot.x(), frame.right() - width), frame.left())
    area = QRectF(left, max(foot.y() - height, frame.top()), width, height)
    painter.fillRect(area, colour)
    painter.setPen(QColor("white"))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


def draw_tagged_box(
    painter: QPainter, frame: QRectF, shares: Sequence[float], text: str, colour: QColor
) -> None:
    """The box is left, top, width and height, as shares of the frame."""
    sides = (frame.width(), frame.height()) * 2
    area = QRectF(*(share * side for share, side in zip(shares, sides, strict=True)))
    area.translate(frame.topLeft())
    painter.setPen(QPen(colour, 2))
    painter.drawRect(area)
    if text:
        draw_tag(painter, frame, area.topLeft(), text, colour)
