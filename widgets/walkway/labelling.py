"""The Label tab's editor: the photo, with tools, verdicts and a filmstrip around it."""

from PySide6.QtWidgets import QWidget

from lobula.controllers.walkway.controller.labeller import Labeller
from lobula.controllers.walkway.controller.walkway import WalkwayController
from lobula.controllers.walkway.store.label import ACCEPTED, is_suggestion
from lobula.widgets.views.controls import column, label, readout, row, tipped
from lobula.widgets.walkway.canvas import MaskCanvas
from lobula.widgets.walkway.filmstrip import Filmstrip
from lobula.widgets.walkway.label_actions import LabelActions
from lobula.widgets.walkway.tool_box import ToolBox
from lobula.widgets.walkway.verdict_bar import VerdictBar
from lobula.widgets.walkway.video_bar import VideoBar


class LabelTab(QWidget):
    """Shows the open photos, and passes on what the user does to them."""

    def __init__(self, controller: WalkwayController) -> None:
        super().__init__()
        self._controller, self._done = controller, 0
        self._revision: object = None
        self.canvas, self.filmstrip = MaskCanvas(), Filmstrip()
        self._actions = actions = LabelActions(self, controller, self.canvas)
        self.tool_box, self.video = ToolBox(actions), VideoBar(actions)
        self.verdicts = VerdictBar(actions, self.video.back, self.video.forward)
        self.caption, self.saved = readout(), tipped(label(), "Every edit is saved as it happens")
        (status := row(self.caption, self.saved)).setStretch(0, 1)
        (middle := column(self.canvas, self.verdicts, self.video, status)).setStretch(0, 1)
        self.setLayout(layout := row(self.tool_box, middle, self.filmstrip))
        layout.setContentsMargins(0, 6, 0, 0)
        self.setFocusProxy(self.canvas)
        self._connect()

    def refresh(self) -> None:
        labeller, autosaver = self._controller.state.labeller, self._controller.state.autosaver
        if labeller is None:
            return
        problem = labeller.problems.get(labeller.names[labeller.index], "")
        self.canvas.display(labeller.editor, problem)
        for part in (self.tool_box, self.verdicts, self.video, self.filmstrip):
            part.display(labeller)
        self.caption.setText(self._caption(labeller))
        if autosaver.error or autosaver.refusals:
            self.saved.setText("Not saved")
        else:
            self.saved.setText("Saving…" if autosaver.unsaved else "Saved")

    def _connect(self) -> None:
        canvas, edit, move = self.canvas, self._actions.edit, self._actions.move
        self._actions.acted.connect(self.refresh)
        canvas.clicked.connect(lambda *click: edit(lambda editor: editor.click(*click)))
        canvas.boxed.connect(lambda box: edit(lambda editor: editor.box(box)))
        canvas.painted.connect(lambda *stroke: edit(lambda editor: editor.paint(*stroke)))
        canvas.outlined.connect(lambda *shape: edit(lambda editor: editor.fill(*shape)))
        canvas.reshaped.connect(lambda outline: edit(lambda editor: editor.reshape(outline)))
        self.filmstrip.chosen.connect(lambda place: move(lambda labeller: labeller.go_to(place)))

    def _caption(self, labeller: Labeller) -> str:
        if self._revision != (revision := (labeller, labeller.revision)):
            self._revision = revision
            self._done = sum(state in ACCEPTED for state, _ in labeller.states.values())
        name = f"{labeller.collection.title}: {labeller.names[labeller.index]}"
        parts = [f"{name}, {labeller.index + 1} of {len(labeller.names)}, {self._done} accepted."]
        if (editor := labeller.editor) and is_suggestion(editor.shown) and editor.shown.class_ids:
            parts.append("Stripes are a suggestion.")
        if labeller.statuses.unread:
            parts.append(f"Photos still to be matched with labels: {labeller.statuses.unread}.")
        if labeller.problems:
            parts.append(f"Skipped as unreadable: {', '.join(list(labeller.problems)[:5])}.")
        return " ".join([*parts, self._controller.state.encoder.status])
