"""Panels, and the dock that makes a hidden one cost nothing."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDockWidget, QWidget

REFRESH_MS = 33


class Panel(QWidget):
    """It is handed its controllers, calls them, and shows their newest state when asked."""

    def refresh(self) -> None:
        """Called often while the panel is in view, so it returns quickly if nothing is new."""


class Dock(QDockWidget):
    """Builds its panel when it first comes into view, and refreshes it only while it is."""

    def __init__(self, title: str, build: Callable[[], Panel], parent: QWidget) -> None:
        super().__init__(title, parent)
        self.setObjectName(title)
        self.panel: Panel | None = None
        self._build = build
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self.visibilityChanged.connect(self._follow_visibility)

    def _follow_visibility(self, visible: bool) -> None:
        if not visible:
            self._timer.stop()
            return
        self._timer.start()
        # A dock can be visible for a moment while tabs are arranged.
        QTimer.singleShot(0, self, self._refresh)

    def _refresh(self) -> None:
        if not self._timer.isActive():
            return
        if self.panel is None:
            self.panel = self._build()
            self.setWidget(self.panel)
        self.panel.refresh()


class Latest:
    """Tells a panel whether the immutable things that it shows are other than last time."""

    def __init__(self) -> None:
        self._seen: tuple[object, ...] | None = None

    def changed(self, *things: object) -> bool:
        seen, self._seen = self._seen, things
        return seen is None or any(a is not b for a, b in zip(seen, things, strict=True))
