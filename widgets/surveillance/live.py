"""The Live tab: what one camera sees, expects and makes of the difference."""

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.job.motors import PatrolMotors
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.controllers.surveillance.job.preview import PreviewFrame
from lobula.controllers.surveillance.job.session import CameraSession
from lobula.controllers.surveillance.method.geometry import rescaled, size_of
from lobula.controllers.surveillance.method.zones import Zone
from lobula.controllers.surveillance.store.settings import SENSITIVITIES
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


def state_of(session: CameraSession) -> str:
    if not session.running:
        return "Stopped"
    if (pipeline := session.pipeline) is None or not (pipeline.frames or pipeline.alarms.ongoing):
        return "Starting…"
    if kinds := pipeline.alarms.ongoing:
        return ", ".join(kind.words for kind in kinds)
    return "Armed" if pipeline.is_armed else f"Learning, {min(pipeline.learning.share, 0.99):.0%}"


def _draw_diagonal(painter: QPainter, frame: QRectF) -> None:
    painter.setPen(QPen(ink(0.5), 1, Qt.PenStyle.DotLine))
    painter.drawLine(frame.topLeft(), frame.bottomRight())


class LiveTab(QWidget):
    """Shows the current camera, and takes its zones and commands."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._controller = controller
        self._shown: PreviewFrame | None = None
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
            lambda: self._pipeline.accept() if self._pipeline else None,
        )
        self.relearn = button(
            "Learn again",
            "refresh",
            "Learn the scene anew. Zones stay",
            lambda: self._pipeline.relearn() if self._pipeline else None,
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
    def _pipeline(self) -> CameraPipeline | None:
        return session.pipeline if (session := self._controller.session) else None

    def refresh(self, session: CameraSession) -> None:
        pipeline, offered = session.pipeline, session.connection.offered
        self.state.setText(state_of(session))
        self.cues.follow(session.connection)
        self.patrol.setVisible(bool(offered and PatrolMotors(offered).actuator))
        self.patrol.setChecked(session.patrols)
        for control in (self.accept, self.relearn, self.tool):
            control.setEnabled(bool(pipeline and pipeline.is_armed))
        frame = pipeline.preview.look() if pipeline else None
        if self._shown and not frame:
            self._clear()
        if pipeline is None:
            return
        with QSignalBlocker(self.sensitivity):
            self.sensitivity.setValue(pipeline.sensitivity)
        if frame and frame is not self._shown and not self.seen.is_held:
            self._draw(frame)

    def _clear(self) -> None:
        """Or a camera that has sent nothing would show another's picture."""
        self._shown = None
        for view in (self.seen, self.predicted, self.error, self.matrix):
            view.display(None)
        for line in (self._score, self._threshold):
            line.setData([], [])
        self.progress.display({})

    def _draw(self, frame: PreviewFrame) -> None:
        self._shown, detection = frame, frame.detection
        boxes = [(each.box, RED) for each in detection.intruders]
        self.seen.display(
            frame.image, boxes, None if frame.zones is None else _ZONE_TINTS[frame.zones]
        )
        self.predicted.display(frame.expected)
        heat = coloured(detection.evidence / 8, _HEAT)
        sizes = size_of(frame.image), size_of(heat)
        self.error.display(
            heat, [(rescaled(each.box, *sizes), RED) for each in detection.intruders]
        )
        if self._plotting.passes():
            ago_s, score, threshold = frame.scores.T
            self._score.setData(-ago_s, score.clip(0.01))
            armed = np.isfinite(threshold)
            self._threshold.setData(-ago_s[armed], threshold[armed])
            self.progress.display(frame.progress)
            self.matrix.display(coloured(frame.matrix / 2 + 0.5, (ORANGE, paper(), BLUE)))

    def _patrol(self, wanted: bool) -> None:
        if session := self._controller.session:
            session.patrol(wanted)

    def _set_sensitivity(self, level: int) -> None:
        if self._pipeline:
            self._controller.set_sensitivity(self._pipeline.camera.address, level)

    def _choose_tool(self) -> None:
        if self.tool.currentText() not in _TOOLS:
            self.tool.setCurrentIndex(0)
            if self._pipeline:
                self._pipeline.clear_zones()
        self.seen.take_drags(self.tool.currentIndex() > 0)

    def _paint_zone(self, box: Box) -> None:
        if self._pipeline and self._shown and (zone := _TOOLS[self.tool.currentText()]) is not None:
            self._pipeline.paint_zone(zone, box, self._shown.detection)
