"""The main window: its docks, toolbar, menus and status bar."""

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar

from app.alerts import Alerts
from app.layouts import LAYOUTS, Layouts
from app.panels import Panels
from app.pulse import Pulse
from app.quitting import QuitQuestion
from app.shortcuts import ShortcutsDialog
from app.station_bar import Banner, StationBar, Vitals
from app.stop_keys import StopKeys
from controllers.journal import Journal
from controllers.station import Station
from widgets.dock import Dock
from widgets.views.controls import readout
from widgets.views.task_bar import TaskBar
from widgets.views.theme import BLUE, follow_theme, icon


class MainWindow(QMainWindow):
    def __init__(self, station: Station, journal: Journal) -> None:
        super().__init__(animated=False, dockNestingEnabled=True)
        self.setWindowTitle("Lobula")
        self.setWindowIcon(icon("bee", BLUE))
        self.station = station
        self.panels = panels = Panels(station, journal, self.go_to)
        self.evolution, self.devices = panels.evolution, panels.devices
        self.surveillance = panels.surveillance
        self._may_close = False
        self.quit_question: QuitQuestion | None = None
        self.docks = {title: Dock(title, *entry, self) for title, entry in panels.by_title.items()}
        path = station.workspace.folder / "window.ini"
        self._settings = QSettings(str(path), QSettings.Format.IniFormat, self)
        self.layouts = Layouts(self, self.docks, self._settings)
        self._stop_keys = StopKeys(station, self)
        self._make_bars()
        self._make_menus()

        geometry = self._settings.value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableSize() - QSize(4, 32)  # less a frame and title bar
            self.resize(room.boundedTo(QSize(1366, 768)))
        self.layouts.restore()
        self.pulse = Pulse(station, self)
        for refresh in (self._refresh, *(dock.refresh for dock in self.docks.values())):
            self.pulse.timeout.connect(refresh)
        self.pulse.start()
        self._refresh()

    def start(self) -> None:
        """Begin the background work of a first screen. Call it once the window is up."""
        if not self.station.connections:
            self.station.connect_simulated("khepera")
        self.evolution.prepare()
        self.surveillance.resume()

    def go_to(self, title: str) -> None:
        """Show a panel. If it has no place in this layout, change to the one that it is for."""
        if self.docks[title].isHidden() and title not in LAYOUTS[self.layouts.current].titles:
            home = next(name for name, layout in LAYOUTS.items() if title in layout.titles)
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
        if self.pulse.isActive():
            self.surveillance.note_watched()
        self.station.disconnect_all()
        self.devices.gamepad.close()
        self.pulse.stop()
        self.layouts.save()
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.sync()
        super().closeEvent(event)

    def _losses_on_quitting(self) -> list[str]:
        tasks = (task for task in self.station.tasks.active if task.title and not task.is_setup)
        losses = [f"{task.title} has not finished." for task in tasks]
        posts = (post for post in self.surveillance.posts if post.running)
        losses += [f"{post.connection.name} will no longer be watched." for post in posts]
        if self.surveillance.logbook.unsaved and self.surveillance.logbook.error:
            losses.append(self.surveillance.logbook.error)
        if self.panels.walkway and self.panels.walkway.saver.error:
            losses.append(f"Some labels cannot be saved. {self.panels.walkway.saver.error}")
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
        for number, (name, layout) in enumerate(LAYOUTS.items(), 1):
            action = self.layout_actions[name] = group.addAction(icon(layout.icon), name)
            action.setCheckable(True)
            action.setChecked(name == self.layouts.current)
            action.setShortcut(QKeySequence(f"Ctrl+{number}"))
            action.setToolTip(f"{layout.tip} (Ctrl+{number})")
            action.triggered.connect(lambda _=False, name=name: self.layouts.switch(name))
        self.toolbar.addActions(group.actions())
        self.station_bar = StationBar(self.station)
        self.toolbar.addWidget(self.station_bar)
        self.banner, self._banner_bar = (
            Banner(self.station, lambda: self.go_to("Alarms")),
            self._toolbar("Banner"),
        )
        self.alerts = Alerts(self)
        self.banner.alarmed.connect(
            lambda message: self.alerts.raise_for(message, self.surveillance.logbook.settings.sound)
        )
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
        view.addSeparator()
        for dock in self.docks.values():
            view.addAction(dock.toggleViewAction())
            dock.toggleViewAction().triggered.connect(lambda _=False, dock=dock: dock.raise_())
        help_menu = self.menuBar().addMenu("&Help")
        self.shortcuts = help_menu.addAction(
            "&Keyboard shortcuts", QKeySequence("F1"), lambda: ShortcutsDialog(self).show()
        )

    def _follow_focus(self) -> None:
        self.devices.gamepad.window_has_focus = self.isActiveWindow()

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
        hint = ["Space or Esc stops every motor."] * self.station.under_command
        self.status.setText(" ".join(steering + hint))
