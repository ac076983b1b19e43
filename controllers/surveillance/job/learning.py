"""When a scene counts as learned, and the patrol that shows it to the camera."""

import numpy as np

from lobula.controllers.surveillance.job.motors import PatrolMotors
from lobula.controllers.surveillance.method.change_detector import ChangeDetector
from lobula.controllers.surveillance.method.detection import Detection
from lobula.controllers.surveillance.method.patrol import Patrol, PatrolCalibration
from lobula.drivers.device import STOP, Command, Description

LEARN_FRAMES = 150


class SceneLearning:
    """It lasts for a number of frames, or else until a patrol has swept the scene."""

    def __init__(self, learn_frames: int | None) -> None:
        self.calibration = PatrolCalibration()
        self.motors = PatrolMotors(Description("", None))
        self.patrol: Patrol | None = None
        self._learn_frames, self._frames = learn_frames, 0

    @property
    def share(self) -> float:
        if self.patrol and not self._learn_frames:
            return self.patrol.learned_share
        return self._frames / (self._learn_frames or LEARN_FRAMES)

    @property
    def is_done(self) -> bool:
        by_patrol = self.patrol and not self._learn_frames
        return self.calibration.has_learned if by_patrol else self.share >= 1

    def mount(self, description: Description, patrols: bool) -> None:
        self.motors = PatrolMotors(description)
        self.patrol = self._new_patrol() if patrols else None

    def restart(self) -> None:
        self._frames, self.calibration = 0, PatrolCalibration()
        if self.patrol:
            self.patrol = self._new_patrol()

    def step(self, detector: ChangeDetector, detection: Detection, has_visitor: bool) -> Command:
        self._frames += 1
        if not self.patrol:
            return STOP
        if detector.armed and not (self.calibration.has_learned or self._learn_frames):
            # It was armed on one view, and has yet to learn the rest, which needs an empty scene.
            if detection.intruders or has_visitor:
                return STOP
            detector.relearn()
        return self.motors.command(self.patrol.step(detection))

    def _new_patrol(self) -> Patrol | None:
        return self.motors.patrol(self.calibration, np.random.default_rng(0))
