"""The general tracker: OpenCV's CSRT on a small, steadied cut-out, with optical flow between."""

import math

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.tracking.appearance import Appearance, Pair, cut_out
from lobula.controllers.tracking.outline import ColourOutline
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_CANVAS_PX, _TARGET_PX, _TEMPLATE_PX = 320, 42, 160
_FLOW_PX, _FLOW_TARGET_PX, _GRID = 160, 48, 7
_MOST_COASTING, _COASTING_LIKENESS = 4, 0.7
_ROUND_TRIP_PX = 1.0
_MOST_GROWTH = 0.08
_ASPECT = 0.3
_TRUSTED_PX, _TRUSTED_TREND, _TREND_RATE = (30, 60), (0.006, 0.015), 0.2
_DOUBTS = 4


def _flow(before: Image, now: Image, middle: Pair, size: Pair) -> tuple[Pair, Pair] | None:
    """The target's shift in pixels and its growth on each axis, if enough points agree."""
    scale = _FLOW_TARGET_PX / math.sqrt(size.prod())
    corner = middle - _FLOW_PX / 2 / scale
    first, second = (
        cv2.cvtColor(cut_out(image, corner, np.full(2, scale), (_FLOW_PX,) * 2), cv2.COLOR_RGB2GRAY)
        for image in (before, now)
    )
    grid = (np.indices((_GRID, _GRID)).reshape(2, -1).T / (_GRID - 1) - 0.5) * 0.75
    points = (grid * size * scale + _FLOW_PX / 2).astype(np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=(11, 11)
    )
    back, returned, _ = cv2.calcOpticalFlowPyrLK(
        second, first, there, there.copy(), winSize=(11, 11)
    )
    good = np.logical_and(found, returned).ravel() & (np.hypot(*(back - points).T) < _ROUND_TRIP_PX)
    if good.mean() < 0.4:
        return None
    start, end = points[good].astype(float), there[good].astype(float)
    gaps, new_gaps = (each[:, None] - each for each in (start, end))
    lengths, new_lengths = (np.linalg.norm(each, axis=2) for each in (gaps, new_gaps))
    growth = np.full(2, np.median(new_lengths[lengths > 0] / lengths[lengths > 0]))
    for axis in range(2):
        if (wide := abs(gaps[..., axis]) > 0.3 * size[axis] * scale).any():
            along = np.median(new_gaps[..., axis][wide] / gaps[..., axis][wide])
            growth[axis] += _ASPECT * (along - growth[axis])
    growth = growth.clip(1 - _MOST_GROWTH, 1 + _MOST_GROWTH)
    return np.median(end - (start - _FLOW_PX / 2) * growth - _FLOW_PX / 2, axis=0) / scale, growth


class BoxTracker:
    """Follows whatever the first box holds, and searches for it once it is lost."""

    _image: Image
    _middle: Pair
    _size: Pair
    _coasted: int
    _doubts: int
    _trend: float

    def __init__(self, image: Image, box: Box) -> None:
        self._appearance, self._outline = Appearance(image, box), ColourOutline(image, box)
        if self._appearance.is_flat:
            raise LobulaError(
                "The box holds nothing to follow. Take in the target's edges, or track by colour."
            )
        self._is_lost = False
        self._start(image, box)

    def find(self, image: Image) -> Box | None:
        if self._is_lost:
            if box := self._appearance.search(image):
                self._is_lost = False
                self._start(image, box)
            return box
        moved = _flow(self._image, image, self._middle, self._size)
        self._image = image
        if moved:
            self._middle, self._size = (
                self._middle + moved[0],
                self._size * self._believed(moved[1]),
            )
            if (
                self._coasted < _MOST_COASTING
                and self._appearance.since_noted(image, self._box) > _COASTING_LIKENESS
            ):
                self._coasted += 1
                return self._checked(image)
        self._coasted = 0
        sure = self._correct(image) and self._appearance.note(image, self._box)
        self._doubts = 0 if sure else self._doubts + 1
        return self._checked(image)

    @property
    def _box(self) -> Box:
        return Box(*(self._middle - self._size / 2).tolist(), *self._size.tolist())

    def _believed(self, growth: Pair) -> Pair:
        """A small target's points move partly with the background, so only a trend counts."""
        self._trend += _TREND_RATE * (float(np.log(growth).mean()) - self._trend)
        by_size = np.interp(math.sqrt(self._size.prod()), _TRUSTED_PX, (0, 1))
        return np.asarray(
            growth ** max(by_size, np.interp(abs(self._trend), _TRUSTED_TREND, (0, 1)))
        )

    def _checked(self, image: Image) -> Box | None:
        in_view = ((self._middle >= 0) & (self._middle <= image.shape[1::-1])).all()
        self._is_lost = self._doubts >= _DOUBTS or not in_view
        return None if self._is_lost else self._outline.fitted(image, self._box)

    def _start(self, image: Image, box: Box) -> None:
        self._image, self._middle, self._size = image, box.middle, box.size
        self._coasted, self._doubts, self._trend = 0, 0, 0.0
        sides = (box.size * _TARGET_PX / math.sqrt(box.size.prod())).round().clip(8, _CANVAS_PX / 3)
        self._on_canvas = np.append((_CANVAS_PX - sides) // 2, sides)
        settings = cv2.TrackerCSRT.Params()
        settings.template_size = _TEMPLATE_PX
        self._csrt = cv2.TrackerCSRT.create(settings)
        self._csrt.init(self._canvas(image)[0], self._on_canvas.astype(int).tolist())

    def _canvas(self, image: Image) -> tuple[Image, Pair, Pair]:
        """The picture, moved so that the target is expected where CSRT left it."""
        scale = self._on_canvas[2:] / self._size
        middle = self._on_canvas[:2] + self._on_canvas[2:] / 2
        middle += ((_CANVAS_PX / 2 - middle) / 16).astype(int)  # or CSRT would wander off the edge
        corner = self._middle - middle / scale
        return cut_out(image, corner, scale, (_CANVAS_PX,) * 2)[..., ::-1].copy(), corner, scale

    def _correct(self, image: Image) -> bool:
        canvas, corner, scale = self._canvas(image)
        found, rectangle = self._csrt.update(canvas)
        if found and min(rectangle[2:]) > 2:
            self._on_canvas = np.array(rectangle, float)
            self._size = self._on_canvas[2:] / scale
            self._middle = corner + self._on_canvas[:2] / scale + self._size / 2
        return bool(found)


def warm_up() -> None:
    """It has no kernels."""
