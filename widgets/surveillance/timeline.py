"""Each camera's day: when it was watched, when nothing was, and its alarms."""

import math
import time
from datetime import datetime

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from lobula.controllers.surveillance.store.alarms import LABELS, AlarmKind
from lobula.controllers.surveillance.store.timeline import Mark, Span, Timeline
from lobula.widgets.views.controls import plain_tip
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, YELLOW, faded, ink

_NAMES_PX, _LEAST_MARK_PX, _REACH_PX, _TICK_GAP_PX = 130, 3, 6, 60
_TICKS_S = (60, 300, 600, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600)
_SHORTEST_S, _ZOOM = 300, 1.5
_WHEEL_STEP, _MOST_LANES = 120, 8
_COLOURS = {"person": RED, "vehicle": BLUE, "animal": YELLOW, "": ORANGE}
_WATCHED = faded(GREEN, 0.3)
_TIP = "Click an alarm to play it. Turn the wheel to zoom"


def _colour(mark: Mark) -> QColor:
    return _COLOURS[mark.label] if mark.kind is AlarmKind.INTRUDER else PURPLE


def _unwatched() -> QBrush:
    return QBrush(ink(0.3), Qt.BrushStyle.BDiagPattern)


class TimelineView(QWidget):
    """A lane for each camera, between a legend and the hours."""

    chosen = Signal(str)
    """The user clicked the alarm with this key."""

    def __init__(self) -> None:
        super().__init__(toolTip=_TIP, accessibleName="Timeline", mouseTracking=True)
        self.scroller = QScrollArea(widgetResizable=True)
        """It holds this view, and is what goes into a layout."""
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setWidget(self)
        self.scroller.hide()
        self.timeline = Timeline()
        self._chosen_key = ""
        self._zoomed: Span | None = None

    def display(self, timeline: Timeline, chosen_key: str) -> None:
        if timeline is self.timeline and chosen_key == self._chosen_key:
            return
        if self._zoomed and not timeline.span.from_s < self._zoomed.to_s <= timeline.span.to_s:
            self._zoomed = None
        self.timeline, self._chosen_key = timeline, chosen_key
        self.scroller.setVisible(bool(timeline.lanes))
        self.scroller.setFixedHeight((min(len(timeline.lanes), _MOST_LANES) + 2) * self._row_px + 2)
        self.setFixedHeight((len(timeline.lanes) + 2) * self._row_px + 2)
        self.update()

    def area_of(self, lane: int, span: Span) -> QRectF:
        left, right = (max(min(self._x(each), self.width()), _NAMES_PX) for each in span)
        return QRectF(left, (lane + 1) * self._row_px + 1, right - left, self._row_px - 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._draw_legend(painter)
            self._draw_hours(painter)
            for place, lane in enumerate(self.timeline.lanes):
                whole = self.area_of(place, self._shown)
                name = self.fontMetrics().elidedText(
                    lane.name, Qt.TextElideMode.ElideRight, _NAMES_PX - 6
                )
                painter.setPen(ink())
                painter.drawText(QRectF(0, whole.top() - 1, _NAMES_PX, self._row_px), name)
                painter.fillRect(whole, ink(0.04))
                for span in lane.watched:
                    painter.fillRect(self.area_of(place, span), _WATCHED)
                for span in self.timeline.gaps(lane):
                    painter.fillRect(self.area_of(place, span), _unwatched())
            marks = self._marks()
            for mark, area in marks:
                if mark.kind is not AlarmKind.INTRUDER:  # the lane must show under a lost stream
                    area = area.adjusted(0, area.height() / 2, 0, 0)
                painter.fillRect(area, faded(_colour(mark), 0.55 if mark.acknowledged else 1))
            painter.setPen(QPen(ink(), 2))
            for area in (area for mark, area in marks if mark.key == self._chosen_key):
                painter.drawRect(area.adjusted(-1, -1, 1, 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if mark := self._mark_at(event.position()):
            self.chosen.emit(mark.key)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if mark := self._mark_at(event.position()):
            title = LABELS[mark.label] if mark.label else mark.kind.words
            self.setToolTip(plain_tip(f"{title}, {datetime.fromtimestamp(mark.span.from_s):%X}"))
        else:
            self.setToolTip(_TIP)

    def wheelEvent(self, event: QWheelEvent) -> None:
        (from_s, to_s), whole = self._shown, self.timeline.span
        share = min(max((event.position().x() - _NAMES_PX) / (self.width() - _NAMES_PX), 0), 1)
        length_s = max(
            (to_s - from_s) / _ZOOM ** (event.angleDelta().y() / _WHEEL_STEP), _SHORTEST_S
        )
        from_s += share * (to_s - from_s - length_s)
        from_s = min(max(from_s, whole.from_s), whole.to_s - length_s)
        self._zoomed = Span(from_s, from_s + length_s) if from_s >= whole.from_s else None
        self.update()

    @property
    def _shown(self) -> Span:
        return self._zoomed or self.timeline.span

    @property
    def _row_px(self) -> int:
        return self.fontMetrics().height()

    def _x(self, time_s: float) -> float:
        from_s, to_s = self._shown
        room_px = self.width() - _NAMES_PX - _LEAST_MARK_PX
        return _NAMES_PX + (time_s - from_s) / (to_s - from_s) * room_px

    def _marks(self) -> list[tuple[Mark, QRectF]]:
        found = []
        for place, lane in enumerate(self.timeline.lanes):
            for mark in lane.marks:
                if mark.span.to_s >= self._shown.from_s and mark.span.from_s <= self._shown.to_s:
                    area = self.area_of(place, mark.span)
                    area.setWidth(max(area.width(), _LEAST_MARK_PX))
                    found.append((mark, area))
        return found

    def _mark_at(self, point: QPointF) -> Mark | None:
        near = [
            (abs(area.center().x() - point.x()), mark)
            for mark, area in self._marks()
            if area.adjusted(-_REACH_PX, -1, _REACH_PX, 1).contains(point)
        ]
        return min(near)[1] if near else None

    def _draw_legend(self, painter: QPainter) -> None:
        entries: dict[str, QBrush | QColor] = {"Watched": _WATCHED, "Not watched": _unwatched()}
        entries |= {LABELS[label]: colour for label, colour in _COLOURS.items()} | {"Other": PURPLE}
        left, side = float(_NAMES_PX), self._row_px - 6
        painter.setPen(ink(0.7))
        painter.drawText(0, painter.fontMetrics().ascent(), self._title())
        for text, brush in entries.items():
            painter.fillRect(QRectF(left, 3, side, side), brush)
            painter.drawText(QPointF(left + side + 4, painter.fontMetrics().ascent()), text)
            left += side + 16 + painter.fontMetrics().horizontalAdvance(text)

    def _title(self) -> str:
        from_s, to_s = self.timeline.span
        is_recent = abs(to_s - time.time()) < _TICKS_S[1]
        return "Last 24 hours" if is_recent else f"{datetime.fromtimestamp(from_s):%a %d %b}"

    def _draw_hours(self, painter: QPainter) -> None:
        from_s, to_s = self._shown
        wide = (each for each in _TICKS_S if self._x(from_s + each) - _NAMES_PX > _TICK_GAP_PX)
        step_s, offset_s = next(wide, _TICKS_S[-1]), time.localtime(from_s).tm_gmtoff
        first_s = math.ceil((from_s + offset_s) / step_s) * step_s - offset_s
        bottom = self.height() - self._row_px - 2
        for tick_s in range(first_s, math.ceil(to_s), step_s):
            x = self._x(tick_s)
            painter.setPen(ink(0.2))
            painter.drawLine(QPointF(x, self._row_px), QPointF(x, bottom + 3))
            painter.setPen(ink(0.7))
            area = QRectF(x - _TICK_GAP_PX / 2, bottom + 2, _TICK_GAP_PX, self._row_px)
            if area.right() < self.width() + _REACH_PX:
                text = f"{datetime.fromtimestamp(tick_s):%H:%M}"
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
