"""The row of photos, each with its state. Only those in view are ever read."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.store.label import State
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, faded, ink

CELL_PX = 100

_PICTURE_PX = 62
_COLOURS = {
    State.SUGGESTED: ORANGE,
    State.EDITED: BLUE,
    State.DONE: GREEN,
    State.NO_WALKWAY: PURPLE,
    State.UNREADABLE: RED,
}
_ARROWS = {"left": " ←", "straight": " ↑", "right": " →", "": ""}


class Filmstrip(QAbstractScrollArea):
    """A scrolling row of thumbnails."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Click a photo to open it. A and D step through them")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.horizontalScrollBar().setSingleStep(CELL_PX)
        bar_px = self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(_PICTURE_PX + self.fontMetrics().height() + bar_px + 12)
        self._labeller: Labeller | None = None
        self._index = self._revision = -1

    def display(self, labeller: Labeller) -> None:
        if labeller is self._labeller and labeller.revision == self._revision:
            return
        moved = labeller is not self._labeller or labeller.index != self._index
        self._labeller, self._index, self._revision = labeller, labeller.index, labeller.revision
        self._set_range()
        bar, left_px = self.horizontalScrollBar(), labeller.index * CELL_PX
        if moved:  # with a neighbour in view on either side
            least_px = left_px + 2 * CELL_PX - self.viewport().width()
            bar.setValue(min(max(bar.value(), least_px), left_px - CELL_PX))
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_range()

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar = self.horizontalScrollBar()
        bar.setValue(bar.value() - event.angleDelta().y() - event.angleDelta().x())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit(int(event.position().x() + self.horizontalScrollBar().value()) // CELL_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (labeller := self._labeller) is None:
            return
        scroll_px = self.horizontalScrollBar().value()
        end = min((scroll_px + self.viewport().width()) // CELL_PX + 1, len(labeller.names))
        with QPainter(self.viewport()) as painter:
            for place in range(scroll_px // CELL_PX, end):
                name = labeller.names[place]
                cell = QRectF(
                    place * CELL_PX - scroll_px + 2, 2, CELL_PX - 4, self.viewport().height() - 4
                )
                if (thumbnail := labeller.thumbnail(name)) is not None:
                    room = QRectF(cell.left(), cell.top(), cell.width(), _PICTURE_PX)
                    draw_array(painter, fitted(thumbnail.shape[1], len(thumbnail), room), thumbnail)
                state, band = labeller.state(name), cell.adjusted(0, _PICTURE_PX + 2, 0, 0)
                if state in _COLOURS:
                    painter.fillRect(band, faded(_COLOURS[state], 0.4))
                painter.setPen(ink(1 if state in _COLOURS else 0.5))
                status = labeller.statuses.of(name)
                arrow = _ARROWS.get(status[1], "") if status else ""
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, state.value + arrow)
                if place == labeller.index:
                    painter.setPen(QPen(ink(), 2))
                    painter.drawRect(cell)

    def _set_range(self) -> None:
        width_px, bar = self.viewport().width(), self.horizontalScrollBar()
        bar.setPageStep(width_px)
        bar.setMaximum(
            max(len(self._labeller.names) * CELL_PX - width_px, 0) if self._labeller else 0
        )
