"""Drive a task a few times or walk a route once, and the robot repeats it."""

from PySide6.QtWidgets import QComboBox, QPushButton, QTabWidget

from lobula.controllers.camera_checks import is_line
from lobula.controllers.controller import Notice
from lobula.controllers.teaching.controller import TeachingController, TeachingState
from lobula.controllers.teaching.job.route import RouteJob
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.teaching.demonstrate_tab import DemonstrateTab
from lobula.widgets.teaching.details_tab import DetailsTab
from lobula.widgets.teaching.run_tab import RunTab
from lobula.widgets.views import file_kinds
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

_ASKING = Notice(
    "The robot has stopped. If it has not arrived, drive it a little to show it the way.", True
)
_OFF_ROUTE = Notice("Drive the robot back onto the route with the keys, and it will go on.", True)
_RECORDING = Notice("Drive with W, A, S and D or the arrow keys. Press Finish at the goal.")


def _notice(state: TeachingState) -> Notice | None:
    loop, job = state.loop, state.running_job
    if job and job.asks:
        return _OFF_ROUTE if isinstance(job, RouteJob) else _ASKING
    if state.notice:
        return state.notice
    if state.is_recording:
        return _RECORDING
    if job and job.lacks:
        return Notice(job.lacks)
    return Notice(loop.fault, is_error=True) if loop and loop.fault else None


def _status(state: TeachingState) -> str:
    if isinstance(state.taught.skill, Route):
        return "Learned from a walk"
    if state.taught.is_outdated:
        return "Changed since it was learned"
    return "Learned" if state.taught.skill else "Not learned yet"


class TeachingPanel(Panel):
    """A task's name and controls, above its three tabs."""

    def __init__(self, controller: TeachingController) -> None:
        super().__init__()
        self.controller = controller
        self._taught, self._loop = Latest(), Latest()
        self._begun = False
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
        menu.addAction("Open…", self._open_skill)
        self._save = menu.addAction("Save as…", self._save_skill)
        self.demonstrating = DemonstrateTab(controller)
        self.running = RunTab()
        self.details = DetailsTab()
        self.tabs = QTabWidget()
        self.tabs.addTab(self.demonstrating, "Demonstrate")
        self.tabs.addTab(self.running, "Run")
        self.tabs.addTab(self.details, "Details")
        self.walk = self._walk_button("From a walk")
        buttons = self.learn, self.run, self.walk, self.more
        controls = row(label("Task"), self.name, self.status, *buttons)
        controls.setStretch(2, 1)
        self.stack = OrEmpty(
            boxed(column(controls, self.tabs)),
            "Drive a task about three times, or film one walk along a route with a phone. "
            "The robot then repeats it by its camera.",
            "Teach the simulated door",
            controller.teach_the_door,
        )
        self.own = button("Teach by driving", "steering", "On the current device", self._begin)
        self.first_walk = self._walk_button("Teach from a walk")
        self.stack.add_choice(self.own)
        self.stack.add_choice(self.first_walk)
        self.notice = NoticeLabel(reserved_lines=2)
        self.setLayout(layout := column(self.stack, self.notice))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller = self.controller
        state, task = controller.state, controller.task
        taught, loop = state.taught, state.loop
        self._begun |= bool(taught.demonstrations or taught.skill)
        self.stack.show_content(self._begun, "Teaching…" if task else "")
        self.notice.display(_notice(state))
        self.status.setText(_status(state))
        if running := bool(state.running_job):
            relabel(self.run, "Stop", "stop")
        else:
            relabel(self.run, "Run", "play")
        can_run = bool(taught.skill and controller.station.current and not state.is_recording)
        self.run.setEnabled(running or can_run)
        self.learn.setEnabled(bool(taught.demonstrations) and not controller.busy)
        self._save.setEnabled(taught.skill is not None)
        if self._taught.changed(taught):
            self.name.clear()
            self.name.addItems(sorted({taught.name, *taught.others}))
            self.name.setCurrentIndex(self.name.findText(taught.name))
            self.tabs.setTabVisible(0, not isinstance(taught.skill, Route))
        self.name.setEnabled(task is None)  # after that, since losing the focus opens the name
        if self._loop.changed(loop) and loop:
            self.tabs.setCurrentWidget(self.running)
        if self.running.isVisible():
            self.running.refresh(taught.skill, state.job, running)
        elif self.details.isVisible():
            self.details.refresh(taught.skill, state.job)
        elif self.demonstrating.isVisible():
            self.demonstrating.refresh()

    def _walk_button(self, text: str) -> QPushButton:
        walk, menu = menu_button(text, "walk", "A new task, from one walk with a phone")
        learn = self.controller.learn_walk
        menu.addAction(
            "A video…", lambda: choose_path(self, "The walk's video", learn, file_kinds.VIDEOS)
        )
        menu.addAction("A folder of photos…", lambda: choose_path(self, "The walk's photos", learn))
        menu.addAction("The simulated park", self.controller.teach_the_park)
        return walk

    def _open_skill(self) -> None:
        choose_path(self, "Open a skill", self.controller.load_skill, file_kinds.SKILLS)

    def _save_skill(self) -> None:
        choose_path(
            self, "Save the skill", self.controller.export_skill, file_kinds.SKILLS, "task.skill"
        )

    def _begin(self) -> None:
        self._begun = True
        device = self.controller.station.current
        seen = device.eye.snapshot if device else None
        if not seen or seen.reading.image is None or is_line(seen.reading.image):
            self.wants_panel.emit("Connection")

    def _run_or_stop(self) -> None:
        if self.controller.state.running_job:
            self.controller.stop_job()
        elif device := self.controller.station.current:
            self.controller.run(device)
