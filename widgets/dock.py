"""Panels, and the dock that makes a hidden one cost nothing."""

import contextlib
import importlib
import sys
import threading
import time
from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QDockWidget, QLabel, QWidget

_PAUSE_MS = 10


class Panel(QWidget):
    """It is handed its controller, calls it, and shows its newest state when asked."""

    wants_panel = Signal(str)
    """Asks the window to show the panel with that title."""
    hands_over = Signal(object)
    """Offers a `Target` to the job that follows targets."""
    sends_recording = Signal(str, object)
    """Hands a recording's path to the job whose layout has that name."""

    def offer_recordings_to(self, job: str, icon: str) -> None:
        """Called once for each job that takes recordings, with its layout's name and icon."""

    def refresh(self) -> None:
        """Called often while the panel is in view, so it returns quickly if nothing is new."""


def _load(module: str) -> None:
    with contextlib.suppress(Exception):  # building the panel meets it again, and reports it
        importlib.import_module(module)


class Dock(QDockWidget):
    """Builds its panel when it first comes into view, and refreshes it only while it is."""

    _paused_until_s = 0.0

    def __init__(
        self, title: str, build: Callable[[], Panel], module: str, parent: QWidget
    ) -> None:
        super().__init__(title, parent)
        self.setObjectName(title)
        self.panel: Panel | None = None
        self._build = build
        self._built: Panel | None = None
        self._module, self._loader = module, threading.Thread(target=_load, args=(module,))
        self._is_in_view = False
        self.visibilityChanged.connect(self._follow_visibility)

    def load(self) -> None:
        """Import the panel now, and not behind the window when it first comes into view."""
        _load(self._module)

    def _follow_visibility(self, visible: bool) -> None:
        self._is_in_view = visible
        if visible:  # not at once, since it can be so for a moment while tabs are arranged
            self._pause()

    def refresh(self) -> None:
        if not self._is_in_view:
            return
        if self.panel:
            self.panel.refresh()
        elif time.monotonic() >= Dock._paused_until_s and not self._loader.is_alive():
            self._take_a_step()
            self._pause()

    def _take_a_step(self) -> None:
        if self._built:
            if waiting := self.widget():
                waiting.deleteLater()
            self.panel = self._built
            self.setWidget(self.panel)
            self.panel.refresh()
        elif self._loader.ident or self._module in sys.modules:
            self._built = self._build()
            self._built.setParent(self)
        else:
            self.setWidget(QLabel("Loading…", alignment=Qt.AlignmentFlag.AlignCenter))
            self._loader.start()

    def _pause(self) -> None:
        """Between any two steps of any docks, the window gets a turn to paint and to take input."""
        Dock._paused_until_s = time.monotonic() + _PAUSE_MS / 1000
        QTimer.singleShot(_PAUSE_MS + 1, self, self.refresh)


class Latest:
    """Tells a panel whether the immutable things that it shows are other than last time."""

    def __init__(self) -> None:
        self._seen: tuple[object, ...] | None = None

    def changed(self, *things: object) -> bool:
        seen, self._seen = self._seen, things
        return seen is None or any(a is not b for a, b in zip(seen, things, strict=True))
