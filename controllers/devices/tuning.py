"""What a user sets once for a device, between the station and its driver."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lobula.drivers.device import Actuator, Command, Description, Image

MAX_TRIM = 0.3

_AXES = Actuator.PAN_TILT.value
_BRAKING_S = 0.4


@dataclass(frozen=True)
class Tuning:
    """A device's set-up, which is saved with its connection."""

    name: str = ""
    """The user's, in place of the driver's."""
    trim: float = 0.0
    """Above 0 it slows the right motor by this share, and below 0 the left."""
    inverted: frozenset[str] = frozenset()
    """Fields of `Command`."""
    rotation_deg: int = 0
    """Clockwise, in quarter turns."""
    camera: str = ""
    """The address of an outside camera that stands in for the device's own."""
    limits_deg: tuple[tuple[float, float], ...] = ((-360.0, 360.0),) * 2
    """A pan-tilt unit's lowest and highest pan, then tilt."""
    centre_deg: tuple[float, ...] = (0.0, 0.0)
    """Held within the limits, since a servo of unknown angle jumps there."""
    speed_limit: float = 1.0
    """A connection starts at this, or at its device's first limit if that is lower."""

    def __post_init__(self) -> None:
        pairs = zip(self.centre_deg, self.limits_deg, strict=True)
        within = tuple(min(max(angle, low), high) for angle, (low, high) in pairs)
        object.__setattr__(self, "centre_deg", within)

    @property
    def centre_for_motors(self) -> Mapping[str, float]:
        return self.as_sensed(dict(zip(_AXES, self.centre_deg, strict=True)))

    def inverting(self, motors: frozenset[str]) -> "Tuning":
        """The limits and the centre stay where they are on the rig."""
        flips = [axis in motors ^ self.inverted for axis in _AXES]
        limits = zip(flips, self.limits_deg, strict=True)
        centres = zip(flips, self.centre_deg, strict=True)
        return replace(
            self,
            inverted=motors,
            limits_deg=tuple((-span[1], -span[0]) if flip else span for flip, span in limits),
            centre_deg=tuple(-angle if flip else angle for flip, angle in centres),
        )

    def reach_deg(self, offered: Description) -> list[tuple[float, float]]:
        """The device's own, as its angles read once inverted."""
        reaches = zip(_AXES, offered.reach_deg, strict=True)
        return [
            (-high, -low) if axis in self.inverted else (low, high) for axis, (low, high) in reaches
        ]

    def travel_deg(self, offered: Description) -> list[tuple[float, float]]:
        pairs = zip(self.reach_deg(offered), self.limits_deg, strict=True)
        return [(max(reach[0], limit[0]), min(reach[1], limit[1])) for reach, limit in pairs]

    def within_limits(
        self, command: Command, offered: Description, sensors: Mapping[str, float]
    ) -> Command:
        """A servo slows as it nears a limit, so that it stops there however late it obeys."""
        if not (command.pan or command.tilt) or not offered.top_turn_deg_s:
            return command
        braking_deg = offered.top_turn_deg_s * _BRAKING_S
        for axis, (low, high) in zip(_AXES, self.limits_deg, strict=True):
            if (angle_deg := sensors.get(axis)) is not None:
                least, most = (
                    min(low - angle_deg, 0) / braking_deg,
                    max(high - angle_deg, 0) / braking_deg,
                )
                command = replace(command, **{axis: min(max(getattr(command, axis), least), most)})
        return command

    def as_sensed(self, sensors: Mapping[str, float]) -> Mapping[str, float]:
        """An inverted servo's angle rises with its command, as any other's does."""
        turned = self.inverted & set(_AXES) & sensors.keys()
        return {**sensors, **{axis: -sensors[axis] for axis in turned}} if turned else sensors

    def for_motors(self, command: Command, speed_limit: float) -> Command:
        scaled = replace(
            command,
            left=command.left * speed_limit * (1 + min(self.trim, 0)),
            right=command.right * speed_limit * (1 - max(self.trim, 0)),
        )
        return replace(scaled, **{motor: -getattr(scaled, motor) for motor in self.inverted})

    def upright(self, image: Image | None) -> Image | None:
        if image is None or not self.rotation_deg:
            return image
        return np.ascontiguousarray(np.rot90(image, -self.rotation_deg // 90))
