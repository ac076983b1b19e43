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
from lobula.controllers.gimbal.job.rig_facts import can_zoom, check_steers, control_rate_hz
from lobula.controllers.gimbal.method.framing import Follower, Framing, SizeKeeper
from lobula.controllers.gimbal.method.steering import MOST_RATE_HZ, Steering, TargetSighting, still
from lobula.controllers.gimbal.store.stills import StillsWriter
from lobula.controllers.loop import Job
from lobula.controllers.tracking.targets import Track, TrackState
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import (
    PAN,
    STOP,
    TILT,
    ZOOM,
    Actuator,
    Command,
    Description,
    Image,
    Reading,
)
from lobula.drivers.errors import LobulaError

HISTORY_S = 20.0
_MOST_BLIND_S = 1.0
_MOST_SKIPPED = 5


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """A picture, and where the target is in it."""

    image: Image
    box: Box | None
    state: TrackState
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
        self._size_keeper: SizeKeeper | None = None
        self._last: tuple[TargetSighting, float] | None = None
        self._history: deque[tuple[float, ...]] = deque(maxlen=round(HISTORY_S * MOST_RATE_HZ))

    @property
    def is_idle(self) -> bool:
        return self.steering is still

    def prepare(self, description: Description) -> frozenset[Actuator]:
        check_camera(description)
        self.rate_hz = control_rate_hz(description)
        if self.steering:
            check_steers(description)
        self.tracker.open()
        if not self.steering:
            return frozenset()
        return frozenset({Actuator.PAN_TILT, *([Actuator.ZOOM] if can_zoom(description) else [])})

    def step(self, reading: Reading, description: Description) -> Command:
        image, steering = reading.image, self.steering
        if image is None:
            self._blind_since_s = min(self._blind_since_s, reading.time_s)
            if reading.time_s - self._blind_since_s > _MOST_BLIND_S and not description.is_playback:
                raise LobulaError("The camera has stopped sending pictures. Check it, and go on.")
            return STOP
        self._blind_since_s = math.inf
        self.check()
        # Episodes have an aim of their own.
        framing = steering.framing if isinstance(steering, Follower) else Framing()
        size_px = np.array(image.shape[1::-1], float)
        (state, box), took_s = self._find(image)
        seen = box if state is TrackState.SEEN else None
        offset = (
            (seen.middle - framing.aim_px(size_px)) / size_px[0] if seen else np.full(2, np.nan)
        )
        time_s, off_aim_widths = reading.time_s, math.hypot(*offset)
        sensed_deg = [reading.sensors.get(each.name, math.nan) for each in (PAN, TILT)]
        angles_deg = tuple(each for each in sensed_deg if not math.isnan(each))
        self._history.append((time_s, *sensed_deg, off_aim_widths))
        history = np.array(self._history) - (time_s, 0, 0, 0)
        self.frame = TrackedFrame(image, box, state, took_s, history)
        self.on_frame(self.frame)
        self.frames += 1
        if (stills := self.stills) and seen:
            stills.offer(image, seen, time_s, angles_deg, off_aim_widths)
        if steering is None or len(angles_deg) < 2:
            return STOP
        zoom_percent = reading.sensors.get(ZOOM.name, 0.0)
        magnification = 1 + (description.most_zoom - 1) * zoom_percent / 100
        now = TargetSighting(
            offset[None] / magnification,
            np.array([angles_deg]),
            np.array([[reading.command.pan, reading.command.tilt]]),
            state is TrackState.COASTING,
            magnification,
        )
        for skipped in self._skipped_before(now, time_s):
            steering(skipped)
            steering = self.steering or steering  # an episode may have ended with that step
        pan, tilt = steering(now)[0].tolist()
        zoom = 0.0
        if framing.keeps_size and seen:
            self._size_keeper = self._size_keeper or SizeKeeper(1 / self.rate_hz)
            zoom = self._size_keeper(seen, size_px, zoom_percent)
        elif isinstance(steering, Follower) and not framing.keeps_size:
            self._size_keeper = None
        return Command(pan=pan, tilt=tilt, zoom=zoom)

    def _skipped_before(self, now: TargetSighting, time_s: float) -> list[TargetSighting]:
        """Controllers count steps, so those that a slow camera or computer missed are filled in."""
        (last, last_s), self._last = self._last or (now, time_s), (now, time_s)
        steps = min(round((time_s - last_s) * self.rate_hz), _MOST_SKIPPED + 1)
        if np.isnan([last.offsets, now.offsets]).any():
            return []
        return [
            now._replace(
                offsets=last.offsets + share * (now.offsets - last.offsets),
                angles_deg=last.angles_deg + share * (now.angles_deg - last.angles_deg),
            )
            for share in np.arange(1, steps) / steps
        ]

    def _find(self, image: Image) -> tuple[Track, float]:
        """And how long that took."""
        started_s, last = time.perf_counter(), self.frame
        if last and last.image is image:  # an outside camera may be slower than its gimbal
            return Track(last.state, last.box), 0.0
        return self.tracker.update(image), time.perf_counter() - started_s
