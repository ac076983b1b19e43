"""The name of a recipe or a room that is being edited, with Open, Undo and Save."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from lobula.controllers.evolution.controller.drafts import DraftEditor
from lobula.widgets.views.controls import button, choose_path, menu_button, readout, row


def undo_by_key(panel: QWidget, undo: Callable[[], None]) -> None:
    """Only while the focus is in that panel, since the panels beside it have an undo too."""
    shortcut = QShortcut(QKeySequence.StandardKey.Undo, panel, undo)
    shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)


class DraftBar(QWidget):
    """A panel adds what it can start from to `menu`."""

    def __init__(self, editor: DraftEditor, panel: QWidget) -> None:
        super().__init__()
        self._editor, self._kinds = editor, f"{editor.noun.capitalize()}s (*.toml)"
        self.name = readout(bold=True)
        self.open, self.menu = menu_button("Open", "folder-open", f"Choose a {editor.noun}")
        self.menu.addAction("A file…", self._pick_file)
        self.undo = button("Undo", "undo", "Go back one change (Ctrl+Z)", editor.undo)
        undo_by_key(panel, editor.undo)
        self.save = button("Save", "content-save", "Save it, and use it for Evolve", self._save)
        self.save_as = button("Save as…", "content-save-plus", "Save a new file", self._pick_new)
        self.setLayout(layout := row(self.name, self.open, self.undo, self.save, self.save_as))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setStretch(0, 1)

    def display(self, can_be_saved: bool) -> None:
        draft = self._editor.state.draft
        self.name.setText(f"{draft.name}{' (not saved)' * draft.is_changed}" if draft else "")
        self.undo.setEnabled(len(self._editor.state.undo_stack) > 1)
        for control in (self.save, self.save_as):
            control.setEnabled(can_be_saved)

    def _pick_file(self) -> None:
        choose_path(self, f"Open a {self._editor.noun}", self._editor.open, self._kinds)

    def _save(self) -> None:
        if (draft := self._editor.state.draft) and draft.path:
            self._editor.save(draft.path)
        else:
            self._pick_new()

    def _pick_new(self) -> None:
        noun = self._editor.noun
        choose_path(self, f"Save the {noun}", self._editor.save, self._kinds, f"my-{noun}.toml")
