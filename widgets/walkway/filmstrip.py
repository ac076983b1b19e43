"""The column of photos, each with its label and state. Only those in view are ever read."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.thumbnails import THUMBNAIL_PX
from lobula.controllers.walkway.store.label import State
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, YELLOW, faded, ink
from lobula.widgets.walkway.overlay import overlay

CELL_PX = 88

_PICTURE_PX = 66
_OPACITY = 0.6
_COLOURS = {
    State.SUGGESTED: ORANGE,
    State.CARRIED: YELLOW,
    State.UNSURE: RED,
    State.LOST: RED,
    State.EDITED: BLUE,
    State.DONE: GREEN,
    State.NO_WALKWAY: PURPLE,
    State.UNREADABLE: RED,
}
_ARROWS = {"left": " ←", "straight": " ↑", "right": " →", "": ""}


class Filmstrip(QAbstractScrollArea):
    """A scrolling column of thumbnails."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Click a photo to open it. A and D step through them")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(CELL_PX // 3)
        self.setFixedWidth(THUMBNAIL_PX + self.verticalScrollBar().sizeHint().width() + 8)
        self._labeller: Labeller | None = None
        self._index = self._revision = -1

    def display(self, labeller: Labeller) -> None:
        if labeller is self._labeller and labeller.revision == self._revision:
            return
        moved = labeller is not self._labeller or labeller.index != self._index
        self._labeller, self._index, self._revision = labeller, labeller.index, labeller.revision
        self._set_range()
        bar, top_px = self.verticalScrollBar(), labeller.index * CELL_PX
        if moved:  # with a neighbour in view on either side
            least_px = top_px + 2 * CELL_PX - self.viewport().height()
            bar.setValue(min(max(bar.value(), least_px), top_px - CELL_PX))
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_range()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit(int(event.position().y() + self.verticalScrollBar().value()) // CELL_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (labeller := self._labeller) is None:
            return
        scroll_px, width_px = self.verticalScrollBar().value(), self.viewport().width()
        end = min((scroll_px + self.viewport().height()) // CELL_PX + 1, len(labeller.names))
        with QPainter(self.viewport()) as painter:
            for place in range(scroll_px // CELL_PX, end):
                cell = QRectF(2, place * CELL_PX - scroll_px + 2, width_px - 4, CELL_PX - 4)
                _draw_cell(painter, cell, labeller, labeller.names[place])
                if place == labeller.index:
                    painter.setPen(QPen(ink(), 2))
                    painter.drawRect(cell)

    def _set_range(self) -> None:
        height_px, bar = self.viewport().height(), self.verticalScrollBar()
        count = len(self._labeller.names) if self._labeller else 0
        bar.setPageStep(height_px)
        bar.setMaximum(max(count * CELL_PX - height_px, 0))


def _draw_cell(painter: QPainter, cell: QRectF, labeller: Labeller, name: str) -> None:
    if thumbnail := labeller.thumbnail(name):
        room = QRectF(cell.left(), cell.top(), cell.width(), _PICTURE_PX)
        target = fitted(thumbnail.image.shape[1], len(thumbnail.image), room)
        draw_array(painter, target, thumbnail.image)
        if label := thumbnail.label:
            colours = overlay(label.objects, label, labeller.palette.classes, _OPACITY)
            draw_array(painter, target, colours)
    state, band = labeller.state(name), cell.adjusted(0, _PICTURE_PX + 1, 0, 0)
    if state in _COLOURS:
        painter.fillRect(band, faded(_COLOURS[state], 0.4))
    painter.setPen(ink(1 if state in _COLOURS else 0.5))
    text = "nothing" if state is State.NO_WALKWAY else state.value
    if status := labeller.statuses.of(name):
        text += _ARROWS.get(status[1], "")
    painter.drawText(band, Qt.AlignmentFlag.AlignCenter, text)
