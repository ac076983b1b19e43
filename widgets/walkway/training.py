"""The Train tab: choose labelled folders, then train a model on them or score one."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QListWidget,
    QListWidgetItem,
    QTabWidget,
    QWidget,
)

from lobula.controllers.controller import Notice
from lobula.controllers.walkway.controller.modelling import SCORING, TRAINING
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.method.evaluation import CurvePoint
from lobula.controllers.walkway.service.training import MODEL_KINDS, STEERING_KINDS
from lobula.controllers.walkway.store.migration import title_of
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import (
    NoticeLabel,
    boxed,
    button,
    choose_path,
    column,
    label,
    menu_button,
    plain_tip,
    row,
    tipped,
)
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.theme import BLUE, ORANGE
from lobula.widgets.walkway.model_menu import list_models
from lobula.widgets.walkway.results import ConfusionMatrix, WorstCases

_CHOICES_PX = 270


class FolderList(QListWidget):
    """The folder that is open under Label, and any that the user has added, each with a tick."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Photos that you have labelled, or folders of images and masks")
        self._items: dict[Path, QListWidgetItem] = {}
        self._open: Path | None = None

    @property
    def ticked(self) -> list[Path]:
        checked = Qt.CheckState.Checked
        return [folder for folder, item in self._items.items() if item.checkState() is checked]

    def add(self, folder: Path) -> None:
        if (folder := folder.resolve()) not in self._items:
            self._items[folder] = QListWidgetItem(title_of(folder), self)
            self._items[folder].setToolTip(plain_tip(str(folder)))
        self._items[folder].setCheckState(Qt.CheckState.Checked)
        self._open = None if folder == self._open else self._open  # so it stays

    def follow(self, open_folder: Path) -> None:
        """It takes the place of the one that was open before."""
        if open_folder not in self._items:
            if self._open:
                self.takeItem(self.row(self._items.pop(self._open)))
            self.add(open_folder)
            self._open = open_folder


class TrainTab(QWidget):
    """Starts a training or a scoring, and shows how it went."""

    def __init__(self, controller: WalkwayController, show_label: Callable[[Path], None]) -> None:
        super().__init__()
        self._controller = controller
        self._curve, self._results, self._models, self._labeller = (Latest() for _ in range(4))
        self.folders = FolderList()
        self.add_folder = button(
            "Add a folder…",
            "folder-plus",
            "To train on several at once, or to score a model on other photos",
            lambda: choose_path(self, "Add a labelled folder", self.folders.add),
        )
        self.kind = tipped(QComboBox(), "The large segmenter is too slow to drive with")
        for kind, text in MODEL_KINDS.items():
            self.kind.addItem(text, kind)
        self.all_classes = tipped(
            QCheckBox("Learn all classes"), "Otherwise it learns the walkable ones, as one"
        )
        self.train = button("Train", "school", "Train on the ticked folders", self._train)
        self.score, self._score_menu = menu_button(
            "Score a model", "check-all", "Try any model on the ticked folders"
        )
        self.summary, self.confusion = NoticeLabel(), ConfusionMatrix()
        self.worst = WorstCases(show_label)
        self.plot = Plot(
            "Step", "Loss and score", "The score ends where the held-out photos join in"
        )
        self._lines = (
            self.plot.line("Training loss", ORANGE),
            self.plot.line("Held-out score", BLUE),
        )
        self.views = QTabWidget()
        self.views.addTab(self.worst, "Worst cases")
        self.views.addTab(self.confusion, "Confusion")
        self.views.addTab(self.plot, "Training curve")
        folders = label("Labelled folders", bold=True), self.folders, self.add_folder
        training = label("New model", bold=True), self.kind, self.all_classes, self.train
        choices = boxed(column(*folders, self.score, *training))
        choices.setFixedWidth(_CHOICES_PX)
        self.setLayout(row(choices, results := column(self.summary, self.views)))
        results.setStretch(1, 1)

    def refresh(self) -> None:
        task, state = self._controller.task, self._controller.state
        results, doing = state.results, task.title if task else ""
        for control in (self.train, self.score):
            control.setEnabled(doing not in (TRAINING, SCORING))
        self.all_classes.setEnabled(self.kind.currentData() not in STEERING_KINDS)
        if self._labeller.changed(state.labeller) and state.labeller:
            self.folders.follow(state.labeller.collection.source)
        if self._models.changed(state.models):
            list_models(self._score_menu, state.models, self._score)
        live = task.progress.details if task and doing == TRAINING else ()
        if self._curve.changed(curve := live or (results.curve if results else ())):
            self._draw(curve)
        if self._results.changed(results):
            self.summary.display(Notice(results.summary, results.failed) if results else None)
            self.confusion.evaluation = evaluation = results.evaluation if results else None
            self.confusion.update()
            self.worst.display(evaluation)
            for folder in results.folders if results and not self.folders.ticked else ():
                self.folders.add(folder)
            if evaluation:
                self.views.setCurrentWidget(self.worst)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()  # a quick click on Train must find the open folder listed

    def _train(self) -> None:
        all_classes = self.all_classes.isChecked() and self.all_classes.isEnabled()
        self._controller.modelling.train(self.kind.currentData(), self.folders.ticked, all_classes)
        self.views.setCurrentWidget(self.plot)

    def _score(self, model: str | Path) -> None:
        self._controller.modelling.score(model, self.folders.ticked)

    def _draw(self, curve: tuple[CurvePoint, ...]) -> None:
        steps, *measures = np.array(curve, float).reshape(-1, 3).T
        for line, values in zip(self._lines, measures, strict=True):
            line.setData(steps[np.isfinite(values)], values[np.isfinite(values)])
