"""The buttons that make things happen in a simulator."""

from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from lobula.controllers.devices.connection import Connection
from lobula.widgets.views.controls import STRETCH, label, row, tipped


class Cues(QWidget):
    """It takes no room for a device that has none."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self.buttons: dict[str, QPushButton] = {}
        self._connection: Connection | None = None
        self._row = row(label("Simulate"), STRETCH)
        self._row.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._row)

    def follow(self, connection: Connection | None) -> None:
        self._connection = connection
        names = connection.offered.cues if connection and connection.offered else ()
        if names != tuple(self.buttons):
            for old in self.buttons.values():
                old.deleteLater()
            self.buttons = {
                name: tipped(QPushButton(name), "Only in the simulator") for name in names
            }
            for name, new in self.buttons.items():
                new.setMinimumWidth(40)
                new.clicked.connect(partial(self._cue, name))
                self._row.insertWidget(self._row.count() - 1, new)
        self.setVisible(bool(names))

    def _cue(self, name: str) -> None:
        if self._connection:
            self._connection.cues.append(name)
