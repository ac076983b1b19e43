"""Teaching, as the window does it."""

import contextlib
import math
import pkgutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lobula.controllers.controller import Controller, ControllerState, Notice
from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.recorder import Recorder
from lobula.controllers.loop import ControlLoop
from lobula.controllers.outputs import Outputs
from lobula.controllers.pacing import Moment, now
from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.controllers.station import Station
from lobula.controllers.tasks import Task
from lobula.controllers.teaching import library, task_folders, trials
from lobula.controllers.teaching.decider import Decider
from lobula.controllers.teaching.demonstrations import recordings_in, write_recording
from lobula.controllers.teaching.extractors import Kind
from lobula.controllers.teaching.performing import Performing
from lobula.controllers.teaching.skill import SKILL_FILE, Skill
from lobula.controllers.teaching.task_folders import (
    CORRECTION,
    DELETED,
    SKILL,
    Entry,
    Lesson,
    new_path,
)
from lobula.controllers.teaching.tubs import import_tub
from lobula.controllers.turns import Chores, Turns
from lobula.drivers.device import Actuator, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp
from lobula.drivers.sim.catalogue import DOOR

DOOR_TASK = "Simulated door"

_REST_S = 1.5
"""A recording goes on so long after Finish, which teaches the stop at the goal."""
_POLL_S, _LAST_STEP_S = 0.1, 5.0


def _learning(function: str, *arguments: object, report: Report) -> object:
    """By name, so that only the worker imports JAX."""
    return pkgutil.resolve_name(f"lobula.controllers.teaching.learning:{function}")(
        *arguments, report
    )


def _keep_last_correction(loop: ControlLoop, job: Performing, task: Task[None]) -> None:
    """Hands on one that is in progress when the loop ends, or when the station closes."""
    while loop.running and not task.cancelled.is_set():
        loop.wait(_POLL_S)
    loop.stop()
    loop.wait(_LAST_STEP_S)
    job.end_correction()


class TeachingController(Controller[ControllerState]):
    """No method blocks. Results and errors appear in the attributes."""

    def __init__(self, station: Station) -> None:
        super().__init__(station, ControllerState())
        self._station, self._root = station, station.workspace.folder / "teaching" / "tasks"
        self.chores = Chores(station.tasks)
        self.lesson = Lesson()
        self._turns = Turns(self.chores)
        self.loop: ControlLoop | None = None
        self.recorder: Recorder | None = None
        self._finish_at_s = math.inf
        self._start(self._open_latest)

    @property
    def job(self) -> Performing | None:
        return self.loop.job if self.loop and isinstance(self.loop.job, Performing) else None

    @property
    def busy(self) -> bool:
        return self._turns.busy

    @property
    def task(self) -> Task[None] | None:
        """The long work under way."""
        return self._turns.shown

    @property
    def is_recording(self) -> bool:
        return bool(self.recorder and self.recorder.accepting)

    def open(self, name: str) -> None:
        """A new name begins a new task."""

        def open_(_task: Task[None]) -> None:
            known = self.lesson.others
            self.lesson = Lesson(task_folders.checked_name(name.strip(), known), known)

        if name.strip() != self.lesson.name:
            self.stop()
            self._start(open_)

    def teach_the_door(self) -> None:
        device = self._station.connect(DOOR.address)
        device.new_trial()
        asked_at = now()

        def teach(task: Task[None]) -> None:
            self.lesson = Lesson(DOOR_TASK)
            if not recordings_in(self._folder):
                self._station.tasks.in_worker(
                    task, trials.demonstrate, device.address, 3, 1, self._folder
                )
            self._learn(task)
            task.report(task.progress)
            self._run(device, asked_at)

        self.stop()
        self._start(teach, "Teaching the door")

    def toggle_recording(self, device: Connection) -> None:
        if self.recorder and self.is_recording:
            self._finish_at_s = min(self._finish_at_s, time.monotonic() + _REST_S)
            return
        offered = device.description
        if not (offered and offered.has_camera and Actuator.DRIVE in offered.actuators):
            self.chores.notice = Notice(f"{device.name} needs both a camera and a drive.", True)
            return
        self.stop()
        self._finish_at_s = math.inf

        def record(task: Task[None]) -> None:
            def report(progress: Progress) -> None:
                task.report(progress)
                if time.monotonic() > self._finish_at_s:
                    recorder.finish()

            self.recorder = recorder = self._station.record(device, new_path(self._folder, "drive"))
            with contextlib.suppress(Cancelled):
                recorder.run(report)

        self._start(record, "Recording a demonstration")

    def add_scripted(self, device: Connection) -> None:
        arguments = device.address, 1, time.time_ns() % 2**31
        self._start(
            lambda task: self._station.tasks.in_worker(
                task, trials.demonstrate, *arguments, self._folder
            ),
            "Demonstrating",
        )

    def add_recording(self, path: Path) -> None:
        self._start(lambda _: task_folders.copy_recording(path, self._folder))

    def add_tub(self, tub: Path) -> None:
        def add(task: Task[None]) -> None:
            imported = self._station.tasks.in_worker(task, import_tub, tub, self._folder)
            self.chores.notice = Notice(str(imported))

        self._start(add, "Importing the tub")

    def trim(self, entry: Entry, **changes: float | None) -> None:
        self._start(lambda _: task_folders.change_trim(entry.path, changes))

    def delete(self, entry: Entry) -> None:
        moved = f"Moved to {entry.path.parent / DELETED}."
        self._start(lambda _: task_folders.move_aside(entry.path), when_done=moved)

    def learn(self) -> None:
        self._start(self._learn, "Learning the task")

    def generate(self) -> None:
        def generate(task: Task[None]) -> None:
            made = self._in_worker(task, "generate_from_folder", list(Kind), self._folder)
            for extractor, _ in made:
                library.add(extractor, self._folder, self._station.workspace)
            self._learn(task)

        self._start(generate, "Generating extractors", "Three new extractors are in the library.")

    def load_skill(self, path: Path) -> None:
        """As a task of its own, so that it replaces nothing."""

        def load(_task: Task[None]) -> None:
            skill, name = Skill.load(path), f"{path.stem[:40]} {timestamp()}"
            self.lesson = Lesson(name)
            skill.save(self._folder / SKILL)

        self.stop()
        self._start(load)

    def export_skill(self, path: Path) -> None:
        def export(_task: Task[None]) -> None:
            assert skill is not None
            Outputs(self._station.workspace).write(path, SKILL_FILE, skill.model_dump_json())

        if skill := self.lesson.skill:
            self._start(export, when_done=f"Saved {path}.")

    def run(self, device: Connection) -> None:
        self.chores.notice = None
        self._run(device, now())

    def stop(self) -> None:
        if self.loop:
            self.loop.stop()

    @property
    def _folder(self) -> Path:
        return self._root / self.lesson.name

    def _run(self, device: Connection, asked_at: Moment) -> None:
        if skill := self.lesson.skill:
            self.stop()
            job = Performing(skill, on_file=device.address.is_file)
            job.is_overridden = partial(device.arbiter.is_manual, Actuator.DRIVE)
            job.on_correction = partial(self._correct, device, job, self._folder)
            self.loop = loop = self._station.run(job, device, asked_at)
            self._station.tasks.start("", partial(_keep_last_correction, loop, job))

    def _correct(
        self, device: Connection, job: Performing, folder: Path, readings: list[Reading]
    ) -> None:
        """The robot waits for the new skill, or it would only repeat its mistake."""

        def save(_task: Task[None]) -> None:
            assert device.description is not None
            write_recording(new_path(folder, CORRECTION), device.description, readings)

        def correct(task: Task[None]) -> None:
            try:
                saving.wait()
                if saving.error:
                    raise LobulaError(saving.error)
                if folder == self._folder:
                    self._learn(task)
            except BaseException:
                if self.job is job:
                    self.stop()
                raise
            job.is_held = False

        job.is_held = True
        # Out of turn, since work that waits its turn is dropped when the station closes.
        saving = self._station.tasks.start("", save)
        self._start(
            correct, "Learning the correction", "Your correction has joined the demonstrations."
        )

    def _in_worker(self, task: Task[None], function: str, *arguments: object) -> Any:
        return self._station.tasks.in_worker(task, _learning, function, *arguments)

    def _learn(self, task: Task[None]) -> None:
        folder = self._folder
        task_folders.check_demonstrated(folder)
        skill = self._in_worker(
            task, "learn_folder", folder, library.library(self._station.workspace)
        )
        skill.save(folder / SKILL)
        self.lesson = replace(self.lesson, skill=skill)
        if (job := self.job) and self.loop and self.loop.running:
            job.decider = Decider(skill)

    def _start(
        self, work: Callable[[Task[None]], object], title: str = "", when_done: str = ""
    ) -> None:
        """One after another, and the folder is read again after each."""

        def then_read(task: Task[None]) -> None:
            try:
                work(task)
            finally:
                self._read_folder()

        self._turns.start(then_read, when_done, title)

    def _open_latest(self, _task: Task[None]) -> None:
        self.lesson = Lesson(task_folders.latest_name(self._root))

    def _read_folder(self) -> None:
        # The list comes first, so that it shows even if the skill is damaged.
        self.lesson = task_folders.listed(self._folder, self.lesson.skill)
        if not self.lesson.skill and (path := self._folder / SKILL).exists():
            self.lesson = replace(self.lesson, skill=Skill.load(path))
