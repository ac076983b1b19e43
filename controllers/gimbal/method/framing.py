"""How a subject is kept in the picture: where, how calmly, and how large."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.gimbal.method.steering import (
    USUAL_SMOOTHNESS,
    ControlLaw,
    MotorFacts,
    Pairs,
    TargetSighting,
    still,
)

LEAST_PERCENT, MIDDLE_PERCENT, MOST_PERCENT = 15, 50, 85
MOST_DEAD_ZONE_PERCENT = 30

_MOST_COASTING_S = 1.5  # a guess that is any older should move no motor
_SETTLED_S, _SETTLED_SHARE = 1.0, 0.5
_ZOOM_GAIN = 1.2  # steady with a lens that doubles in a second, and is seen a second late
_SIZE_MEMORY_S, _SIZE_TOLERANCE = 0.25, 0.05
_EDGE_SHARE = 0.04


class Framing(NamedTuple):
    """The user's settings."""

    smoothness: int = USUAL_SMOOTHNESS
    dead_zone_percent: float = 0
    """How far the subject may stray before the gimbal follows, of the picture's width."""
    aim_percent: tuple[float, float] = (MIDDLE_PERCENT, MIDDLE_PERCENT)
    """Where it is kept: from the left, and from the top."""
    keeps_size: bool = False

    def aim_px(self, size_px: Pairs) -> Pairs:
        return size_px * self.aim_percent / 100


class Follower:
    """Steers by a law. It stands still while the subject is lost, or rests in the dead zone."""

    def __init__(
        self, new_law: Callable[[], ControlLaw], framing: Framing, motors: MotorFacts
    ) -> None:
        self.framing, self._new_law = framing, new_law
        self.law: ControlLaw | None = None
        """None while it stands still. It starts anew after that."""
        self._most_coasting_steps, self._unseen_steps = motors.steps_in(_MOST_COASTING_S), 0
        self._near_deg: deque[Pairs] = deque(maxlen=motors.steps_in(_SETTLED_S) + 1)

    def __call__(self, now: TargetSighting) -> Pairs:
        if np.isnan(now.offsets).any():
            self._unseen_steps += 1
            self._near_deg.clear()
            if not now.is_coasting or self._unseen_steps > self._most_coasting_steps:
                self.law = None
        else:
            self._unseen_steps = 0
            self.law = None if self._may_rest(now) else self.law or self._new_law()
        return self.law(now) if self.law else still(now)

    def _may_rest(self, now: TargetSighting) -> bool:
        """Once it has set off, it goes on until the subject is near the aim and has stopped."""
        zone = self.framing.dead_zone_percent / 100 / now.magnification
        distance = float(np.linalg.norm(now.offsets))
        if self.law is None:
            self._near_deg.clear()
            return distance < zone
        if distance >= _SETTLED_SHARE * zone:
            self._near_deg.clear()
            return False
        self._near_deg.append(now.angles_deg)
        turned_deg = np.linalg.norm(self._near_deg[-1] - self._near_deg[0])
        is_long_enough = len(self._near_deg) == self._near_deg.maxlen
        return is_long_enough and bool(turned_deg < _SETTLED_SHARE * math.degrees(zone))


class SizeKeeper:
    """Zooms so that the subject stays as large as it was when first seen."""

    def __init__(self, step_s: float) -> None:
        self._share = 1 - math.exp(-step_s / _SIZE_MEMORY_S)
        self._wanted: float | None = None
        self._shortfall = 0.0

    def __call__(self, box: Box, size_px: Pairs, zoom_percent: float) -> float:
        """The rate of zoom."""
        size = math.log(max(box.size.prod(), 1) / size_px.prod()) / 2
        self._wanted = size if self._wanted is None else self._wanted
        self._shortfall += self._share * (self._wanted - size - self._shortfall)
        beyond = self._shortfall - min(max(self._shortfall, -_SIZE_TOLERANCE), _SIZE_TOLERANCE)
        # At an edge, a subject looks smaller than it is, and zooming in would lose it.
        is_at_edge = (
            abs(box.middle - size_px / 2) + box.size / 2 > size_px * (0.5 - _EDGE_SHARE)
        ).any()
        most = 0 if is_at_edge or zoom_percent >= 100 else 1
        least = 0 if zoom_percent <= 0 else -1
        return float(min(max(_ZOOM_GAIN * beyond, least), most))
