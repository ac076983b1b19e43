"""The Arena panel: a simulated room from above."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QTransform,
)
from PySide6.QtWidgets import QCheckBox, QWidget

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.driving.controller import DrivingController
from lobula.drivers.device import Actuator, Scene
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.pilot_controls import PilotControls, pilot_on
from lobula.widgets.views.controls import boxed, button, column, readout, row
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture import fitted
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, RED, faded, ink, paper

_WALL_PX = 8
_STUCK_S = 3.0


def _pen(colour: QColor, width_px: float) -> QPen:
    pen = QPen(colour, width_px, c=Qt.PenCapStyle.FlatCap)
    pen.setCosmetic(True)
    return pen


def _first_touches(scene: Scene) -> list[QPointF]:
    """Where each contact along the trail began."""
    began = np.diff(scene.trail[:, 2], prepend=0) > 0
    return [QPointF(x, y) for x, y, _ in scene.trail[began].tolist()]


def _look_alike(one: Scene, other: Scene) -> bool:
    poses = [(each.x_m, each.y_m, each.heading_rad, each.touching_s) for each in (one, other)]
    return poses[0] == poses[1] and one.stripes is other.stripes and one.things is other.things


def _floor(scene: Scene) -> QPainterPath:
    room, *obstacles = shapes = [QPainterPath() for _ in scene.outlines]
    for shape, corners in zip(shapes, scene.outlines, strict=True):
        shape.addPolygon(QPolygonF([QPointF(x, y) for x, y in corners.tolist()]))
        shape.closeSubpath()
    for obstacle in obstacles:
        room = room.subtracted(obstacle)
    return room


class ArenaView(QWidget):
    """Paints a simulator's `Scene`."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("The robot and its trail in blue, its view in orange, and contacts in red")
        self.setMinimumSize(160, 120)
        self.scene: Scene | None = None
        self._room, self._paper = QPixmap(), paper()
        self._clip = QPainterPath()
        self._drawn = Latest()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (scene := self.scene) is None:
            return
        low, high = scene.outlines[0].min(axis=0), scene.outlines[0].max(axis=0)
        room = QRectF(QPointF(*low.tolist()), QPointF(*high.tolist()))
        margin_px = _WALL_PX + 2
        space = QRectF(self.rect()).adjusted(margin_px, margin_px, -margin_px, -margin_px)
        floor = fitted(room.width(), room.height(), space)
        px_per_m = floor.width() / room.width()
        to_screen = QTransform().translate(floor.left(), floor.bottom()).scale(px_per_m, -px_per_m)
        to_screen.translate(-room.left(), -room.top())

        size = self.size() * self.devicePixelRatioF()
        is_outdated = self._room.size() != size or self._paper != paper()
        if self._drawn.changed(scene.stripes) or is_outdated:
            self._room, self._paper = QPixmap(size), paper()
            self._room.setDevicePixelRatio(self.devicePixelRatioF())
            self._clip = to_screen.map(_floor(scene))
            self._room.fill(Qt.GlobalColor.transparent)
            with QPainter(self._room) as painter:
                self._draw_room(painter, scene, floor, to_screen)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._room)
            painter.setClipPath(self._clip)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for word, x_m, y_m, radius_m in scene.marks:
                centre, radius_px = to_screen.map(QPointF(x_m, y_m)), radius_m * px_per_m
                painter.setPen(ink())
                left_px = painter.fontMetrics().horizontalAdvance(word) / 2
                painter.drawText(centre - QPointF(left_px, radius_px + 4), word)
                painter.setPen(_pen(GREEN, 2))
                painter.drawEllipse(centre, radius_px, radius_px)
            painter.setTransform(to_screen)
            self._draw_robot(painter, scene, math.hypot(room.width(), room.height()))

    @staticmethod
    def _draw_room(painter: QPainter, scene: Scene, floor: QRectF, to_screen: QTransform) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setTransform(to_screen)
        border = _pen(QColor(Qt.GlobalColor.gray), 2 * _WALL_PX + 2)
        border.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
        painter.strokePath(_floor(scene), border)
        for *ends, shade in scene.stripes.tolist():
            painter.setPen(_pen(QColor.fromHsv(0, 0, int(shade)), 2 * _WALL_PX))
            painter.drawLine(QLineF(*ends))
        painter.setPen(_pen(QColor(Qt.GlobalColor.gray), 1))
        painter.setBrush(paper())
        painter.drawPath(_floor(scene))
        painter.resetTransform()
        painter.setPen(ink(0.6))
        room = to_screen.inverted()[0].mapRect(floor)
        corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
        text, space = f"{room.width():.3g} × {room.height():.3g} m", floor.adjusted(5, 0, 0, -3)
        if to_screen.map(_floor(scene)).contains(painter.boundingRect(space, corner, text)):
            painter.drawText(space, corner, text)

    @staticmethod
    def _draw_robot(painter: QPainter, scene: Scene, reach_m: float) -> None:
        for *ends, shade in () if scene.things is None else scene.things.tolist():
            painter.setPen(_pen(ink(1 - shade / 255) if shade else RED, 4))
            painter.drawLine(QLineF(*ends))
        painter.setPen(_pen(BLUE, 1))  # a wider antialiased line costs ten times as much
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y, _ in scene.trail.tolist()]))
        marker = _pen(RED, 7)
        marker.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(marker)
        painter.drawPoints(QPolygonF(_first_touches(scene)))

        painter.translate(scene.x_m, scene.y_m)
        painter.rotate(math.degrees(scene.heading_rad))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(ORANGE, 0.22))
        bearings = np.linspace(-scene.view_rad / 2, scene.view_rad / 2, 8)
        rim = [QPointF(math.cos(angle), math.sin(angle)) * reach_m for angle in bearings]
        painter.drawPolygon([QPointF(), *rim])
        painter.setBrush(faded(RED if scene.touching_s else BLUE, 0.85))
        painter.drawEllipse(QPointF(), scene.length_m / 2, scene.width_m / 2)
        painter.setPen(_pen(QColor(Qt.GlobalColor.white), 2))
        painter.drawLine(QLineF(0, 0, scene.length_m / 2, 0))


class ArenaPanel(Panel):
    """The selected simulator from above, with its contacts and a button for a new trial."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._station = station = controller.station
        self._latest = Latest()
        self.view = ArenaView()
        self.caption = readout()
        self.restart = QCheckBox("Restart when stuck")
        self.restart.setChecked(True)
        self.restart.setToolTip(
            f"Start a new trial when a job has pushed on a wall for {_STUCK_S:g} s"
        )
        self.new_trial = button(
            "New trial", "dice-5", "A new room and a new start", self._new_trial
        )
        controls = row(self.caption, self.restart, self.new_trial)
        controls.setStretch(0, 1)
        self.driver, self.pilot_controls = readout(), PilotControls()
        (pilot_row := row(self.driver, self.pilot_controls)).setStretch(0, 1)
        self._pilot_row = boxed(pilot_row)
        content = column(self.view, self._pilot_row, controls)
        content.setStretch(0, 1)
        self.stack = OrEmpty(
            boxed(content),
            "Shows a simulated robot in its room, from above.",
            "Connect a simulated Khepera",
            lambda: station.connect_simulated("khepera"),
        )
        self.setLayout(column(self.stack))

    def refresh(self) -> None:
        connection = self._station.current
        scene = connection.snapshot.scene if connection and connection.snapshot else None
        waiting = connection and connection.state is LinkState.CONNECTING
        self.stack.show_content(scene is not None, "Connecting…" if waiting else "")
        pilot = pilot_on(self._station, connection)
        self._pilot_row.setVisible(pilot is not None)
        self.pilot_controls.follow(pilot)
        self.driver.setText(f"Pilot: {pilot.genome.name}" if pilot else "")
        if connection is None or scene is None or not self._latest.changed(scene):
            return
        shown, self.view.scene = self.view.scene, scene
        if not (shown and _look_alike(shown, scene)):
            self.view.update()
        contacts = len(_first_touches(scene))
        noun = "contact" if contacts == 1 else "contacts"
        self.caption.setText(f"{scene.elapsed_s:.0f} s, {contacts} {noun}")
        piloted = connection.arbiter.owner(Actuator.DRIVE)
        if piloted and self.restart.isChecked() and scene.touching_s >= _STUCK_S:
            connection.new_trial()

    def _new_trial(self) -> None:
        if self._station.current:
            self._station.current.new_trial()
