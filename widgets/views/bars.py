"""Named values as bars."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from lobula.widgets.views.theme import BLUE, ORANGE, ink


class Bars(QWidget):
    """One horizontal bar for each name, of which one may be marked."""

    def __init__(self, caption: str, tip: str, when_empty: str = "") -> None:
        super().__init__(toolTip=tip)
        self.caption, self._when_empty = caption, when_empty
        self.values: dict[str, float] = {}
        self._full, self._marked = 1.0, ""
        self.setMinimumSize(120, 70)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def display(
        self, values: dict[str, float], full: float | None = None, marked: str = ""
    ) -> None:
        """By default the longest bar fills the room."""
        self.values, self._marked = values, marked
        self._full = full or max([*values.values(), 1e-12])
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, align = self.fontMetrics(), Qt.AlignmentFlag
        room = QRectF(self.rect()).adjusted(0, metrics.height() + 2, 0, 0)
        with QPainter(self) as painter:
            painter.setPen(ink())
            painter.drawText(QRectF(self.rect()), align.AlignLeft, self.caption)
            if not self.values:
                painter.setPen(ink(0.6))
                painter.drawText(
                    room, align.AlignCenter | Qt.TextFlag.TextWordWrap, self._when_empty
                )
                return
            row_px = min(room.height() / len(self.values), metrics.height() * 1.4)
            if row_px < metrics.height() * 0.8:
                (font := self.font()).setPixelSize(max(round(row_px * 0.9), 6))
                painter.setFont(font)
            name_px = max(map(painter.fontMetrics().horizontalAdvance, self.values)) + 6
            for place, (name, value) in enumerate(self.values.items()):
                line = QRectF(0, room.top() + place * row_px, room.width(), row_px)
                painter.drawText(line, align.AlignVCenter | Qt.TextFlag.TextDontClip, name)
                painter.fillRect(bar := line.adjusted(name_px, 1.5, 0, -1.5), ink(0.06))
                bar.setWidth(bar.width() * min(max(value / self._full, 0), 1))
                painter.fillRect(bar, ORANGE if name == self._marked else BLUE)
