"""The main window: its docks, toolbar and status bar."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar, QWidget

from lobula.app.alerts import Alerts
from lobula.app.driving_keys import DrivingKeys
from lobula.app.jobs.declaration import JobDeclaration
from lobula.app.layouts import Layouts
from lobula.app.memory import collect_garbage
from lobula.app.menus import Menus
from lobula.app.navigation import Navigation
from lobula.app.panels import PanelFactory
from lobula.app.quitting import QuitQuestion
from lobula.app.recent_work import RecentWork
from lobula.app.refresh_timer import RefreshTimer
from lobula.app.start_page import START, StartPage
from lobula.app.station_bar import Banner, StationBar, Vitals
from lobula.app.stop_keys import StopKeys
from lobula.controllers.station import Station
from lobula.controllers.workspace.places import Place
from lobula.widgets.dock import Dock
from lobula.widgets.views.controls import boxed, readout, row
from lobula.widgets.views.task_bar import TaskBar
from lobula.widgets.views.theme import BLUE, follow_theme, icon, use_theme


class MainWindow(QMainWindow):
    """It knows the jobs by their declarations alone."""

    def __init__(self, station: Station, jobs: Sequence[JobDeclaration]) -> None:
        super().__init__(animated=False, dockNestingEnabled=True)
        self.setWindowTitle("Lobula")
        self.setWindowIcon(icon("bee", BLUE))
        self.station = station
        path = station.workspace.folder / Place.WINDOW
        self.settings = QSettings(str(path), QSettings.Format.IniFormat, self)
        if theme := self.settings.value("theme"):
            use_theme(str(theme))
        self.recent = RecentWork(self.settings, [job.layout.name for job in jobs])
        self.panels = PanelFactory(
            station,
            jobs,
            lambda title: self.navigation.go_to(title),
            lambda name, errand, panel: self.navigation.enter(name, errand, panel),
        )
        self._may_close = False
        self.quit_question: QuitQuestion | None = None
        self.movable_docks = [
            Dock(title, partial(self.panels.panel, title), module, self)
            for title, module in self.panels.modules.items()
        ]
        self.docks = {dock.objectName(): dock for dock in (*self.movable_docks, self._start(jobs))}
        layouts = [START, *(job.layout for job in jobs)]
        self.layouts = Layouts(self, self.docks, layouts, self.settings)
        self.navigation = Navigation(jobs, self.layouts, self.docks, self.panels, self.recent)
        for title in self.layouts.layout.titles:
            self.docks[title].load()
        self._driving_keys = DrivingKeys(station, self, lambda: self.layouts.layout.drives)
        self._stop_keys = StopKeys(station, self, self._driving_keys.take)
        self._make_toolbar()
        self._make_bars(jobs)

        geometry = self.settings.value("geometry")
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

    def createPopupMenu(self) -> QMenu:
        """Without Qt's entries for toolbars, which could hide the emergency stop."""
        menu = QMenu(self)
        menu.addActions([dock.toggleViewAction() for dock in self.movable_docks])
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
        self.recent.save()
        self.settings.setValue("geometry", self.saveGeometry())
        self.settings.sync()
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

    def _start(self, jobs: Sequence[JobDeclaration]) -> Dock:
        dock = Dock(
            START.name, lambda: StartPage(jobs, self.navigation, self.recent), __name__, self
        )
        dock.setFeatures(Dock.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        return dock

    def _make_toolbar(self) -> None:
        self.toolbar, group = QToolBar("Tasks", self, movable=False), QActionGroup(self)
        self.toolbar.setObjectName("Tasks")
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.addToolBar(self.toolbar)
        self.layout_actions: dict[str, QAction] = {}
        for number, (name, layout) in enumerate(self.layouts.by_name.items()):
            action = self.layout_actions[name] = group.addAction(icon(layout.icon), name)
            action.setCheckable(True)
            action.setShortcut(QKeySequence(f"Ctrl+{number}"))
            action.setToolTip(f"{layout.tip} (Ctrl+{number})")
            action.triggered.connect(lambda _=False, name=name: self.navigation.enter(name))
        self.toolbar.addActions(group.actions())
        self.station_bar = StationBar(self.station)
        self.toolbar.addWidget(self.station_bar)

    def _make_bars(self, jobs: Sequence[JobDeclaration]) -> None:
        self.menus, self.banner = Menus(self, jobs), Banner(self.station, self.navigation.go_to)
        self.alerts = Alerts(self)
        self.banner.alarmed.connect(lambda *said: self.alerts.raise_for(*said))
        # Beside the menus, the banner has room that is always there, so it moves nothing.
        (top := row(self.menus, self.banner)).setStretch(1, 1)
        top.setAlignment(self.menus, Qt.AlignmentFlag.AlignVCenter)
        self.setMenuWidget(boxed(top))

        self.status, self.task_bar, self.vitals = readout(), TaskBar(pausable=False), Vitals()
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.vitals)
        self.statusBar().addPermanentWidget(self.task_bar)
        self.statusBar().setFixedHeight(self.task_bar.sizeHint().height() + 4)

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
        self.navigation.refresh()
        self.layout_actions[self.layouts.current].setChecked(True)
        self.menus.refresh()
        self.banner.refresh()
        own = self.navigation.controller.task if self.navigation.controller else None
        self.task_bar.follow(own or next((t for t in self.station.tasks.active if t.title), None))
        steering = [
            f"{loop.job.title} is running on {loop.connection.name}." for loop in self.station.loops
        ]
        if self.station.under_command:
            steering.append("Space or Esc stops every motor.")
        self.status.setText(" ".join(steering))
