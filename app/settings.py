"""The Settings dialog: the theme, the workspace and the pretrained models."""

from functools import partial

from PySide6.QtCore import QSettings, QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QComboBox, QDialog, QGridLayout, QPushButton, QWidget

from lobula.controllers.preferences import PreferencesController
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import MODELS, Pretrained
from lobula.controllers.station import Station
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    button,
    choose_path,
    column,
    heading,
    label,
    row,
    tipped,
)
from lobula.widgets.views.task_bar import TaskBar
from lobula.widgets.views.theme import THEMES, use_theme

_WIDTH_PX = 760


class SettingsDialog(QDialog):
    """Not modal, so that the emergency stop stays in reach. A choice needs no OK."""

    def __init__(self, station: Station, settings: QSettings, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self._settings, self._controller = settings, PreferencesController(station)
        self.theme = tipped(QComboBox(), "The colours of the window")
        self.theme.addItems(list(THEMES))
        self.theme.setCurrentText(str(settings.value("theme")))
        self.theme.textActivated.connect(self._choose_theme)
        folder = station.workspace.folder
        self.choose = button("Choose another…", "folder-open", "For the next start", self._pick)
        show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder))
        workspace = row(
            label(f"All your work is kept in {folder}.", wrap=True),
            button("Show", "folder-eye", "Open it in your file manager", show),
            self.choose,
        )
        workspace.setStretch(0, 1)
        self.fetch: dict[Pretrained, QPushButton] = {}
        self.remove: dict[Pretrained, QPushButton] = {}
        self.notice, self.task_bar = NoticeLabel(reserved_lines=2), TaskBar(pausable=False)
        when = f"A task downloads what it needs from Hugging Face, once, into {cache.folder()}."
        self.setLayout(
            column(
                *(heading("Theme"), row(self.theme, STRETCH), STRETCH),
                *(heading("Workspace"), workspace, STRETCH),
                *(heading("Pretrained models"), label(when, wrap=True), self._model_rows()),
                *(self.task_bar, self.notice),
            )
        )
        for control in self.findChildren(QPushButton):
            control.setAutoDefault(False)
        self.resize(_WIDTH_PX, self.sizeHint().height() + 3 * self.fontMetrics().height())

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.look()
        super().showEvent(event)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        state, is_free = self._controller.state, not self._controller.busy
        for model in MODELS:
            self.fetch[model].setText("Downloaded" if model in state.fetched else "Download")
            self.fetch[model].setEnabled(is_free and model not in state.fetched)
            self.remove[model].setEnabled(is_free and model in state.removable)
        self.task_bar.follow(self._controller.task)
        self.notice.display(state.notice)

    def _model_rows(self) -> QGridLayout:
        grid, controller = QGridLayout(), self._controller
        for place, model in enumerate(MODELS):
            self.fetch[model] = button(
                "Download", "download", "To work offline later", partial(controller.fetch, model)
            )
            self.remove[model] = button(
                "Remove", "delete", "Delete Lobula's copy", partial(controller.remove, model)
            )
            about = label(f"{model.title} {model.purpose}.", wrap=True)
            facts = label(model.size), label(model.licence)
            for across, part in enumerate((about, *facts, self.fetch[model], self.remove[model])):
                grid.addWidget(part, place, across)
        grid.setColumnStretch(0, 1)
        return grid

    def _choose_theme(self, name: str) -> None:
        self._settings.setValue("theme", name)
        use_theme(name)

    def _pick(self) -> None:
        choose_path(self, "Choose the workspace", self._controller.choose_workspace)
