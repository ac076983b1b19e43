"""What a tracker is asked to follow, what it is told of the camera, and what it answers."""

import math
from enum import StrEnum
from typing import NamedTuple

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.detector import KINDS
from lobula.drivers.errors import LobulaError


class Click(NamedTuple):
    """A pixel of the target."""

    x: float
    y: float


class AnyOf(NamedTuple):
    """Whatever the detector finds of one of its `KINDS`, and another once that one has gone."""

    kind: str = "person"


Wanted = Box | Click | AnyOf | None
"""None is the most colourful thing in view."""


class CameraMotion(NamedTuple):
    """How the camera's own turn and zoom have moved the scene since the last picture."""

    right_px: float = 0.0
    down_px: float = 0.0
    zoom: float = 1.0
    """About the middle of the picture. Above 1, things have grown."""


class TrackState(StrEnum):
    """How well the target's place is known."""

    SEARCHING = "searching"
    """There is no target yet."""
    SEEN = "seen"
    COASTING = "coasting"
    """It is hidden for a moment, and the box is where it should be."""
    LOST = "lost"


class Track(NamedTuple):
    """The tracker's answer for one picture."""

    state: TrackState
    box: Box | None = None
    """Only when it is seen or coasting."""


def parse_wanted(box: str | None, click: str | None = None, kind: str | None = None) -> Wanted:
    """From the words of a command."""
    if sum(each is not None for each in (box, click, kind)) > 1:
        raise LobulaError("Name the target in one way only: by a box, a click or a kind.")
    if box is not None:
        how = "box. Give left, top, width and height in pixels, as in 40,30,80,60"
        return Box(*parse_numbers(box, 4, how))
    if click is not None:
        return Click(*parse_numbers(click, 2, "point. Give x and y in pixels, as in 80,60"))
    if kind is not None and kind.lower() not in KINDS:
        raise LobulaError(f"The detector knows no '{kind}'. Choose from: {', '.join(KINDS)}.")
    return AnyOf(kind.lower()) if kind else None


def parse_numbers(text: str, count: int, how: str) -> list[float]:
    words = text.strip("()[] ").replace(",", " ").replace(";", " ").split()
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise LobulaError(f"'{text}' is no {how}.")
    return numbers
