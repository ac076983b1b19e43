"""Named zones, carried from the picture that they were drawn on to the newest."""

from collections.abc import Sequence

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.geometry import inverse, moved
from lobula.controllers.surveillance.method.zones import Zone, Zones
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.drivers.device import Image

Outline = npt.NDArray[np.float32]
"""A polygon's corners, as shares of the picture."""

_PAINTS = {"watch": Zone.WATCH, "ignore": Zone.IGNORE}  # in the order of painting
_FARTHEST_SHARES = 20


class NamedZones(Zones):
    """The painted zones of an atlas, with polygons laid over them."""

    def __init__(self, atlas: Atlas) -> None:
        super().__init__(atlas)
        self.named: Sequence[NamedZone] = ()
        """Those without an anchor are passed over."""

    def outlines(self) -> list[tuple[NamedZone, Outline]]:
        """Those that are in or near the picture."""
        size, found = np.array(self._atlas.picture), []
        for zone in self.named:
            view = self._atlas.views.get(zone.anchor[0]) if zone.anchor else None
            if zone.anchor and view and (pose := self._atlas.pose_in(view)) is not None:
                change = pose @ inverse(np.array(zone.anchor[1], float))
                outline = (moved(change, size * zone.corners - 0.5) + 0.5) / size
                if abs(outline).max() < _FARTHEST_SHARES:  # or else it is behind the camera
                    found.append((zone, outline.astype(np.float32)))
        return found

    def painted(self) -> Image | None:
        return super().in_picture() if super()._kinds() else None

    def in_picture(self) -> Image | None:
        if (plane := super().in_picture()) is None:
            return None
        outlines = self.outlines()
        for effect, paint in _PAINTS.items():
            for outline in (outline for zone, outline in outlines if zone.effect == effect):
                corners = np.round(outline * plane.shape[::-1] - 0.5).astype(np.int32)
                cv2.fillPoly(plane, [corners], (int(paint),))
        return plane

    def _kinds(self) -> set[Zone]:
        drawn = [zone for zone in self.named if zone.effect in _PAINTS]
        views = {view.number for view in self._atlas.linked()} if drawn else set()
        in_scene = (zone for zone in drawn if zone.anchor and zone.anchor[0] in views)
        return super()._kinds() | {_PAINTS[zone.effect] for zone in in_scene}


def is_within(shares: Sequence[float], outline: Outline) -> bool:
    """Whether a box has its foot or its middle in a zone, or covers the zone's middle."""
    left, top, width, height = shares
    x, y = outline.mean(axis=0)
    points = ((left + width / 2, top + down * height) for down in (0.5, 0.95))
    covers = left <= x <= left + width and top <= y <= top + height
    return covers or any(cv2.pointPolygonTest(outline, point, False) >= 0 for point in points)
