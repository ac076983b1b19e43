"""What the parts of the Label tab share: their keys, and the way to the photo on the screen."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.widgets.views.controls import button
from lobula.widgets.walkway.canvas import MaskCanvas

Result = TypeVar("Result")


class LabelActions(QObject):
    """Keys act while the focus is in the tab. Nothing but the canvas takes the focus."""

    acted = Signal()

    def __init__(self, tab: QWidget, controller: WalkwayController, canvas: MaskCanvas) -> None:
        super().__init__(tab)
        self.controller, self.canvas, self._tab = controller, canvas, tab

    def key(self, keys: str, action: Callable[[], object]) -> None:
        shortcut = QShortcut(self._tab)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.setKeys([QKeySequence(each) for each in keys.split()])
        shortcut.activated.connect(action)

    def button(
        self, text: str, icon: str, tip: str, keys: str, action: Callable[[], object]
    ) -> QPushButton:
        def act() -> None:
            self.canvas.setFocus()
            action()

        control = button(text, icon, f"{tip} ({keys.split()[0]})", act)
        control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.key(keys, action)
        return control

    def edit(self, change: Callable[[MaskEditor], Result]) -> Result | None:
        """Only on the photo that is on the screen."""
        labeller, result = self.controller.state.labeller, None
        self.controller.update(notice=None)
        if labeller:
            with labeller.lock:
                if (editor := labeller.editor) and editor is self.canvas.editor:
                    result = change(editor)
        self.acted.emit()
        return result

    def move(self, move: Callable[[Labeller], object]) -> None:
        if labeller := self.controller.state.labeller:
            self.controller.update(notice=None)
            move(labeller)
            self.canvas.setFocus()
            self.acted.emit()
