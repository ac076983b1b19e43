"""A room from above, in which corners, walls and obstacles are drawn and dragged."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.method import room_shapes
from lobula.controllers.evolution.method.room_shapes import Part, Point, Polygons
from lobula.widgets.views.picture import fitted
from lobula.widgets.views.theme import BLUE, ORANGE, RED, faded, ink, paper

_REACH_PX, _HANDLE_PX, _LABELLED_WALL_PX = 8, 4.5, 60
_MARGIN = 0.18  # of the room's size, into which it can be dragged
_SNAPS_PER_STEP = 5
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


def _distance_px(wall: QLineF, point: QPointF) -> float:
    along = QPointF.dotProduct(point - wall.p1(), wall.p2() - wall.p1()) / (wall.length() ** 2 or 1)
    return QLineF(wall.pointAt(min(max(along, 0), 1)), point).length()


class RoomCanvas(QWidget):
    """It keeps its scale during a drag, and fits the room again afterwards."""

    edited = Signal(object, object)
    """The polygons, and a token that stays the same throughout a drag."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Floor plan")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(260, 200)
        self.polygons: Polygons = ()
        self.chosen: Part | None = None
        self._faulty: int | None = None
        self._robot_m = QRectF()
        self._view_m = QRectF(0, 0, 1, 1)
        self._step_m = 0.1
        self._drag: Callable[[Point], Polygons] | None = None

    def display(self, polygons: Polygons, faulty: int | None, robot_m: QRectF) -> None:
        """`faulty` is the polygon that has a mistake. The robot is drawn to give the scale."""
        if [*map(len, polygons)] != [*map(len, self.polygons)]:
            self.chosen = None
        self.polygons, self._faulty, self._robot_m = polygons, faulty, robot_m
        self._fit()

    def on_screen(self, point_m: Point) -> QPointF:
        return self._to_screen().map(QPointF(*point_m))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.polygons:
            return
        before, start_m = self.polygons, self._in_room(event.position())
        part, is_middle = self._part_at(event.position())
        if event.button() is Qt.MouseButton.RightButton:
            self.chosen = None if is_middle else part
            self.remove_chosen()
        elif part is None:
            self.chosen = None
            self._drag = partial(room_shapes.with_box, before, start_m)
        else:
            if is_middle:
                before, part = room_shapes.with_corner(before, part, start_m)
                self.polygons = before
            if len(part.corners) == 1:  # a corner lands on the grid, wherever it was before
                start_m = before[part.polygon][part.corners[0]]
            self.chosen = part
            self._drag = partial(room_shapes.dragged, before, part, start_m)
            self.edited.emit(before, self._drag)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self.polygons = self._drag(self._in_room(event.position()))
            self.edited.emit(self.polygons, self._drag)
            self.update()
        elif self.polygons:
            is_free = self._part_at(event.position())[0] is None
            self.setCursor(Qt.CursorShape.CrossCursor if is_free else Qt.CursorShape.SizeAllCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None
        self._fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.remove_chosen()
        elif event.key() in _ARROWS and self.chosen:
            (right, up), snap_m = _ARROWS[Qt.Key(event.key())], self._step_m / _SNAPS_PER_STEP
            self.move_chosen((right * snap_m, up * snap_m))
        else:
            super().keyPressEvent(event)

    def move_chosen(self, by_m: Point) -> None:
        if self.chosen:
            self.polygons = room_shapes.moved(self.polygons, self.chosen, by_m)
            self.edited.emit(self.polygons, self.chosen)

    def remove_chosen(self) -> None:
        if self.chosen:
            self.polygons, self.chosen = room_shapes.without(self.polygons, self.chosen), None
            self.edited.emit(self.polygons, None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), paper())
            self._draw_grid(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, shape in enumerate(shapes := self._shapes()):
                painter.setPen(QPen(RED if place == self._faulty else ink(), 2))
                painter.setBrush(ink(0.3) if place else faded(BLUE, 0.06))
                painter.drawPolygon(shape)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(BLUE, 0.6))
            painter.drawEllipse(self._to_screen().mapRect(self._robot_m))
            for wall, line in self._walls():
                self._draw_handles(painter, wall, line, shapes[wall.polygon])

    def _draw_grid(self, painter: QPainter) -> None:
        seen_m, step_m = self._to_screen().inverted()[0].mapRect(QRectF(self.rect())), self._step_m
        painter.setPen(ink(0.1))
        for step in range(math.ceil(seen_m.left() / step_m), math.ceil(seen_m.right() / step_m)):
            x_px = self.on_screen((step * step_m, 0)).x()
            painter.drawLine(QLineF(x_px, 0, x_px, self.height()))
        for step in range(math.ceil(seen_m.top() / step_m), math.ceil(seen_m.bottom() / step_m)):
            y_px = self.on_screen((0, step * step_m)).y()
            painter.drawLine(QLineF(0, y_px, self.width(), y_px))
        painter.setPen(ink(0.6))
        text = f"Squares of {step_m:g} m. The robot is drawn to scale."
        painter.drawText(self.rect().adjusted(5, 0, 0, -3), Qt.AlignmentFlag.AlignBottom, text)

    def _draw_handles(self, painter: QPainter, wall: Part, line: QLineF, shape: QPolygonF) -> None:
        """Those of the wall's first corner and of its middle, and its length."""
        chosen = self.chosen.corners if self.chosen and self.chosen[0] == wall.polygon else ()
        painter.setPen(QPen(BLUE, 1.5))
        painter.setBrush(paper())
        if line.length() > 4 * _REACH_PX:
            painter.drawEllipse(line.center(), _HANDLE_PX - 1, _HANDLE_PX - 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ORANGE if wall.corners[0] in chosen else BLUE)
        painter.drawEllipse(line.p1(), _HANDLE_PX + 1, _HANDLE_PX + 1)
        if line.length() > _LABELLED_WALL_PX:
            text = f"{line.length() / self._to_screen().m11():.3g} m"
            box = QRectF(self.fontMetrics().boundingRect(text))
            normal = line.normalVector().unitVector()
            aside = QPointF(normal.dx() * (box.width() / 2 + 8), normal.dy() * box.height())
            is_inward = shape.containsPoint(line.center() + aside / 9, Qt.FillRule.OddEvenFill)
            box.moveCenter(line.center() + (-aside if is_inward else aside))
            painter.setPen(ink(0.8))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)

    def _fit(self) -> None:
        if self.polygons and not self._drag:
            room_m = QPolygonF([QPointF(*each) for each in self.polygons[0]]).boundingRect()
            length_m = max(room_m.width(), room_m.height(), 0.01)
            margin_m, self._step_m = length_m * _MARGIN, room_shapes.grid_step_m(length_m)
            self._view_m = room_m.adjusted(-margin_m, -margin_m, margin_m, margin_m)
        self.update()

    def _to_screen(self) -> QTransform:
        view_m = self._view_m
        area = fitted(view_m.width(), view_m.height(), QRectF(self.rect()))
        px_per_m = area.width() / view_m.width()
        to_screen = QTransform().translate(area.left(), area.bottom()).scale(px_per_m, -px_per_m)
        return to_screen.translate(-view_m.left(), -view_m.top())

    def _in_room(self, point: QPointF) -> Point:
        point_m = self._to_screen().inverted()[0].map(point)
        return room_shapes.snapped((point_m.x(), point_m.y()), self._step_m / _SNAPS_PER_STEP)

    def _shapes(self) -> list[QPolygonF]:
        shapes = (QPolygonF([QPointF(*corner) for corner in each]) for each in self.polygons)
        return [self._to_screen().map(shape) for shape in shapes]

    def _walls(self) -> Iterator[tuple[Part, QLineF]]:
        for place, shape in enumerate(self._shapes()):
            for first in range(shape.size()):
                second = (first + 1) % shape.size()
                yield Part(place, (first, second)), QLineF(shape.at(first), shape.at(second))

    def _part_at(self, point: QPointF) -> tuple[Part | None, bool]:
        """What a press there takes hold of, and whether that is the handle in a wall's middle."""
        walls = list(self._walls())[::-1]  # obstacles lie on top
        for wall, line in walls:
            if QLineF(line.p1(), point).length() < _REACH_PX:
                return Part(wall.polygon, wall.corners[:1]), False
        for wall, line in walls:
            if _distance_px(line, point) < _HANDLE_PX:
                is_middle = QLineF(line.center(), point).length() < _REACH_PX
                return wall, is_middle and line.length() > 4 * _REACH_PX
        for place, shape in reversed([*enumerate(self._shapes())][1:]):
            if shape.containsPoint(point, Qt.FillRule.OddEvenFill):
                return Part(place, tuple(range(shape.size()))), False
        return None, False
