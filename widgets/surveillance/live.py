"""The Live tab: what one camera sees, expects and makes of the difference."""

import time

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from lobula.controllers.boxes import Box
from lobula.controllers.station import Station
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.guard import Guard, Outlook
from lobula.controllers.surveillance.motors import Motors
from lobula.controllers.surveillance.post import Post
from lobula.controllers.surveillance.settings import SENSITIVITIES
from lobula.controllers.surveillance.zones import Zone
from lobula.widgets.views.bars import Bars
from lobula.widgets.views.controls import button, check_box, column, label, readout, row, tipped
from lobula.widgets.views.cues import Cues
from lobula.widgets.views.picture import coloured
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, faded, ink, paper, rgba
from lobula.widgets.views.throttle import Throttle

_TOOLS = {
    "Draw a zone…": None,
    "Watch only here": Zone.WATCH,
    "Ignore here": Zone.IGNORE,
    "Erase": Zone.NONE,
}
_ZONE_TINTS = np.array([(0, 0, 0, 0), rgba(faded(GREEN, 0.3)), rgba(faded(PURPLE, 0.55))], np.uint8)
_HEAT = (QColor("#101828"), QColor("#16405e"), ORANGE, QColor("white"))
_PLOT_EVERY_S = 0.25


def state_of(post: Post) -> str:
    if not post.running:
        return "Stopped"
    if (guard := post.guard) is None or not (guard.frames or guard.incidents.ongoing):
        return "Starting…"
    if kinds := guard.incidents.ongoing:
        return ", ".join(kind.words for kind in kinds)
    return "Armed" if guard.is_armed else f"Learning, {min(guard.learned_share, 0.99):.0%}"


def _draw_diagonal(painter: QPainter, frame: QRectF) -> None:
    painter.setPen(QPen(ink(0.5), 1, Qt.PenStyle.DotLine))
    painter.drawLine(frame.topLeft(), frame.bottomRight())


class Live(QWidget):
    def __init__(self, station: Station, controller: SurveillanceController) -> None:
        super().__init__()
        self._station, self._controller = station, controller
        self._shown: Outlook | None = None
        self._plotting = Throttle(_PLOT_EVERY_S)
        self.state = readout(bold=True)
        self.patrol = check_box("Patrol", "Keep turning the camera", self._patrol)
        self.sensitivity = tipped(
            QSlider(Qt.Orientation.Horizontal), "Further right, smaller things raise an alarm"
        )
        self.sensitivity.setRange(SENSITIVITIES[0], SENSITIVITIES[-1])
        self.sensitivity.setPageStep(1)
        self.sensitivity.setFixedWidth(90)
        self.sensitivity.valueChanged.connect(self._set_sensitivity)
        self.accept = button(
            "Accept change",
            "check",
            "Take what has changed as the new normal",
            lambda: self._guard.accept() if self._guard else None,
        )
        self.relearn = button(
            "Learn again",
            "refresh",
            "Learn the scene anew. Zones stay",
            lambda: self._guard.relearn() if self._guard else None,
        )
        self.tool = tipped(QComboBox(), "Choose a kind of zone, then drag on the Seen picture")
        self.tool.addItems([*_TOOLS, "Remove all zones"])
        self.tool.activated.connect(self._choose_tool)
        self.seen = PictureView(
            "Seen", "Intruders are boxed. Watch zones are green, and ignored ones purple"
        )
        self.seen.dragged.connect(self._paint_zone)
        self.predicted = PictureView(
            "Predicted", "The remembered scene, moved as the model expects. Black is unknown"
        )
        self.error = PictureView("Error", "The difference, in units of each place's own noise")
        self.plot = Plot("Seconds ago", "% of picture", "The largest unexpected thing in view")
        self._score, self._threshold = (
            self.plot.line("Score", BLUE, width_px=1),
            self.plot.line("Threshold", RED, dashed=True, width_px=1),
        )
        self.plot.item.setLogMode(y=True)
        self.plot.item.setYRange(-2, 2, padding=0.08)
        self.plot.item.getAxis("left").setTicks(
            [[(power, f"{10**power:g}") for power in range(-2, 3)]]
        )
        self.plot.item.invertX()
        self.progress = Bars(
            "Learning progress",
            "How fast each action's prediction error is falling",
            "The camera is not moving.",
        )
        self.matrix = PictureView(
            "Learned matrix",
            "Where each column of the next picture comes from. A turn shifts the band",
            smooth=False,
        )
        self.matrix.decorate = _draw_diagonal
        self.cues = Cues()

        controls = row(
            self.state,
            self.patrol,
            label("Sensitivity"),
            self.sensitivity,
            self.tool,
            self.accept,
            self.relearn,
        )
        controls.setStretch(0, 1)
        below = row(self.plot, self.progress, self.matrix)
        for place, share in enumerate((6, 3, 2)):
            below.setStretch(place, share)
        self.setLayout(
            layout := column(controls, row(self.seen, self.predicted, self.error), below, self.cues)
        )
        layout.setStretch(1, 3)
        layout.setStretch(2, 2)

    @property
    def _guard(self) -> Guard | None:
        return post.guard if (post := self._controller.post) else None

    def refresh(self, post: Post) -> None:
        guard, offered = post.guard, post.connection.offered
        self.state.setText(state_of(post))
        self.cues.follow(post.connection)
        self.patrol.setVisible(bool(offered and Motors(offered).actuator))
        self.patrol.setChecked(post.patrols)
        for control in (self.accept, self.relearn, self.tool):
            control.setEnabled(bool(guard and guard.is_armed))
        if self._shown and not (guard and guard.outlook):
            self._clear()
        if guard is None:
            return
        with QSignalBlocker(self.sensitivity):
            self.sensitivity.setValue(guard.sensitivity)
        guard.shown_s = time.monotonic()
        if (outlook := guard.outlook) and outlook is not self._shown and not self.seen.is_held:
            self._draw(outlook)

    def _clear(self) -> None:
        """Or a camera that has sent nothing would show another's picture."""
        self._shown = None
        for view in (self.seen, self.predicted, self.error, self.matrix):
            view.display(None)
        for line in (self._score, self._threshold):
            line.setData([], [])
        self.progress.display({})

    def _draw(self, outlook: Outlook) -> None:
        self._shown, verdict = outlook, outlook.verdict
        boxes = [(Box.from_shares(blob.box, outlook.image), RED) for blob in verdict.intruders]
        self.seen.display(
            outlook.image, boxes, None if outlook.zones is None else _ZONE_TINTS[outlook.zones]
        )
        self.predicted.display(outlook.expected)
        heat = coloured(verdict.evidence / 8, _HEAT)
        self.error.display(
            heat, [(Box.from_shares(blob.box, heat), RED) for blob in verdict.intruders]
        )
        if self._plotting.passes():
            ago_s, score, threshold = outlook.scores.T
            self._score.setData(-ago_s, score.clip(0.01))
            armed = np.isfinite(threshold)
            self._threshold.setData(-ago_s[armed], threshold[armed])
            self.progress.display(outlook.progress)
            self.matrix.display(coloured(outlook.matrix / 2 + 0.5, (ORANGE, paper(), BLUE)))

    def _patrol(self, wanted: bool) -> None:
        if post := self._controller.post:
            post.patrol(wanted)

    def _set_sensitivity(self, level: int) -> None:
        if self._guard:
            self._controller.set_sensitivity(self._guard, level)

    def _choose_tool(self) -> None:
        if self.tool.currentText() not in _TOOLS:
            self.tool.setCurrentIndex(0)
            if self._guard:
                self._guard.clear_zones()
        self.seen.take_drags(self.tool.currentIndex() > 0)

    def _paint_zone(self, box: Box) -> None:
        if self._guard and self._shown and (zone := _TOOLS[self.tool.currentText()]) is not None:
            self._guard.paint_zone(
                zone, Box(*box.as_shares(self._shown.image)), self._shown.verdict
            )
