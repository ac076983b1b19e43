"""The photo and its mask, with zoom and pan. It turns the mouse into edits."""

from enum import Enum

import cv2
import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from lobula.controllers.walkway.controller.mask_editor import MaskEditor, Point
from lobula.controllers.walkway.store.identity import Picture
from lobula.widgets.dock import Latest
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, RED, faded, ink

_MOST_SCREEN_PX_A_PIXEL = 32
_WHEEL_ZOOM = 1.25
_CLOSING_PX = 8


class MaskTool(Enum):
    """What the mouse does on the photo."""

    CLICK = "Click"
    BRUSH = "Brush"
    ERASER = "Eraser"
    POLYGON = "Polygon"


class MaskCanvas(QWidget):
    """The left button adds, and the right removes. Signals are in the photo's pixels."""

    clicked = Signal(float, float, bool)
    painted = Signal(list, float, bool)
    outlined = Signal(list, bool)

    def __init__(self) -> None:
        super().__init__(accessibleName="Photo")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(240, 160)
        self.editor: MaskEditor | None = None
        self.tool, self.brush_px, self.opacity = MaskTool.CLICK, 14, 0.45
        self.waiting_text = ""
        self._zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self._points: list[Point] = []
        self._picture: Picture | None = None
        self._adding = True
        self._pointer: QPointF | None = None
        self._shown, self._photo_drawn, self._mask_drawn = Latest(), Latest(), Latest()
        self._view = (0.0,) * 5

    def display(self, editor: MaskEditor | None, waiting_text: str = "") -> None:
        if editor and editor.picture != self._picture:
            # Half an outline outlasts a label from another window, but never its picture.
            self._points, self._picture = [], editor.picture
        self.editor, self.waiting_text = editor, waiting_text
        if (
            self._shown.changed(editor, editor.mask if editor else None, editor and editor.label)
            or not editor
        ):
            self.update()

    def use(self, tool: MaskTool) -> None:
        self.tool = tool
        self.drop_outline()

    def fit(self) -> None:
        self._zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self.update()

    def drop_outline(self) -> None:
        self._points = []
        self.update()

    def close_outline(self) -> bool:
        """Whether there was one."""
        points, self._points = self._points, []
        if self.tool is MaskTool.POLYGON and len(points) > 2:
            self.outlined.emit(points, self._adding)
        self.update()
        return bool(points)

    def to_screen(self, x_px: float, y_px: float) -> QPointF:
        return self._frame().topLeft() + QPointF(x_px, y_px) * self._scale()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer, left = event.position(), event.button() is Qt.MouseButton.LeftButton
        if self.editor is None or event.button() is Qt.MouseButton.MiddleButton:
            return
        point = self._in_photo(event.position())
        if self.tool is MaskTool.CLICK:
            self.clicked.emit(*point, left)
        elif self.tool is MaskTool.POLYGON and self._points:
            gap = self.to_screen(*self._points[0]) - event.position()
            if len(self._points) > 2 and gap.manhattanLength() < _CLOSING_PX:
                self.close_outline()
            else:
                self._points.append(point)
        else:
            self._points, self._adding = [point], left and self.tool is not MaskTool.ERASER
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.tool is MaskTool.POLYGON:
            self.close_outline()
        elif self.tool is not MaskTool.CLICK:
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, event.position()
        if self.editor and before and event.buttons() & Qt.MouseButton.MiddleButton:
            self._move(event.position() - before)
        elif self.editor and self._points and self.tool is not MaskTool.POLYGON:
            self._points.append(self._in_photo(event.position()))
        if self.tool is not MaskTool.CLICK or event.buttons():
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._points and self.tool is not MaskTool.POLYGON:
            stroke, self._points = self._points, []
            if self.editor:
                self.painted.emit(stroke, self.brush_px / self._scale(), self._adding)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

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
            self._draw_photo_and_mask(painter, self.editor)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(Qt.GlobalColor.white, 1.5))
            for click in self.editor.clicks:
                painter.setBrush(GREEN if click.on else RED)
                painter.drawEllipse(self.to_screen(click.x_px + 0.5, click.y_px + 0.5), 5, 5)
            self._draw_work_in_hand(painter)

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

    def _draw_photo_and_mask(self, painter: QPainter, editor: MaskEditor) -> None:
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
        if self._mask_drawn.changed(editor.mask, self._view):
            inside = sampled(editor.mask.view(np.uint8), cv2.INTER_NEAREST)
            self._marks = 2 * inside - cv2.erode(inside, np.ones((3, 3), np.uint8))
        draw_array(painter, QRectF(target), self._photo)
        colour = BLUE if editor.label else ORANGE
        overlay = QImage(self._marks.data, *size, size[0], QImage.Format.Format_Indexed8)
        overlay.setColorTable([0, faded(colour, self.opacity).rgba(), colour.rgba()])
        painter.drawImage(target, overlay)

    def _draw_work_in_hand(self, painter: QPainter) -> None:
        colour = BLUE if self._adding else RED
        points = [self.to_screen(*point) for point in self._points]
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if self.tool is MaskTool.POLYGON and points:
            painter.setPen(QPen(colour, 2))
            painter.drawPolyline(QPolygonF([*points, self._pointer or points[-1]]))
            painter.drawEllipse(points[0], 4, 4)
        elif points:
            round_ends = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
            painter.setPen(QPen(faded(colour, 0.5), 2 * self.brush_px, *round_ends))
            painter.drawPolyline(QPolygonF([*points, points[-1] + QPointF(0.01, 0)]))
        if self._pointer and self.tool in (MaskTool.BRUSH, MaskTool.ERASER):
            painter.setPen(QPen(Qt.GlobalColor.white, 1))
            painter.drawEllipse(self._pointer, self.brush_px, self.brush_px)
