"""The job that follows a target, and steers a gimbal after it."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.camera_checks import check_camera
from lobula.controllers.gimbal.job.rig_facts import can_steer, control_rate_hz
from lobula.controllers.gimbal.method.steering import MOST_RATE_HZ, Steering, TargetSighting, still
from lobula.controllers.gimbal.store.stills import StillsWriter
from lobula.controllers.loop import Job
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import PAN, STOP, TILT, Actuator, Command, Description, Image, Reading
from lobula.drivers.errors import LobulaError

HISTORY_S = 20.0
_MOST_BLIND_S = 1.0


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """A picture, and where the target is in it."""

    image: Image
    box: Box | None
    took_s: float
    """The tracker's time."""
    history: npt.NDArray[np.float64]
    """Rows of seconds before now, pan, tilt, and the target's offset in widths."""


class Tracking(Job):
    """Finds the target in each picture, and asks its steering for the rates."""

    title = "Tracking"
    steers_by_camera = False  # `step` stops the motors itself, so as to notice a dead camera

    def __init__(self, tracker: Tracker, steering: Steering | None) -> None:
        """With no steering it only looks."""
        self.steering = steering
        self.frame: TrackedFrame | None = None
        self.stills: StillsWriter | None = None
        self.on_frame: Callable[[TrackedFrame], None] = lambda _: None
        self.check: Callable[[], None] = lambda: None
        """Called before each step. It may raise `LobulaError` to end the job."""
        self.frames = 0
        self.tracker = tracker
        self._blind_since_s = math.inf
        self._history: deque[tuple[float, ...]] = deque(maxlen=round(HISTORY_S * MOST_RATE_HZ))

    @property
    def is_idle(self) -> bool:
        return self.steering is still

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        self.rate_hz = control_rate_hz(description)
        if self.steering and not can_steer(description):
            raise LobulaError(f"{description.name} has no pan-tilt unit that reports its angles.")
        self.tracker.open()
        return frozenset({Actuator.PAN_TILT} if self.steering else ())

    def step(self, reading: Reading, description: Description) -> Command:
        image, last = reading.image, self.frame
        if image is None:
            self._blind_since_s = min(self._blind_since_s, reading.time_s)
            if reading.time_s - self._blind_since_s > _MOST_BLIND_S and not description.is_playback:
                raise LobulaError("The camera has stopped sending pictures. Check it, and go on.")
            return STOP
        self._blind_since_s = math.inf
        self.check()
        time_s, started_s = reading.time_s, time.perf_counter()
        # An outside camera may be slower than its gimbal.
        box = last.box if last and last.image is image else self.tracker.update(image).box
        took_s, size_px = time.perf_counter() - started_s, np.array(image.shape[1::-1])
        offset = (box.middle - size_px / 2) / size_px[0] if box else np.full(2, np.nan)
        sensed_deg = [reading.sensors.get(each.name, math.nan) for each in (PAN, TILT)]
        angles_deg = tuple(each for each in sensed_deg if not math.isnan(each))
        self._history.append((time_s, *sensed_deg, math.hypot(*offset)))
        self.frame = TrackedFrame(image, box, took_s, np.array(self._history) - (time_s, 0, 0, 0))
        self.on_frame(self.frame)
        self.frames += 1
        if (stills := self.stills) and box:
            stills.offer(image, box, time_s, angles_deg)
        if (steering := self.steering) is None or len(angles_deg) < 2:
            return STOP
        rates = np.array([[reading.command.pan, reading.command.tilt]])
        pan, tilt = steering(TargetSighting(offset[None], np.array([angles_deg]), rates))[
            0
        ].tolist()
        return Command(pan=pan, tilt=tilt)
