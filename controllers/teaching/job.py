"""The job that repeats a taught task, stops when it is unsure, and notes corrections."""

from collections.abc import Callable
from pathlib import Path

from lobula.controllers.camera_checks import check_camera, check_picture
from lobula.controllers.loop import Job
from lobula.controllers.teaching.method.action_selection import (
    ActionChoice,
    ActionSelector,
    ExtractorSelection,
)
from lobula.controllers.teaching.method.demonstration import RATE_HZ
from lobula.controllers.teaching.method.extractors import thumbnail
from lobula.controllers.teaching.method.skill import Skill
from lobula.controllers.teaching.store.demonstrations import LONGEST_GAP_S
from lobula.drivers.cars import is_spin
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

TIMELINE_STEPS = 300

_ASK_AFTER_STEPS, _PATIENCE_STEPS = 5, 40
_LETTING_GO_STEPS, _LONGEST_CORRECTION_STEPS = 10, 600


class SkillJob(Job):
    """Drives by a skill. On stored pictures it only decides."""

    title, rate_hz = "The taught task", RATE_HZ

    def __init__(
        self, skill: Skill, selection: ExtractorSelection = ExtractorSelection.SUBSETS
    ) -> None:
        self.selector = ActionSelector(skill, selection)
        self.latest: tuple[Image, Skill, tuple[ActionChoice, ...]] | None = None
        """The picture, and the recent decisions with the skill that made them."""
        self.is_overridden: Callable[[], bool] = lambda: False
        self.on_correction: Callable[[list[Reading]], None] = lambda _: None
        self.awaited_corrections: set[Path] = set()
        """The robot stands still until they are learned, or it would only repeat its mistake."""
        self._steps = self._computed = 0
        self._unsure_steps = self._free_steps = self._resting_steps = 0
        self._correction: list[Reading] = []
        self._last: Reading | None = None

    @property
    def extractors_per_step(self) -> float:
        return self._computed / max(self._steps, 1)

    @property
    def asks(self) -> bool:
        """It is unsure, or has stood still for much longer than its teacher ever did."""
        overdue = self._resting_steps > 2 * self.selector.skill.longest_wait_steps + _PATIENCE_STEPS
        needs_help = self._unsure_steps >= _ASK_AFTER_STEPS or overdue
        return needs_help and not (self._correction or self.awaited_corrections)

    @property
    def is_corrected(self) -> bool:
        return bool(self._correction)

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        if not (description.is_playback or Actuator.DRIVE in description.actuators):
            raise LobulaError(
                f"{description.name} has no drive. Use a robot, or a file to try the skill on."
            )
        spins = any(is_spin(each.left, each.right) for each in self.selector.skill.actions)
        if spins and not description.turns_on_the_spot:
            raise LobulaError(
                f"{description.name} cannot turn on the spot, as this skill does. "
                "Teach the task on the car itself."
            )
        return description.actuators & {Actuator.DRIVE}

    def step(self, reading: Reading, description: Description) -> Command:
        image, selector = reading.image, self.selector
        assert image is not None
        check_picture(image, description.name)
        decision = selector.decide(thumbnail(image))
        earlier = self.latest[2] if self.latest and self.latest[1] is selector.skill else ()
        self.latest = image, selector.skill, (*earlier[1 - TIMELINE_STEPS :], decision)
        self._steps += 1
        self._computed += len(decision.pictures)
        self._unsure_steps = self._unsure_steps + 1 if decision.is_unsure else 0
        self._note_correction(reading)
        action = selector.skill.actions[decision.action]
        moves = action.left or action.right or self._correction
        self._resting_steps = 0 if moves else self._resting_steps + 1
        if decision.is_unsure or self._correction or self.awaited_corrections:
            return STOP
        # A higher speed limit than the teacher's does not make it faster.
        share = min((selector.skill.speed_limit or 1) / (description.speed_limit or 1), 1)
        return Command(action.left * share, action.right * share)

    def end_correction(self) -> None:
        """Hand on the one in progress, if any. Call it once the job has ended, too."""
        driven = self._correction[: len(self._correction) - self._free_steps + 1]
        self._correction = []
        if any(each.command != STOP for each in driven[1:]):
            self.on_correction(driven)

    def _note_correction(self, reading: Reading) -> None:
        """It waits a moment after the hand lets go, since a correction may be several taps."""
        last, self._last = self._last, reading
        if last and reading.time_s - last.time_s > LONGEST_GAP_S:
            self.end_correction()
        self._free_steps = 0 if self.is_overridden() else self._free_steps + 1
        if self._correction or not self._free_steps:
            self._correction.append(reading)
        is_too_long = len(self._correction) > _LONGEST_CORRECTION_STEPS
        if self._free_steps > _LETTING_GO_STEPS or is_too_long:
            self.end_correction()
