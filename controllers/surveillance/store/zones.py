"""A named zone, as it is stored."""

from dataclasses import dataclass
from typing import NamedTuple

from lobula.drivers.errors import LobulaError

ZONE_EFFECTS = {"name": "Only name it", "watch": "Watch only here", "ignore": "Ignore here"}

_LONGEST_NAME, _MOST_CORNERS, _LEAST_AREA = 40, 100, 1e-4

Corners = list[list[float]]
"""A polygon, as shares of a picture's width and height."""


class Anchor(NamedTuple):
    """Where in the learned scene a picture was taken."""

    view: int
    pose: list[list[float]]


@dataclass(frozen=True)
class NamedZone:
    """A polygon on the scene."""

    name: str
    corners: Corners
    """In the picture that it was drawn on."""
    effect: str = "name"
    """A key of `ZONE_EFFECTS`."""
    anchor: Anchor | None = None
    """Of that picture. Without one, the watch takes it to be drawn on its next picture."""

    def check(self) -> None:
        """Raises `LobulaError` unless it can be used."""
        if not (0 < len(self.name.strip()) <= _LONGEST_NAME and self.name.isprintable()):
            raise LobulaError(f"A zone needs a name of up to {_LONGEST_NAME} characters.")
        corners = self.corners
        if not all(len(each) == 2 and all(0 <= share <= 1 for share in each) for each in corners):
            raise LobulaError("A zone's corners are X,Y, each a share of the picture from 0 to 1.")
        sides = zip(corners, corners[1:] + corners[:1], strict=True)
        area = abs(sum(x * next_y - y * next_x for (x, y), (next_x, next_y) in sides)) / 2
        if area < _LEAST_AREA or len(corners) > _MOST_CORNERS:
            raise LobulaError(
                f"A zone needs from 3 to {_MOST_CORNERS} corners, in order around some area."
            )
