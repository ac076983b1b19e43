"""What any controller senses and gives, and how it is scored. Each steers many trials at once."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

CONTROLLERS = NFQ, OPEN_LOOP, PID, PREDICTOR = "nfq", "open-loop", "pid", "predictor"
EPISODE_S, SETTLING_S = 10.0, 1.0
MOST_RATE_HZ = 20.0
"""A policy's memory and discount count steps, so they would span too little at a higher rate."""
USUAL_VIEW_DEG, USUAL_DELAY_S, USUAL_TOP_DEG_S = 60.0, 0.1, 120.0
"""What is assumed of a rig until its description or learning tells better."""

USUAL_SMOOTHNESS, MOST_SMOOTHNESS = 5, 10
_USUAL_SHAKE_PRICE = 0.5

Floats = npt.NDArray[np.float64]
Pairs = Floats
"""One row for each trial: pan and tilt, or right and down."""


def focal_widths_at(view_deg: float) -> float:
    return 0.5 / math.tan(math.radians(view_deg / 2))


def shake_price_s2(smoothness: float | Floats, latency_s: float) -> Floats:
    """What a squared °/s of shake costs, in squared degrees of error. Each notch doubles it.

    A rig's errors grow with the time that it takes to answer, so the price does too.
    """
    return np.asarray(_USUAL_SHAKE_PRICE * latency_s**2 * 2.0 ** (smoothness - USUAL_SMOOTHNESS))


def _rms_length(pairs: Floats) -> float:
    squares = (pairs**2).sum(axis=-1)
    known = squares[np.isfinite(squares)]
    return float(np.sqrt(known.mean())) if known.size else math.nan


class Trials(NamedTuple):
    """Where a controller kept its targets, after `SETTLING_S`."""

    offsets_deg: Floats
    """Trials × steps × 2. NaN from the moment that a trial was cut short."""
    step_s: float

    @property
    def errors_deg(self) -> Floats:
        return np.asarray(np.linalg.norm(self.offsets_deg, axis=-1))

    @property
    def rms_error_deg(self) -> float:
        return _rms_length(self.offsets_deg)

    @property
    def shake_deg_s(self) -> float:
        """The RMS change of the target's speed in the picture, from one step to the next."""
        return _rms_length(np.diff(self.offsets_deg, 2, axis=1)) / self.step_s

    @property
    def cut_short(self) -> int:
        return int(np.isnan(self.offsets_deg[:, -1, 0]).sum())


class TargetSighting(NamedTuple):
    """What is sensed at one step."""

    offsets: Pairs
    """Of the target from the aim, right and down, in picture widths. NaN while it is not seen."""
    angles_deg: Pairs
    rates: Pairs
    """What the motors have been told to do since the last one."""
    is_coasting: bool = False
    """Whether a target that is not seen is expected back in a moment."""
    magnification: float = 1.0
    """Of the lens. The offsets are as they would be with none."""

    @property
    def rows(self) -> npt.NDArray[np.float32]:
        """As a log holds it."""
        return np.hstack([self.offsets, self.angles_deg, self.rates], dtype=np.float32)


class ControlLaw(Protocol):
    """Turns sightings into rates, and may remember the earlier ones."""

    def __call__(self, now: TargetSighting) -> Pairs:
        """The rates. For a target that is not seen, it carries on as it thinks best."""


class MotorFacts(NamedTuple):
    """How a rig is commanded, as its description tells."""

    step_s: float = 1 / MOST_RATE_HZ
    top_deg_s: float = USUAL_TOP_DEG_S
    command_steps: int = 1
    """It takes a new command once in so many steps."""
    speed_steps: tuple[float, ...] = ()

    def steps_in(self, seconds: float) -> int:
        return round(seconds / self.step_s)

    def latency_s(self, delay_steps: float) -> float:
        """From the scene until a command that answers it has run its time."""
        return (delay_steps + self.command_steps) * self.step_s


class Geometry(NamedTuple):
    """What the baselines must be told of a rig. A learned policy has found it out for itself."""

    to_motors: Pairs
    """From angles right and down in the picture, to those that the motors must turn by."""
    delay_steps: int
    motors: MotorFacts = MotorFacts()
    focal_widths: float = focal_widths_at(USUAL_VIEW_DEG)

    def picture_deg(self, offsets: Pairs) -> Pairs:
        return np.asarray(np.degrees(np.arctan(offsets / self.focal_widths)))

    def error_deg(self, offsets: Pairs) -> Pairs:
        return np.asarray(self.picture_deg(offsets) @ self.to_motors.T)


Steering = Callable[[TargetSighting], Pairs]
"""Unlike a control law, it is also asked while the target is lost."""


def still(_now: TargetSighting) -> Pairs:
    return np.zeros((1, 2))
