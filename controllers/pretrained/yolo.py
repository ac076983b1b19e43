"""The user's own detector: an ONNX file in the layout that YOLOv5 or YOLOv8 exports."""

import ast
from pathlib import Path

import cv2
import numpy as np

from lobula.controllers.networks.model import Array, Model
from lobula.controllers.pretrained.detector import DetectedThing, box_inside
from lobula.controllers.pretrained.pictures import as_input
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

_USUAL_SIZE_PX, _PADDING_GREY = 640, 114 / 255
_SAME_OBJECT_IOU = 0.45


class YoloDetector:
    """A `Detector`. Making one raises `LobulaError` for a file in any other layout."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._model = model = Model(path, threads)
        shape = model.input_shape
        if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (3, None):
            raise LobulaError(f"{model.name} must take one RGB picture: 1 × 3 × height × width.")
        self._height, self._width = shape[2] or _USUAL_SIZE_PX, shape[3] or _USUAL_SIZE_PX
        self.labels = _labels(model)
        # With one class, the six columns that NMS gives would pass for YOLOv5's.
        facts = model.facts
        has_nms = facts.get("end2end") == "True" or "'nms': True" in facts.get("args", "")
        if has_nms or facts.get("task", "detect") != "detect":
            raise LobulaError(f"{model.name} must be a plain detector, exported without NMS.")
        self(np.zeros((1, 1), np.uint8))  # a wrong layout is refused now, and not at an alarm

    def __call__(self, picture: Image, least_score: float = 0.25) -> list[DetectedThing]:
        size, room = np.array(picture.shape[1::-1]), np.array([self._width, self._height])
        fitted = np.maximum(np.round(size * min(room / size)), 1).astype(int)
        (width, height), (left, top) = fitted, (room - fitted) // 2
        image = np.full((1, 3, self._height, self._width), _PADDING_GREY, np.float32)
        image[..., top : top + height, left : left + width] = as_input(picture, height, width)
        boxes, by_class = self._candidates(self._model(image))
        likely = by_class.max(axis=1) > least_score
        boxes = (boxes[likely] - (left, top, 0, 0)) * np.tile(size / fitted, 2)
        classes, scores = by_class[likely].argmax(axis=1), by_class[likely].max(axis=1)
        found = [
            DetectedThing(box_inside(picture, box), self.labels[number], float(score))
            for box, number, score in zip(boxes, classes, scores, strict=True)
        ]
        kept = cv2.dnn.NMSBoxesBatched(
            [each.box for each in found], scores.tolist(), classes.tolist(), 0, _SAME_OBJECT_IOU
        )
        return [found[index] for index in kept if found[index].box.size.all()]

    def _candidates(self, output: Array) -> tuple[Array, Array]:
        """Each one's middle and size, and its score for each class."""
        count = len(self.labels)
        if output.ndim == 3 and output.shape[1] == 4 + count:
            rows = output[0].T
            boxes, scores = rows[:, :4], rows[:, 4:]
        elif output.ndim == 3 and output.shape[2] == 5 + count:
            rows = output[0]
            boxes, scores = rows[:, :4], rows[:, 5:] * rows[:, 4:5]
        else:
            raise LobulaError(
                f"{self._model.name} gives {output.shape}, but with {count} classes YOLOv8 gives "
                f"(1, {4 + count}, N) and YOLOv5 gives (1, N, {5 + count})."
            )
        return boxes, scores


def _labels(model: Model) -> list[str]:
    """The exporters write them as Python's text for a list, or for a dictionary by number."""
    try:
        names = ast.literal_eval(model.facts["names"])
        labels = [str(names[number]) for number in range(len(names))]
    except (LookupError, SyntaxError, TypeError, ValueError):
        labels = []
    if not labels:
        raise LobulaError(
            f"{model.name} does not name its classes. Its metadata needs `names`, "
            "such as {0: 'person', 1: 'car'}."
        )
    return labels
