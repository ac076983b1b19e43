"""What the two segmenters share in training: the loss, the curve and the verdict."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import optax

from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import Tensor
from lobula.controllers.networks.training import Trainer
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.masks import above, overlap, tinted
from lobula.controllers.walkway.method.training_photos import KEPT_SIZE, TrainingPhoto
from lobula.controllers.walkway.method.training_result import (
    WORST_SHOWN,
    CurvePoint,
    HeldOutCase,
    TrainingResult,
)

STEPS_A_POINT = 50
FACTS = {"lobula_output": "logits"}

_WALKWAY_WEIGHT = 1.5


def loss(logits: Tensor, shares: Tensor) -> Tensor:
    return (
        optax.sigmoid_binary_cross_entropy(logits, shares) * (1 + (_WALKWAY_WEIGHT - 1) * shares)
    ).mean()


class TrainingMonitor:
    """Fits in rounds, and keeps the curve and the verdict on the held-out samples."""

    def __init__(
        self, held: list[TrainingPhoto], total_steps: int, note: str, report: Report
    ) -> None:
        self._held, self._total, self._note, self._report = held, total_steps, note, report
        self._curve: list[CurvePoint] = []
        self._found: list[Array] = []
        self._done = 0

    def fit(
        self,
        trainer: Trainer,
        batches: Iterator[tuple[Array, Array]],
        steps: int,
        logits_of: Callable[[TrainingPhoto], Array] | None = None,
    ) -> None:
        for _ in range(steps // STEPS_A_POINT):
            self._report(Progress(self._done, self._total, self._note, tuple(self._curve)))
            mean_loss, score = trainer.fit(batches, STEPS_A_POINT), math.nan
            self._done += STEPS_A_POINT
            if logits_of and self._held:
                self._found = [logits_of(sample) for sample in self._held]
                score = float(np.mean([overlap(*pair) for pair in self._pairs()]))
            self._curve.append(CurvePoint(self._done, mean_loss, score))

    def _pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        found = (above(np.tanh(logits), 0, *KEPT_SIZE) for logits in self._found)
        return [(sample.shares > 0.5, mask) for sample, mask in zip(self._held, found, strict=True)]

    def result(self, onnx: bytes, summary: str) -> TrainingResult:
        confusion, cases = np.zeros(4, np.int64), []
        for sample, (true, found) in zip(self._held, self._pairs(), strict=True):
            confusion += np.bincount((2 * ~true + ~found).ravel(), minlength=4)
            picture = tinted(sample.small, found)
            picture[cv2.Canny(true.view(np.uint8), 1, 1) > 0] = 230, 159, 0
            iou = overlap(true, found)
            cases.append((iou, HeldOutCase(sample.name, f"IoU {iou:.2f}", picture)))
        score = float(np.mean([iou for iou, _ in cases])) if cases else None
        verdict = "Too few photos to hold any out."
        if cases:
            photos = "photos" if len(cases) > 1 else "photo"
            verdict = f"IoU {score:.2f} on {len(cases)} held-out {photos}."
        worst = tuple(case for _, case in sorted(cases, key=lambda each: each[0])[:WORST_SHOWN])
        return TrainingResult(
            onnx,
            f"{summary} {verdict}",
            score,
            tuple(self._curve),
            ("walkway", "other"),
            confusion.reshape(2, 2),
            worst,
        )
