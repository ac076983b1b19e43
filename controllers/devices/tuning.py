"""What a user sets once for a device, between the station and its driver."""

from dataclasses import dataclass, replace

import numpy as np

from drivers.device import Command, Image

MAX_TRIM = 0.3


@dataclass(frozen=True)
class Tuning:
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
