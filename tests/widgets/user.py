"""Works the real window with clicks and keys."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from tests.support import PATIENCE_S


class User:
    Key = Qt.Key

    def __init__(self, qtbot, window):
        self.bot, self.window, self.station = qtbot, window, window.station
        self.controller = window.panels.controller
        self.evolution = self.controller("Evolution")

    def until(self, condition):
        self.bot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_S * 1000)

    def panel(self, title):
        self.window.navigation.reveal(title)
        self.until(
            lambda: self.window.docks[title].panel and self.window.docks[title].panel.isVisible()
        )
        return self.window.docks[title].panel

    def click(self, widget, at=None):
        self.until(lambda: widget.isVisible() and widget.isEnabled())
        self.bot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=at or QPoint())

    def click_box(self, box):
        self.click(box, QPoint(8, box.height() // 2))

    def click_row(self, table, row, tick=False):
        self.until(lambda: table.model().rowCount() > row)
        cell = table.visualRect(table.model().index(row, 0 if tick else 1))
        self.click(table.viewport(), QPoint(cell.left() + 10, cell.center().y()))

    def enter(self, name):
        self.click(self.window.toolbar.widgetForAction(self.window.layout_actions[name]))
        self.until(lambda: self.window.navigation.controller or name == "Start")

    def pick(self, button, *path):
        """Choose from a button's menu: an action, or the start of each text on the way to one."""
        self.until(button.isEnabled)
        (menu := button.menu()).popup(button.mapToGlobal(QPoint()))
        for step in path:
            action = step
            if isinstance(step, str):
                (action,) = (each for each in menu.actions() if each.text().startswith(step))
            submenu = action.menu()
            self.click(menu, menu.actionGeometry(action).center())
            menu = submenu

    def choose(self, box, text):
        """From a drop-down list, by the arrow keys."""
        self.until(lambda: box.isVisible() and box.isEnabled() and box.findText(text) >= 0)
        box.setFocus()  # or the arrows would drive the robot
        steps = box.findText(text) - box.currentIndex()
        for _ in range(abs(steps)):
            self.bot.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)

    def drag(self, widget, start, end):
        self.bot.mousePress(widget, Qt.MouseButton.LeftButton, pos=start)
        self.bot.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=end)

    def click_tab(self, tabs, place):
        self.click(tabs.tabBar(), tabs.tabBar().tabRect(place).center())

    def type_in(self, field, text, enter=False):
        field.setFocus()
        self.bot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self.bot.keyClicks(field, text)
        if enter:
            self.bot.keyClick(field, Qt.Key.Key_Return)

    def answer_dialog(self, path):
        (dialog,) = (each for each in self.window.findChildren(QFileDialog) if each.isVisible())
        assert not dialog.isModal()
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        self.until(field.hasFocus)
        field.setCompleter(None)  # its pop-up would take the keys
        self.type_in(field, str(path), enter=True)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def connect(self, address):
        self.type_in(self.panel("Connection").address, str(address), enter=True)
        self.until(lambda: self.station.current.snapshot or self.station.current.error)
        return self.station.current

    def evolve(self, generations=3, recipe="paper"):
        setup = self.panel("Evolution").setup
        self.until(setup.isVisible)
        if not setup.options.isChecked():
            self.click(setup.options)
        setup.recipe.setCurrentText(recipe)
        self.type_in(setup.generations, str(generations))
        self.click(setup.evolve)

    def evolve_to_the_end(self, **choices):
        self.evolve(**choices)
        self.until(lambda: not self.evolution.busy)

    def wait_readings(self, count=3):
        seen = self.station.current.snapshot.number
        self.until(lambda: self.station.current.snapshot.number >= seen + count)

    @property
    def activity(self):
        pilot = self.evolution.state.pilot
        return pilot and pilot.activity

    @property
    def command(self):
        return self.station.current.snapshot.reading.command


def cell(table, row, column):
    return table.model().index(row, column).data() or ""
