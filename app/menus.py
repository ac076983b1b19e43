"""The File, View and Help menus."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from lobula.app.jobs.declaration import JobDeclaration, Opening
from lobula.app.manual import CONTENTS, ManualWindow
from lobula.app.shortcuts import ShortcutsDialog
from lobula.widgets.views.controls import choose_path, plain_title

if TYPE_CHECKING:
    from lobula.app.settings import SettingsDialog
    from lobula.app.window import MainWindow


class Menus(QMenuBar):
    """Each of its windows is made when it is first asked for."""

    def __init__(self, window: "MainWindow", jobs: Sequence[JobDeclaration]) -> None:
        super().__init__()
        self._window = window
        self.settings: SettingsDialog | None = None
        self.manual: ManualWindow | None = None
        self.file, self.view, self.help = map(self.addMenu, ("&File", "&View", "&Help"))
        for job in jobs:
            for opening in job.openings:
                self.file.addAction(f"{opening.text}…", partial(self._pick, job, opening))
            self.file.addSeparator()
        self.recent = self.file.addMenu("&Recent work")
        self.recent.aboutToShow.connect(partial(self._list_recent, self.recent))
        self.file.addAction("&Settings…", QKeySequence("Ctrl+,"), self._open_settings)
        self.file.addAction("&Quit", QKeySequence("Ctrl+Q"), window.close)
        self._fill_view()
        self.help.addAction("&Manual for this task", QKeySequence("F1"), self._open_this_page)
        self.help.addAction("&Contents of the manual", partial(self._open_manual, CONTENTS))
        self.help.addAction("&Keyboard shortcuts", lambda: ShortcutsDialog(jobs, window).show())

    def refresh(self) -> None:
        if self.settings:
            self.settings.refresh()

    def _fill_view(self) -> None:
        window, view = self._window, self.view
        view.addActions(list(window.layout_actions.values()))
        self.reset_layout = view.addAction("&Reset this layout", window.layouts.reset)
        view.addAction("&Full screen", QKeySequence("F11"), window.layouts.toggle_full_screen)
        view.addSeparator()
        for dock in window.movable_docks:
            view.addAction(dock.toggleViewAction())
            dock.toggleViewAction().triggered.connect(lambda _=False, dock=dock: dock.raise_())

    def _pick(self, job: JobDeclaration, opening: Opening) -> None:
        def open_(path: Path) -> None:
            self._window.navigation.enter(
                job.layout.name, lambda controller: opening.open(controller, path), opening.panel
            )

        choose_path(self._window, opening.text, open_, opening.kinds)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for name, works in self._window.recent.by_task.items():
            for work in works:
                reopen = partial(self._window.navigation.reopen, name, work)
                menu.addAction(plain_title(f"{name}: {work.title}"), reopen)
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _open_settings(self) -> None:
        from lobula.app.settings import SettingsDialog

        window = self._window
        self.settings = self.settings or SettingsDialog(window.station, window.settings, window)
        self.settings.show()
        self.settings.raise_()

    def _open_this_page(self) -> None:
        job = self._window.navigation.job
        self._open_manual(job.manual_page if job and job.manual_page else CONTENTS)

    def _open_manual(self, page: str) -> None:
        self.manual = self.manual or ManualWindow(self._window)
        self.manual.turn_to(page)
