"""The Train tab: live curves, then the confusion matrix and the worst cases."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QWidget

from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.training_result import (
    WORST_SHOWN,
    CurvePoint,
    HeldOutCase,
    TrainingResult,
)
from lobula.controllers.walkway.service.training import MODEL_KINDS
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, boxed, button, column, label, row, tipped
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE, faded

_PURPOSE = (
    "Trains on the walkable classes in the labels you have accepted, and saves the model as ONNX."
)


class ConfusionMatrix(QWidget):
    """What was found against what is true."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Held-out masks, or for a segmenter their pixels, as shares of each row")
        self.setMinimumSize(200, 120)
        self.trained: TrainingResult | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.trained is None or not self.trained.confusion.any():
            return
        names, counts = self.trained.classes, self.trained.confusion
        centre = Qt.AlignmentFlag.AlignCenter
        width_px = self.width() / (len(names) + 1)
        height_px = min(self.height() / (len(names) + 1), width_px)

        def cell(row: int, column: int) -> QRectF:
            return QRectF(column * width_px, row * height_px, width_px - 2, height_px - 2)

        with QPainter(self) as painter:
            for true, name in enumerate(names):
                painter.drawText(cell(true + 1, 0), centre, f"Truly\n{name}")
                painter.drawText(cell(0, true + 1), centre, f"Found\n{name}")
                for found, count in enumerate(counts[true]):
                    share = count / max(counts[true].sum(), 1)
                    painter.fillRect(
                        box := cell(true + 1, found + 1), faded(BLUE, 0.05 + 0.6 * share)
                    )
                    painter.drawText(box, centre, f"{share:.0%}\n{count:,}")


class WorstCases(QWidget):
    """The held-out examples that went worst."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            "The held-out cases that went worst. Blue is found, and orange is your outline"
        )
        self.setMinimumSize(240, 120)
        self.cases: tuple[HeldOutCase, ...] = ()

    def paintEvent(self, event: QPaintEvent) -> None:
        columns, text_px = WORST_SHOWN // 2, 2 * self.fontMetrics().height()
        width_px, height_px = self.width() / columns, self.height() / 2
        with QPainter(self) as painter:
            for place, case in enumerate(self.cases):
                cell = QRectF(
                    place % columns * width_px,
                    place // columns * height_px,
                    width_px - 4,
                    height_px,
                )
                picture = fitted(
                    case.picture.shape[1], len(case.picture), cell.adjusted(0, 0, 0, -text_px)
                )
                draw_array(painter, picture, case.picture)
                name = self.fontMetrics().elidedText(
                    case.name, Qt.TextElideMode.ElideMiddle, int(cell.width())
                )
                cell.setTop(picture.bottom())
                painter.drawText(cell, Qt.AlignmentFlag.AlignHCenter, f"{name}\n{case.verdict}")


class TrainTab(QWidget):
    """Starts a training, and shows how it went."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller, self._curve, self._trained = controller, Latest(), Latest()
        self.kind = tipped(
            QComboBox(), "Only the light segmenter is quick enough to drive at 10 Hz"
        )
        for kind, text in MODEL_KINDS.items():
            self.kind.addItem(text, kind)
        self.train = button(
            "Train", "school", _PURPOSE, lambda: controller.train(self.kind.currentData())
        )
        self.summary = label(_PURPOSE, wrap=True)
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.plot = Plot(
            "Step",
            "Loss and score",
            "The score ends where the held-out examples join in",
        )
        self.loss = self.plot.line("Training loss", ORANGE)
        self.score = self.plot.line("Held-out score", BLUE)
        self.confusion = ConfusionMatrix()
        self.gallery = WorstCases()
        results = row()
        for share, title, view in (
            (1, "Confusion", self.confusion),
            (2, "Worst cases", self.gallery),
        ):
            results.addLayout(part := column(label(title, bold=True), view), share)
            part.setStretch(1, 1)
        self.results = boxed(results)
        controls = row(self.kind, self.train, STRETCH)
        self.setLayout(layout := column(controls, self.summary, self.plot, self.results))
        layout.setStretch(2, 2)
        layout.setStretch(3, 3)

    def refresh(self) -> None:
        task, trained = self._controller.task, self._controller.state.trained
        self.train.setEnabled(task is None or task.title != "Training")
        live = task.progress.details if task else ()
        if self._curve.changed(curve := live or (trained.curve if trained else ())):
            self._draw(curve)
        if self._trained.changed(trained):
            self.summary.setText(trained.summary if trained else _PURPOSE)
            self.results.setVisible(trained is not None)
            self.gallery.cases = trained.worst if trained else ()
            self.gallery.update()
            self.confusion.trained = trained
            self.confusion.update()

    def _draw(self, curve: tuple[CurvePoint, ...]) -> None:
        steps, *measures = np.array(curve, float).reshape(-1, 3).T
        for line, values in zip((self.loss, self.score), measures, strict=True):
            line.setData(steps[np.isfinite(values)], values[np.isfinite(values)])
