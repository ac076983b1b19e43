"""From a map of deviations to the things that stand out in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.alignment import Edges
from lobula.controllers.surveillance.method.geometry import Plane, Size, size_of
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.drivers.device import Image

_RING_PX = 7


def disc(width_px: int) -> cv2.typing.MatLike:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px, width_px))


class Blob(NamedTuple):
    """A patch of change, in the pixels of the working picture."""

    area_px: int
    """Its new pixels, which nothing harmless explains."""
    lasting_px: int
    """Those of them where the picture before had changed too."""
    box: Box
    outline: cv2.typing.MatLike


def smoothed(deviations: Plane) -> Plane:
    """Capped first, so that no lone pixel counts for much."""
    capped = cv2.threshold(deviations, 2 * TUNING.core_deviations, 0, cv2.THRESH_TRUNC)[1]
    return np.asarray(cv2.GaussianBlur(capped, (5, 5), 0), np.float32)


def find_blobs(evidence: Plane, new: Image, before: Plane, least_px: float) -> list[Blob]:
    """The largest first. `before` is the last picture's evidence."""
    if cv2.countNonZero(new) < least_px:
        return []
    raised = (evidence > TUNING.outline_deviations).view(np.uint8)
    raised = np.asarray(cv2.morphologyEx(raised, cv2.MORPH_CLOSE, disc(5)))
    blobs = []
    for outline in cv2.findContours(raised, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(outline)
        area = np.s_[y : y + down, x : x + across]
        if cv2.countNonZero(new[area]) < least_px:
            continue
        own = np.zeros((down, across), np.uint8)
        cv2.drawContours(own, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
        own &= new[area]
        area_px = cv2.countNonZero(own)
        if area_px >= max(least_px, TUNING.outline_share * (across + down) * 2):
            lasting_px = cv2.countNonZero(own & (before[area] > TUNING.core_deviations))
            blobs.append(Blob(area_px, lasting_px, Box(x, y, across, down), outline))
    return sorted(blobs, key=lambda blob: -blob.area_px)


def filled(blobs: Iterable[Blob], size: Size) -> Image:
    mask = np.zeros(size[::-1], np.uint8)
    for blob in blobs:
        cv2.drawContours(mask, [blob.outline], 0, 1, cv2.FILLED)
    return mask


def with_margin(mask: Image) -> Image:
    """An object's faint edge lies outside its blob."""
    return np.asarray(cv2.dilate(mask, np.ones((_RING_PX, _RING_PX), np.uint8)))


def guarded(blobs: Iterable[Blob], size: Size) -> Image:
    return with_margin(filled(blobs, size))


def texture(picture: Image) -> Plane:
    return Edges(np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))).fine


def likeness(one: npt.NDArray[Any], other: npt.NDArray[Any]) -> float:
    """The correlation of two arrays, which a change of light leaves alone."""
    one, other = one.ravel() - one.mean(), other.ravel() - other.mean()
    return float(one @ other / np.sqrt((one @ one) * (other @ other) + 1e-9))


def is_illusion(blob: Blob, seen: Image, expected: Image) -> bool:
    """Whether no object is there, but the ghost of one that has left, or a patch of light."""
    left, top, width, height = map(int, blob.box)
    rows = slice(max(top - _RING_PX, 0), top + height + _RING_PX)
    area = rows, slice(max(left - _RING_PX, 0), left + width + _RING_PX)
    inside = filled([blob], size_of(seen))[area]
    pictures = seen[area].astype(np.float32), expected[area].astype(np.float32)
    now, then = (_outline_strength(picture, inside) for picture in pictures)
    if then > TUNING.ghost_ratio * now:
        return True
    # The scene's texture shows through a light or a shadow, and not through an object.
    core = cv2.erode(inside, disc(_RING_PX)) > 0
    if np.count_nonzero(core) < TUNING.least_area_px:
        return False
    return likeness(texture(seen[area])[core], texture(expected[area])[core]) > TUNING.sure_likeness


def _outline_strength(picture: Plane, inside: Image) -> float:
    """How far the mean colours differ across the rim of a mask."""
    rim, window = np.nonzero(cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, disc(3))), (_RING_PX,) * 2
    share = cv2.blur(inside.astype(np.float32), window)[rim][:, None]
    within = cv2.blur(cv2.copyTo(picture, inside), window)[rim]
    without = cv2.blur(picture, window)[rim] - within
    return float(abs(within / share - without / (1 - share)).sum())


def silhouettes(rough: Image, seen: Image, expected: Image, deviations: Plane, size: Size) -> Image:
    """0 or 255, at any size. An edge lies where the change fades against that just inside it."""
    change = np.sqrt((cv2.absdiff(seen, expected).astype(np.float32) ** 2).sum(axis=2)) * rough
    share = change / (cv2.dilate(cv2.blur(change, (2, 2)), disc(9)) + 1)
    share = np.minimum(share, deviations / (2 * TUNING.core_deviations)).clip(0, 1)
    share = np.maximum(share, cv2.erode(cv2.morphologyEx(share, cv2.MORPH_CLOSE, disc(7)), disc(3)))
    finer = cv2.resize(cv2.GaussianBlur(share, (3, 3), 0), size)
    return np.asarray(cv2.compare(finer, np.array(TUNING.edge_share), cv2.CMP_GT))
