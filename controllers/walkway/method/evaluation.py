"""How well a model does on labelled examples, and what training tells of itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.class_table import IGNORED, WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.masks import ACTIONS, Mask, overlap, tinted
from lobula.controllers.walkway.method.objects import ClassImage
from lobula.drivers.device import Image

WORST_SHOWN = 12
SCORE_FACT = "lobula_score"
LEAST_IOU = 0.5
"""To drive. Below it, more of the walkway is missed or invented than is found."""
LEAST_ACCURACY = 0.6
"""To steer. Guessing gets a third right."""

_OUTLINE = 230, 159, 0
_LEAST_CLASS_SHARE = 0.01  # the IoU of a rarer class is mostly chance

Counts = npt.NDArray[np.int64]


class Case(NamedTuple):
    """An example, drawn with what the model made of it."""

    name: str
    photo: Path | None
    verdict: str
    picture: Image


@dataclass(frozen=True)
class Evaluation:
    """A model's results on some examples."""

    summary: str
    score: float | None
    """The walkway's IoU, the classes' mean IoU, or the share of masks that are rightly sorted."""
    driving_score: float | None
    """What decides whether it may drive: for a model of many classes, the walkway's IoU."""
    classes: tuple[str, ...]
    confusion: Counts
    """By true class, then found class."""
    worst: tuple[Case, ...]


class CurvePoint(NamedTuple):
    """Of a training curve. A score is NaN where nothing is held out."""

    step: int
    loss: float
    score: float


@dataclass(frozen=True)
class TrainingResult:
    """A model, and how it came about."""

    onnx: bytes
    summary: str
    curve: tuple[CurvePoint, ...]
    held_out: Evaluation | None
    """From before the model learned those examples too."""
    failed: bool

    @staticmethod
    def of(
        onnx: bytes,
        made: str,
        curve: tuple[CurvePoint, ...],
        held_out: Evaluation | None,
        least_score: float,
    ) -> "TrainingResult":
        """`made` is a sentence on what was trained."""
        verdict = f"Held out: {held_out.summary}" if held_out else "Too few to hold any out."
        score = held_out.driving_score if held_out else None
        if failed := score is not None and score < least_score:
            verdict += (
                f" It will not drive, which takes {least_score:.2f}. Label more, and retrain."
            )
        return TrainingResult(onnx, f"{made} {verdict}", curve, held_out, failed)


def score_fact(evaluation: Evaluation | None) -> dict[str, str]:
    """The metadata by which a model remembers its validation."""
    score = evaluation.driving_score if evaluation else None
    return {} if score is None else {SCORE_FACT: repr(score)}


def confusion_of(true: ClassImage, found: ClassImage, n: int) -> Counts:
    """It leaves out what is `IGNORED`, which lies beyond every class."""
    return np.asarray(cv2.calcHist([true, found], [0, 1], None, [n, n], [0, n, 0, n]), np.int64)


def mean_iou(confusion: Counts) -> float | None:
    """Over the classes but the first, without the rare ones. None if the examples show none."""
    true, right = confusion.sum(axis=1)[1:], confusion.diagonal()[1:]
    union = true + confusion.sum(axis=0)[1:] - right
    common = true > _LEAST_CLASS_SHARE * true.sum()
    return float(np.mean(right[common] / union[common])) if common.any() else None


class SegmentationTally:
    """Adds up a segmenter's results, and keeps the photos with the most wrong pixels."""

    def __init__(self, table: ClassTable) -> None:
        self._table, self._photos = table, 0
        self._confusion = np.zeros((len(table.names),) * 2, np.int64)
        self._walkway = np.zeros((2, 2), np.int64)
        self._worst: list[tuple[float, Case]] = []

    def add(self, path: Path, photo: Image, true: ClassImage, found: ClassImage) -> None:
        """All three are of one size, and the classes are places in the table."""
        table, self._photos = self._table, self._photos + 1
        self._confusion += (confusion := confusion_of(true, found, len(table.names)))
        # A robot must keep off what nobody has labelled, so here nothing is ignored.
        true_way, found_way = table.is_walkable(true), table.is_walkable(found)
        self._walkway += confusion_of(true_way.view(np.uint8), found_way.view(np.uint8), 2)
        np.fill_diagonal(confusion, 0)
        to_beat = self._worst[-1][0] if len(self._worst) == WORST_SHOWN else 0
        if (wrong_share := confusion.sum() / true.size) <= to_beat:
            return
        if table == WALKWAY_ONLY:
            detail, picture = f"IoU {overlap(true_way, found_way):.2f}", tinted(photo, found_way)
        else:
            truly, taken_for = np.unravel_index(confusion.argmax(), confusion.shape)
            detail = f"mostly {table.names[truly]} taken for {table.names[taken_for]}"
            picture = tinted(photo, (true != found) & (true != IGNORED))
        picture[cv2.morphologyEx(true, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0] = _OUTLINE
        case = Case(path.name, path, f"{wrong_share:.1%} of the picture wrong, {detail}", picture)
        ranked = sorted([*self._worst, (wrong_share, case)], key=lambda each: -each[0])
        self._worst = ranked[:WORST_SHOWN]

    def evaluation(self) -> Evaluation:
        score, walkway = mean_iou(self._confusion), mean_iou(self._walkway)
        photos = f"{self._photos} photo{'s' * (self._photos != 1)}"
        if score is None:
            summary = f"No score, since nothing is labelled in {photos}."
        elif self._table == WALKWAY_ONLY:
            summary = f"IoU {score:.2f} on {photos}."
        else:
            also = "" if walkway is None else f", and {walkway:.2f} for the walkway"
            summary = f"Mean IoU {score:.2f} over the classes of {photos}{also}."
        worst = tuple(case for _, case in self._worst)
        return Evaluation(summary, score, walkway, self._table.names, self._confusion, worst)


class SortedMask(NamedTuple):
    """A mask as a steering classifier gets it, and the action that it was sorted as."""

    name: str
    photo: Path | None
    view: Mask
    action: str


def steering_evaluation(masks: list[SortedMask], found: list[str]) -> Evaluation:
    true = np.array([ACTIONS.index(each.action) for each in masks], np.uint8)
    taken = np.array([ACTIONS.index(each) for each in found], np.uint8)
    confusion = confusion_of(true, taken, len(ACTIONS))
    wrong = [
        Case(each.name, each.photo, f"{each.action}, not {action}", each.view * np.uint8(255))
        for each, action in zip(masks, found, strict=True)
        if action != each.action
    ]
    right = float(confusion.trace() / len(masks))
    summary = f"{right:.0%} right on {len(masks)} masks."
    return Evaluation(summary, right, right, ACTIONS, confusion, tuple(wrong[:WORST_SHOWN]))
