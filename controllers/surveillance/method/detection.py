"""What the method makes of one picture. Alarms, patrols and panels go by this alone."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.geometry import Homography, Plane
from lobula.controllers.surveillance.method.shuffled import Vector


class Visibility(Enum):
    """Whether the camera can see its scene."""

    CLEAR = "clear"
    COVERED = "covered"
    KNOCKED = "knocked"
    DARK = "dark"
    """The light has gone, and nobody could be seen."""


class VisitorLabel(StrEnum):
    """What an intruder is."""

    UNKNOWN = ""
    PERSON = "person"
    VEHICLE = "vehicle"
    ANIMAL = "animal"


class Sighting(NamedTuple):
    """One intruder in one picture."""

    box: Box
    """In the pixels of the whole picture."""
    visitor: int
    """It stays the same from picture to picture, and is never given to another."""
    label: VisitorLabel = VisitorLabel.UNKNOWN
    """It may come some pictures after the first sighting, or never."""


@dataclass(frozen=True, eq=False)
class Detection:
    """The result for one picture."""

    score: float
    threshold: float
    intruders: tuple[Sighting, ...]
    """The largest first. Empty while learning or blind."""
    out_of_sight: bool
    """An intruder may still be where the camera has turned away from."""
    visibility: Visibility
    jolted: bool
    """The view jumped elsewhere unbidden, and is watched there from now on."""
    light_switched: bool
    evidence: Plane
    motion: Vector
    progress: float | None
    """The model's learning progress, where it learned from this picture."""
    view: int
    pose: Homography
    zoom: float
    """Its magnification against the remembered view, or 0 where that is unsure."""
