"""What a user can do with demonstrations and skills. Each function blocks.

Those that train import JAX when they are called, so that the window leaves it to a worker.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.loop import Job, run_offline
from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.job import SkillJob
from lobula.controllers.teaching.method.action_selection import ExtractorSelection
from lobula.controllers.teaching.method.demonstration import RATE_HZ
from lobula.controllers.teaching.method.extractors import FilterKind
from lobula.controllers.teaching.method.skill import Skill
from lobula.controllers.teaching.store import library
from lobula.controllers.teaching.store.demonstrations import (
    claim_recordings,
    numbered_path,
    read_folder,
    write_recording,
)
from lobula.controllers.teaching.store.tubs import import_tub as import_tub
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.device import Actuator, Command, Description, Reading
from lobula.drivers.registry import open_device
from lobula.drivers.sim.catalogue import COURSES, world_at
from lobula.drivers.sim.teaching.task import TeachingTask

_TEACHER = "teacher"


class SkillTrial(NamedTuple):
    """How one trial of a simulated task went."""

    arrived: bool
    contact: bool
    extractors_per_step: float


class _ScriptedTeacher(Job):
    title, rate_hz = "The scripted teacher", RATE_HZ

    def __init__(self, course: TeachingTask) -> None:
        self._course = course

    def prepare(self, description: Description) -> frozenset[Actuator]:
        return description.actuators

    def step(self, reading: Reading, description: Description) -> Command:
        return self._course.teach()


def is_course(address: Address) -> bool:
    return world_at(address) in COURSES


def _course(address: Address, seed: int) -> TeachingTask:
    if not is_course(address):
        choices = ", ".join(each.address for each in COURSES)
        raise address.error(f"it has no scripted teacher. Record it by hand, or use {choices}.")
    course = open_device(replace(address, options={"seed": str(seed), **address.options}))
    assert isinstance(course, TeachingTask)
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


def generate(
    folder: Path, kinds: list[FilterKind], out: Path | None, workspace: Workspace, report: Report
) -> list[dict[str, object]]:
    """Into the folder `out`, or else the library. Returns each one's name, bits and file."""
    from lobula.controllers.teaching.method import learning

    if out:
        library.claim(Outputs(workspace, folder), out, kinds)
    demonstrations, made = read_folder(folder, report), []
    for place, kind in enumerate(kinds):
        report(Progress(place, len(kinds), f"Generating a {kind} extractor"))
        name = f"{kind} from {folder.resolve().name}"[:200]
        made.append(learning.generate(kind, name, demonstrations))
    return [
        {"name": each.name, "bits": bits, "file": library.add(each, folder, workspace, out)}
        for each, bits in made
    ]


def learn(folder: Path, workspace: Workspace, report: Report) -> Skill:
    from lobula.controllers.teaching.method import learning

    return learning.learn(read_folder(folder, report), library.library(workspace), report)


def evaluate(
    folder: Path, generates: bool, workspace: Workspace, report: Report
) -> dict[str, float]:
    """The share of the later actions that the skill foresees, and that two simple guesses do."""
    from lobula.controllers.teaching.method import evaluation

    extractors = library.library(workspace)
    return evaluation.evaluate(read_folder(folder, report), extractors, generates, report)


def run_trials(
    skill: Skill,
    address: Address,
    count: int,
    seed: int,
    selection: ExtractorSelection,
    report: Report,
) -> list[SkillTrial]:
    course, results = _course(address, seed), []
    for trial in range(count):
        report(Progress(trial, count, f"Trial {trial + 1} of {count}"))
        job = SkillJob(skill, selection)
        for _ in run_offline(job, course):
            if course.is_over or course.has_touched:
                break
        results.append(SkillTrial(course.has_arrived, course.has_touched, job.extractors_per_step))
        course.new_trial()
    return results
