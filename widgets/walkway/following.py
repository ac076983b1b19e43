"""The Follow tab: choose the models, and watch the mask and the decision."""

from pathlib import Path

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from lobula.controllers.walkway.controller import WalkwayController
from lobula.controllers.walkway.follow import NO_WALKWAY, Decision
from lobula.controllers.walkway.masks import tinted
from lobula.controllers.walkway.segmenter import GREY, STARTER
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import button, choose_path, column, label, relabel, row, tipped
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import ORANGE

_STEERING_KINDS = (".steering", ".original")


class DecisionView(PictureView):
    def __init__(self) -> None:
        super().__init__(
            "", "The walkway that the robot sees in blue, and where it steers in orange"
        )
        self.decision: Decision | None = None
        self.stale, self.decorate = False, self._draw_course

    def follow(self, decision: Decision | None, stale: bool) -> None:
        self.decision, self.stale = decision, stale
        action = decision.action if decision else ""
        text = "no new pictures" if stale else action
        self.caption = f"Stopped: {text}" if stale or action == NO_WALKWAY else text.capitalize()
        self.display(tinted(decision.image, decision.mask) if decision else None)

    def _draw_course(self, painter: QPainter, frame: QRectF) -> None:
        if self.decision and self.decision.action != NO_WALKWAY and not self.stale:
            painter.setPen(QPen(ORANGE, 6, c=Qt.PenCapStyle.RoundCap))
            middle_px, aside_px = frame.center().x(), self.decision.offset * frame.width() / 2
            painter.drawLine(
                QLineF(middle_px, frame.bottom() - 8, middle_px + aside_px, frame.center().y())
            )


class Following(QWidget):
    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller, self._models, self._decision = controller, Latest(), Latest()
        self.sees = tipped(QComboBox(), "What finds the walkway in each picture")
        self.sees.addItem("The starter model, for the park", STARTER)
        self.sees.addItem("The original grey filter", GREY)
        self.steers = tipped(QComboBox(), "What turns the mask into a course")
        self.steers.addItem("The middle of the walkway", "")
        self.load_sees, self.load_steers = (self._loader(box) for box in (self.sees, self.steers))
        self.run = button(
            "Follow", "play", "Start or stop, on the current device", self._run_or_stop
        )
        self.view = DecisionView()
        self.stack = OrEmpty(
            self.view,
            "Drives a robot along a walkway by its camera, and stops when it sees none.",
            "Follow a path in the simulated park",
            lambda: self._follow(in_the_park=True),
        )
        choices = row(
            label("Sees by"),
            self.sees,
            self.load_sees,
            label("Steers by"),
            self.steers,
            self.load_steers,
            self.run,
        )
        self.setLayout(layout := column(choices, self.stack))
        layout.setStretch(1, 1)

    def refresh(self) -> None:
        controller, decision, loop = (
            self._controller,
            self._controller.decision,
            self._controller.loop,
        )
        if self._models.changed(controller.models):
            for path in reversed(controller.models):
                box = self.steers if Path(path.stem).suffix in _STEERING_KINDS else self.sees
                self._offer(box, path, choose=path.stem.endswith(".light"))
        running = bool(loop and loop.running)
        relabel(self.run, *(("Stop", "stop") if running else ("Follow", "play")))
        for control in (self.sees, self.steers, self.load_sees, self.load_steers):
            control.setEnabled(not running)
        self.stack.show_content(decision is not None, "Starting…" if running else "")
        if self._decision.changed(decision, stale := bool(loop and loop.connection.eye.is_stale)):
            self.view.follow(decision, stale)

    def _loader(self, box: QComboBox) -> QWidget:
        def pick() -> None:
            choose_path(
                self,
                "Use a model",
                lambda path: self._offer(box, path, True, True),
                "ONNX (*.onnx)",
            )

        box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        return button("", "folder-open", "Use an ONNX file of your own", pick)

    @staticmethod
    def _offer(box: QComboBox, path: Path, choose: bool, even_if_listed: bool = False) -> None:
        if is_new := box.findData(str(path)) < 0:
            box.addItem(path.stem, str(path))
        if choose and (is_new or even_if_listed):
            box.setCurrentIndex(box.findData(str(path)))

    def _follow(self, in_the_park: bool = False) -> None:
        controller, steering = self._controller, self.steers.currentData()
        stage = controller.connect_park() if in_the_park else None
        controller.follow(self.sees.currentData(), Path(steering) if steering else None, stage)

    def _run_or_stop(self) -> None:
        loop = self._controller.loop
        (self._controller.stop_following if loop and loop.running else self._follow)()
