"""Colours and icons. The accents are Okabe and Ito's, which colour-blind users can tell apart."""

import qtawesome
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

BLUE = QColor("#2b8fd0")  # between their two blues, to show on light and dark alike
ORANGE = QColor("#e69f00")
GREEN = QColor("#009e73")
RED = QColor("#d55e00")
PURPLE = QColor("#cc79a7")
YELLOW = QColor("#c2b500")
SERIES = (GREEN, PURPLE, RED, YELLOW)

THEMES = {"As the system": None, "Light": QColor("#efefef"), "Dark": QColor("#353535")}
"""Each one's background, from which Qt works out the other colours."""

# Every icon holds these two, and paints with them as they are then.
_ICON_INK, _ICON_FAINT = QColor(), QColor()


def ink(opacity: float = 1.0) -> QColor:
    """The theme's text colour."""
    return faded(QGuiApplication.palette().color(QPalette.ColorRole.Text), opacity)


def paper() -> QColor:
    """The theme's background for plots and pictures."""
    return QGuiApplication.palette().color(QPalette.ColorRole.Base)


def faded(colour: QColor, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def rgba(colour: QColor) -> tuple[int, int, int, int]:
    return colour.red(), colour.green(), colour.blue(), colour.alpha()


def icon(name: str, colour: QColor | str | None = None) -> QIcon:
    """A Material Design icon. With no colour it follows the theme."""
    _retint_icons()
    on, off = colour or BLUE, colour or _ICON_INK  # a dark theme hardly shades a checked button
    result: QIcon = qtawesome.icon(
        f"mdi6.{name}",
        color=off,
        color_on=on,
        color_off_active=off,
        color_off_selected=off,
        color_disabled=_ICON_FAINT,
    )
    return result


def use_theme(name: str) -> None:
    palette = QPalette()
    if background := THEMES.get(name):
        palette, roles = QPalette(background), QPalette.ColorRole
        palette.setColor(roles.Highlight, BLUE)
        palette.setColor(roles.Link, BLUE)
        palette.setColor(roles.PlaceholderText, faded(palette.text().color(), 0.5))
        for role in (roles.Text, roles.ButtonText, roles.WindowText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8c8c8c"))
        if background.lightnessF() < 0.5:
            palette.setColor(roles.Base, background.darker(140))
    QApplication.setPalette(palette)


def follow_theme(window: QWidget) -> None:
    """After the palette has changed. Icons and style sheets would keep the old one's colours."""
    _retint_icons()
    for widget in window.findChildren(QWidget):
        if sheet := widget.styleSheet():
            widget.setStyleSheet(sheet)
        widget.update()  # it may have been painted since the change, with the old icons


def _retint_icons() -> None:
    _ICON_INK.setRgba(ink().rgba())
    _ICON_FAINT.setRgba(ink(0.3).rgba())
