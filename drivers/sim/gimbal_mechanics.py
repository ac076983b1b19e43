"""The mechanics of the simulated gimbal, for any number of trials side by side.

Pairs are pan and tilt, or azimuth and elevation: in degrees, with right and up positive.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.address import Address

STEP_S = 0.05
VIEW_DEG, ASPECT = 60.0, 4 / 3
TOP_DEG_S = 120.0
END_STOPS_DEG = np.array([150.0, 70.0])
FOCAL_WIDTHS = 0.5 / math.tan(math.radians(VIEW_DEG / 2))

Pairs = npt.NDArray[np.float64]

_LAG_S, _BACKLASH_DEG = 0.05, 0.5
_TRACKER_NOISE_DEG = 0.1
_START_DEG = 15.0
_SWAY_DEG, _SWAY_HZ = (1.0, 2.0), (0.2, 1.0)
_TARGET_TOP_DEG_S, _TARGET_USUAL_DEG_S, _TARGET_MEMORY_S = 30.0, 13.0, 2.0
_PUSH_MEMORY_S = 1.0
_HOMING_S2 = np.array([0.15, 0.6])


class Build(NamedTuple):
    """How a rig may differ from the standard one."""

    reversed_axis: str = "none"
    turned_deg: int = 0
    delay_steps: int = 2
    jumpy: bool = False
    """Whether its targets change their acceleration at every step, as nothing with mass does."""

    @classmethod
    def at(cls, address: Address) -> "Build":
        address.allow("seed", "reverse", "turn", "delay", "target")
        delay_ms = address.whole_number("delay", 0, 500)
        return cls(
            address.choice("reverse", "none", "pan", "tilt"),
            address.whole_number("turn", 0, 359) or 0,
            2 if delay_ms is None else round(delay_ms / 1000 / STEP_S),
            address.choice("target", "smooth", "jumpy") == "jumpy",
        )

    @property
    def name(self) -> str:
        quirks = []
        if self.reversed_axis != "none":
            quirks.append(f"{self.reversed_axis} reversed")
        if self.turned_deg:
            quirks.append(f"turned {self.turned_deg}°")
        if self.delay_steps != 2:
            quirks.append(f"{self.delay_steps * STEP_S * 1000:.0f} ms")
        if self.jumpy:
            quirks.append("jumpy target")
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


class Gimbals:
    """A seed gives the same targets and sway, whatever the gimbals do, in each of the `copies`."""

    def __init__(
        self, build: Build, trials: int, rng: np.random.Generator, copies: int = 1
    ) -> None:
        self._build, self._rng, self._trials, self._copies = build, rng, trials, copies
        self.angles_deg = np.zeros((trials * copies, 2))
        """What the encoders read, on the motors' side of the backlash."""
        self.roams = True
        self._speeds_deg_s, self._shafts_deg = np.zeros((2, trials * copies, 2))
        bearing = rng.uniform(0, math.tau, trials)
        radius_deg = _START_DEG * np.sqrt(rng.random((trials, 1)))
        self._target_deg = radius_deg * np.column_stack([np.cos(bearing), np.sin(bearing)])
        self._target_deg_s = rng.normal(0, _TARGET_USUAL_DEG_S, (trials, 2))
        self._sways = [
            rng.uniform(low, high, (2, trials, 2))
            for low, high in (_SWAY_DEG, _SWAY_HZ, (0.0, 1.0))
        ]
        self._time_s, self._pushes = 0.0, np.zeros((trials, 2))
        self._target_deg += self._sway_deg()
        self._moments = deque([self._moment()] * (build.delay_steps + 1), build.delay_steps + 1)

    @property
    def pictured(self) -> GimbalAngles:
        """What the newest picture shows, which is some time ago."""
        return self._moments[0]

    @property
    def error_deg(self) -> npt.NDArray[np.float64]:
        """The true angle to the target, now."""
        return np.asarray(np.degrees(np.arccos(self._moments[-1].direction[:, 2].clip(-1, 1))))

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
        wanted_deg_s, left = rates.clip(-1, 1) * TOP_DEG_S, math.exp(-STEP_S / _LAG_S)
        behind_deg_s = self._speeds_deg_s - wanted_deg_s
        free_deg = self.angles_deg + wanted_deg_s * STEP_S + behind_deg_s * _LAG_S * (1 - left)
        self.angles_deg = free_deg.clip(-END_STOPS_DEG, END_STOPS_DEG)
        self._speeds_deg_s = (wanted_deg_s + behind_deg_s * left) * (free_deg == self.angles_deg)
        play_deg = _BACKLASH_DEG / 2
        self._shafts_deg = self._shafts_deg.clip(
            self.angles_deg - play_deg, self.angles_deg + play_deg
        )
        self._time_s += STEP_S
        if self.roams:
            self._wander()
        self._moments.append(self._moment())

    def _wander(self) -> None:
        kept = math.exp(-STEP_S / _TARGET_MEMORY_S)
        kicks = self._rng.normal(0, _TARGET_USUAL_DEG_S * math.sqrt(1 - kept**2), (self._trials, 2))
        if not self._build.jumpy:
            lasting = math.exp(-STEP_S / _PUSH_MEMORY_S)
            # The factor keeps the speeds as they are without the smoothing.
            kicks *= (1 - lasting) * math.sqrt(1 + _PUSH_MEMORY_S / _TARGET_MEMORY_S)
            kicks = self._pushes = lasting * self._pushes + kicks
        speeds = kept * self._target_deg_s + kicks - _HOMING_S2 * self._target_deg * STEP_S
        excess = np.linalg.norm(speeds, axis=1, keepdims=True) / _TARGET_TOP_DEG_S
        self._target_deg_s = speeds / np.maximum(excess, 1)
        self._target_deg = self._target_deg + self._target_deg_s * STEP_S

    def _sway_deg(self) -> Pairs:
        sizes_deg, rates_hz, phases = self._sways
        return np.asarray(
            (sizes_deg * np.sin(math.tau * (rates_hz * self._time_s + phases))).sum(axis=0)
        )

    def _each(self, by_trial: Pairs) -> Pairs:
        return np.tile(by_trial, (self._copies, 1))

    def _moment(self) -> GimbalAngles:
        aim_deg = self._shafts_deg * self._build.signs + self._each(self._sway_deg())
        return GimbalAngles(aim_deg, self._each(self._target_deg))
