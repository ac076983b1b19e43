"""The Log panel."""

from PySide6.QtWidgets import QPlainTextEdit

from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.journal import LINES_KEPT
from lobula.widgets.dock import Panel
from lobula.widgets.views.controls import column, plain_tip


class LogPanel(Panel):
    """The newest lines of the station's journal."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        self._journal, self._count = controller.station.journal, 0
        self.text = QPlainTextEdit(readOnly=True, maximumBlockCount=LINES_KEPT)
        self.text.setPlaceholderText("Connections, stops and errors are listed here.")
        self.text.setToolTip(plain_tip(f"Also kept in {self._journal.path}"))
        self.setLayout(column(self.text))

    def refresh(self) -> None:
        lines, self._count = self._journal.lines_after(self._count)
        if lines:
            self.text.appendPlainText("\n".join(lines))
