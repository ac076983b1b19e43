"""Clicks without SAM: patches join the click they look like, and edges hug the photo's."""

import threading
from collections.abc import Sequence

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.method.candidates import depths
from lobula.controllers.walkway.method.features import COLUMNS, ROWS, quick_features
from lobula.controllers.walkway.method.masks import Mask, Scores, above, coverage, resized, within
from lobula.controllers.walkway.method.prompts import Click, Prompt
from lobula.drivers.device import Image

WORK_PX = 512

_REACH = 0.9  # of the unlikeness that best splits the photo in two
_UNLIKENESS_COST, _DISTANCE_COST = 0.9, 0.27
_EDGE_SMOOTHING, _EDGE_CONTRAST = 500.0, 8.0
_SMALLEST_HOLE = 0.004
_CLICK_RADIUS_PX = 3
_REACH_PER_DEPTH, _LEAST_REACH_PX = 10, 20
_SURE = 0.25
_PLACES = np.indices((ROWS, COLUMNS)).reshape(2, -1).T


def _split_level(values: Scores) -> float:
    low, span = float(values.min()), max(float(np.ptp(values)), 1e-6)
    levels = ((values - low) / span * 255).astype(np.uint8)
    return max(low + span * (cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] + 0.5) / 255, 1e-3)


def _attached(region: Mask, point: tuple[int, int]) -> Mask:
    """The part of the region that holds the point, with small holes filled."""
    drawn = region.astype(np.uint8)
    cv2.circle(drawn, point, _CLICK_RADIUS_PX, 1, cv2.FILLED)
    cv2.floodFill(drawn, None, point, 2, flags=8)
    _, holes, sizes, _ = cv2.connectedComponentsWithStats((drawn != 2).view(np.uint8))
    is_open = sizes[:, cv2.CC_STAT_AREA] > _SMALLEST_HOLE * region.size
    is_open[0] = False
    return np.asarray(~is_open[holes])


class LikenessClicker:
    """One photo, made ready so that a click takes a few milliseconds."""

    def __init__(self, photo: Image) -> None:
        self._features = quick_features(photo)
        self._size = (int(photo.shape[0]), int(photo.shape[1]))
        guide = within(photo, WORK_PX)
        self._filtering = threading.Lock()  # the filter has working memory of its own
        self._work_size = guide.shape[:2]
        self._edges = cv2.ximgproc.createFastGlobalSmootherFilter(
            guide, _EDGE_SMOOTHING, _EDGE_CONTRAST
        )

    def after(self, mask: Mask, prompt: Prompt, earlier: Sequence[Prompt]) -> Mask:
        if isinstance(prompt, Box):
            return mask | self._in_box(prompt)
        return self._after_click(mask, prompt, [e for e in earlier if isinstance(e, Click)])

    def _in_box(self, box: Box) -> Mask:
        """What a click in its middle takes, as far as the box reaches."""
        inside = np.zeros(self._size, bool)
        left, top, width, height = map(round, box)
        inside[top : top + height, left : left + width] = True
        middle = Click(left + width // 2, top + height // 2, True)
        return np.asarray(inside & self._after_click(np.zeros_like(inside), middle, []))

    def _after_click(self, mask: Mask, click: Click, earlier: Sequence[Click]) -> Mask:
        """A click only adds, or only removes. The nearer the mask's edge, the less it takes."""
        small = cv2.resize(
            mask.view(np.uint8), self._work_size[::-1], interpolation=cv2.INTER_NEAREST
        )
        (x, y), patch = self._work_point(click), self._patch(click)
        depth_px = float(
            cv2.distanceTransform(np.bitwise_xor(small, np.uint8(click.on)), cv2.DIST_L2, 3)[y, x]
        )
        opposed = [each for each in earlier if each.on != click.on]
        rivals = [self._patch(each) for each in opposed]
        if not click.on and not rivals:
            rivals = self._heart(small > 0, patch)
        reach = (_REACH_PER_DEPTH * min(depth_px, WORK_PX) + _LEAST_REACH_PX) / WORK_PX
        scores = self._hugging_edges(self._lead(patch, rivals, reach))
        region = _attached(scores > 0, (x, y))
        # Where the region was changed, the scores must agree with it, to be enlarged smoothly.
        scores = np.where(region == (scores > 0), scores, np.where(region, _SURE, -_SURE)).astype(
            np.float32
        )
        for each in opposed:
            cv2.circle(scores, self._work_point(each), _CLICK_RADIUS_PX, -_SURE, cv2.FILLED)
        cv2.circle(scores, (x, y), _CLICK_RADIUS_PX, _SURE, cv2.FILLED)
        return (np.logical_or if click.on else np.greater)(mask, above(scores, 0, *self._size))

    def _patch(self, click: Click) -> int:
        return click.y_px * ROWS // self._size[0] * COLUMNS + click.x_px * COLUMNS // self._size[1]

    def _work_point(self, click: Click) -> tuple[int, int]:
        (height, width), (work_height, work_width) = self._size, self._work_size
        return click.x_px * work_width // width, click.y_px * work_height // height

    def _heart(self, mask: Mask, patch: int) -> list[int]:
        """A patch deep in the mask and unlike the click, so that the click does not take it all."""
        depth = depths(coverage(mask, ROWS, COLUMNS) > 0.5).ravel()
        if not depth.any():
            return []
        return [int((depth * (1 - self._features @ self._features[patch])).argmax())]

    def _lead(self, patch: int, rivals: list[int], reach: float) -> Scores:
        """Above 0 for the patches that are like this one, and more so than like its rivals."""
        unlike = (1 - self._features @ self._features[[patch, *rivals]].T).clip(0)
        apart = np.linalg.norm(_PLACES[:, None] - _PLACES[[patch, *rivals]], axis=2) / COLUMNS
        costs = (
            _UNLIKENESS_COST * unlike / _split_level(unlike[:, 0]) + _DISTANCE_COST * apart + 0.05
        )
        own = costs[:, 0] + (apart[:, 0] / reach) ** 2
        return np.asarray(2 * np.log(costs[:, 1:].min(axis=1, initial=_REACH) / own), np.float32)

    def _hugging_edges(self, scores: Scores) -> Scores:
        grid = scores.reshape(ROWS, COLUMNS).astype(np.float32)
        spread = np.asarray(resized(grid, *self._work_size), np.float32).clip(-0.5, 0.5)
        with self._filtering:
            return np.asarray(self._edges.filter(spread), np.float32)
