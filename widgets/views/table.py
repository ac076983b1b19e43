"""A table whose cells are worked out only as they come into view."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_DISPLAY, _CHECK = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.CheckStateRole
_PICTURE = Qt.ItemDataRole.DecorationRole

Cell = str | tuple[str, bool] | QPixmap
"""Text, text with a tick box, or a picture."""


class _Model(QAbstractTableModel):
    ticked = Signal(int, bool)

    def __init__(self, headings: dict[str, str], parent: QTableView) -> None:
        super().__init__(parent)
        self._headings = list(headings.items())
        self.rows = 0
        self.cells: Callable[[int], Sequence[Cell]] = lambda _: ()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.rows

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation is not Qt.Orientation.Horizontal:
            return None
        heading, tip = self._headings[section]
        if role == _DISPLAY:
            return heading
        return tip if role == Qt.ItemDataRole.ToolTipRole else None

    def data(self, index: _Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _CHECK, _PICTURE):
            return None
        cell = self.cells(index.row())[index.column()]
        if isinstance(cell, QPixmap):
            return QIcon(cell) if role == _PICTURE else None
        if role == _PICTURE:
            return None
        if isinstance(cell, str):
            return cell if role == _DISPLAY else None
        if role == _DISPLAY:
            return cell[0]
        return Qt.CheckState.Checked if cell[1] else Qt.CheckState.Unchecked

    def flags(self, index: _Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: _Index, value: Any, role: int = _CHECK) -> bool:
        self.ticked.emit(index.row(), Qt.CheckState(value) is Qt.CheckState.Checked)
        return True


class Table(QTableView):
    """Read-only rows, of which the user can select one."""

    chosen = Signal(int)
    """The user went to this row."""
    ticked = Signal(int, bool)

    def __init__(
        self, headings: dict[str, str], widths: Sequence[str], picture_size: QSize | None = None
    ) -> None:
        """Each heading maps to its tooltip. Each column is as wide as its sample in `widths`."""
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self._model = _Model(headings, self)
        self._model.ticked.connect(self.ticked)
        self._filling = False
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_px = self.fontMetrics().height()
        if picture_size:
            self.setIconSize(picture_size)
            row_px = max(picture_size.height(), 2 * row_px)
        self.verticalHeader().setDefaultSectionSize(row_px + 6)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        for place, sample in enumerate(widths):
            header.resizeSection(place, self.fontMetrics().horizontalAdvance(sample) + 14)
        self.selectionModel().selectionChanged.connect(self._announce)

    @property
    def selected(self) -> int | None:
        rows = self.selectionModel().selectedRows()
        return rows[0].row() if rows else None

    def set_visible_rows(self, rows: int) -> None:
        rows_px = rows * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows_px + 4)

    def fill(self, rows: int, cells: Callable[[int], Sequence[Cell]], selected: int | None) -> None:
        self._filling = True
        resized = rows != self._model.rows
        if resized:
            self._model.beginResetModel()
        self._model.rows, self._model.cells = rows, cells
        if resized:
            self._model.endResetModel()
        if selected is None:
            self.clearSelection()
        elif selected != self.selected:
            self.selectRow(selected)
            self.updateGeometries()  # or a row that was just added is beyond the scroll bar's range
            self.scrollTo(self.currentIndex())
        self.viewport().update()
        self._filling = False

    def _announce(self) -> None:
        if not self._filling and self.selected is not None:
            self.chosen.emit(self.selected)
