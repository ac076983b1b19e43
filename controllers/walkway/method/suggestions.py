"""Learning as the user labels: ridge regression from patch features to accepted classes."""

from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.features import CHANNELS, COLUMNS, ROWS, Features
from lobula.controllers.walkway.method.masks import Scores, coverage, resized, within
from lobula.drivers.device import Image

MOST_LESSONS = 60

_RIDGE = 0.3
_DOUBT = 0.25


class Suggestion(NamedTuple):
    """What the accepted labels lead one to expect in a photo."""

    classes: npt.NDArray[np.uint8]
    """A class id for each pixel, or 0 for none."""
    doubt: float
    """The share of the photo that could go either way."""


def _with_constant(features: Features) -> Features:
    return np.hstack([features, np.ones((len(features), 1), np.float32)])


class SuggestionLearner:
    """For one thread. It remembers the newest `MOST_LESSONS` photos."""

    def __init__(self) -> None:
        self._lessons: dict[str, tuple[Features, dict[int, Scores]]] = {}
        self._products = np.zeros((CHANNELS + 1, CHANNELS + 1))
        self._weights: dict[int, Scores] | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._lessons

    def learn(self, name: str, features: Features, classes: npt.NDArray[np.integer]) -> None:
        """`classes` is an accepted label's image of class ids."""
        self.forget(name)
        if len(self._lessons) >= MOST_LESSONS:
            self.forget(next(iter(self._lessons)))
        rows, ids = _with_constant(features), np.unique(classes)
        shares = {int(each): coverage(classes == each, ROWS, COLUMNS).ravel() for each in ids}
        shares.pop(0, None)
        self._lessons[name] = rows, shares
        self._products += rows.T @ rows
        self._weights = None

    def forget(self, name: str) -> None:
        if lesson := self._lessons.pop(name, None):
            self._products -= lesson[0].T @ lesson[0]
            self._weights = None

    def doubt(self, features: Features) -> float | None:
        """None until it has seen some class."""
        scores = list(self._scores(features).values())
        return float((abs(np.max(scores, axis=0)) < _DOUBT).mean()) if scores else None

    def suggest(self, features: Features, photo: Image) -> Suggestion | None:
        if (doubt := self.doubt(features)) is None:
            return None
        guide, scores = within(photo, 512), self._scores(features)
        edges = cv2.ximgproc.createFastGlobalSmootherFilter(guide, 500.0, 8.0)
        maps = [np.zeros(guide.shape[:2], np.float32)]
        for each in scores.values():
            spread = resized(each.reshape(ROWS, COLUMNS), *guide.shape[:2]).clip(-0.5, 0.5)
            maps.append(np.asarray(edges.filter(spread), np.float32))
        small = np.array([0, *scores], np.uint8)[np.argmax(maps, axis=0)]
        classes = cv2.resize(small, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Suggestion(np.asarray(classes, np.uint8), doubt)

    def _scores(self, features: Features) -> dict[int, Scores]:
        if self._weights is None:
            ids = sorted({each for _, shares in self._lessons.values() for each in shares})
            self._weights = {each: self._fit(each) for each in ids}
        return {each: _with_constant(features) @ row for each, row in self._weights.items()}

    def _fit(self, class_id: int) -> Scores:
        none = np.zeros(ROWS * COLUMNS, np.float32)
        lessons = [(rows, shares.get(class_id, none)) for rows, shares in self._lessons.values()]
        pull = sum(rows.T @ targets for rows, targets in lessons)
        weights = np.linalg.solve(self._products + _RIDGE * np.eye(CHANNELS + 1), pull)
        # Least squares shies from a rare class, so the line is drawn midway between the two.
        fitted = np.concatenate([rows @ weights for rows, _ in lessons])
        shares = np.concatenate([targets for _, targets in lessons])
        means = [np.average(fitted, weights=each + 1e-9) for each in (shares, 1 - shares)]
        weights[-1] -= np.mean(means)
        return np.asarray(weights, np.float32)
