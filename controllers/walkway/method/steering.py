"""From a mask to left, right or straight: by its shape, or by a classifier."""

import numpy as np

from lobula.controllers.networks.model import Array, Model
from lobula.controllers.walkway.method.masks import ACTIONS, Mask, main_region
from lobula.controllers.walkway.method.segmenter import MASK_PX, square
from lobula.drivers.errors import LobulaError

WITH_MAIN_REGION = "mask and main region"

_STRAIGHT_OFFSET = 0.15


def middle_offset(mask: Mask) -> float:
    """Where the walkway leads, from -1 at the picture's left edge to 1 at its right."""
    region = main_region(square(mask))
    widths = region.sum(axis=1)
    # Near rows are often cut off on both sides, and then say nothing.
    telling = np.where(region[:, 0] & region[:, -1], 0.1, 1.0)
    middles = region @ np.linspace(-1, 1, MASK_PX) / np.maximum(widths, 1)
    weights = telling * np.sqrt(widths)
    return float(middles @ weights / weights.sum()) if weights.any() else 0.0


def action_for(offset: float) -> str:
    return "straight" if abs(offset) < _STRAIGHT_OFFSET else "right" if offset > 0 else "left"


def classifier_input(view: Mask, with_main_region: bool) -> Array:
    return np.array([view, main_region(view)] if with_main_region else [view], np.float32)


class SteeringClassifier:
    """Sorts a mask as left, right or straight, by an ONNX model."""

    def __init__(self, model: Model) -> None:
        """Raises `LobulaError` unless the model takes a mask and gives three scores."""
        self._model = model
        self._with_main_region = model.facts.get("lobula_input") == WITH_MAIN_REGION
        sizes = model.input_shape[1:]
        plain = (1, MASK_PX, MASK_PX), (MASK_PX, MASK_PX, 1)
        if sizes not in plain and not self._with_main_region:
            raise LobulaError(
                f"{model.name} takes {model.input_shape}, but a steering model takes one mask: "
                "(1, 1, 64, 64) or (1, 64, 64, 1)."
            )
        self.action(np.zeros((MASK_PX, MASK_PX), bool))

    def action(self, view: Mask) -> str:
        inputs = classifier_input(view, self._with_main_region)
        scores = self._model(inputs.reshape(1, *self._model.input_shape[1:]))
        if scores.size != len(ACTIONS):
            raise LobulaError(
                f"{self._model.name} gives {scores.shape}, but a steering model gives three "
                "scores: left, right, straight."
            )
        return ACTIONS[int(scores.argmax())]
