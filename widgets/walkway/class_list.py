"""The classes beside the photo: choosing one, and editing them."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import (
    QColorDialog,
    QHeaderView,
    QInputDialog,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from lobula.controllers.walkway.controller.palette import ClassPalette
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.classes import ClassList, LabelClass
from lobula.widgets.views.controls import button, column, menu_button, plain_tip, plain_title, row
from lobula.widgets.views.theme import icon

KEYS = "1234567890"
KEY, NAME, WALKABLE = range(3)

_WALKABLE_TIP = "Walkable: training and following take it as ground that the robot may drive on"


class ClassListView(QWidget):
    """It never takes the focus, so the keys go on acting on the photo."""

    chosen = Signal(int)

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller, self._classes = controller, ClassList(())
        self._chosen: LabelClass | None = None
        self.rows = QTreeWidget()
        self.rows.setRootIsDecorated(False)
        self.rows.setHeaderLabels(["", "Class", ""])
        self.rows.setToolTip("Click a class or press its number. A double click renames it")
        self.rows.headerItem().setIcon(WALKABLE, icon("walk"))
        self.rows.headerItem().setToolTip(WALKABLE, _WALKABLE_TIP)
        header = self.rows.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.rows.itemClicked.connect(self._clicked)
        self.rows.itemDoubleClicked.connect(self._double_clicked)
        self.rows.itemChanged.connect(self._ticked)
        self.add = button("Add", "plus", "Add a class", self._add)
        self.edit, self._menu = menu_button("Edit", "pencil", "Change the chosen class")
        for control in (self.rows, self.add, self.edit):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(layout := column(self.rows, row(self.add, self.edit)))
        layout.setContentsMargins(0, 0, 0, 0)

    def display(self, palette: ClassPalette) -> None:
        classes, chosen = palette.classes, palette.chosen
        if classes is not self._classes:
            self._classes, self._chosen = classes, None
            self.rows.clear()
            self.rows.addTopLevelItems([_item(*each) for each in enumerate(classes)])
        if chosen != self._chosen and chosen.id in classes.ids:
            self._chosen = chosen
            if item := self.rows.topLevelItem(classes.ids.index(chosen.id)):
                self.rows.setCurrentItem(item)
            self._fill_menu(self._menu, chosen)

    def press(self, key: str) -> None:
        if (place := KEYS.index(key)) < len(self._classes.ids):
            self.chosen.emit(self._classes.ids[place])

    def _class_of(self, item: QTreeWidgetItem) -> LabelClass:
        return list(self._classes)[self.rows.indexOfTopLevelItem(item)]

    def _clicked(self, item: QTreeWidgetItem, part: int) -> None:
        self._chosen = None  # the click has moved the highlight
        if part != WALKABLE:
            self.chosen.emit(self._class_of(item).id)

    def _double_clicked(self, item: QTreeWidgetItem, part: int) -> None:
        if part != WALKABLE:
            self._rename(self._class_of(item))

    def _ticked(self, item: QTreeWidgetItem) -> None:
        is_ticked = item.checkState(WALKABLE) is Qt.CheckState.Checked
        self._controller.edit_class(self._class_of(item).id, walkable=is_ticked)

    def _fill_menu(self, menu: QMenu, chosen: LabelClass) -> None:
        menu.clear()
        menu.addAction(f"Rename {plain_title(chosen.name)}…", partial(self._rename, chosen))
        menu.addAction("Colour…", partial(self._recolour, chosen))
        menu.addAction("Remove", partial(self._controller.remove_class, chosen.id))
        menu.addSeparator()
        for each in self._classes.entries:
            if each.removed:
                bring_back = partial(self._controller.add_class, each.name)
                menu.addAction(f"Bring back {plain_title(each.name)}", bring_back)

    def _ask_name(self, title: str, name: str = "") -> QInputDialog:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(title)
        dialog.setLabelText("Name")
        dialog.setTextValue(name)
        dialog.show()
        return dialog

    def _add(self) -> None:
        self._ask_name("Add a class").textValueSelected.connect(self._controller.add_class)

    def _rename(self, old: LabelClass) -> None:
        dialog = self._ask_name("Rename a class", old.name)
        dialog.textValueSelected.connect(lambda name: self._controller.edit_class(old.id, name))

    def _recolour(self, old: LabelClass) -> None:
        dialog = QColorDialog(QColor(old.colour), self)
        # The system's dialog would keep the stop keys from us.
        dialog.setOption(QColorDialog.ColorDialogOption.DontUseNativeDialog)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(
            lambda colour: self._controller.edit_class(old.id, colour=colour.name())
        )
        dialog.show()


def _item(place: int, shown: LabelClass) -> QTreeWidgetItem:
    item, swatch = QTreeWidgetItem([KEYS[place : place + 1], shown.name]), QPixmap(14, 14)
    swatch.fill(QColor("white"))  # a rim, for a colour that is like the highlight's
    with QPainter(swatch) as painter:
        painter.fillRect(swatch.rect().adjusted(1, 1, -1, -1), QColor(shown.colour))
    (untinted := QIcon(swatch)).addPixmap(swatch, QIcon.Mode.Selected)
    item.setIcon(NAME, untinted)
    item.setToolTip(NAME, plain_tip(shown.name))
    item.setToolTip(WALKABLE, _WALKABLE_TIP)
    state = Qt.CheckState.Checked if shown.walkable else Qt.CheckState.Unchecked
    item.setCheckState(WALKABLE, state)
    return item
