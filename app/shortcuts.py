"""The list of keys under Help."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from lobula.app.jobs.declaration import JobDeclaration
from lobula.widgets.views.controls import column


def keys_of(jobs: Sequence[JobDeclaration]) -> dict[str, dict[str, str]]:
    """By where they apply."""
    anywhere = {
        "Space, Esc": "Emergency stop, while a motor is under command",
        "Esc, in a menu": "Close it, or stop everything if a real motor is under command",
        "Ctrl+0": "The start page",
        f"Ctrl+1 to Ctrl+{len(jobs)}": ", ".join(job.layout.name for job in jobs),
        "F11": "Fill the screen with the main panel, or go back",
        "F1": "The manual",
        "Ctrl+,": "Settings",
        "Ctrl+Q": "Quit",
    }
    return {"Anywhere": anywhere} | {
        place: keys for job in jobs for place, keys in job.keys.items()
    }


class ShortcutsDialog(QDialog):
    """Lists the window's keys, and each job's."""

    def __init__(self, jobs: Sequence[JobDeclaration], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        rows = []
        for place, keys in keys_of(jobs).items():
            rows.append(f"<tr><td colspan=2><h4>{place}</h4></td></tr>")
            rows += [
                f"<tr><td width=190>{html.escape(key)}</td><td>{does}</td></tr>"
                for key, does in keys.items()
            ]
        self.text = QTextBrowser()
        self.text.setHtml(f"<table cellpadding=3>{''.join(rows)}</table>")
        self.setLayout(column(self.text))
        self.resize(600, 560)
