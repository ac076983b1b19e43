"""The progress of long work, with its Pause and Cancel."""

from typing import Any

from PySide6.QtWidgets import QProgressBar, QWidget

from lobula.controllers.tasks import Task, TaskState
from lobula.widgets.views.controls import button, label, relabel, row
from lobula.widgets.views.throttle import Throttle

_STEPS, _TELL_EVERY_S = 1000, 0.2


class TaskBar(QWidget):
    """It takes no room while there is no task."""

    def __init__(self, pausable: bool) -> None:
        super().__init__(visible=False)
        self._task: Task[Any] | None = None
        self._telling = Throttle(_TELL_EVERY_S)  # each new text lays out the window again
        self._bar = QProgressBar(maximum=_STEPS)
        self._text = label()
        self.pause = button("Pause", "pause", "Pause the work, or go on with it", self._toggle)
        self.cancel = button("Cancel", "close", "End this work", self._cancel)
        self.setLayout(layout := row(self._text, self._bar, self.pause, self.cancel))
        layout.setContentsMargins(0, 0, 0, 0)
        self.pause.setVisible(pausable)

    def follow(self, task: Task[Any] | None) -> None:
        earlier, task = self._task, task if task and task.active else None
        self._task = task
        self.setVisible(task is not None)
        if task is None or (task is earlier and not self._telling.passes()):
            return
        progress, paused = task.progress, task.state is TaskState.PAUSED
        self._bar.setMaximum(_STEPS if progress.total else 0)
        self._bar.setValue(round(_STEPS * progress.done / (progress.total or 1)))
        self._text.setText(f"{progress.note or task.title}{' (paused)' if paused else ''}")
        relabel(self.pause, *(("Resume", "play") if paused else ("Pause", "pause")))

    def _toggle(self) -> None:
        if task := self._task:
            (task.resume if task.state is TaskState.PAUSED else task.pause)()

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
