"""The question that comes before quitting would end work under way."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


class QuitQuestion(QMessageBox):
    """Not modal, so that the emergency stop stays in reach."""

    def __init__(self, losses: list[str], quit_now: Callable[[], object], parent: QWidget) -> None:
        super().__init__(QMessageBox.Icon.Warning, "Quit Lobula?", "Quit Lobula?", parent=parent)
        self.setWindowModality(Qt.WindowModality.NonModal)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText("\n\n".join([*losses, "Do you want to quit all the same?"]))
        self.stay = self.addButton("Keep working", QMessageBox.ButtonRole.RejectRole)
        self.leave = self.addButton("Quit", QMessageBox.ButtonRole.DestructiveRole)
        self.setDefaultButton(self.stay)
        self.leave.clicked.connect(quit_now)
