"""Learning as the user labels: ridge regression from patch features to accepted masks."""

import numpy as np

from lobula.controllers.walkway.method.features import CHANNELS, COLUMNS, ROWS, Features
from lobula.controllers.walkway.method.masks import Mask, Scores, coverage

MOST_LESSONS = 60

_RIDGE = 0.3
_DOUBT = 0.25


def _with_constant(features: Features) -> Features:
    return np.hstack([features, np.ones((len(features), 1), np.float32)])


class Proposer:
    """For one thread. It remembers the newest `MOST_LESSONS` photos."""

    def __init__(self) -> None:
        self._lessons: dict[str, tuple[Features, Scores]] = {}
        self._products = np.zeros((CHANNELS + 1, CHANNELS + 1))
        self._weights: Scores | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._lessons

    def learn(self, name: str, features: Features, mask: Mask) -> None:
        self.forget(name)
        if len(self._lessons) >= MOST_LESSONS:
            self.forget(next(iter(self._lessons)))
        rows = _with_constant(features)
        self._lessons[name] = rows, coverage(mask, ROWS, COLUMNS).ravel()
        self._products += rows.T @ rows
        self._weights = None

    def forget(self, name: str) -> None:
        if lesson := self._lessons.pop(name, None):
            self._products -= lesson[0].T @ lesson[0]
            self._weights = None

    def scores(self, features: Features) -> Scores | None:
        """Above 0 on the walkway. None until it has seen some."""
        if not any(targets.any() for _, targets in self._lessons.values()):
            return None
        if self._weights is None:
            lessons = self._lessons.values()
            pull = sum(rows.T @ targets for rows, targets in lessons)
            weights = np.linalg.solve(self._products + _RIDGE * np.eye(CHANNELS + 1), pull)
            # Least squares shies from a rare class, so the line is drawn midway between the two.
            fitted = np.concatenate([rows @ weights for rows, _ in lessons])
            shares = np.concatenate([targets for _, targets in lessons])
            means = [np.average(fitted, weights=each + 1e-9) for each in (shares, 1 - shares)]
            weights[-1] -= np.mean(means)
            self._weights = weights.astype(np.float32)
        return _with_constant(features) @ self._weights


def doubt(scores: Scores) -> float:
    """The share of patches that could go either way."""
    return float((abs(scores) < _DOUBT).mean())
