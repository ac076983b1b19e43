"""What every detector of people, vehicles and animals gives."""

from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.drivers.device import Image

_LABELS_BY_KIND = {
    "person": "person people pedestrian",
    "vehicle": "vehicle bicycle car motorcycle motorbike bus train truck van boat",
    "animal": "animal bird cat dog horse sheep cow elephant bear zebra giraffe deer fox",
}
KINDS = tuple(_LABELS_BY_KIND)
_KIND_BY_LABEL = {
    label: kind for kind, labels in _LABELS_BY_KIND.items() for label in labels.split()
}


class DetectedThing(NamedTuple):
    """An object in a picture."""

    box: Box
    label: str
    """The model's own word, such as `truck`."""
    score: float
    """From 0 to 1."""

    @property
    def kind(self) -> str | None:
        """One of `KINDS`, or None for anything else."""
        return _KIND_BY_LABEL.get(self.label.lower())


class Detector(Protocol):
    """Finds objects in a picture of any size. Threads may share one."""

    def __call__(self, picture: Image, least_score: float = ...) -> list[DetectedThing]:
        """The surest comes first. Boxes are in the picture's pixels, and lie inside it."""


def box_inside(picture: Image, middle_and_size: npt.NDArray[np.floating]) -> Box:
    return Box.around(*middle_and_size.astype(float).reshape(2, 2)).inside(picture)
