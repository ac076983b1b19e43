"""A mask's outline as polygons, whose corners can be moved, added and deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.masks import Mask

Point = tuple[float, float]
Ring = tuple[Point, ...]

_TOLERANCE = 0.003  # of the photo's long side: about three pixels on the screen


class Corner(NamedTuple):
    """Where a corner stands in an outline."""

    ring: int
    place: int


@dataclass(frozen=True)
class Outline:
    """Polygons in the photo's pixels. One that lies within another is a hole in it."""

    rings: tuple[Ring, ...] = ()

    def moving(self, corner: Corner, point: Point) -> "Outline":
        ring, place = self.rings[corner.ring], corner.place
        return self._with(corner.ring, (*ring[:place], point, *ring[place + 1 :]))

    def adding(self, corner: Corner, point: Point) -> "Outline":
        ring, place = self.rings[corner.ring], corner.place
        return self._with(corner.ring, (*ring[:place], point, *ring[place:]))

    def deleting(self, corner: Corner) -> "Outline":
        ring, place = self.rings[corner.ring], corner.place
        return self._with(corner.ring, ring[:place] + ring[place + 1 :])

    def corner_near(self, point: Point, reach_px: float) -> Corner | None:
        gaps_px = [np.linalg.norm(np.subtract(ring, point), axis=1) for ring in self.rings]
        return _nearest(gaps_px, reach_px)

    def edge_near(self, point: Point, reach_px: float) -> Corner | None:
        """The corner at which that edge ends, which is where a new corner on it would stand."""
        return _nearest([_gaps_to_edges_px(ring, point) for ring in self.rings], reach_px)

    def _with(self, index: int, ring: Ring) -> "Outline":
        rings = (*self.rings[:index], ring, *self.rings[index + 1 :])
        return Outline(tuple(each for each in rings if each))


def traced(mask: Mask) -> Outline:
    """With few enough corners to handle. Specks have none."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygons = (cv2.approxPolyDP(each, _tolerance_px(mask), True)[:, 0] for each in contours)
    rings = (tuple((x + 0.5, y + 0.5) for x, y in each.tolist()) for each in polygons)
    return Outline(tuple(ring for ring in rings if len(ring) > 2))


def filled(rings: Sequence[Sequence[Point]], size: tuple[int, ...]) -> Mask:
    pixels = np.zeros(size, np.uint8)
    if polygons := [_whole_pixels(ring) for ring in rings if len(ring) > 2]:
        cv2.fillPoly(pixels, polygons, 1)
    return pixels.view(bool)


def stroked(stroke: Sequence[Point], radius_px: float, size: tuple[int, ...]) -> Mask:
    pixels, width_px = np.zeros(size, np.uint8), min(max(round(2 * radius_px), 1), 32767)
    cv2.polylines(pixels, [_whole_pixels([*stroke, stroke[-1]])], False, 1, width_px)
    return pixels.view(bool)


def reshaped(mask: Mask, before: Outline, after: Outline) -> Mask:
    """Only where the outline has changed. Elsewhere the mask keeps the detail that it lacks."""
    inside = filled(after.rings, mask.shape)
    changed = inside ^ filled(before.rings, mask.shape)
    # The mask strays from its outline, and would leave slivers along the edges that are gone.
    gone = [_whole_pixels(edge) for edge in _edges(before) - _edges(after)]
    cv2.polylines(changed.view(np.uint8), gone, False, 1, round(2 * _tolerance_px(mask)) + 3)
    return (inside & changed) | (mask & ~changed)


def _whole_pixels(points: Sequence[Point]) -> npt.NDArray[np.int32]:
    return np.asarray(np.floor(points), np.int32)


def _tolerance_px(mask: Mask) -> float:
    return float(max(_TOLERANCE * max(mask.shape), 1.0))


def _edges(outline: Outline) -> set[tuple[Point, Point]]:
    rings = (ring for ring in outline.rings if len(ring) > 2)
    return {(ring[place - 1], end) for ring in rings for place, end in enumerate(ring)}


def _gaps_to_edges_px(ring: Ring, point: Point) -> npt.NDArray[np.float64]:
    starts = np.roll(ring, 1, axis=0)
    edges, offsets = np.subtract(ring, starts), np.subtract(point, starts)
    along = (offsets * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-9)
    return np.asarray(np.linalg.norm(offsets - along.clip(0, 1)[:, None] * edges, axis=1))


def _nearest(gaps_px: list[npt.NDArray[np.float64]], reach_px: float) -> Corner | None:
    found = [(gaps.min(), Corner(ring, int(gaps.argmin()))) for ring, gaps in enumerate(gaps_px)]
    gap_px, corner = min(found, default=(np.inf, None))
    return corner if gap_px <= reach_px else None
