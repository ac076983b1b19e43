"""Beside the photo: the tools, the classes, and what can be done to an object."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QHBoxLayout, QSlider, QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.mask_editor import MaskEditor
from lobula.widgets.views.controls import column, label, row, tipped
from lobula.widgets.walkway.canvas import MaskTool
from lobula.widgets.walkway.class_list import KEYS, ClassListView
from lobula.widgets.walkway.label_actions import LabelActions

_WIDTH_IN_LETTERS = 27
_CORNERS = "Drag a corner or an edge. A right click deletes a corner"
_TOOLS = {
    MaskTool.CLICK: (
        "cursor-default-click",
        "C",
        "Click to add, and right-click to remove. Or drag a box around an object",
    ),
    MaskTool.POLYGON: (
        "vector-polygon",
        "P",
        f"Click corners, then Enter. Begin with a right click to cut away. {_CORNERS}",
    ),
    MaskTool.BRUSH: ("brush", "B", "Paint the object. [ and ] change the brush's size"),
    MaskTool.ERASER: ("eraser", "E", "Rub out any object. [ and ] change the eraser's size"),
    MaskTool.SELECT: (
        "cursor-default-outline",
        "S",
        f"Click an object, and then a class to give it that. {_CORNERS}",
    ),
}


class ToolBox(QWidget):
    """Chooses what the mouse does, and in which class."""

    def __init__(self, actions: LabelActions) -> None:
        super().__init__()
        self._actions, self._canvas = actions, actions.canvas
        self._selected_in: MaskEditor | None = None
        self.classes = ClassListView(actions.controller)
        self.classes.chosen.connect(self._choose_class)
        self._canvas.picked.connect(self._select)
        self.hint = label(wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.hint.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self.hint.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        parts = (
            self._tools(),
            self.hint,
            self.classes,
            self._object_buttons(),
            self._view_controls(),
        )
        self.setLayout(layout := column(*parts))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setFixedWidth(_WIDTH_IN_LETTERS * self.fontMetrics().horizontalAdvance("n"))
        for key in KEYS:
            actions.key(key, partial(self.classes.press, key))
        actions.key("[", partial(self._resize_brush, 1 / 1.3))
        actions.key("]", partial(self._resize_brush, 1.3))
        actions.key("Esc", self._drop)
        actions.key("Backspace", self._canvas.take_back_corner)

    def display(self, labeller: Labeller) -> None:
        editor = labeller.editor
        self.classes.display(labeller.palette)
        self.undo.setEnabled(bool(editor and editor.history.past) or self._canvas.is_drawing)
        self.redo.setEnabled(bool(editor and editor.history.future))
        for control in (self.split, self.delete):
            control.setEnabled(bool(editor and editor.in_hand))
        if editor is not self._selected_in:
            self._selected_in = None

    def _tools(self) -> QGridLayout:
        self.tools, group, grid = {}, QButtonGroup(self), QGridLayout()
        for place, (tool, (icon, key, tip)) in enumerate(_TOOLS.items()):
            control = self._actions.button(tool.value, icon, tip, key, partial(self._use, tool))
            control.setCheckable(True)
            group.addButton(control)
            grid.addWidget(control, *divmod(place, 2))
            self.tools[tool] = control
        self._use(MaskTool.CLICK)
        redo = partial(self._actions.edit, MaskEditor.redo)
        self.undo = self._actions.button("", "undo", "Undo", "Ctrl+Z", self._undo)
        self.redo = self._actions.button("", "redo", "Redo", "Ctrl+Y Ctrl+Shift+Z", redo)
        grid.addLayout(row(self.undo, self.redo), *divmod(len(_TOOLS), 2))
        return grid

    def _object_buttons(self) -> QHBoxLayout:
        button, edit = self._actions.button, self._actions.edit
        self.new_object = button(
            "New object",
            "shape-plus",
            "Start another object of this class",
            "O",
            self._start_object,
        )
        self.split = button(
            "",
            "call-split",
            "Make an object of each separate part of this one",
            "X",
            partial(edit, MaskEditor.split_object),
        )
        self.delete = button(
            "",
            "delete",
            "Delete the object with the white rim",
            "Delete",
            partial(edit, MaskEditor.delete_object),
        )
        (buttons := row(self.new_object, self.split, self.delete)).setStretch(0, 1)
        return buttons

    def _view_controls(self) -> QHBoxLayout:
        self.opacity = tipped(
            QSlider(Qt.Orientation.Horizontal), "How strongly the colours cover the photo"
        )
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(self._canvas.opacity * 100))
        self.opacity.valueChanged.connect(self._set_opacity)
        tip = "Fit the photo. The wheel zooms, and the middle button pans"
        fit = self._actions.button("", "fit-to-screen", tip, "F", self._canvas.fit)
        return row(label("Overlay"), self.opacity, fit)

    def _use(self, tool: MaskTool) -> None:
        self._selected_in = None
        self.tools[tool].setChecked(True)
        self.hint.setText(f"{_TOOLS[tool][2]}.")
        self._canvas.use(tool)

    def _select(self, x_px: float, y_px: float) -> None:
        is_found = self._actions.edit(lambda editor: editor.pick(x_px, y_px))
        if is_found:
            self._selected_in = self._canvas.editor
        else:
            self._drop()

    def _choose_class(self, class_id: int) -> None:
        """Only an object that the user has just selected is given it."""
        if self._selected_in:
            self._actions.edit(lambda editor: editor.give_class(class_id))
        else:
            self._actions.move(lambda labeller: labeller.choose_class(class_id))

    def _start_object(self) -> None:
        self._canvas.close_outline()
        if self._canvas.tool in (MaskTool.SELECT, MaskTool.ERASER):
            self._use(MaskTool.CLICK)
        self._actions.edit(MaskEditor.start_object)

    def _drop(self) -> None:
        self._canvas.drop_outline()
        if self._selected_in:
            self._selected_in = None
            self._actions.edit(MaskEditor.start_object)

    def _undo(self) -> None:
        if not self._canvas.take_back_corner():
            self._actions.edit(MaskEditor.undo)

    def _resize_brush(self, factor: float) -> None:
        grown = round(self._canvas.brush_px * factor + (0.5 if factor > 1 else -0.5))
        self._canvas.brush_px = min(max(grown, 1), 200)
        self._canvas.update()

    def _set_opacity(self, percent: int) -> None:
        self._canvas.opacity = percent / 100
        self._canvas.update()
