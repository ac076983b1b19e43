"""From the chances of walkway to whether a robot may go on, and how fast."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.walkway.method.masks import Mask, Scores, resized
from lobula.controllers.walkway.method.segmenter import MASK_PX

_SPECK = np.ones((3, 3), np.uint8)
_DOWN, _ACROSS = (np.indices((MASK_PX, MASK_PX)) + 0.5) / MASK_PX


class Halt(StrEnum):
    """Why a robot stands still."""

    NO_WALKWAY = "no walkway"
    OBSTACLE = "something is in the way"
    UNSURE = "unsure of the walkway"
    NO_RANGE = "the range finder is silent"


@dataclass(frozen=True)
class Caution:
    """Places are shares of the picture, from its top. The distances are the simulated rover's."""

    ground_top: float = 0.75
    ground_width: float = 0.3
    """The ground just ahead: the middle of the picture's foot, from 0.8 to 1.2 m."""
    least_ground: float = 0.35
    """How much of that must be walkway. A robot's own bonnet may hide half of it."""
    least_reach: float = 0.68
    """A walkway that ends below this, at 1.5 m, is closed off."""
    near_top: float = 0.45
    """Below this, within 3.5 m, a walkway's edges are nearly straight."""
    lane: tuple[float, float] = (0.52, 0.85)
    """Obstacles are sought from 2.5 m, which leaves two seconds to stop, down to a bonnet's top."""
    lane_widths: tuple[float, float] = (0.27, 0.66)
    """At its top and bottom: the robot's width, and 20 cm on each side."""
    most_blocked: float = 0.027
    """Of the lane. A leaf covers less, and a leg more."""
    sureness: tuple[float, float] = (0.55, 0.85)
    """The IoU that the model expects of itself: it stops below one, and hurries above the other."""
    slowest: float = 0.3
    """As a share of the speed limit."""
    calm_steps: int = 10
    """The way must be clear for a second before it drives again, or one bad mask would move it."""
    unvalidated_speed: float = 0.5
    """For a model of which no score is known."""


class Course(NamedTuple):
    """What lies ahead."""

    walkway: Mask
    """The part that is joined to the ground just ahead, in a square of `MASK_PX`."""
    speed: float = 0.0
    """As a share of the speed limit."""
    halt: Halt | None = None


def find_course(chances: Scores, caution: Caution) -> Course:
    chances = resized(chances, MASK_PX, MASK_PX)
    found = chances > 0.5
    ground = (caution.ground_top < _DOWN) & (abs(_ACROSS - 0.5) < caution.ground_width / 2)
    walkway = _joined(found, ground)
    if not walkway.any() or walkway[ground].mean() < caution.least_ground:
        return Course(np.zeros_like(found), halt=Halt.NO_WALKWAY)
    near = caution.near_top < _DOWN
    is_closed_off = _DOWN[walkway].min() > caution.least_reach
    if is_closed_off or _blocked(_hull(walkway & near), found, caution) > caution.most_blocked:
        return Course(walkway, halt=Halt.OBSTACLE)
    # The expected intersection with the true walkway, over the expected union.
    sureness = chances[walkway & near].sum() / np.where(found, walkway, chances)[near].sum()
    if sureness < caution.sureness[0]:
        return Course(walkway, halt=Halt.UNSURE)
    return Course(walkway, float(np.interp(sureness, caution.sureness, (caution.slowest, 1))))


def _without_specks(mask: Mask) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SPECK)


def _joined(found: Mask, ground: Mask) -> Mask:
    """The parts that reach that ground. A thread of a few pixels joins nothing."""
    parts = np.asarray(cv2.connectedComponents(_without_specks(found), connectivity=4)[1])
    return np.asarray(np.isin(parts, parts[ground]) & (parts > 0))


def _hull(mask: Mask) -> Mask:
    filled = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), 1)
    return filled > 0


def _blocked(hull: Mask, found: Mask, caution: Caution) -> float:
    """The share of a lane that gaps in the walkway cover. A verge is no gap.

    One lane leads straight ahead, and one along the middle, to which a robot that swerves returns.
    """
    gaps = _without_specks(hull & ~found)
    widths = np.interp(_DOWN, caution.lane, caution.lane_widths, left=0, right=0)
    middles = (hull * _ACROSS).sum(axis=1, keepdims=True) / hull.sum(axis=1, keepdims=True).clip(1)
    return max(float(gaps[abs(_ACROSS - each) < widths / 2].mean()) for each in (0.5, middles))
