"""What training tells of itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image

WORST_SHOWN = 8


class CurvePoint(NamedTuple):
    """Of a training curve. A score is NaN where nothing is held out."""

    step: int
    loss: float
    score: float


class HeldOutCase(NamedTuple):
    """A held-out example, drawn with what the model made of it."""

    name: str
    verdict: str
    picture: Image


@dataclass(frozen=True)
class TrainingResult:
    """The figures are of examples that were held out. The model has since learned those too."""

    onnx: bytes
    summary: str
    score: float | None
    curve: tuple[CurvePoint, ...]
    classes: tuple[str, ...]
    confusion: npt.NDArray[np.int64]
    """By true class, then found class."""
    worst: tuple[HeldOutCase, ...]
