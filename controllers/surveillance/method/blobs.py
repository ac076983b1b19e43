"""From a map of deviations to the things that stand out in it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.geometry import Plane, Size
from lobula.drivers.device import Image

_MOST_DEVIATIONS = 8.0
_EXPLAINED = 0.2
OUTLINE, CORE, _SURE = 3.0, 4.0, 5.0


def _disc(width_px: int) -> cv2.typing.MatLike:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px, width_px))


class Blob(NamedTuple):
    """A patch of change, in the pixels of the working picture."""

    weight: float
    """The percentage of the picture that it fills, with faint pixels counting for less."""
    box: Box
    outline: cv2.typing.MatLike


def evidence(deviations: Plane) -> Plane:
    """Capped and smoothed, so that no lone pixel counts for much."""
    capped = cv2.threshold(deviations, _MOST_DEVIATIONS, 0, cv2.THRESH_TRUNC)[1]
    return np.asarray(cv2.GaussianBlur(capped, (5, 5), 0), np.float32)


def discount_shifts(smooth: Plane, shifted: Iterable[Plane]) -> None:
    """Lower each blob that one shift of the memory explains. Near things move against far ones."""
    count, labels = cv2.connectedComponents((smooth > OUTLINE).view(np.uint8))
    places = np.flatnonzero(labels)
    owners = np.asarray(labels, int).take(places)
    maps = np.array([each.take(places) for each in (smooth, *shifted)])
    weights = np.array([np.bincount(owners, (each - CORE).clip(0), count) for each in maps])
    best = np.where(weights.min(axis=0) < _EXPLAINED * weights[0], weights.argmin(axis=0), 0)
    smooth.put(places, maps[best[owners], np.arange(len(places))])


def find_blobs(smooth: Plane) -> list[Blob]:
    """The heaviest first."""
    if smooth.max() <= CORE:
        return []
    raised = cv2.morphologyEx((smooth > OUTLINE).view(np.uint8), cv2.MORPH_CLOSE, _disc(5))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(raised)
    core = smooth > CORE
    full = (_MOST_DEVIATIONS - CORE) * smooth.size / 100
    weights = np.bincount(labels[core], smooth[core] - CORE, count) / full
    blobs = []
    for label in np.flatnonzero(weights):
        x, y, across, down = boxes[label, :4].tolist()
        alone = (labels[y : y + down, x : x + across] == label).view(np.uint8)
        outlines, _ = cv2.findContours(
            alone, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y)
        )
        blobs.append(Blob(float(weights[label]), Box(x, y, across, down), outlines[0]))
    return sorted(blobs, key=lambda blob: -blob.weight)


def filled(blobs: Sequence[Blob], size: Size) -> Image:
    mask = np.zeros(size[::-1], np.uint8)
    for blob in blobs:
        cv2.drawContours(mask, [blob.outline], 0, 1, cv2.FILLED)
    return mask


def silhouettes(
    blobs: Sequence[Blob], seen: Image, expected: Image, deviations: Plane, size: Size
) -> Image:
    """0 or 255, at any size. An edge lies where the change is half of that just inside it."""
    rough = filled(blobs, Size(seen.shape[1], len(seen)))
    change = np.sqrt((cv2.absdiff(seen, expected).astype(np.float32) ** 2).sum(axis=2)) * rough
    share = change / (cv2.dilate(cv2.blur(change, (2, 2)), _disc(9)) + 1)
    share = np.minimum(share, deviations / (2 * _SURE)).clip(0, 1)
    share = np.maximum(
        share, cv2.erode(cv2.morphologyEx(share, cv2.MORPH_CLOSE, _disc(7)), _disc(3))
    )
    finer = cv2.resize(cv2.GaussianBlur(share, (0, 0), 0.6), size)
    return np.asarray((finer > 0.5) * np.uint8(255))
