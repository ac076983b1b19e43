"""One arrangement of the docks for each task, remembered between starts."""

import itertools

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QMainWindow

from lobula.app.jobs.declaration import Layout
from lobula.widgets.dock import Dock


class Layouts:
    """Arranges a window's docks."""

    def __init__(
        self,
        window: QMainWindow,
        docks: dict[str, Dock],
        layouts: list[Layout],
        settings: QSettings,
    ) -> None:
        self._window, self._docks, self._settings = window, docks, settings
        self._is_full_screen = False
        self.by_name = {layout.name: layout for layout in layouts}
        last = str(settings.value("layout"))
        self.current = last if last in self.by_name else layouts[0].name

    @property
    def layout(self) -> Layout:
        return self.by_name[self.current]

    def toggle_full_screen(self) -> None:
        """The main panel fills the screen, below the banner and the emergency stop."""
        if self._leave_full_screen():
            return
        self.save()
        for title, dock in self._docks.items():
            dock.setVisible(title == self.layout.main_title)
        self._window.setWindowState(self._window.windowState() | Qt.WindowState.WindowFullScreen)
        self._is_full_screen = True

    def _leave_full_screen(self) -> bool:
        was_full_screen, self._is_full_screen = self._is_full_screen, False
        if was_full_screen:
            self._window.setWindowState(
                self._window.windowState() & ~Qt.WindowState.WindowFullScreen
            )
            self.restore()
        return was_full_screen

    def switch(self, name: str) -> None:
        self.save()
        self.current = name
        self.restore()

    def save(self) -> None:
        self._leave_full_screen()
        self._settings.setValue("layout", self.current)
        self._settings.setValue(
            f"layouts/{self.current}", self._window.saveState(self.layout.revision)
        )

    def restore(self) -> None:
        state = self._settings.value(f"layouts/{self.current}")
        for dock in self._docks.values():
            dock.hide()
        if not (
            isinstance(state, QByteArray) and self._window.restoreState(state, self.layout.revision)
        ):
            self.reset()
            return
        for dock in self._docks.values():  # one that the saved layout has never heard of
            if self._window.dockWidgetArea(dock) is Qt.DockWidgetArea.NoDockWidgetArea:
                self._window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
                dock.hide()

    def reset(self) -> None:
        window, layout = self._window, self.layout
        for dock in self._docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        tops = [self._docks[cells[0][0]] for cells in layout.columns]
        for top in tops:
            window.addDockWidget(
                Qt.DockWidgetArea.LeftDockWidgetArea, top, Qt.Orientation.Horizontal
            )
            top.show()
        for cells in layout.columns:
            fronts = [self._docks[tabs[0]] for tabs in cells]
            for above, below in itertools.pairwise(fronts):
                window.splitDockWidget(above, below, Qt.Orientation.Vertical)
                below.show()
            for front, tabs in zip(fronts, cells, strict=True):
                for name in tabs[1:]:
                    window.tabifyDockWidget(front, self._docks[name])
                    self._docks[name].show()
                front.raise_()
        for dock in self._docks.values():
            if window.dockWidgetArea(dock) is Qt.DockWidgetArea.NoDockWidgetArea:
                window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
                dock.hide()

        widths = [window.width() * share // 100 for share in layout.columns.values()]
        window.resizeDocks(tops, widths, Qt.Orientation.Horizontal)
        heights = [window.height() * share // 100 for share in layout.heights.values()]
        cells_shown = [self._docks[name] for name in layout.heights]
        window.resizeDocks(cells_shown, heights, Qt.Orientation.Vertical)
