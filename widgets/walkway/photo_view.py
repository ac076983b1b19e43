"""A photo under its label, with zoom and pan."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.method.outlines import Point
from lobula.controllers.walkway.store.classes import ClassList
from lobula.controllers.walkway.store.label import Label
from lobula.widgets.dock import Latest
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import ink
from lobula.widgets.walkway.overlay import overlay

_MOST_SCREEN_PX_A_PIXEL = 32
_WHEEL_ZOOM = 1.25


class PhotoView(QWidget):
    """Shows what an editor holds. The wheel zooms."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Photo")
        self.setMinimumSize(240, 160)
        self.editor: MaskEditor | None = None
        self.opacity, self.waiting_text = 0.45, ""
        self._zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self._shown, self._photo_drawn, self._label_drawn = Latest(), Latest(), Latest()
        self._view = (0.0,) * 5

    def display(self, editor: MaskEditor | None, waiting_text: str = "") -> None:
        self.editor, self.waiting_text = editor, waiting_text
        if editor is None:
            self._shown = Latest()
        if editor is None or self._shown.changed(editor, *_looks(editor)):
            self.update()

    def fit(self) -> None:
        self._zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self.update()

    def to_screen(self, x_px: float, y_px: float) -> QPointF:
        return self._frame().topLeft() + QPointF(x_px, y_px) * self._scale()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.editor:
            held = self._in_photo(event.position())
            most = max(self._zoom * _MOST_SCREEN_PX_A_PIXEL / self._scale(), 1.0)
            self._zoom = min(
                max(self._zoom * _WHEEL_ZOOM ** (event.angleDelta().y() / 120), 1.0), most
            )
            self._move(event.position() - self.to_screen(*held))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), ink(0.08))
            if self.editor is None:
                painter.drawText(
                    self.rect(),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    self.waiting_text,
                )
                return
            self._draw_photo_and_label(painter, self.editor)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._decorate(painter, self.editor)

    def _decorate(self, painter: QPainter, editor: MaskEditor) -> None:
        """For a subclass to draw on top."""

    def _frame(self) -> QRectF:
        """Where the whole photo would lie on the screen."""
        assert self.editor is not None
        height, width = self.editor.photo.shape[:2]
        size = fitted(width, height, QRectF(self.rect())).size() * self._zoom
        offset = QPointF(self._centre.x() * size.width(), self._centre.y() * size.height())
        return QRectF(QRectF(self.rect()).center() - offset, size)

    def _scale(self) -> float:
        assert self.editor is not None
        return self._frame().width() / int(self.editor.photo.shape[1])

    def _in_photo(self, position: QPointF) -> Point:
        point = (position - self._frame().topLeft()) / self._scale()
        return point.x(), point.y()

    def _move(self, by: QPointF) -> None:
        frame = self._frame()

        def kept_in_view(share: float, view_px: int, photo_px: float) -> float:
            margin = min(view_px / photo_px / 2, 0.5)
            return min(max(share, margin), 1 - margin)

        self._centre = QPointF(
            kept_in_view(self._centre.x() - by.x() / frame.width(), self.width(), frame.width()),
            kept_in_view(self._centre.y() - by.y() / frame.height(), self.height(), frame.height()),
        )
        self.update()

    def _draw_photo_and_label(self, painter: QPainter, editor: MaskEditor) -> None:
        """Both are sampled at the screen's pixels, so a large photo costs no more than a small."""
        frame, ratio = self._frame(), self.devicePixelRatioF()
        target = frame.intersected(QRectF(self.rect())).toRect()
        scale, offset = self._scale() * ratio, (frame.topLeft() - QPointF(target.topLeft())) * ratio
        size = max(round(target.width() * ratio), 1), max(round(target.height() * ratio), 1)
        if (view := (scale, offset.x(), offset.y(), *size)) != self._view:
            self._view = view
        warp = np.array(
            [[scale, 0, offset.x() + (scale - 1) / 2], [0, scale, offset.y() + (scale - 1) / 2]]
        )

        def sampled(pixels: np.ndarray, method: int) -> np.ndarray:
            return cv2.warpAffine(pixels, warp, size, flags=method, borderMode=cv2.BORDER_REPLICATE)

        if self._photo_drawn.changed(editor.photo, self._view):
            self._photo = sampled(
                editor.photo, cv2.INTER_LINEAR if scale < 4 else cv2.INTER_NEAREST
            )
        label, classes, in_hand = _looks(editor)
        if self._label_drawn.changed(label, classes, in_hand, self._view, self.opacity):
            objects = sampled(label.objects, cv2.INTER_NEAREST)
            self._overlay = overlay(objects, label, classes, self.opacity, in_hand)
        draw_array(painter, QRectF(target), self._photo)
        draw_array(painter, QRectF(target), self._overlay)


def _looks(editor: MaskEditor) -> tuple[Label, ClassList, int]:
    return editor.shown, editor.palette.classes, editor.in_hand
