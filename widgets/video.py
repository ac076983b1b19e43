"""The Video panel: a device's picture as large as it fits, with its state and its trail on it."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.device import BATTERY, LINK_QUALITY, LOW_BATTERY_PERCENT, Image
from lobula.drivers.sim.catalogue import PARK
from lobula.widgets.connection.panel import link_state
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import column
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import ORANGE, RED
from lobula.widgets.views.transport import Transport

_SHADE, _WHITE = QColor(0, 0, 0, 160), QColor("white")
_MARGIN_PX, _MAP_PX = 10, 150
_LEAST_MAP_M = 0.5
_LINE_ASPECT = 4  # a line camera's one row is drawn as a band of this shape

Badge = tuple[str, bool]
"""Its text, and whether it should catch the eye."""


def badges_of(connection: Connection, is_recording: bool) -> list[Badge]:
    state, snapshot = link_state(connection), connection.snapshot
    is_live = state == LinkState.CONNECTED.value
    sensors = snapshot.reading.sensors if snapshot and is_live else {}
    quality = sensors.get(LINK_QUALITY.name)
    badges = [(state if quality is None else f"Link {quality:.0f}%", not is_live)]
    if is_live and (speed := connection.odometer.speed_m_s) is not None:
        badges.append((f"{round(speed, 2) + 0:.2f} m/s", False))
    if (percent := sensors.get(BATTERY.name)) is not None:
        badges.append((f"Battery {percent:.0f}%", percent <= LOW_BATTERY_PERCENT))
    if connection.camera and connection.camera.is_stale:
        badges.append(("No new pictures", True))
    if is_recording:
        badges.append(("● Recording", True))
    return badges


class VideoView(QWidget):
    """Paints the picture, a row of badges, and a small map of the trail."""

    def __init__(self) -> None:
        super().__init__(toolTip="Hold W, A, S, D or the arrows to drive. F11 fills the screen")
        self.setMinimumSize(240, 180)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.image: Image | None = None
        self.badges: list[Badge] = []
        self.trail_m, self.heading_rad = np.zeros((0, 2)), 0.0

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if self.image is None:
                painter.setPen(_WHITE)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "No picture")
            else:
                height, width = self.image.shape[:2]
                shown_height = height if height > 1 else width / _LINE_ASPECT
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, height > 1)
                draw_array(painter, fitted(width, shown_height, QRectF(self.rect())), self.image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_badges(painter)
            if len(self.trail_m) > 1:
                self._draw_trail(painter)

    def _draw_badges(self, painter: QPainter) -> None:
        left, metrics = _MARGIN_PX, self.fontMetrics()
        for text, is_urgent in self.badges:
            badge = QRectF(
                left, _MARGIN_PX, metrics.horizontalAdvance(text) + 16, metrics.height() + 8
            )
            _draw_plate(painter, badge, RED if is_urgent else _SHADE)
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, text)
            left += int(badge.width()) + 6

    def _draw_trail(self, painter: QPainter) -> None:
        area = QRectF(0, 0, _MAP_PX, _MAP_PX)
        area.moveBottomRight(QPointF(self.width() - _MARGIN_PX, self.height() - _MARGIN_PX))
        low, high = self.trail_m.min(axis=0), self.trail_m.max(axis=0)
        across_m = 1.5 * max(float((high - low).max()), _LEAST_MAP_M)
        _draw_plate(painter, area, _SHADE)
        corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
        painter.drawText(area.adjusted(6, 0, 0, -2), corner, f"Trail, {across_m:.1f} m across")
        offsets_px = (self.trail_m - (low + high) / 2) * (1, -1) * _MAP_PX / across_m
        points = [area.center() + QPointF(x, y) for x, y in offsets_px.tolist()]
        painter.drawPolyline(QPolygonF(points))
        ahead = QPointF(math.cos(self.heading_rad), -math.sin(self.heading_rad))
        painter.setPen(QPen(ORANGE, 2))
        painter.drawLine(points[-1], points[-1] + ahead * 10)
        painter.drawEllipse(points[-1], 3, 3)


def _draw_plate(painter: QPainter, area: QRectF, colour: QColor) -> None:
    """It leaves the pen ready to write on it."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(area, 4, 4)
    painter.setPen(_WHITE)


class VideoPanel(Panel):
    """What an operator looks at while driving the current device."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._station, self._latest = controller.station, Latest()
        self.view, self.transport = VideoView(), Transport()
        self.stack = OrEmpty(
            self.view,
            "Shows the picture of the device that you drive, with its speed, battery and trail.",
            "Drive the simulated park rover",
            lambda: controller.connect(PARK.address),
        )
        self.setLayout(layout := column(self.stack, self.transport))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        connection, view = self._station.current, self.view
        self.transport.follow(connection.eye.player if connection else None)
        self.stack.show_content(connection is not None)
        if connection is None:
            return
        seen = connection.eye.snapshot
        badges = badges_of(connection, self._station.recorder_of(connection) is not None)
        if self._latest.changed(seen, connection.snapshot) or badges != view.badges:
            view.image, view.badges = seen.reading.image if seen else None, badges
            view.trail_m = np.array(connection.odometer.points_m.copy())
            view.heading_rad = connection.odometer.heading_rad
            view.update()
