"""The job that repeats a driven task, stops when it is unsure, and notes corrections."""

from collections.abc import Callable
from pathlib import Path

from lobula.controllers.teaching.job.repeating import Decision, RepeatingJob
from lobula.controllers.teaching.method.action_selection import (
    ActionChoice,
    ActionSelector,
    ExtractorSelection,
)
from lobula.controllers.teaching.method.extractors import thumbnail
from lobula.controllers.teaching.method.skill import Skill
from lobula.controllers.teaching.store import library
from lobula.controllers.teaching.store.demonstrations import LONGEST_GAP_S
from lobula.drivers.cars import is_spin, within_steering_lock
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

TIMELINE_STEPS = 300

_PATIENCE_STEPS = 40
_LETTING_GO_STEPS, _LONGEST_CORRECTION_STEPS = 10, 600


class SkillJob(RepeatingJob):
    """Drives by a skill that was learned from demonstrations."""

    title = "The taught task"

    def __init__(
        self, skill: Skill, selection: ExtractorSelection = ExtractorSelection.SUBSETS
    ) -> None:
        super().__init__()
        self.skill, self._selection = skill, selection
        self.latest: tuple[Skill, tuple[ActionChoice, ...]] | None = None
        """The recent choices, with the skill that made them."""
        self.is_overridden: Callable[[], bool] = lambda: False
        self.on_correction: Callable[[list[Reading]], None] = lambda _: None
        self.awaited_corrections: set[Path] = set()
        """The robot stands still until they are learned, or it would only repeat its mistake."""
        self._free_steps = self._resting_steps = 0
        self._correction: list[Reading] = []
        self._last: Reading | None = None

    @property
    def asks(self) -> bool:
        """It is unsure, or has stood still for much longer than its teacher ever did."""
        needs_help = super().asks or self._is_overdue
        return needs_help and not (self._correction or self.awaited_corrections)

    @property
    def situation(self) -> str:
        if self._correction:
            return "You are driving. This will join the demonstrations."
        if self.awaited_corrections:
            return "Waiting until it has learned your correction."
        if self._is_overdue:
            return "It has stood for longer than you ever did, so it has arrived or is stuck."
        return super().situation

    @property
    def _is_overdue(self) -> bool:
        return self._resting_steps > 2 * self.skill.longest_wait_steps + _PATIENCE_STEPS

    def use(self, skill: Skill) -> None:
        """Go on with this skill. Blocks while its models load."""
        models, self.lacks = library.models(skill.layers)
        self._selector, self.skill = ActionSelector(skill, self._selection, models), skill

    def prepare(self, description: Description) -> frozenset[Actuator]:
        actuators = super().prepare(description)
        spins = any(is_spin(each.left, each.right) for each in self.skill.actions)
        if spins and not description.turns_on_the_spot:
            raise LobulaError(
                f"{description.name} cannot turn on the spot, as this skill does. "
                "Teach the task on the car itself."
            )
        self.use(self.skill)
        return actuators

    def step(self, reading: Reading, description: Description) -> Command:
        command = super().step(reading, description)
        self._note_correction(reading)
        if self._correction:
            self._resting_steps = 0
        return STOP if self._correction or self.awaited_corrections else command

    def _decide(self, image: Image, description: Description) -> Decision:
        selector = self._selector
        choice, skill = selector.decide(thumbnail(image)), selector.skill
        earlier = self.latest[1] if self.latest and self.latest[0] is skill else ()
        self.latest = skill, (*earlier[1 - TIMELINE_STEPS :], choice)
        self._computed += len(choice.pictures)
        self._resting_steps = self._resting_steps + 1 if choice.command == STOP else 0
        # A higher speed limit than the teacher's does not make it faster.
        share = min((skill.speed_limit or 1) / (description.speed_limit or 1), 1)
        command = Command(choice.command.left * share, choice.command.right * share)
        if not description.turns_on_the_spot:
            command = within_steering_lock(command)
        if (recalled := choice.recollection) is None:
            return Decision(image, command, not choice.is_unsure)
        place = recalled.frame, recalled.progress, recalled.shift
        return Decision(image, command, not choice.is_unsure, *place)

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
