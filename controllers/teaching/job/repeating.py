"""What the jobs for a driven task and for a walked route share."""

from abc import abstractmethod
from typing import NamedTuple

from lobula.controllers.camera_checks import check_camera, check_picture
from lobula.controllers.loop import Job
from lobula.controllers.teaching.method.demonstration import RATE_HZ
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

_ASK_AFTER_STEPS, _STRAIGHT_SHARE = 3, 0.1


class Decision(NamedTuple):
    """What a skill makes of one picture."""

    image: Image
    command: Command
    is_sure: bool
    frame: int | None = None
    """Of the first demonstration, where it believes it is. A skill of version 1 does not know."""
    progress: float | None = None
    shift: float | None = None
    """How far right the scene lies against that frame, as a share of the width."""


class RepeatingJob(Job):
    """Drives as it was taught, and stands still when unsure. On stored pictures it only decides."""

    rate_hz = RATE_HZ

    def __init__(self) -> None:
        self.decision: Decision | None = None
        self.lacks = ""
        """What it has to do without, for the user."""
        self._steps = self._computed = self._unsure_steps = 0

    @property
    def extractors_per_step(self) -> float:
        return self._computed / max(self._steps, 1)

    @property
    def asks(self) -> bool:
        return self._unsure_steps >= _ASK_AFTER_STEPS

    @property
    def situation(self) -> str:
        """What it is doing and where it is, in plain words."""
        if (decision := self.decision) is None:
            return "Getting ready."
        if not decision.is_sure:
            return "Stopped, because it is not sure where it is or what to do."
        where = "" if decision.progress is None else f", {decision.progress:.0%} of the way"
        return f"{_in_words(decision.command)}{where}."

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        if not (description.is_playback or Actuator.DRIVE in description.actuators):
            raise LobulaError(
                f"{description.name} has no drive. Use a robot, or a file to try the skill on."
            )
        return description.actuators & {Actuator.DRIVE}

    def step(self, reading: Reading, description: Description) -> Command:
        assert reading.image is not None
        check_picture(reading.image, description.name)
        decision = self._decide(reading.image, description)
        self.decision = decision if decision.is_sure else decision._replace(command=STOP)
        self._steps += 1
        self._unsure_steps = 0 if decision.is_sure else self._unsure_steps + 1
        return self.decision.command

    @abstractmethod
    def _decide(self, image: Image, description: Description) -> Decision: ...


def _in_words(command: Command) -> str:
    speed, turn = command.left + command.right, command.left - command.right
    side = "right" if turn > 0 else "left"
    if command == STOP:
        return "Waiting, as it was taught"
    if command.left * command.right < 0:
        return f"Turning {side} on the spot"
    if speed < 0:
        return "Backing up"
    return "Driving straight on" if abs(turn) < _STRAIGHT_SHARE * speed else f"Steering {side}"
