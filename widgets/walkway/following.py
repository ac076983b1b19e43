"""The Follow tab: choose the models, and watch the mask and the decision."""

from pathlib import Path

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QCheckBox, QComboBox, QSizePolicy, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.job import SteeringDecision
from lobula.controllers.walkway.method.masks import tinted
from lobula.controllers.walkway.service.training import DRIVING_KINDS, STEERING_KINDS
from lobula.controllers.walkway.store.models import FAILED, kind_of
from lobula.widgets.dock import Latest
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import button, choose_path, column, label, relabel, row, tipped
from lobula.widgets.views.cues import Cues
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import ORANGE
from lobula.widgets.walkway.model_menu import BUILT_IN


def _in_words(decision: SteeringDecision | None) -> str:
    if decision is None:
        return ""
    if not decision.speed:
        return f"Stopped: {decision.action}"
    slowly = f", carefully, at {decision.speed:.0%} of the speed" if decision.speed < 0.99 else ""
    return decision.action.capitalize() + slowly


class DecisionView(PictureView):
    """The robot's picture, with its mask and its course."""

    def __init__(self) -> None:
        super().__init__(
            "", "The walkway that the robot can reach in blue, and where it steers in orange"
        )
        self.decision: SteeringDecision | None = None
        self.stale, self.decorate = False, self._draw_course

    def follow(self, decision: SteeringDecision | None, stale: bool) -> None:
        self.decision, self.stale = decision, stale
        self.caption = "Stopped: no new pictures" if stale else _in_words(decision)
        self.display(tinted(decision.image, decision.mask) if decision else None)

    def _draw_course(self, painter: QPainter, frame: QRectF) -> None:
        if self.decision and self.decision.speed and not self.stale:
            painter.setPen(QPen(ORANGE, 6, c=Qt.PenCapStyle.RoundCap))
            middle_px, aside_px = frame.center().x(), self.decision.offset * frame.width() / 2
            painter.drawLine(
                QLineF(middle_px, frame.bottom() - 8, middle_px + aside_px, frame.center().y())
            )


class FollowTab(QWidget):
    """Chooses the models, and starts and stops the follower."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller, self._models, self._decision = controller, Latest(), Latest()
        self.sees = tipped(QComboBox(), "What finds the walkway in each picture")
        for name, text in BUILT_IN.items():
            self.sees.addItem(text, name)
        self.steers = tipped(QComboBox(), "What turns the mask into a course")
        self.steers.addItem("The middle of the walkway", "")
        self.load_sees, self.load_steers = (self._loader(box) for box in (self.sees, self.steers))
        self.run = button(
            "Follow", "play", "Start or stop, on the current device", self._run_or_stop
        )
        self.trust = tipped(
            QCheckBox("Trust the model"), "Drive at full speed, even if it failed its validation"
        )
        for box in (self.sees, self.steers):
            box.currentIndexChanged.connect(lambda: self.trust.setChecked(False))
        self.view, self.cues = DecisionView(), Cues()
        self.stack = OrEmpty(
            self.view,
            "Drives a robot along a walkway by its camera, and stops for whatever is in the way.",
            "Follow a path in the simulated park",
            lambda: self._follow(controller.connect_park()),
        )
        choices = row(
            label("Sees by"),
            self.sees,
            self.load_sees,
            label("Steers by"),
            self.steers,
            self.load_steers,
            self.trust,
            self.run,
        )
        self.setLayout(layout := column(choices, self.stack, self.cues))
        layout.setStretch(1, 1)

    def refresh(self) -> None:
        state = self._controller.state
        decision, loop = state.follower.decision if state.follower else None, state.loop
        if self._models.changed(state.models):
            for path in reversed(state.models):
                box = self.steers if kind_of(path) in STEERING_KINDS else self.sees
                self._offer(box, path, kind_of(path) in DRIVING_KINDS and FAILED not in path.name)
        running = bool(loop and loop.running)
        relabel(self.run, *(("Stop", "stop") if running else ("Follow", "play")))
        for control in (self.sees, self.steers, self.load_sees, self.load_steers, self.trust):
            control.setEnabled(not running)
        self.cues.follow(loop.connection if loop and running else None)
        self.stack.show_content(decision is not None, "Starting…" if running else "")
        if self._decision.changed(decision, stale := bool(loop and loop.connection.eye.is_stale)):
            self.view.follow(decision, stale)

    def _loader(self, box: QComboBox) -> QWidget:
        def pick() -> None:
            choose_path(
                self,
                "Use a model",
                lambda path: self._offer(box, path, True, True),
                file_kinds.MODELS,
            )

        box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        return button("", "folder-open", "Use an ONNX file of your own", pick)

    @staticmethod
    def _offer(box: QComboBox, path: Path, choose: bool, even_if_listed: bool = False) -> None:
        if is_new := box.findData(str(path)) < 0:
            box.addItem(path.stem, str(path))
        if choose and (is_new or even_if_listed):
            box.setCurrentIndex(box.findData(str(path)))

    def _follow(self, connection: Connection | None = None) -> None:
        steering = Path(chosen) if (chosen := self.steers.currentData()) else None
        trusted = self.trust.isChecked()
        self._controller.follow(self.sees.currentData(), steering, connection, trusted)

    def _run_or_stop(self) -> None:
        loop = self._controller.state.loop
        if loop and loop.running:
            self._controller.stop_job()
        else:
            self._follow()
