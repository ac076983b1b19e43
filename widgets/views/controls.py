"""Small controls, made the same way in every panel."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from lobula.controllers.controller import Notice
from lobula.widgets.views.theme import BLUE, RED, icon

STRETCH = None

Widget = TypeVar("Widget", bound=QWidget)


def _fill(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...]) -> None:
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)


def row(*parts: QWidget | QLayout | None) -> QHBoxLayout:
    _fill(layout := QHBoxLayout(), parts)
    return layout


def column(*parts: QWidget | QLayout | None) -> QVBoxLayout:
    _fill(layout := QVBoxLayout(), parts)
    return layout


def boxed(layout: QLayout) -> QWidget:
    """A layout as a widget with no margin, for a splitter or a stack."""
    layout.setContentsMargins(0, 0, 0, 0)
    (widget := QWidget()).setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QVBoxLayout:
    """The layout with scroll bars, for when its dock is too small for it."""
    (content := QWidget()).setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    (outer := column(area)).setContentsMargins(0, 0, 0, 0)
    return outer


def label(text: str = "", *, wrap: bool = False, bold: bool = False) -> QLabel:
    """Its text is never read as HTML, since it may hold a user's file name."""
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if bold:
        (font := QFont()).setBold(True)
        result.setFont(font)
    return result


def heading(text: str) -> QLabel:
    result = label(text, bold=True)
    (font := result.font()).setPointSizeF(1.25 * font.pointSizeF())
    result.setFont(font)
    return result


def readout(*, bold: bool = False) -> QLabel:
    """A label for changing text, which takes the room there is and never widens its panel."""
    result = label(bold=bold)
    result.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return result


def plain_tip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>"


def plain_title(text: str) -> str:
    """For a button or a menu, which would take an ampersand or a tab for a shortcut."""
    return text.replace("&", "&&").replace("\t", " ")


def keep_room_for(widget: QWidget) -> None:
    """While it is hidden too, so that its coming and going moves nothing."""
    (policy := widget.sizePolicy()).setRetainSizeWhenHidden(True)
    widget.setSizePolicy(policy)


def tipped(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def button(text: str, icon_name: str, tip: str, action: Callable[[], object]) -> QPushButton:
    result = tipped(QPushButton(icon(icon_name), text), tip)
    result.setAccessibleName(text or tip)
    result.clicked.connect(lambda: action())
    return result


def toggle_button(text: str, icon_name: str, tip: str) -> QPushButton:
    (result := button(text, icon_name, tip, lambda: None)).setCheckable(True)
    return result


def menu_button(text: str, icon_name: str, tip: str) -> tuple[QPushButton, QMenu]:
    result = tipped(QPushButton(icon(icon_name), text), tip)
    result.setMenu(menu := QMenu(result))
    return result, menu


def check_box(text: str, tip: str, action: Callable[[bool], object]) -> QCheckBox:
    """The action follows the user's clicks, and not `setChecked`."""
    result = tipped(QCheckBox(text), tip)
    result.clicked.connect(lambda: action(result.isChecked()))
    return result


def relabel(target: QPushButton, text: str, icon_name: str) -> None:
    if target.text() != text:
        target.setText(text)
        target.setIcon(icon(icon_name))


class NoticeLabel(QLabel):
    """An error or a confirmation, in place."""

    def __init__(self, reserved_lines: int = 0) -> None:
        """Where it would push controls aside, reserve its room. A tooltip has any more text."""
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.hide()
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self._notice: Notice | None = None
        if reserved_lines:
            self.setFixedHeight(reserved_lines * self.fontMetrics().lineSpacing() + 4)
            keep_room_for(self)

    def display(self, notice: Notice | None) -> None:
        if notice == self._notice:
            return
        self._notice = notice
        self.setText(notice.text if notice else "")
        self.setToolTip(plain_tip(self.text()))
        self.setVisible(notice is not None)
        colour = RED if notice and notice.is_error else BLUE
        self.setStyleSheet(
            f"QLabel {{ border-left: 4px solid {colour.name()}; padding: 2px 4px;"
            f" background: rgba({colour.red()}, {colour.green()}, {colour.blue()}, 15%) }}"
        )

    def display_error(self, text: str) -> None:
        self.display(Notice(text, is_error=True) if text else None)


def choose_path(
    parent: QWidget,
    title: str,
    chosen: Callable[[Path], object],
    kinds: str | None = None,
    save_as: str | None = None,
    folder: Path | None = None,
) -> None:
    """Ask for a file of those kinds, or else a folder, without blocking the window.

    The dialog is Qt's own, because the system's would keep the stop keys from us.
    """
    dialog = QFileDialog(parent, title, str(folder or ""))
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if kinds is None:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    else:
        dialog.setNameFilters([kinds, "All files (*)"])
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    if save_as:
        dialog.setFileMode(QFileDialog.FileMode.AnyFile)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(save_as).suffix)
        dialog.selectFile(save_as)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()
