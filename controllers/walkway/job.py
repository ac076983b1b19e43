"""The job that follows a walkway."""

from dataclasses import dataclass
from pathlib import Path

from lobula.controllers.camera_checks import check_camera, check_picture
from lobula.controllers.loop import Job
from lobula.controllers.walkway.method.masks import Mask, main_region, within
from lobula.controllers.walkway.method.segmenter import Segmenter
from lobula.controllers.walkway.method.steering import action_for, middle_offset
from lobula.controllers.walkway.store.models import open_classifier, open_segmenter
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading

NO_WALKWAY = "no walkway"

_WORK_PX = 320
_TURN_GAIN = 0.45
_CLASS_OFFSETS = {"left": -0.45, "straight": 0.0, "right": 0.45}


@dataclass(frozen=True, eq=False)
class SteeringDecision:
    """What the follower saw in one picture, and where it steered."""

    image: Image
    mask: Mask
    action: str
    offset: float


class WalkwayFollower(Job):
    """With no steering model it keeps to the middle. With no motors it only looks."""

    title, rate_hz = "Walkway following", 10.0

    def __init__(self, model: str | Path, steering: Path | None = None) -> None:
        self.decision: SteeringDecision | None = None
        self._model, self._steering = model, steering
        self._segmenter: Segmenter

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        self._segmenter = open_segmenter(self._model, threads=1)
        self._classifier = open_classifier(self._steering) if self._steering else None
        return description.actuators & {Actuator.DRIVE}

    def step(self, reading: Reading, description: Description) -> Command:
        assert reading.image is not None
        check_picture(reading.image, description.name)
        image = within(reading.image, _WORK_PX)
        view = self._segmenter.view(mask := self._segmenter.mask(image))
        if main_region(view).mean() < self._segmenter.least_share:
            self.decision = SteeringDecision(image, mask, NO_WALKWAY, 0.0)
            return STOP
        offset = (
            _CLASS_OFFSETS[self._classifier.action(view)]
            if self._classifier
            else middle_offset(mask)
        )
        self.decision = SteeringDecision(image, mask, action_for(offset), offset)
        turn = offset * _TURN_GAIN
        return Command(left=1 - abs(turn) + turn, right=1 - abs(turn) - turn)
