"""What a pan-tilt unit with a camera of its own may tell, beyond what any device does."""

from dataclasses import dataclass

from lobula.drivers.device import Description


@dataclass(frozen=True, kw_only=True)
class MountedCameraDescription(Description):
    """Of a device that knows how its camera sits on its motors."""

    to_motors: tuple[tuple[float, ...], ...]
    """The matrix from angles right and down in the picture to angles of pan and tilt."""
    picture_aspect: float
    """The picture's width over its height."""
