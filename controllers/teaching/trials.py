"""The simulated tasks: their scripted teacher, and trials of a skill."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lobula.controllers.outputs import Outputs
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.decider import Selection
from lobula.controllers.teaching.demonstrations import (
    RATE_HZ,
    claim_recordings,
    numbered_path,
    write_recording,
)
from lobula.controllers.teaching.performing import Performing
from lobula.controllers.teaching.skill import Skill
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Reading
from lobula.drivers.registry import open_device
from lobula.drivers.sim.catalogue import COURSES, world_at
from lobula.drivers.sim.teaching.task import TeachingTask

_TEACHER = "teacher"


class Trial(NamedTuple):
    arrived: bool
    contact: bool
    extractors_per_step: float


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
    address: Address,
    episodes: int,
    seed: int,
    folder: Path,
    report: Report,
    outputs: Outputs | None = None,
) -> list[Path]:
    """They are added to those in the folder, and differ from them."""
    course, paths = _course(address, seed), list[Path]()
    if (first := claim_recordings(outputs or Outputs(None), folder, _TEACHER)) > 1:
        # The seed alone would repeat those that are there.
        course.rng = np.random.default_rng([int(course.rng.integers(2**32)), first])
        course.new_trial()

    def readings() -> Iterator[Reading]:
        command = STOP
        while not course.is_over:
            report(Progress(len(paths), episodes, f"Demonstration {len(paths) + 1} of {episodes}"))
            course.write(command)
            yield replace(course.read(), command=command, time_s=course.rover.steps / RATE_HZ)
            command = course.teach()

    for number in range(first, first + episodes):
        path = numbered_path(folder, _TEACHER, number)
        write_recording(path, course.description, readings())
        paths.append(path)
        course.new_trial()
    return paths


def run_trials(
    skill: Skill, address: Address, count: int, seed: int, selection: Selection, report: Report
) -> list[Trial]:
    course, results = _course(address, seed), []
    for trial in range(count):
        report(Progress(trial, count, f"Trial {trial + 1} of {count}"))
        job = Performing(skill, selection)
        while not (course.is_over or course.has_touched):
            course.write(job.step(course.read(), course.description))
        results.append(Trial(course.has_arrived, course.has_touched, job.extractors_per_step))
        course.new_trial()
    return results
