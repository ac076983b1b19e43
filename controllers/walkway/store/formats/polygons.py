"""From an object's pixels to tidy polygons."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.formats.shapes import Points


@dataclass(frozen=True)
class Tidiness:
    """How much a polygon may leave out."""

    least_error_px: float = 0.7
    """A slanting edge is a staircase of pixels, which should become one line."""
    error_share: float = 1 / 2000
    """Of the photo's long side. Nobody draws a large photo to the pixel."""
    error_share_of_part: float = 1 / 20
    """Of a part's mean thickness, at most, so that thin and small things keep their shape."""
    least_speck_px: int = 9
    speck_share: float = 1 / 50_000
    """Of the photo. Smaller parts and holes are a brush's or a model's noise."""


TIDINESS = Tidiness()


def outlines(mask: Mask, by_area: bool = False) -> list[Points]:
    """One polygon for each part. A hole is joined to its outline by a cut of no width.

    Ultralytics and labelme fill every pixel that a polygon touches, so the corners lie in the
    middle of the outermost pixels. COCO fills `by_area`, so they then lie nearer to the edge.
    """
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return []
    scale = 2 if by_area else 1
    cells = mask[top : top + height, left : left + width].repeat(scale, 0).repeat(scale, 1)
    error_px = scale * max(TIDINESS.least_error_px, TIDINESS.error_share * max(mask.shape))
    speck_px = scale**2 * max(TIDINESS.least_speck_px, TIDINESS.speck_share * mask.size)
    polygons = [
        (_joined([_simplified(ring, error_px) for ring in rings]) + 0.5) / scale + (left, top)
        for rings in _parts(cells, speck_px)
    ]
    if not by_area and any(len(polygon) < 3 for polygon in polygons):  # a part one pixel wide
        return outlines(mask, by_area=True)
    return polygons


def _parts(mask: Mask, speck_px: float) -> Iterator[list[np.ndarray]]:
    """Each as its outline and then its holes. The largest is never taken for a speck."""
    rings, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = family[0, :, 3]
    # A ring runs through the middle of the object's pixels, so half a rim is to be made up for.
    rims = np.array([cv2.arcLength(ring, closed=True) / 2 for ring in rings])
    areas = [cv2.contourArea(ring) for ring in rings] + np.where(parents < 0, rims, -rims) + 1
    parts: dict[int, list[np.ndarray]] = defaultdict(list)
    for place in np.flatnonzero(areas >= min(speck_px, areas.max())).tolist():
        if parents[place] < 0:
            parts[place].insert(0, rings[place])
        else:
            parts[parents[place]].append(rings[place])
    yield from parts.values()


def _simplified(ring: np.ndarray, error_px: float) -> Points:
    thickness_px = 2 * cv2.contourArea(ring) / max(cv2.arcLength(ring, closed=True), 1)
    error_px = min(error_px, TIDINESS.error_share_of_part * thickness_px)
    return np.asarray(cv2.approxPolyDP(ring, error_px, closed=True)[:, 0], np.float64)


def _joined(rings: list[Points]) -> Points:
    """Each cut goes straight up from the top of a hole, so that it never leaves the object."""
    polygon, *holes = rings
    for hole in sorted(holes, key=lambda each: each[:, 1].min()):
        hole = np.roll(hole, -hole[:, 1].argmin(), axis=0)
        (x, y), starts, steps = hole[0], polygon, np.roll(polygon, -1, axis=0) - polygon
        with np.errstate(divide="ignore", invalid="ignore"):
            along = (x - starts[:, 0]) / steps[:, 0]
            heights = starts[:, 1] + along * steps[:, 1]
        crossed = np.flatnonzero((along >= 0) & (along <= 1))
        if not len(crossed):  # a hole in a rim so thin that simplifying has left it outside
            continue
        gaps = y - heights[crossed]
        edge = crossed[np.lexsort((np.abs(gaps), gaps < 0))[0]]
        gate = [[x, heights[edge]]]
        polygon = np.concatenate(
            [polygon[: edge + 1], gate, hole, hole[:1], gate, polygon[edge + 1 :]]
        )
    return polygon
