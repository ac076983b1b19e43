"""The Label tab's editor: tools, canvas, verdicts and filmstrip."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QPushButton, QSlider, QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.label import ACCEPTED
from lobula.widgets.dock import Latest
from lobula.widgets.views.controls import STRETCH, button, column, label, readout, row, tipped
from lobula.widgets.walkway.canvas import MaskCanvas, MaskTool
from lobula.widgets.walkway.filmstrip import Filmstrip

_TOOLS = {
    MaskTool.CLICK: (
        "cursor-default-click",
        "Left click adds walkway, and right click removes it",
        "C",
    ),
    MaskTool.BRUSH: ("brush", "Paint walkway. [ and ] change its size", "B"),
    MaskTool.ERASER: ("eraser", "Rub out walkway. [ and ] change its size", "E"),
    MaskTool.POLYGON: (
        "vector-polygon",
        "Click corners, then Enter. Begin with the right button to remove",
        "P",
    ),
}
_SORTS = {
    "left": ("arrow-left", "Left"),
    "straight": ("arrow-up", "Up"),
    "right": ("arrow-right", "Right"),
}
_EMPTY = "The mask is empty. If this photo shows no walkway, press N."


class LabelTab(QWidget):
    """Its keys act while the focus is in it. Nothing but the canvas takes the focus."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller = controller
        self._mask, self._done = Latest(), 0
        self._revision: object = None
        self.canvas, self.filmstrip = MaskCanvas(), Filmstrip()
        self.canvas.clicked.connect(lambda *click: self._edit(lambda editor: editor.click(*click)))
        self.canvas.painted.connect(
            lambda *stroke: self._edit(lambda editor: editor.paint(*stroke))
        )
        self.canvas.outlined.connect(lambda *shape: self._edit(lambda editor: editor.fill(*shape)))
        self.filmstrip.chosen.connect(
            lambda place: self._move(lambda labeller: labeller.go_to(place))
        )
        self.caption, self.saved = readout(), tipped(label(), "Every edit is saved as it happens")
        (status := row(self.caption, self.saved)).setStretch(0, 1)
        self.setLayout(
            layout := column(self._tools(), self.canvas, self._verdicts(), self.filmstrip, status)
        )
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setStretch(1, 1)
        self.setFocusProxy(self.canvas)
        self._key("[", partial(self._resize_brush, 1 / 1.3))
        self._key("]", partial(self._resize_brush, 1.3))
        self._key("Esc", self.canvas.drop_outline)

    def refresh(self) -> None:
        controller, labeller = self._controller, self._controller.state.labeller
        if labeller is None:
            return
        editor, name = labeller.editor, labeller.names[labeller.index]
        self.canvas.display(editor, labeller.problems.get(name, ""))
        self.filmstrip.display(labeller)
        if self._revision != (revision := (labeller, labeller.revision)):
            self._revision = revision
            self._done = sum(state in ACCEPTED for state, _ in labeller.states.values())
        parts = [f"{name}, {labeller.index + 1} of {len(labeller.names)}, {self._done} accepted."]
        if labeller.statuses.unread:
            parts.append(f"Photos still to be matched with labels: {labeller.statuses.unread}.")
        if labeller.problems:
            parts.append(f"Skipped as unreadable: {', '.join(list(labeller.problems)[:5])}.")
        self.caption.setText(" ".join([*parts, controller.state.features.status]))
        autosaver = controller.state.autosaver
        if autosaver.error or autosaver.refusals:
            self.saved.setText("Not saved")
        else:
            self.saved.setText("Saving…" if autosaver.unsaved else "Saved")
        self.undo.setEnabled(bool(editor and editor.history.past))
        self.redo.setEnabled(bool(editor and editor.history.future))
        self.carry.setEnabled(labeller.previous_mask is not None)
        if self._mask.changed(editor and editor.label, editor.mask if editor else None):
            chosen = editor.label.action if editor and editor.label else ""
            suggested = controller.suggested_action(editor.mask) if editor and not chosen else ""
            for action, control in self.sorts.items():
                control.setChecked(action == chosen)
                control.setText(action.capitalize() + ("?" if action == suggested else ""))
                control.setStyleSheet("font-weight: bold" if action in (chosen, suggested) else "")

    def _key(self, keys: str, action: Callable[[], object]) -> None:
        shortcut = QShortcut(self)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.setKeys([QKeySequence(each) for each in keys.split()])
        shortcut.activated.connect(action)

    def _button(
        self, text: str, icon: str, tip: str, keys: str, action: Callable[[], object]
    ) -> QPushButton:
        def act() -> None:
            self.canvas.setFocus()
            action()

        control = button(text, icon, f"{tip} ({keys.split()[0]})", act)
        control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._key(keys, action)
        return control

    def _tools(self) -> QHBoxLayout:
        self.tools, group = {}, QButtonGroup(self)
        for tool, (icon, tip, key) in _TOOLS.items():
            self.tools[tool] = control = self._button(
                tool.value, icon, tip, key, partial(self._use, tool)
            )
            control.setCheckable(True)
            group.addButton(control)
        self._use(MaskTool.CLICK)
        self.undo = self._button("", "undo", "Undo", "Ctrl+Z", partial(self._edit, MaskEditor.undo))
        self.redo = self._button(
            "", "redo", "Redo", "Ctrl+Y Ctrl+Shift+Z", partial(self._edit, MaskEditor.redo)
        )
        fit = self._button(
            "",
            "fit-to-screen",
            "Fit. The wheel zooms, and the middle button pans",
            "F",
            self.canvas.fit,
        )
        self.carry = self._button(
            "Carry over", "content-copy", "Use the last photo's mask", "V", self._carry
        )
        self.opacity = tipped(
            QSlider(Qt.Orientation.Horizontal), "How strongly the mask covers the photo"
        )
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(self.canvas.opacity * 100))
        self.opacity.setMaximumWidth(110)
        self.opacity.valueChanged.connect(self._set_opacity)
        return row(
            *self.tools.values(),
            self.undo,
            self.redo,
            fit,
            self.carry,
            STRETCH,
            label("Overlay"),
            self.opacity,
        )

    def _verdicts(self) -> QHBoxLayout:
        def mover(move: Callable[[Labeller], object]) -> Callable[[], None]:
            return partial(self._move, move)

        back = self._button(
            "", "chevron-left", "The photo before", "A", mover(lambda each: each.step(-1))
        )
        on = self._button(
            "", "chevron-right", "The next photo", "D", mover(lambda each: each.step(1))
        )
        self.least_certain = self._button(
            "Least certain",
            "help-circle",
            "Go to the photo with most to teach",
            "U",
            mover(self._go_to_least_certain),
        )
        self.sorts = {}
        for action, (icon, key) in _SORTS.items():
            sort = partial(self._edit, partial(MaskEditor.sort, action=action))
            self.sorts[action] = self._button(
                "", icon, f"Sort as: steer {action}. A ? marks the suggestion", key, sort
            )
            self.sorts[action].setCheckable(True)
            self.sorts[action].setMinimumWidth(
                self.fontMetrics().horizontalAdvance(f"{action}?nnnnnn")
            )
        self.no_walkway = self._button(
            "No walkway", "cancel", "Accept as having none, and go on", "N", self._none
        )
        self.accept = self._button(
            "Accept", "check", "Accept this mask, and go on", "Return Enter", self._accept
        )
        self.accept.setDefault(True)
        return row(
            back,
            on,
            self.least_certain,
            STRETCH,
            *self.sorts.values(),
            STRETCH,
            self.no_walkway,
            self.accept,
        )

    def _edit(self, change: Callable[[MaskEditor], object]) -> object:
        """Only on the photo that is on the screen."""
        labeller, result = self._controller.state.labeller, None
        self._controller.update(notice=None)
        if labeller:
            with labeller.lock:
                if (editor := labeller.editor) and editor is self.canvas.editor:
                    result = change(editor)
        self._mask = Latest()
        self.refresh()
        return result

    def _move(self, move: Callable[[Labeller], object]) -> None:
        if labeller := self._controller.state.labeller:
            self._controller.update(notice=None)
            move(labeller)
            self.canvas.setFocus()
            self.refresh()

    def _go_to_least_certain(self, labeller: Labeller) -> None:
        if not labeller.go_to_least_certain():
            self._controller.tell("Accept a mask first, and give it a moment to look ahead.")

    def _accept(self) -> None:
        if self.canvas.close_outline():
            return
        if accepted := self._edit(MaskEditor.accept):
            self._move(lambda labeller: labeller.step(1))
        elif accepted is not None:
            self._controller.tell(_EMPTY, is_error=True)

    def _none(self) -> None:
        def mark(editor: MaskEditor) -> bool:
            editor.mark_no_walkway()
            return True

        if self._edit(mark):
            self._move(lambda labeller: labeller.step(1))

    def _carry(self) -> None:
        labeller = self._controller.state.labeller
        if labeller and (mask := labeller.previous_mask) is not None:
            self._edit(lambda editor: editor.carry_over(mask))

    def _use(self, tool: MaskTool) -> None:
        self.tools[tool].setChecked(True)
        self.canvas.use(tool)

    def _resize_brush(self, factor: float) -> None:
        grown = round(self.canvas.brush_px * factor + (0.5 if factor > 1 else -0.5))
        self.canvas.brush_px = min(max(grown, 1), 200)
        self.canvas.update()

    def _set_opacity(self, percent: int) -> None:
        self.canvas.opacity = percent / 100
        self.canvas.update()
