"""The mechanics of the simulated gimbal, for any number of trials side by side.

Pairs are pan and tilt, or azimuth and elevation: in degrees, with right and up positive.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.address import Address
from lobula.drivers.device import nearest_speeds

STEP_S = 0.05
VIEW_DEG, ASPECT = 60.0, 4 / 3
TOP_DEG_S = 120.0
END_STOPS_DEG = np.array([150.0, 70.0])
FOCAL_WIDTHS = 0.5 / math.tan(math.radians(VIEW_DEG / 2))

Pairs = npt.NDArray[np.float64]

_LAG_S = 0.05
_TRACKER_NOISE_DEG = 0.1
_START_DEG = 15.0
_SWAY_DEG, _SWAY_HZ = (1.0, 2.0), (0.2, 1.0)
_TARGET_USUAL_SHARE, _TARGET_MEMORY_S = 13 / 30, 2.0
_SLOW_DEG_S = 5.0  # somebody who walks 15 m away
_PUSH_MEMORY_S = 1.0
_HOMING_S2 = np.array([0.15, 0.6])
_DELAY_STRIDE_STEPS = 0.2  # of its random walk, which then crosses 200 ms in some seconds


class Grade(NamedTuple):
    """How well a rig is made, and how fast the targets are that it is meant for."""

    command_steps: int
    """It takes a new command once in so many steps."""
    speed_steps: tuple[float, ...]
    """The shares of its top speed that it can turn at. With none, it can turn at any."""
    backlash_deg: float
    delay_steps: int
    delay_spread_steps: int
    """Its delay wanders by up to so much each way."""
    target_top_deg_s: float


STANDARD = Grade(1, (), 0.5, 2, 0, 30.0)
COARSE = Grade(4, tuple((np.linspace(5, TOP_DEG_S, 8) / TOP_DEG_S).tolist()), 2.0, 7, 2, 15.0)


class Build(NamedTuple):
    """How a rig may differ from the standard one."""

    reversed_axis: str = "none"
    turned_deg: int = 0
    delay_steps: int = 2
    target: str = "smooth"
    """A `jumpy` one changes its acceleration at every step, as nothing with mass does."""
    grade: Grade = STANDARD

    @classmethod
    def at(cls, address: Address) -> "Build":
        address.allow("seed", "reverse", "turn", "delay", "target", "rig")
        grade = COARSE if address.choice("rig", "standard", "coarse") == "coarse" else STANDARD
        least_ms = round(grade.delay_spread_steps * STEP_S * 1000)
        delay_ms = address.whole_number("delay", least_ms, 500)
        return cls(
            address.choice("reverse", "none", "pan", "tilt"),
            address.whole_number("turn", 0, 359) or 0,
            grade.delay_steps if delay_ms is None else round(delay_ms / 1000 / STEP_S),
            address.choice("target", "smooth", "jumpy", "slow"),
            grade,
        )

    @property
    def name(self) -> str:
        """Of the rig alone, since a policy goes by it: the target has no part in it."""
        quirks = ["coarse"] if self.grade == COARSE else []
        if self.reversed_axis != "none":
            quirks.append(f"{self.reversed_axis} reversed")
        if self.turned_deg:
            quirks.append(f"turned {self.turned_deg}°")
        if self.delay_steps != self.grade.delay_steps:
            quirks.append(f"{self.delay_steps * STEP_S * 1000:.0f} ms")
        listed = f" ({', '.join(quirks)})" if quirks else ""
        return f"Simulated gimbal{listed}"

    @property
    def signs(self) -> Pairs:
        return np.array([-1.0 if self.reversed_axis == axis else 1.0 for axis in ("pan", "tilt")])

    @property
    def to_picture(self) -> Pairs:
        """From right and up in the world to right and down in the picture."""
        cos, sin = math.cos(turn := math.radians(self.turned_deg)), math.sin(turn)
        return np.array([[cos, -sin], [-sin, -cos]])

    @property
    def to_motors(self) -> Pairs:
        """From right and down in the picture to pan and tilt."""
        return np.asarray(self.signs[:, None] * np.linalg.inv(self.to_picture))


class GimbalAngles(NamedTuple):
    """Where the cameras point and where their targets are, at one moment."""

    aim_deg: Pairs
    target_deg: Pairs

    @property
    def direction(self) -> Pairs:
        """Of the target, as the camera has it: right, up and ahead."""
        aside, target_up = np.radians(self.target_deg - self.aim_deg * (1, 0)).T
        aim_up, level = np.radians(self.aim_deg[:, 1]), np.cos(target_up) * np.cos(aside)
        up = np.sin(target_up) * np.cos(aim_up) - level * np.sin(aim_up)
        ahead = np.sin(target_up) * np.sin(aim_up) + level * np.cos(aim_up)
        return np.column_stack([np.cos(target_up) * np.sin(aside), up, ahead])

    @property
    def offset_deg(self) -> Pairs:
        """Of the target from the camera's axis, right and up. Its length is the true angle."""
        direction = self.direction
        aside = np.linalg.norm(direction[:, :2], axis=1, keepdims=True)
        angle_deg = np.degrees(np.arctan2(aside, direction[:, 2:]))
        return np.asarray(angle_deg * direction[:, :2] / np.maximum(aside, 1e-12))


class Gimbals:
    """A seed gives the same targets and sway, whatever the gimbals do, in each of the `copies`."""

    def __init__(
        self, build: Build, trials: int, rng: np.random.Generator, copies: int = 1
    ) -> None:
        self._build, self._rng, self._trials, self._copies = build, rng, trials, copies
        self.angles_deg = np.zeros((trials * copies, 2))
        """What the encoders read, on the motors' side of the backlash."""
        self.roams = True
        self._taken, self._speeds_deg_s, self._shafts_deg = np.zeros((3, trials * copies, 2))
        bearing = rng.uniform(0, math.tau, trials)
        radius_deg = _START_DEG * np.sqrt(rng.random((trials, 1)))
        self._target_deg = radius_deg * np.column_stack([np.cos(bearing), np.sin(bearing)])
        self._top_deg_s = _SLOW_DEG_S if build.target == "slow" else build.grade.target_top_deg_s
        self._usual_deg_s = _TARGET_USUAL_SHARE * self._top_deg_s
        self._target_deg_s = rng.normal(0, self._usual_deg_s, (trials, 2))
        self._sways = [
            rng.uniform(low, high, (2, trials, 2))
            for low, high in (_SWAY_DEG, _SWAY_HZ, (0.0, 1.0))
        ]
        self._steps, self._pushes = 0, np.zeros((trials, 2))
        self._target_deg += self._sway_deg()
        spread = build.grade.delay_spread_steps
        self._delay_walk = rng.uniform(0, 4 * spread, trials) if spread else np.zeros(trials)
        kept = build.delay_steps + spread + 1
        self._moments = deque([self._moment()] * kept, kept)

    @property
    def delay_steps(self) -> npt.NDArray[np.float64]:
        """Each trial's, now: a random walk that is turned back at both ends of its range."""
        spread = self._build.grade.delay_spread_steps
        folded = abs(self._delay_walk % (4 * spread) - 2 * spread) if spread else self._delay_walk
        return np.asarray(self._build.delay_steps - spread + folded)

    @property
    def present(self) -> GimbalAngles:
        return self._moments[-1]

    @property
    def pictured(self) -> GimbalAngles:
        """What the newest picture shows, which is some time ago."""
        if not self._build.grade.delay_spread_steps:
            return self._moments[0]
        ages = np.arange(len(self._moments))[::-1, None]
        shares = (1 - abs(ages - np.tile(self.delay_steps, self._copies))).clip(0)
        return GimbalAngles(*np.einsum("mt,mpta->pta", shares, np.array(self._moments)))

    def offsets(self) -> Pairs:
        """What a tracker would say, in picture widths from the middle. NaN is out of view."""
        direction = self.pictured.direction
        noise = self._rng.normal(0, math.radians(_TRACKER_NOISE_DEG), (self._trials, 2))
        tangents = direction[:, :2] / np.maximum(direction[:, 2:], 1e-6) + self._each(noise)
        offsets = FOCAL_WIDTHS * tangents @ self._build.to_picture.T
        in_view = (abs(offsets) < (0.5, 0.5 / ASPECT)).all(axis=1, keepdims=True)
        return np.where(in_view, offsets, np.nan)

    def step(self, rates: Pairs) -> None:
        """Rates are from -1 to 1 of the top speed."""
        grade = self._build.grade
        if self._steps % grade.command_steps == 0:
            self._taken = nearest_speeds(rates, grade.speed_steps)
        wanted_deg_s, left = self._taken * TOP_DEG_S, math.exp(-STEP_S / _LAG_S)
        behind_deg_s = self._speeds_deg_s - wanted_deg_s
        free_deg = self.angles_deg + wanted_deg_s * STEP_S + behind_deg_s * _LAG_S * (1 - left)
        self.angles_deg = free_deg.clip(-END_STOPS_DEG, END_STOPS_DEG)
        self._speeds_deg_s = (wanted_deg_s + behind_deg_s * left) * (free_deg == self.angles_deg)
        play_deg = grade.backlash_deg / 2
        self._shafts_deg = self._shafts_deg.clip(
            self.angles_deg - play_deg, self.angles_deg + play_deg
        )
        self._steps += 1
        if grade.delay_spread_steps:
            self._delay_walk += self._rng.normal(0, _DELAY_STRIDE_STEPS, self._trials)
        if self.roams:
            self._wander()
        self._moments.append(self._moment())

    def _wander(self) -> None:
        kept = math.exp(-STEP_S / _TARGET_MEMORY_S)
        kicks = self._rng.normal(0, self._usual_deg_s * math.sqrt(1 - kept**2), (self._trials, 2))
        if self._build.target != "jumpy":
            lasting = math.exp(-STEP_S / _PUSH_MEMORY_S)
            # The factor keeps the speeds as they are without the smoothing.
            kicks *= (1 - lasting) * math.sqrt(1 + _PUSH_MEMORY_S / _TARGET_MEMORY_S)
            kicks = self._pushes = lasting * self._pushes + kicks
        speeds = kept * self._target_deg_s + kicks - _HOMING_S2 * self._target_deg * STEP_S
        excess = np.linalg.norm(speeds, axis=1, keepdims=True) / self._top_deg_s
        self._target_deg_s = speeds / np.maximum(excess, 1)
        self._target_deg = self._target_deg + self._target_deg_s * STEP_S

    def _sway_deg(self) -> Pairs:
        sizes_deg, rates_hz, phases = self._sways
        turns = rates_hz * self._steps * STEP_S + phases
        return np.asarray((sizes_deg * np.sin(math.tau * turns)).sum(axis=0))

    def _each(self, by_trial: Pairs) -> Pairs:
        return np.tile(by_trial, (self._copies, 1))

    def _moment(self) -> GimbalAngles:
        aim_deg = self._shafts_deg * self._build.signs + self._each(self._sway_deg())
        return GimbalAngles(aim_deg, self._each(self._target_deg))
