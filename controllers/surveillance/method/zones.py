"""Watch and ignore zones that a stored scene has painted on its views. No new ones are made."""

from enum import IntEnum

import cv2
import numpy as np

from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.geometry import Plane, inverse, warped
from lobula.controllers.surveillance.method.view import View
from lobula.drivers.device import Image


class Zone(IntEnum):
    """How a part of the scene is treated."""

    NONE = 0
    WATCH = 1
    IGNORE = 2


class Zones:
    """The zones of one atlas."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._in_use: tuple[View, set[Zone]] | None = None

    def clear(self) -> None:
        for view in self._atlas.views.values():
            view.zones[:] = Zone.NONE
        self._in_use = None

    def in_picture(self) -> Image | None:
        """None where the scene has none."""
        atlas = self._atlas
        if not self._kinds():
            return None
        return warped(atlas.view.zones, inverse(atlas.pose), atlas.picture, cv2.INTER_NEAREST)

    def applied_to(self, evidence: Plane) -> Plane:
        if (zones := self.in_picture()) is None:
            return evidence
        only_some = Zone.WATCH in self._kinds()
        zones = np.asarray(cv2.resize(zones, evidence.shape[::-1], interpolation=cv2.INTER_NEAREST))
        return np.where(zones == Zone.WATCH if only_some else zones != Zone.IGNORE, evidence, 0)

    def _kinds(self) -> set[Zone]:
        """Of the scene in view alone: a camera that was knocked to another must not go blind."""
        if self._in_use is None or self._in_use[0] is not self._atlas.view:
            planes = [view.zones for view in self._atlas.linked() if view.zones.any()]
            kinds = {zone for zone in (Zone.WATCH, Zone.IGNORE) for each in planes if zone in each}
            self._in_use = self._atlas.view, kinds
        return self._in_use[1]
