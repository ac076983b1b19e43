"""Running a skill on stored pictures."""

import contextlib
from collections.abc import Iterator

from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.job.repeating import Decision, RepeatingJob
from lobula.controllers.teaching.job.route import RouteJob
from lobula.controllers.teaching.method.action_selection import ExtractorSelection
from lobula.controllers.teaching.method.route.key_frames import Route
from lobula.controllers.teaching.store.skills import AnySkill
from lobula.drivers.address import Address
from lobula.drivers.cameras.files import open_path


def job_for(
    skill: AnySkill, selection: ExtractorSelection = ExtractorSelection.SUBSETS
) -> RepeatingJob:
    return RouteJob(skill) if isinstance(skill, Route) else SkillJob(skill, selection)


def decisions(job: RepeatingJob, source: Address, report: Report) -> Iterator[Decision]:
    """One for every picture of a video, a folder or a recording."""
    if not source.is_file:
        raise source.error("--decisions needs a video, a folder of photos or a recording.")
    with contextlib.closing(open_path(source)) as stored:
        for reading, _ in run_offline(job, stored):
            report(Progress(reading.time_s, stored.duration_s, job.situation))
            if reading.image is not None and job.decision:
                yield job.decision
