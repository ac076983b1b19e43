"""Recordings and skills for the teaching tests."""

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.service import learning
from lobula.controllers.teaching.store.demonstrations import (
    write_recording,
)
from lobula.drivers.address import Address
from lobula.drivers.device import Actuator, Description, Reading
from tests.support import striped_image

DOOR = Address.parse("sim://door")
ROBOT = Description("Robot", 10, True, frozenset({Actuator.DRIVE}))


def ready(skill):
    (job := SkillJob(skill)).prepare(ROBOT)
    return job


def learned(folder, workspace):
    return learning.learn(folder, False, workspace, unwatched).skill


def recording(path, commands, missing=()):
    readings = (
        Reading(None if step in missing else striped_image(step), {}, command, step / 10)
        for step, command in enumerate(commands)
    )
    write_recording(path, ROBOT, readings)
    return path
