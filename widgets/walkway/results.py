"""How a model did: its worst cases, and its confusion matrix."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QListWidget, QWidget

from lobula.controllers.walkway.method.evaluation import Case, Evaluation
from lobula.widgets.views.controls import button, column, row, tipped
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import BLUE, faded

_LIST_PX = 190
_MOST_CLASSES_SHOWN = 16


class ConfusionMatrix(QWidget):
    """What was found against what is true, for the most common classes."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Each row shows what the model made of one class's pixels or masks")
        self.setMinimumSize(200, 120)
        self.evaluation: Evaluation | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.evaluation is None:
            return
        names, counts = self.evaluation.classes, self.evaluation.confusion
        sizes = counts.sum(axis=0) + counts.sum(axis=1)
        shown = sorted(each for each in (-sizes).argsort()[:_MOST_CLASSES_SHOWN] if sizes[each])
        centre, metrics = Qt.AlignmentFlag.AlignCenter, self.fontMetrics()
        width_px = self.width() / (len(shown) + 1)
        height_px = min(self.height() / (len(shown) + 1), width_px)

        def cell(row: int, column: int) -> QRectF:
            return QRectF(column * width_px, row * height_px, width_px - 2, height_px - 2)

        with QPainter(self) as painter:
            for place, true in enumerate(shown, 1):
                name = metrics.elidedText(names[true], Qt.TextElideMode.ElideRight, int(width_px))
                painter.drawText(cell(place, 0), centre, f"Truly\n{name}")
                painter.drawText(cell(0, place), centre, f"Found\n{name}")
                for across, found in enumerate(shown, 1):
                    share = counts[true, found] / max(counts[true].sum(), 1)
                    painter.fillRect(box := cell(place, across), faded(BLUE, 0.05 + 0.6 * share))
                    painter.drawText(box, centre, f"{share:.0%}")


class WorstCases(QWidget):
    """A list of the examples that went worst, and the chosen one at full size."""

    def __init__(self, show_label: Callable[[Path], None]) -> None:
        super().__init__()
        self._cases: tuple[Case, ...] = ()
        self._show_label = show_label
        self.names = tipped(QListWidget(), "The worst comes first")
        self.names.setFixedWidth(_LIST_PX)
        self.names.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.names.currentRowChanged.connect(self._show_chosen)
        self.names.itemActivated.connect(self._open)
        self.open = button(
            "Open its label", "pencil", "Check or correct it under Label", self._open
        )
        self.view = PictureView(
            "",
            "Orange outlines the label. Blue is the walkway that the model found or, "
            "for a model of many classes, where it is wrong",
        )
        self.setLayout(layout := row(column(self.names, self.open), self.view))
        layout.setStretch(1, 1)

    def display(self, evaluation: Evaluation | None) -> None:
        self.names.clear()
        self._cases = evaluation.worst if evaluation else ()
        self.view.when_empty = "No mistakes" if evaluation else "Train or score a model"
        self.names.addItems([case.name for case in self._cases])
        self.names.setCurrentRow(0)
        self._show_chosen()

    @property
    def _chosen(self) -> Case | None:
        return self._cases[place] if (place := self.names.currentRow()) >= 0 else None

    def _show_chosen(self) -> None:
        case = self._chosen
        self.open.setEnabled(bool(case and case.photo))
        self.view.caption = f"{case.name}: {case.verdict}" if case else ""
        self.view.display(case.picture if case else None)

    def _open(self) -> None:
        if (case := self._chosen) and case.photo:
            self._show_label(case.photo)
