"""The cameras side by side, each with its intruders and zones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.surveillance.controller import SurveillanceState
from lobula.controllers.surveillance.job.session import CameraSession
from lobula.controllers.surveillance.store.alarms import LABELS
from lobula.controllers.surveillance.store.live import LiveFrame, LiveStatus
from lobula.controllers.surveillance.store.settings import CameraSettings
from lobula.controllers.surveillance.store.zones import Corners
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.tags import draw_tag, draw_tagged_box
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, faded, rgba

_PAINT_TINTS = np.array(
    [(0, 0, 0, 0), rgba(faded(GREEN, 0.3)), rgba(faded(PURPLE, 0.55))], np.uint8
)
_ZONE_COLOURS = {"name": BLUE, "watch": GREEN, "ignore": PURPLE}
_GAP_PX, _CORNER_PX = 4, 8
_USUAL_SHAPE = 16, 9


class ShownCamera(NamedTuple):
    """A camera that is watched by any program, or is saved."""

    address: str
    name: str
    settings: CameraSettings
    state: str
    status: LiveStatus | None
    """None while nothing watches it."""
    session: CameraSession | None
    """If this window watches it."""


def shown_cameras(state: SurveillanceState) -> list[ShownCamera]:
    settings, cameras = state.settings, []
    ours = {address: each for address, each in state.sessions.items() if each.running}
    for address in dict.fromkeys([*settings.watched, *ours, *state.elsewhere]):
        name, status = settings.name_of(address), state.elsewhere.get(address)
        if session := ours.get(address):
            name = session.connection.name
            status = session.pipeline.status() if session.pipeline else LiveStatus("Starting…")
        words = status.state if status else "Not watched"
        if status and (why := settings.why_quiet(address)):
            words = why.capitalize() if words == "Armed" else f"{words} ({why})"
        cameras.append(ShownCamera(address, name, settings.of(address), words, status, session))
    return cameras


class CameraTile(PictureView):
    """One camera's live picture. It stands still while the user draws a zone on it."""

    clicked, opened, closed_polygon = Signal(), Signal(), Signal()

    def __init__(self) -> None:
        super().__init__("", "Click to choose this camera. Double-click to see it alone")
        self.live: LiveFrame | None = None
        self.corners: Corners | None = None
        """Of the zone that is being drawn."""
        self._camera: ShownCamera | None = None
        self._is_chosen = False
        self.shape, self.decorate = _USUAL_SHAPE, self._draw_marks

    def follow(self, camera: ShownCamera, is_chosen: bool) -> None:
        live = camera.status.frame if camera.status else None
        caption, earlier = f"{camera.name}: {camera.state}", self._camera
        if self.corners is not None:
            live = self.live
        self._camera = camera
        is_same = earlier and earlier.settings == camera.settings and live is self.live
        if is_same and (caption, is_chosen) == (self.caption, self._is_chosen):
            return
        self.live, self.caption, self._is_chosen = live, caption, is_chosen
        self.when_empty = "No picture yet." if camera.status else "Nothing is watching it."
        self.setAccessibleName(caption)
        paint = live.painted_zones if live else None
        tints = None if paint is None else _PAINT_TINTS[paint]
        self.display(live.image if live else None, overlay=tints)

    def draw_zone(self, wanted: bool) -> None:
        self.corners = [] if wanted else None
        self.setCursor(Qt.CursorShape.CrossCursor if wanted else Qt.CursorShape.ArrowCursor)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        frame, point = self.frame, event.position()
        if self.corners is None:
            self.clicked.emit()
        elif event.button() is Qt.MouseButton.RightButton:
            self.corners = self.corners[:-1]
        elif (
            self.corners and (point - self._polygon(self.corners)[0]).manhattanLength() < _CORNER_PX
        ):
            self.closed_polygon.emit()
        else:
            point -= frame.topLeft()
            shares = np.clip([point.x() / frame.width(), point.y() / frame.height()], 0, 1)
            self.corners.append(shares.round(4).tolist())
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        (self.opened if self.corners is None else self.closed_polygon).emit()

    def _polygon(self, corners: Corners) -> list[QPointF]:
        frame = self.frame
        return [
            frame.topLeft() + QPointF(x * frame.width(), y * frame.height()) for x, y in corners
        ]

    def _draw_marks(self, painter: QPainter, frame: QRectF) -> None:
        if not (self.live and self._camera and self._camera.status):
            return
        for zone in self._camera.settings.zones:
            if corners := self.live.zones.get(zone.name):
                colour, polygon = _ZONE_COLOURS[zone.effect], QPolygonF(self._polygon(corners))
                painter.setPen(QPen(colour, 1.5))
                painter.setBrush(faded(colour, 0.45 if zone.effect == "ignore" else 0.12))
                painter.drawPolygon(polygon)
                if not (seen := polygon.boundingRect().intersected(frame)).isEmpty():
                    draw_tag(painter, frame, seen.bottomLeft(), zone.name, colour)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for shares, label in self.live.intruders:
            draw_tagged_box(painter, frame, shares, LABELS[label] if label else "", RED)
        if self._is_chosen or self._camera.status.has_alarm:
            painter.setPen(QPen(BLUE if self._is_chosen else RED, 5))
            painter.drawRect(frame)
        if self.corners:
            painter.setPen(QPen(ORANGE, 2))
            painter.setBrush(faded(ORANGE, 0.25))
            painter.drawPolygon(points := self._polygon(self.corners))
            for point in points:
                painter.drawEllipse(point, _CORNER_PX / 2, _CORNER_PX / 2)


class CameraGrid(QWidget):
    """It takes the number of columns that makes the pictures largest."""

    chosen, opened, closed_polygon = Signal(str), Signal(), Signal()

    def __init__(self) -> None:
        super().__init__()
        self.tiles: dict[str, CameraTile] = {}
        self._arranged: object = None
        self.setMinimumSize(160, 120)

    def display(self, cameras: Sequence[ShownCamera], chosen: str) -> None:
        addresses = [camera.address for camera in cameras]
        for gone in self.tiles.keys() - addresses:
            self.tiles.pop(gone).deleteLater()
        self.tiles = {each: self.tiles.get(each) or self._new_tile(each) for each in addresses}
        for camera in cameras:
            self.tiles[camera.address].follow(camera, len(cameras) > 1 and camera.address == chosen)
        arranged = [(address, tile.shape) for address, tile in self.tiles.items()]
        if arranged != self._arranged:
            self._arranged = arranged
            self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _new_tile(self, address: str) -> CameraTile:
        (tile := CameraTile()).setParent(self)
        tile.clicked.connect(lambda: self.chosen.emit(address))
        tile.opened.connect(self.opened)
        tile.closed_polygon.connect(self.closed_polygon)
        tile.show()
        return tile

    def _arrange(self) -> None:
        if not (tiles := list(self.tiles.values())):
            return
        aspects = [float(np.divide(*(tile.shape or _USUAL_SHAPE))) for tile in tiles]
        aspect, widest = min(aspects), max(aspects)
        caption_px = self.fontMetrics().height()

        def cell_px(columns: int) -> tuple[int, int]:
            return self.width() // columns, self.height() // math.ceil(len(tiles) / columns)

        def picture_px(columns: int) -> float:
            width, height = cell_px(columns)
            return float(min(width, (height - caption_px) * aspect))

        width, height = cell_px(columns := max(range(1, len(tiles) + 1), key=picture_px))
        width = min(width, round(picture_px(columns) * widest / aspect) + _GAP_PX)
        left = (self.width() - columns * width) // 2
        for place, tile in enumerate(tiles):
            down, across = divmod(place, columns)
            tile.setGeometry(
                left + across * width, down * height, width - _GAP_PX, height - _GAP_PX
            )
