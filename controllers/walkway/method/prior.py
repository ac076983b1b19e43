"""Learning as the user labels: ridge regression from patch features to the accepted classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.masks import Scores, coverage
from lobula.controllers.walkway.method.objects import ClassImage, numbers_in

MOST_LESSONS = 60

FeatureMap = npt.NDArray[np.floating]
"""Row × column × channel. All that one learner is given have as many channels."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class PriorSettings:
    """The tuned numbers of the prior. A score is -1 for a typical no, and 1 for a typical yes."""

    ridge: float = 1.0
    """The penalty on squared weights, for features of unit length."""
    place_waves: int = 4
    """Cosines along each side, by which it learns where in a photo a class tends to be."""
    place_weight: float = 0.1
    """Their height. It is low, so that looks count for more than place."""
    caution: float = 0.2
    """The score that a class gives up to "none". Midway between the two, masks come out fat."""
    doubt: float = 0.8
    """A patch whose best class leads by a lower score could go either way."""


SETTINGS = PriorSettings()


class Prior(NamedTuple):
    """What the accepted labels lead one to expect in a photo."""

    class_ids: tuple[int, ...]
    """It holds 0, for none, if the labels leave any pixel without a class."""
    scores: Scores
    """Class × row × column. The highest wins."""

    @property
    def doubt(self) -> float:
        """The share of the photo that could go either way."""
        if len(self.class_ids) < 2:
            return 0.0
        second, best = np.sort(self.scores, axis=0)[-2:]
        return float((best - second < SETTINGS.doubt).mean())


class _Lesson(NamedTuple):
    """Sums over one photo's patches, which are all that the regression needs of it."""

    products: Scores
    """Of each feature with each other."""
    sums: dict[int, Scores]
    """Of the features, weighted by each class's share of the patch."""


def lessons_among(accepted: Sequence[Item]) -> Sequence[Item]:
    """Every so many of a folder's accepted photos, so that one more seldom changes the rest."""
    return accepted[:: len(accepted) // MOST_LESSONS + 1]


class PriorLearner:
    """For one thread. It remembers the newest `MOST_LESSONS` photos."""

    def __init__(self) -> None:
        self._lessons: dict[str, _Lesson] = {}
        self._fitted: tuple[tuple[int, ...], Scores] | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._lessons

    def learn(self, name: str, features: FeatureMap, classes: ClassImage) -> None:
        self.forget(name)
        if len(self._lessons) >= MOST_LESSONS:
            self.forget(next(iter(self._lessons)))
        rows = _with_places(features)
        sums = {
            class_id: coverage(classes == class_id, *features.shape[:2]).ravel() @ rows
            for class_id in (0, *numbers_in(classes))
        }
        self._lessons[name], self._fitted = _Lesson(rows.T @ rows, sums), None

    def forget(self, name: str) -> None:
        if self._lessons.pop(name, None):
            self._fitted = None

    def __len__(self) -> int:
        return len(self._lessons)

    def prior(self, features: FeatureMap) -> Prior | None:
        """None until it has seen some class."""
        if not self._lessons:
            return None
        class_ids, weights = self._fitted = self._fitted or self._fit()
        if not any(class_ids):
            return None
        scores = weights @ _with_places(features).T
        return Prior(class_ids, scores.reshape(-1, *features.shape[:2]))

    def _fit(self) -> tuple[tuple[int, ...], Scores]:
        lessons = list(self._lessons.values())
        products = np.zeros(lessons[0].products.shape)
        by_class: dict[int, Scores] = {}
        for lesson in lessons:
            products += lesson.products
            for class_id, each in lesson.sums.items():
                by_class[class_id] = by_class.get(class_id, 0) + each
        # The last feature is 1, so its sum counts patches.
        class_ids = tuple(sorted(each for each in by_class if by_class[each][-1] > 0))
        inside = np.array([by_class[each] for each in class_ids], float)
        outside = products[-1] - inside
        weights = np.linalg.solve(products + SETTINGS.ridge * np.eye(len(products)), inside.T).T
        # Least squares shies from a rare class, so each is scaled by its means in and outside.
        yes, no = (
            (weights * sums).sum(axis=1) / sums[:, -1].clip(1e-3) for sums in (inside, outside)
        )
        weights[:, -1] -= (yes + no) / 2
        weights *= 2 / (yes - no).clip(1e-3)[:, None]
        weights[:, -1] += np.where(class_ids, -SETTINGS.caution, SETTINGS.caution)
        return class_ids, weights.astype(np.float32)


@cache
def _places(rows: int, columns: int) -> Scores:
    waves = np.arange(SETTINGS.place_waves)
    down, across = (np.cos(np.pi * np.outer(np.linspace(0, 1, n), waves)) for n in (rows, columns))
    constant = np.ones((rows * columns, 1))
    return np.hstack([SETTINGS.place_weight * np.kron(down, across), constant], dtype=np.float32)


def _with_places(features: FeatureMap) -> Scores:
    """One row for each patch."""
    rows, columns, channels = features.shape
    return np.hstack([features.reshape(-1, channels), _places(rows, columns)], dtype=np.float32)
