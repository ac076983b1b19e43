"""Drive a task a few times, and the robot repeats it."""

from PySide6.QtWidgets import QComboBox, QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.teaching.controller import TeachingController
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.teaching.demonstrating import Demonstrating
from lobula.widgets.teaching.running import Running
from lobula.widgets.views.controls import (
    NoticeLabel,
    boxed,
    button,
    choose_path,
    column,
    label,
    menu_button,
    readout,
    relabel,
    row,
    tipped,
)
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.task_bar import TaskBar

_ASKING = Notice(
    "The robot has stopped. If it has not arrived, drive it a little to show it the way.", True
)
_CORRECTING = Notice("You are driving. This will join the demonstrations.")


class TeachingPanel(Panel):
    def __init__(self, controller: TeachingController) -> None:
        super().__init__()
        station = controller.station
        self._station, self.controller = station, controller
        self._lesson, self._loop, self._begun = Latest(), Latest(), False
        self.name = tipped(
            QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert),
            "Choose a task, or type a new name",
        )
        self.name.setMinimumContentsLength(14)
        self.name.textActivated.connect(controller.open)
        if field := self.name.lineEdit():
            field.editingFinished.connect(lambda: controller.open(self.name.currentText()))
        self.status = readout()
        self.learn = button(
            "Learn", "school", "From all of this task's demonstrations", controller.learn
        )
        self.run = button("Run", "play", "Start or stop, on the current device", self._run_or_stop)
        self.more, menu = menu_button("Skill", "file-outline", "Generate extractors, open or save")
        menu.addAction("Generate extractors from this task", controller.generate)
        menu.addAction("Teach the simulated door", controller.teach_the_door)
        menu.addAction(
            "Open…",
            lambda: choose_path(self, "Open a skill", controller.load_skill, "Skills (*.skill)"),
        )
        self._save = menu.addAction(
            "Save as…",
            lambda: choose_path(
                self, "Save the skill", controller.export_skill, "Skills (*.skill)", "task.skill"
            ),
        )
        self.demonstrating, self.running, self.tabs = (
            Demonstrating(station, controller),
            Running(),
            QTabWidget(),
        )
        self.tabs.addTab(self.demonstrating, "Demonstrate")
        self.tabs.addTab(self.running, "Run")
        controls = row(label("Task"), self.name, self.status, self.learn, self.run, self.more)
        controls.setStretch(2, 1)
        self.stack = OrEmpty(
            boxed(column(controls, self.tabs)),
            "Drive a task three times. The robot learns which features of the picture "
            "matter, and repeats it.",
            "Teach the simulated door",
            controller.teach_the_door,
        )
        self.own = button(
            "Teach my own route",
            "record",
            "On the current device",
            lambda: setattr(self, "_begun", True),
        )
        self.stack.add_choice(self.own)
        self.notice, self.task_bar = NoticeLabel(), TaskBar(pausable=False)
        self.setLayout(layout := column(self.stack, self.task_bar, self.notice))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller, lesson, loop, job = (
            self.controller,
            self.controller.lesson,
            self.controller.loop,
            self.controller.job,
        )
        running, task = bool(loop and loop.running), controller.task
        self._begun |= bool(lesson.entries or lesson.skill)
        self.stack.show_content(self._begun, "Teaching…" if task else "")
        self.task_bar.follow(task)
        live = (
            (_ASKING if job.asks else _CORRECTING if job.is_corrected else None)
            if job and running
            else None
        )
        fault = Notice(loop.fault, is_error=True) if loop and loop.fault else None
        self.notice.display(live or controller.chores.notice or fault)
        relabel(self.run, *(("Stop", "stop") if running else ("Run", "play")))
        self.run.setEnabled(
            running or bool(lesson.skill and self._station.current and not controller.is_recording)
        )
        self.learn.setEnabled(bool(lesson.entries) and not controller.busy)
        self.name.setEnabled(task is None)
        self._save.setEnabled(lesson.skill is not None)
        learned = (
            "Changed since it was learned"
            if lesson.is_outdated
            else "Learned"
            if lesson.skill
            else "Not learned yet"
        )
        self.status.setText(
            f"{job.extractors_per_step:.2f} extractors a step" if job and running else learned
        )
        if self._lesson.changed(lesson):
            self.name.clear()
            self.name.addItems(lesson.others)
            self.name.setCurrentIndex(self.name.findText(lesson.name))
        if self._loop.changed(loop) and loop:
            self.tabs.setCurrentWidget(self.running)
        if self.running.isVisible():
            self.running.refresh(lesson.skill, job)
        elif self.demonstrating.isVisible():
            self.demonstrating.refresh()

    def _run_or_stop(self) -> None:
        if self.controller.loop and self.controller.loop.running:
            self.controller.stop()
        elif device := self._station.current:
            self.controller.run(device)
