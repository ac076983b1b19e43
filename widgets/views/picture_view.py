"""A picture with a caption and boxes over it, on which a user may click or drag a box."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from lobula.controllers.boxes import Box
from lobula.drivers.device import Image
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import BLUE, ink

_LEAST_DRAG_PX = 4


class PictureView(QWidget):
    """Shows a picture. Its boxes, drawn or dragged, are in the picture's pixels."""

    dragged = Signal(object)
    clicked = Signal(float, float)

    def __init__(self, caption: str, tip: str, smooth: bool = True) -> None:
        super().__init__(toolTip=tip, accessibleName=caption)
        self.caption, self._smooth = caption, smooth
        self.image: Image | None = None
        self.when_empty = ""
        self.shape: tuple[int, int] | None = None
        """The width and height of the last picture, whose place is kept."""
        self.boxes: Sequence[tuple[Box, QColor]] = ()
        self.decorate: Callable[[QPainter, QRectF], None] = lambda *_: None
        """Draws more, given the picture's place."""
        self._overlay: Image | None = None
        self._takes_drags = False
        self._drag: tuple[QPointF, QPointF] | None = None
        self.setMinimumSize(64, 56)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def is_held(self) -> bool:
        """While the user drags, the caller should leave the picture as it is."""
        return self._drag is not None

    @property
    def frame(self) -> QRectF:
        room = QRectF(self.rect()).adjusted(0, self._caption_px(), 0, 0)
        if self.shape is None:
            return room
        frame = fitted(*self.shape, room)
        frame.moveTop(room.top())
        return frame

    def take_drags(self, wanted: bool) -> None:
        self._takes_drags = wanted
        self.setCursor(Qt.CursorShape.CrossCursor if wanted else Qt.CursorShape.ArrowCursor)

    def display(
        self,
        image: Image | None,
        boxes: Sequence[tuple[Box, QColor]] = (),
        overlay: Image | None = None,
    ) -> None:
        self.image, self.boxes, self._overlay = image, boxes, overlay
        self.shape = self.shape if image is None else (image.shape[1], len(image))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        frame = self.frame
        with QPainter(self) as painter:
            painter.setPen(ink())
            above = QRectF(frame.left(), 0, self.width() - frame.left(), self._caption_px())
            painter.drawText(above, Qt.AlignmentFlag.AlignLeft, self.caption)
            if self.image is None:
                painter.fillRect(frame, ink(0.06))
                painter.drawText(
                    frame, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.when_empty
                )
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._smooth)
            for layer in (self.image, self._overlay):
                if layer is not None:
                    draw_array(painter, frame, layer)
            painter.setClipRect(frame)
            scale = frame.width() / self.image.shape[1]
            for box, colour in (*self.boxes, *self._dragged_box()):
                painter.setPen(QPen(colour, 2))
                area = QRectF(*(scale * value for value in box))
                painter.drawRect(area.translated(frame.topLeft()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.decorate(painter, frame)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        on_it = self.image is not None and self.frame.contains(event.position())
        if self._takes_drags and on_it and event.button() is Qt.MouseButton.LeftButton:
            self._drag = event.position(), event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = self._drag[0], event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        boxes, drag, self._drag = self._dragged_box(), self._drag, None
        for box, _ in boxes:
            self.dragged.emit(box)
        if drag and self.shape and not boxes and QLineF(*drag).length() < 2 * _LEAST_DRAG_PX:
            pixel = (drag[0] - self.frame.topLeft()) * self.shape[0] / self.frame.width()
            self.clicked.emit(pixel.x(), pixel.y())

    def _caption_px(self) -> int:
        return self.fontMetrics().height() + 2 if self.caption else 0

    def _dragged_box(self) -> list[tuple[Box, QColor]]:
        frame = self.frame
        area = QRectF(*self._drag).normalized().intersected(frame) if self._drag else QRectF()
        if self.shape is None or min(area.width(), area.height()) < _LEAST_DRAG_PX:
            return []
        area.translate(-frame.topLeft())
        scale, sides = self.shape[0] / frame.width(), (area.width(), area.height())
        return [(Box(*(scale * value for value in (area.x(), area.y(), *sides))), BLUE)]
