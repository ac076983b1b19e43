"""The photo as a place to work: it turns the mouse into edits."""

from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.method.outlines import Corner, Outline, Point
from lobula.controllers.walkway.store.identity import Picture
from lobula.widgets.views.theme import GREEN, RED, faded
from lobula.widgets.walkway.photo_view import PhotoView

_REACH_PX = 7
_LEAST_DRAG_PX = 5
_LEAST_BOX_PX = 10  # less is a click by a hand that was moving
_WHITE = QColor("white")
_ROUND = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin


class MaskTool(Enum):
    """What the mouse does on the photo."""

    CLICK = "Click"
    POLYGON = "Polygon"
    BRUSH = "Brush"
    ERASER = "Eraser"
    SELECT = "Select"


_PAINTERS = (MaskTool.BRUSH, MaskTool.ERASER)


@dataclass
class _Press:
    """A mouse button that is down."""

    is_left: bool
    path: list[Point]
    outline: Outline
    """As it was then, with a new corner if the press was on an edge."""
    corner: Corner | None = None
    is_corner_new: bool = False
    is_drag: bool = False

    @property
    def dragged(self) -> Outline:
        return self.outline.moving(self.corner, self.path[-1]) if self.corner else self.outline


class MaskCanvas(PhotoView):
    """The left button adds, and the right removes. Signals are in the photo's pixels."""

    clicked = Signal(float, float, bool)
    boxed = Signal(object)
    painted = Signal(list, float, bool)
    outlined = Signal(list, bool)
    reshaped = Signal(object)
    picked = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.tool, self.brush_px = MaskTool.CLICK, 14
        self._corners: tuple[Point, ...] = ()
        """Of the polygon that is being drawn."""
        self._is_adding = True
        self._picture: Picture | None = None
        self._press: _Press | None = None
        self._pointer: QPointF | None = None

    @property
    def is_drawing(self) -> bool:
        """Whether a polygon is open."""
        return bool(self._corners)

    def display(self, editor: MaskEditor | None, waiting_text: str = "") -> None:
        if editor and editor.picture != self._picture:
            # Half an outline outlasts a label from another window, but never its picture.
            self._picture = editor.picture
            self.drop_outline()
        super().display(editor, waiting_text)

    def use(self, tool: MaskTool) -> None:
        self.tool = tool
        self.drop_outline()

    def drop_outline(self) -> None:
        self._corners, self._press = (), None
        self.update()

    def close_outline(self) -> bool:
        """Whether there was one."""
        corners = self._corners
        self.drop_outline()
        if len(corners) > 2:
            self.outlined.emit(list(corners), self._is_adding)
        return bool(corners)

    def take_back_corner(self) -> bool:
        """The last of the polygon that is being drawn. Whether there was one."""
        corners, self._corners = self._corners, self._corners[:-1]
        self.update()
        return bool(corners)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self.editor is None or event.button() is Qt.MouseButton.MiddleButton:
            return
        point, outline = self._in_photo(event.position()), self._outline()
        is_left, reach_px = event.button() is Qt.MouseButton.LeftButton, _REACH_PX / self._scale()
        self._press = press = _Press(
            is_left, [point], outline, outline.corner_near(point, reach_px)
        )
        if is_left and not press.corner and (edge := outline.edge_near(point, reach_px)):
            press.outline, press.corner, press.is_corner_new = (
                outline.adding(edge, point),
                edge,
                True,
            )
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.tool is MaskTool.POLYGON:
            self.close_outline()
        elif self.tool in _PAINTERS:
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, event.position()
        if self.editor and before and event.buttons() & Qt.MouseButton.MiddleButton:
            self._move(event.position() - before)
        elif self.editor and (press := self._press):
            press.path.append(self._in_photo(event.position()))
            gap = event.position() - self.to_screen(*press.path[0])
            press.is_drag |= press.is_left and gap.manhattanLength() >= _LEAST_DRAG_PX
        if self._corners or self._press or self.tool in _PAINTERS:
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.MiddleButton:
            return
        press, self._press = self._press, None
        self.update()
        if press is None or self.editor is None:
            return
        if self.tool in _PAINTERS:
            self.painted.emit(press.path, self.brush_px / self._scale(), self._paints_on(press))
        elif self.tool is MaskTool.CLICK:
            self._prompt(press)
        elif press.corner and press.is_drag:
            self._reshape(press.dragged)
        elif press.corner and not press.is_left:
            self._reshape(press.outline.deleting(press.corner))
        elif self.tool is MaskTool.POLYGON:
            self._place_corner(press)
        elif press.is_corner_new:
            self._reshape(press.outline)
        elif not press.corner:
            self.picked.emit(*press.path[0])

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def _outline(self) -> Outline:
        """The corners that the mouse can take hold of."""
        if self._corners:
            return Outline((self._corners,))
        if self.editor and self.tool in (MaskTool.POLYGON, MaskTool.SELECT):
            return self.editor.outline
        return Outline()

    def _paints_on(self, press: _Press) -> bool:
        return press.is_left and self.tool is MaskTool.BRUSH

    def _prompt(self, press: _Press) -> None:
        area = QRectF(QPointF(*press.path[0]), QPointF(*press.path[-1])).normalized()
        if press.is_drag and (area.width() + area.height()) * self._scale() >= _LEAST_BOX_PX:
            self.boxed.emit(Box(area.left(), area.top(), area.width(), area.height()))
        else:
            self.clicked.emit(*press.path[0], press.is_left)

    def _reshape(self, outline: Outline) -> None:
        if self._corners:
            self._corners = outline.rings[0] if outline.rings else ()
        else:
            self.reshaped.emit(outline)

    def _place_corner(self, press: _Press) -> None:
        if not self._corners:
            self._corners, self._is_adding = (press.path[-1],), press.is_left
        elif len(self._corners) > 2 and press.corner == Corner(0, 0) and not press.is_corner_new:
            self.close_outline()
        else:
            self._corners = (*self._corners, press.path[-1])

    def _decorate(self, painter: QPainter, editor: MaskEditor) -> None:
        press, colour = self._press, QColor(editor.palette.chosen.colour)
        if self.tool is MaskTool.CLICK:
            self._draw_prompts(painter, editor)
        elif self.tool in _PAINTERS:
            if press:
                self._draw_stroke(painter, press.path, colour if self._paints_on(press) else RED)
            if self._pointer:
                painter.setPen(QPen(_WHITE, 1))
                painter.drawEllipse(self._pointer, self.brush_px, self.brush_px)
        else:
            outline = press.dragged if press and press.is_drag else self._outline()
            is_removing = self.is_drawing and not self._is_adding
            self._draw_outline(painter, outline, RED if is_removing else colour)

    def _draw_prompts(self, painter: QPainter, editor: MaskEditor) -> None:
        painter.setPen(QPen(_WHITE, 1.5))
        if (press := self._press) and press.is_drag:
            painter.drawRect(
                QRectF(self.to_screen(*press.path[0]), self.to_screen(*press.path[-1]))
            )
        for prompt in editor.prompts:
            if isinstance(prompt, Box):
                far = self.to_screen(prompt.left + prompt.width, prompt.top + prompt.height)
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(self.to_screen(prompt.left, prompt.top), far))
            else:
                painter.setBrush(GREEN if prompt.on else RED)
                painter.drawEllipse(self.to_screen(prompt.x_px + 0.5, prompt.y_px + 0.5), 5, 5)

    def _draw_stroke(self, painter: QPainter, path: list[Point], colour: QColor) -> None:
        points = [self.to_screen(*point) for point in path]
        painter.setPen(QPen(faded(colour, 0.5), 2 * self.brush_px, *_ROUND))
        painter.drawPolyline(QPolygonF([*points, points[-1] + QPointF(0.01, 0)]))

    def _draw_outline(self, painter: QPainter, outline: Outline, colour: QColor) -> None:
        origin, scale = self.to_screen(0, 0), self._scale()
        for ring in outline.rings:
            corners = [origin + QPointF(x, y) * scale for x, y in ring]
            end = (self._pointer or corners[-1]) if self._corners else corners[0]
            painter.setPen(QPen(_WHITE, 1))
            painter.drawPolyline(QPolygonF([*corners, end]))
            for shade, width_px in ((_WHITE, 8), (colour, 5)):
                painter.setPen(QPen(shade, width_px))
                painter.drawPoints(QPolygonF(corners))
