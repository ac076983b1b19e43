"""Demonstrations and trials on the simulated courses."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.loop import Job, run_offline
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.method.action_selection import ExtractorSelection
from lobula.controllers.teaching.method.demonstration import RATE_HZ
from lobula.controllers.teaching.method.route import key_frames
from lobula.controllers.teaching.service.running import job_for
from lobula.controllers.teaching.store import library
from lobula.controllers.teaching.store.demonstrations import (
    claim_recordings,
    numbered_path,
    write_recording,
)
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.controllers.teaching.store.walks import write_walk
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.device import Actuator, Command, Description, Image, Reading
from lobula.drivers.registry import open_device
from lobula.drivers.sim.catalogue import COURSES, ROUTE, world_at
from lobula.drivers.sim.teaching.course import Course
from lobula.drivers.sim.teaching.route import ParkRoute

_TEACHER = "teacher"
_GIVING_UP_STEPS = 80  # of asking, which is longer than the door stays shut


class SkillTrial(NamedTuple):
    """How one trial of a simulated task went."""

    arrived: bool
    contact: bool
    extractors_per_step: float
    lacks: str


class _ScriptedTeacher(Job):
    title, rate_hz = "The scripted teacher", RATE_HZ

    def __init__(self, course: Course) -> None:
        self._course = course

    def prepare(self, description: Description) -> frozenset[Actuator]:
        return description.actuators

    def step(self, reading: Reading, description: Description) -> Command:
        return self._course.teach()


def is_course(address: Address) -> bool:
    return world_at(address) in COURSES


def _course(address: Address, seed: int) -> Course:
    if not is_course(address):
        choices = ", ".join(each.address for each in COURSES)
        raise address.error(f"it has no scripted teacher. Record it by hand, or use {choices}.")
    course = open_device(replace(address, options={"seed": str(seed), **address.options}))
    assert isinstance(course, Course)
    return course


def demonstrate(
    address: Address, episodes: int, seed: int, folder: Path, workspace: Workspace, report: Report
) -> list[Path]:
    """The scripted teacher's drives are added to those in the folder, and differ from them."""
    course = _course(address, seed)
    if (first := claim_recordings(workspace, folder, _TEACHER)) > 1:
        # The seed alone would repeat those that are there.
        course.rng = np.random.default_rng([int(course.rng.integers(2**32)), first])
        course.new_trial()

    def readings(done: int) -> Iterator[Reading]:
        for reading, _ in run_offline(_ScriptedTeacher(course), course):
            report(Progress(done, episodes, f"Demonstration {done + 1} of {episodes}"))
            yield reading
            if course.is_over:
                return

    paths = [numbered_path(folder, _TEACHER, first + done) for done in range(episodes)]
    for done, path in enumerate(paths):
        write_recording(path, course.description, readings(done))
        course.new_trial()
    return paths


def _walk(address: Address, seed: int, report: Report) -> Iterator[Image]:
    if not isinstance(course := _course(address, seed), ParkRoute):
        raise address.error(f"it cannot be walked with a phone. Use {ROUTE.address}.")
    for picture in course.walk():
        report(Progress(course.progress_m, course.length_m, "Walking the route"))
        yield picture


def photograph_walk(
    address: Address, seed: int, folder: Path, workspace: Workspace, report: Report
) -> list[Path]:
    return write_walk(folder, _walk(address, seed, report), workspace)


def learn_walk(address: Address, seed: int, report: Report) -> key_frames.Route:
    model = library.route_model(report)
    return key_frames.learn_route(enumerate(_walk(address, seed, report)), model, str(address))


def run_trials(
    skill: AnySkill,
    address: Address,
    count: int,
    seed: int,
    selection: ExtractorSelection,
    report: Report,
) -> list[SkillTrial]:
    course, results = _course(address, seed), []
    for trial in range(count):
        job, asking_steps = job_for(skill, selection), 0
        for _ in run_offline(job, course):
            report(Progress(trial, count, f"Trial {trial + 1} of {count}"))
            asking_steps = asking_steps + 1 if job.asks else 0
            if course.is_over or course.has_touched or asking_steps > _GIVING_UP_STEPS:
                break
        outcome = course.has_arrived, course.has_touched
        results.append(SkillTrial(*outcome, job.extractors_per_step, job.lacks))
        course.new_trial()
    return results
