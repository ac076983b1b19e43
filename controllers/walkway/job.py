"""The job that follows a walkway."""

import logging
from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.camera_checks import check_camera, check_picture
from lobula.controllers.loop import Job
from lobula.controllers.range_guard import RangeGuard
from lobula.controllers.walkway.method.course import Caution, Course, Halt, find_course
from lobula.controllers.walkway.method.evaluation import LEAST_ACCURACY, LEAST_IOU
from lobula.controllers.walkway.method.masks import Mask, above, main_region, within
from lobula.controllers.walkway.method.objects import resampled
from lobula.controllers.walkway.method.segmenter import ModelSegmenter, Segmenter
from lobula.controllers.walkway.method.steering import action_for, middle_offset
from lobula.controllers.walkway.store.models import open_classifier, open_segmenter
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

_WORK_PX = 480
_TURN_GAIN = 0.45
_CLASS_OFFSETS = {"left": -0.45, "straight": 0.0, "right": 0.45}
_CAUTION = Caution()
_TO_OVERRIDE = "To overrule this, tick 'Trust the model' or pass --trust."
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SteeringDecision:
    """What the follower saw in one picture, and where it steered."""

    image: Image
    mask: Mask
    """The walkway that is joined to the ground just ahead."""
    action: str
    """Left, right, straight, or a `Halt`."""
    offset: float = 0.0
    speed: float = 0.0
    """As a share of the speed limit."""


class WalkwayFollower(Job):
    """With no steering model it keeps to the middle. With no motors it only looks."""

    title, rate_hz = "Walkway following", 10.0

    def __init__(
        self,
        model: str | Path,
        steering: Path | None = None,
        trusted: bool = False,
        found_score: float | None = None,
        caution: Caution = _CAUTION,
        objection: str = "",
    ) -> None:
        """Unless they are `trusted`, models that failed their validation are refused.

        `found_score` stands in for the validation of a segmenter that has recorded none. An
        `objection` says why the model is unfit for this robot, whatever its score.
        """
        self.decision: SteeringDecision | None = None
        self.warning = ""
        self._model, self._steering, self._caution = model, steering, caution
        self._trusted, self._found_score = trusted, found_score
        self._objection, self._top_speed = objection, 1.0
        self._range = RangeGuard()
        self._halt: Halt | None = None
        self._steps_to_wait = 0
        self._segmenter: Segmenter

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        self._segmenter = open_segmenter(self._model, threads=1)
        self._classifier = open_classifier(self._steering) if self._steering else None
        if Actuator.DRIVE in description.actuators and not self._trusted:
            self._check_validation()
        return description.actuators & {Actuator.DRIVE}

    def step(self, reading: Reading, description: Description) -> Command:
        assert reading.image is not None
        check_picture(reading.image, description.name)
        image = within(reading.image, _WORK_PX)
        course = find_course(chances := self._segmenter.chances(image), self._caution)
        size = image.shape[:2]
        mask = above(chances, 0.5, *size) & (resampled(course.walkway.view("u1"), *size) > 0)
        view = self._segmenter.view(mask)
        if halt := self._lasting(self._reason_to_halt(course, view, reading)):
            self.decision = SteeringDecision(image, mask, halt)
            return STOP
        offset = (
            _CLASS_OFFSETS[self._classifier.action(view)]
            if self._classifier
            else middle_offset(course.walkway)
        )
        speed, turn = min(course.speed, self._top_speed), offset * _TURN_GAIN
        self.decision = SteeringDecision(image, mask, action_for(offset), offset, speed)
        return Command(left=speed * (1 - abs(turn) + turn), right=speed * (1 - abs(turn) - turn))

    def _reason_to_halt(self, course: Course, view: Mask, reading: Reading) -> Halt | None:
        self._range.note(reading)
        if self._range.is_blocked:
            return Halt.OBSTACLE
        if self._range.is_silent:
            return Halt.NO_RANGE
        is_too_little = main_region(view).mean() < self._segmenter.least_share
        return course.halt or (Halt.NO_WALKWAY if is_too_little else None)

    def _lasting(self, halt: Halt | None) -> Halt | None:
        """The last reason to halt, until the way has been clear for a while."""
        if halt:
            self._halt, self._steps_to_wait = halt, self._caution.calm_steps
        elif self._steps_to_wait:
            self._steps_to_wait -= 1
        else:
            self._halt = None
        return self._halt

    def _check_validation(self) -> None:
        if self._objection:
            raise LobulaError(f"{self._objection} {_TO_OVERRIDE}")
        if classifier := self._classifier:
            _refuse_if_failed(classifier.name, classifier.score, LEAST_ACCURACY)
        if isinstance(segmenter := self._segmenter, ModelSegmenter):
            score = self._found_score if segmenter.score is None else segmenter.score
            _refuse_if_failed(segmenter.name, score, LEAST_IOU)
            if score is None:
                self._top_speed = self._caution.unvalidated_speed
                self.warning = (
                    f"{segmenter.name} has no validation score, so the robot keeps to "
                    f"{self._top_speed:.0%} of its speed limit. {_TO_OVERRIDE}"
                )
                _log.warning("%s", self.warning)


def _refuse_if_failed(name: str, score: float | None, least: float) -> None:
    if score is not None and score < least:
        raise LobulaError(
            f"{name} failed its validation: it scored {score:.2f}, and driving takes {least:.2f}. "
            f"Label more photos, and train again. {_TO_OVERRIDE}"
        )
