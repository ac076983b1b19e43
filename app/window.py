"""The main window: its docks, toolbar, menus and status bar."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar

from lobula.app.alerts import Alerts
from lobula.app.driving_keys import DrivingKeys
from lobula.app.jobs.declaration import JobDeclaration
from lobula.app.layouts import Layouts
from lobula.app.memory import collect_garbage
from lobula.app.panels import PanelFactory
from lobula.app.quitting import QuitQuestion
from lobula.app.refresh_timer import RefreshTimer
from lobula.app.shortcuts import ShortcutsDialog
from lobula.app.station_bar import Banner, StationBar, Vitals
from lobula.app.stop_keys import StopKeys
from lobula.controllers.station import Station
from lobula.controllers.workspace.places import Place
from lobula.widgets.dock import Dock
from lobula.widgets.views.controls import readout
from lobula.widgets.views.task_bar import TaskBar
from lobula.widgets.views.theme import BLUE, follow_theme, icon


class MainWindow(QMainWindow):
    """It knows the jobs by their declarations alone."""

    def __init__(self, station: Station, jobs: Sequence[JobDeclaration]) -> None:
        super().__init__(animated=False, dockNestingEnabled=True)
        self.setWindowTitle("Lobula")
        self.setWindowIcon(icon("bee", BLUE))
        self.station, self._jobs = station, jobs
        self.panels = PanelFactory(station, jobs, self.go_to)
        self._may_close = False
        self.quit_question: QuitQuestion | None = None
        self.docks = {
            title: Dock(title, partial(self.panels.panel, title), module, self)
            for title, module in self.panels.modules.items()
        }
        path = station.workspace.folder / Place.WINDOW
        self._settings = QSettings(str(path), QSettings.Format.IniFormat, self)
        self.layouts = Layouts(self, self.docks, [job.layout for job in jobs], self._settings)
        for title in self.layouts.layout.titles:
            self.docks[title].load()
        self._driving_keys = DrivingKeys(station, self, lambda: self.layouts.layout.drives)
        self._stop_keys = StopKeys(station, self, self._driving_keys.take)
        self._make_bars()
        self._make_menus()

        geometry = self._settings.value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableSize() - QSize(4, 32)  # less a frame and title bar
            self.resize(room.boundedTo(QSize(1366, 768)))
        self.layouts.restore()
        self.refresh_timer = RefreshTimer(station, self)
        for refresh in (
            collect_garbage,
            self._refresh,
            *(dock.refresh for dock in self.docks.values()),
        ):
            self.refresh_timer.timeout.connect(refresh)
        self.refresh_timer.start()
        self._refresh()

    def start(self) -> None:
        """Begin the background work of a first screen. Call it once the window is up."""
        for controller in self.panels.controllers:
            controller.window_opened()

    def go_to(self, title: str) -> None:
        """Show a panel. If it has no place in this layout, change to the one that it is for."""
        layouts = self.layouts.by_name
        if self.docks[title].isHidden() and title not in layouts[self.layouts.current].titles:
            home = next(name for name, layout in layouts.items() if title in layout.titles)
            self.layout_actions[home].trigger()
        self.reveal(title)

    def reveal(self, title: str) -> None:
        self.docks[title].show()
        self.docks[title].raise_()

    def createPopupMenu(self) -> QMenu:
        """Without Qt's entries for toolbars, which could hide the emergency stop."""
        menu = QMenu(self)
        menu.addActions([dock.toggleViewAction() for dock in self.docks.values()])
        return menu

    def quit_now(self) -> None:
        """Close without asking."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and (losses := self._losses_on_quitting()):
            event.ignore()
            self._ask_to_quit(losses)
            return
        self._may_close = True
        if self.quit_question:
            self.quit_question.close()
        if self.refresh_timer.isActive():
            for controller in self.panels.controllers:
                controller.window_closing()
        self.station.disconnect_all()
        self.refresh_timer.stop()
        self.layouts.save()
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.sync()
        super().closeEvent(event)

    def _losses_on_quitting(self) -> list[str]:
        tasks = (task for task in self.station.tasks.active if task.title and not task.is_setup)
        losses = [f"{task.title} has not finished." for task in tasks]
        for controller in self.panels.controllers:
            losses += controller.losses_on_quitting()
        return losses

    def _ask_to_quit(self, losses: list[str]) -> None:
        # The user may walk away without seeing the question.
        for connection in self.station.connections:
            if connection.is_real_robot:
                connection.arbiter.revoke("You asked to quit, so the robot was stopped.")
        if self.quit_question:
            self.quit_question.deleteLater()
        self.quit_question = QuitQuestion(losses, self.quit_now, self)
        self.quit_question.show()

    def _toolbar(self, name: str) -> QToolBar:
        bar = QToolBar(name, self, movable=False)
        bar.setObjectName(name)
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.addToolBar(bar)
        self.addToolBarBreak()
        return bar

    def _make_bars(self) -> None:
        self.toolbar, group = self._toolbar("Tasks"), QActionGroup(self)
        self.layout_actions: dict[str, QAction] = {}
        for number, (name, layout) in enumerate(self.layouts.by_name.items(), 1):
            action = self.layout_actions[name] = group.addAction(icon(layout.icon), name)
            action.setCheckable(True)
            action.setChecked(name == self.layouts.current)
            action.setShortcut(QKeySequence(f"Ctrl+{number}"))
            action.setToolTip(f"{layout.tip} (Ctrl+{number})")
            action.triggered.connect(lambda _=False, name=name: self.layouts.switch(name))
        self.toolbar.addActions(group.actions())
        self.station_bar = StationBar(self.station)
        self.toolbar.addWidget(self.station_bar)
        self.banner, self._banner_bar = Banner(self.station, self.go_to), self._toolbar("Banner")
        self.alerts = Alerts(self)
        self.banner.alarmed.connect(lambda *said: self.alerts.raise_for(*said))
        self._banner_bar.addWidget(self.banner)

        self.status, self.task_bar = readout(), TaskBar(pausable=False)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.task_bar)
        self.vitals = Vitals()
        self.statusBar().addPermanentWidget(self.vitals)
        self.statusBar().setFixedHeight(self.task_bar.sizeHint().height() + 4)

    def _make_menus(self) -> None:
        self.menuBar().addMenu("&File").addAction("&Quit", QKeySequence("Ctrl+Q"), self.close)
        view = self.menuBar().addMenu("&View")
        view.addActions(list(self.layout_actions.values()))
        self.reset_layout = view.addAction("&Reset this layout", self.layouts.reset)
        view.addAction("&Full screen", QKeySequence("F11"), self.layouts.toggle_full_screen)
        view.addSeparator()
        for dock in self.docks.values():
            view.addAction(dock.toggleViewAction())
            dock.toggleViewAction().triggered.connect(lambda _=False, dock=dock: dock.raise_())
        help_menu = self.menuBar().addMenu("&Help")
        self.shortcuts = help_menu.addAction(
            "&Keyboard shortcuts",
            QKeySequence("F1"),
            lambda: ShortcutsDialog(self._jobs, self).show(),
        )

    def _follow_focus(self) -> None:
        self._driving_keys.refresh()
        for controller in self.panels.controllers:
            controller.window_focused(self.isActiveWindow())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange:
            self._follow_focus()
        elif event.type() is QEvent.Type.PaletteChange:
            QTimer.singleShot(0, self, lambda: follow_theme(self))
        super().changeEvent(event)

    def _refresh(self) -> None:
        self.station_bar.refresh()
        self.vitals.display(self.station.current)
        self._follow_focus()
        self._banner_bar.setVisible(self.banner.refresh())
        self.task_bar.follow(next((task for task in self.station.tasks.active if task.title), None))
        steering = [
            f"{loop.job.title} is running on {loop.connection.name}." for loop in self.station.loops
        ]
        if self.station.under_command:
            steering.append("Space or Esc stops every motor.")
        self.status.setText(" ".join(steering))
