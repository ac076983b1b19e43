"""What a target looks like: for knowing that it is lost, and for finding it again."""

import math
from collections import deque

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.drivers.device import Image

Pair = npt.NDArray[np.float64]

_PATCH_PX = 24
_SEARCH_PX, _LARGEST_SEARCH_PX = 14, 480
_SCALES = (1.0, 0.8, 1.25)
_FLAT_LEVELS = 2.0  # a camera's noise alone spreads a patch about this much
_KEPT, _KEEP_BELOW = 6, 0.85
_RECOGNISED, _FOUND_AGAIN, _SAME_COLOURS = 0.4, 0.7, 0.55


def cut_out(image: Image, corner: Pair, scale: Pair, size: tuple[int, ...]) -> Image:
    """A part of the picture, from `corner` on and magnified by `scale`. Edges are repeated."""
    steps = 2 if scale.min() < 0.5 else 1  # sampled twice as finely, or it would be grainy
    x_step, y_step = 1 / scale / steps
    matrix = np.array(
        [[x_step, 0, corner[0] + (x_step - 1) / 2], [0, y_step, corner[1] + (y_step - 1) / 2]]
    )
    part = cv2.warpAffine(
        image,
        matrix,
        (size[0] * steps, size[1] * steps),
        None,
        cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(part, size) if steps > 1 else part, np.uint8)


def _patch(image: Image, box: Box, sides: tuple[int, ...] = (_PATCH_PX,) * 2) -> Image:
    return cut_out(image, np.array(box[:2]), np.array(sides) / box.size, sides)


def _is_flat(patch: Image) -> bool:
    return bool(cv2.meanStdDev(patch)[1].max() < _FLAT_LEVELS)


def _correlation(one: Image, other: Image) -> float:
    if _is_flat(one) or _is_flat(other):
        return 0.0  # OpenCV would call it a perfect match
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])


def _shared_colours(one: Image, other: Image) -> float:
    """Bhattacharyya's coefficient, from 0 to 1."""
    first, second = (
        cv2.calcHist([each], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for each in (one, other)
    )
    return float(np.sqrt(first * second).sum() / _PATCH_PX**2)


class Appearance:
    """The first patch, and the latest few that differ from each other."""

    def __init__(self, image: Image, box: Box) -> None:
        self._first = self._last = _patch(image, box)
        self._recent: deque[Image] = deque(maxlen=_KEPT)
        self._size, self._searches = box.size, 0

    @property
    def is_flat(self) -> bool:
        return _is_flat(self._first)

    def since_noted(self, image: Image, box: Box) -> float:
        return _correlation(_patch(image, box), self._last)

    def note(self, image: Image, box: Box) -> bool:
        """Whether the box still holds the target. If so, its looks are remembered."""
        patch = _patch(image, box)
        known = (self._last, self._first, *self._recent)
        likenesses = [_correlation(patch, each) for each in known]
        colours = max(_shared_colours(patch, each) for each in known[:2])
        if max(likenesses) + colours < _RECOGNISED + _SAME_COLOURS + 0.2:
            return False
        if max(likenesses[1:]) < _KEEP_BELOW:
            self._recent.append(self._last)
        self._last, self._size = patch, box.size
        return True

    def search(self, image: Image) -> Box | None:
        """Over the whole picture, at another scale each time."""
        self._searches += 1
        size = self._size * _SCALES[self._searches // 2 % len(_SCALES) * (self._searches % 2 == 0)]
        scale = min(_SEARCH_PX / math.sqrt(size.prod()), _LARGEST_SEARCH_PX / max(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        sides = (size * scale).round().clip(3, small.shape[1::-1]).astype(int).tolist()
        best, found = _FOUND_AGAIN, None
        for patch in (self._first, *list(self._recent)[-2:]):
            template = cv2.resize(patch, sides, interpolation=cv2.INTER_AREA)
            _, likeness, _, place = cv2.minMaxLoc(
                cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
            )
            box = Box(place[0] / scale, place[1] / scale, *size.tolist())
            if (
                likeness > best
                and _shared_colours(_patch(image, box), patch) > _SAME_COLOURS + 0.15
            ):
                best, found = likeness, box
        return found
