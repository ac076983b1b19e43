"""Teaching, as the window does it."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from lobula.controllers.controller import Controller, ControllerState, OpenWork, Work
from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.recorder import Recorder
from lobula.controllers.loop import ControlLoop
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import Moment
from lobula.controllers.progress import Cancelled, Progress
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task, TaskState
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.job.repeating import RepeatingJob
from lobula.controllers.teaching.method.extractors import FilterKind
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.method.skill import Skill
from lobula.controllers.teaching.service import learning, simulated
from lobula.controllers.teaching.service.running import job_for
from lobula.controllers.teaching.store import library, task_folders
from lobula.controllers.teaching.store.demonstrations import recordings_in, write_recording
from lobula.controllers.teaching.store.skills import SKILL_FILE, AnySkill, load_skill, saving_skill
from lobula.controllers.teaching.store.task_folders import SKILL, TaughtTask, new_path
from lobula.controllers.teaching.store.tubs import import_tub
from lobula.drivers.device import Actuator, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp
from lobula.drivers.sim.catalogue import DOOR, ROUTE

Result = TypeVar("Result")

DOOR_TASK, PARK_TASK = "Simulated door", "Simulated park"

_PARK = f"{ROUTE.address}?length=40"
_REST_S = 1.5
"""A recording goes on so long after Finish, which teaches the stop at the goal."""
_POLL_S, _LAST_STEP_S = 0.1, 5.0
_NOT_LEARNED = (
    "Your correction is saved but not learned, so the run has ended. Press Learn, then Run."
)


@dataclass(frozen=True)
class TeachingState(ControllerState):
    """The task that is open, and what is being recorded or run for it."""

    taught: TaughtTask = field(default_factory=TaughtTask)
    recorder: Recorder | None = None

    @property
    def job(self) -> RepeatingJob | None:
        return self.loop.job if self.loop and isinstance(self.loop.job, RepeatingJob) else None

    @property
    def running_job(self) -> RepeatingJob | None:
        return self.job if self.loop and self.loop.running else None

    @property
    def is_recording(self) -> bool:
        return bool(self.recorder and self.recorder.accepting)


def _keep_last_correction(loop: ControlLoop, job: SkillJob, task: Task[None]) -> None:
    """Hands on one that is in progress when the loop ends, or when the station closes."""
    while loop.running and not task.cancelled.is_set():
        loop.wait(_POLL_S)
    loop.stop()
    loop.wait(_LAST_STEP_S)
    job.end_correction()


class TeachingController(Controller[TeachingState]):
    """Records, learns and runs one task at a time."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, TeachingState())
        self._finish_at_s = math.inf
        self._change(lambda _: self._switch_to(task_folders.latest_name(station.workspace)))

    @property
    def open_work(self) -> OpenWork | None:
        taught = self.state.taught
        return OpenWork(taught.name, taught.name) if taught.skill or taught.demonstrations else None

    def try_out(self) -> None:
        self.teach_the_door()

    def reopen(self, work: OpenWork) -> None:
        def reopen(_task: Task[None]) -> None:
            if not task_folders.task_folder(self.station.workspace, work.key).exists():
                raise work.gone()
            self.open(work.key)

        self.enqueue(reopen)

    def open(self, name: str) -> None:
        """A new name begins a new task."""

        def open_(_task: Task[None]) -> None:
            self._switch_to(task_folders.checked_name(name.strip(), self.state.taught.others))

        if name.strip() != self.state.taught.name:
            self.stop_job()
            self._change(open_)

    def teach_the_door(self) -> None:
        device = self.station.connect(DOOR.address)
        device.new_trial()

        def teach(task: Task[None]) -> None:
            self._switch_to(DOOR_TASK)
            if not recordings_in(self._folder):
                self._demonstrate(device, task, episodes=3, seed=1)
            self._learn(task)
            task.report(task.progress)
            self._run(device, task.asked_at)

        self.stop_job()
        self._change(teach, "Teaching the door")

    def teach_the_park(self) -> None:
        device = self.station.connect(_PARK)
        device.new_trial()

        def teach(task: Task[None]) -> None:
            self._switch_to(PARK_TASK)
            self._read_folder()
            if not self.state.taught.skill:
                self._keep(
                    self.station.tasks.in_worker(task, simulated.learn_walk, device.address, 1)
                )
            task.report(task.progress)
            self._run(device, task.asked_at)

        self.stop_job()
        self._change(teach, "Walking the park")

    def learn_walk(self, source: Path) -> None:
        """From a video or a folder of photos."""

        def learn(task: Task[None]) -> None:
            self._begin_with(
                self.station.tasks.in_worker(task, learning.learn_route, source).skill, source
            )

        self.stop_job()
        self._change(learn, "Learning the route")

    def toggle_recording(self, device: Connection) -> None:
        if self.state.is_recording:
            self._finish_at_s = min(self._finish_at_s, time.monotonic() + _REST_S)
            return
        offered = device.description
        if not (offered and offered.has_camera and Actuator.DRIVE in offered.actuators):
            lack = f"{device.name} needs both a camera and a drive."
            self.tell(lack, is_error=True, as_long_as=lambda: self.station.current is device)
            return
        self.stop_job()
        self._finish_at_s = math.inf

        def record(task: Task[None]) -> None:
            def report(progress: Progress) -> None:
                task.report(progress)
                if time.monotonic() > self._finish_at_s:
                    recorder.finish()

            recorder = self.station.record(device, new_path(self._folder, "drive"))
            self.update(recorder=recorder)
            with contextlib.suppress(Cancelled):
                recorder.run(report)

        self._change(record, "Recording a demonstration")

    def add_scripted(self, device: Connection) -> None:
        seed = time.time_ns() % 2**31
        self._change(partial(self._demonstrate, device, episodes=1, seed=seed), "Demonstrating")

    def take_recording(self, path: Path) -> None:
        self._change(lambda _: task_folders.copy_recording(path, self._folder))

    def add_tub(self, tub: Path) -> None:
        def add(task: Task[None]) -> None:
            self.tell(str(self._serve(task, import_tub, tub, self._folder)))

        self._change(add, "Importing the tub")

    def trim(self, recording: Path, **changes: float | None) -> None:
        self._change(lambda _: task_folders.change_trim(recording, changes))

    def delete(self, recording: Path) -> None:
        moved = f"Moved to {recording.parent / task_folders.DELETED}."
        self._change(lambda _: task_folders.move_aside(recording), when_done=moved)

    def learn(self) -> None:
        self._change(self._learn, "Learning the task")

    def generate(self) -> None:
        def generate(task: Task[None]) -> None:
            self._serve(task, learning.generate, self._folder, list(FilterKind), None)
            self._learn(task, "Three new extractors are in the library.")

        self._change(generate, "Generating extractors")

    def load_skill(self, path: Path) -> None:
        def load(task: Task[None]) -> None:
            self._begin_with(skill := load_skill(path), path)
            # A first download belongs here, where it shows its progress and can be cancelled.
            if isinstance(skill, Route):
                library.route_model(task.report)
            else:
                library.models(skill.layers, task.report)

        self.stop_job()
        self._change(load, "Opening the skill")

    def export_skill(self, path: Path) -> None:
        def export(_task: Task[None]) -> None:
            assert skill is not None
            with saving_skill(Outputs(self.station.workspace).file(path, SKILL_FILE)) as save:
                save(skill)

        if skill := self.state.taught.skill:
            self._change(export, when_done=f"Saved {path}.")

    def run(self, device: Connection) -> None:
        self.update(notice=None)
        self._run(device)

    @property
    def _folder(self) -> Path:
        return task_folders.task_folder(self.station.workspace, self.state.taught.name)

    def _switch_to(self, name: str) -> None:
        if loop := self.state.loop:
            loop.stop()
        self.update(taught=TaughtTask(name, self.state.taught.others), loop=None)

    def _begin_with(self, skill: AnySkill, source: Path) -> None:
        """As a task of its own, so that it replaces nothing."""
        self._switch_to(f"{source.stem[:36]} {timestamp()}")
        self._keep(skill)

    def _keep(self, skill: AnySkill) -> None:
        with saving_skill(self._folder / SKILL) as save:
            save(skill)
        self.update(taught=replace(self.state.taught, skill=skill))

    def _run(self, device: Connection, asked_at: Moment | None = None) -> None:
        if (skill := self.state.taught.skill) is None:
            return
        if not isinstance(job := job_for(skill), SkillJob):
            self.start_job(job, device, asked_at)
            return
        job.is_overridden = partial(device.arbiter.is_manual, Actuator.DRIVE)
        job.on_correction = partial(self._correct, device, job, self._folder)
        loop = self.start_job(job, device, asked_at)
        self.run_beside(partial(_keep_last_correction, loop, job))

    def _correct(
        self, device: Connection, job: SkillJob, folder: Path, readings: list[Reading]
    ) -> None:
        """The robot waits for the new skill. If none comes, its run ends."""

        def learn(task: Task[None]) -> None:
            if folder == self._folder:
                self._learn(task, "Your correction has joined the demonstrations.")
            job.awaited_corrections.remove(path)

        def save_and_learn(_task: Task[None]) -> None:
            assert device.description is not None
            try:
                write_recording(path, device.description, readings)
                lesson = self._change(learn, "Learning the correction")
                lesson.wait()
            finally:
                if path in job.awaited_corrections and self.state.job is job:
                    self.stop_job()
            if lesson.state is TaskState.CANCELLED:
                self._change(lambda _: None)  # to list it, if the learning never had its turn
                self.tell(_NOT_LEARNED, is_error=True)

        path = new_path(folder, task_folders.CORRECTION)
        job.awaited_corrections.add(path)
        # Out of turn, since work that waits its turn is dropped when the station closes.
        self.run_beside(save_and_learn)

    def _serve(self, task: Task[None], work: Callable[..., Result], *arguments: object) -> Result:
        """Run a service in a worker, with the workspace as its last argument."""
        return self.station.tasks.in_worker(task, work, *arguments, self.station.workspace)

    def _demonstrate(self, device: Connection, task: Task[None], episodes: int, seed: int) -> None:
        self._serve(task, simulated.demonstrate, device.address, episodes, seed, self._folder)

    def _learn(self, task: Task[None], when_done: str = "") -> None:
        if isinstance(self.state.taught.skill, Route):
            raise LobulaError(
                "This task is a walked route. Type a new name for one that you drive."
            )
        task_folders.check_demonstrated(self._folder)
        pretrained = self.state.taught.name != DOOR_TASK  # a first try should need no download
        skill, notes = self._serve(task, learning.learn, self._folder, pretrained)
        self._keep(skill)
        if isinstance(job := self.state.running_job, SkillJob) and isinstance(skill, Skill):
            job.use(skill)
        if news := " ".join([when_done, *notes]).strip():
            self.tell(news)

    def _change(self, work: Work, title: str = "", when_done: str = "") -> Task[None]:
        """Enqueue work on the task's folder, which is read again however that ends."""

        def then_read(task: Task[None]) -> None:
            try:
                work(task)
            finally:
                self._read_folder()

        return self.enqueue(then_read, title, when_done)

    def _read_folder(self) -> None:
        # The list comes first, so that it shows even if the skill is damaged.
        taught = task_folders.listed(self._folder, self.state.taught.skill)
        self.update(taught=taught)
        if not taught.skill and (path := self._folder / SKILL).exists():
            self.update(taught=replace(taught, skill=load_skill(path)))
