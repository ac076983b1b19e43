"""From a mask to left, right or straight: by its shape, or by a classifier."""

from collections.abc import Callable

import numpy as np

from lobula.controllers.networks.model import Array, Model
from lobula.controllers.walkway.method.masks import ACTIONS, Mask, main_region, resized
from lobula.controllers.walkway.method.segmenter import MASK_PX, recorded_score, square
from lobula.drivers.errors import LobulaError

INPUT_FACT, PLAIN, SILHOUETTES = "lobula_input", "", "silhouettes"

_STRAIGHT_OFFSET = 0.15
_SKY_ROWS, _LEAST_ROWS = 21, 16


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


def _silhouettes(view: Mask) -> list[np.ndarray]:
    """The walkway's outline, filled down to the picture's foot, and that stretched to full height.

    The outline carries over between days. Sky, shadows, leaves and the camera's tilt do not.
    """
    ground = view.copy()
    ground[:_SKY_ROWS] = False
    filled = np.maximum.accumulate(main_region(ground), axis=0).astype(np.float32)
    top = min(int(filled.any(axis=1).argmax()), MASK_PX - _LEAST_ROWS)
    return [filled, resized(filled[top:], MASK_PX, MASK_PX)]


_INPUTS: dict[str, Callable[[Mask], list[np.ndarray]]] = {
    PLAIN: lambda view: [view],
    "mask and main region": lambda view: [view, main_region(view)],  # as Lobula 0.2.0 trained them
    SILHOUETTES: _silhouettes,
}


def classifier_input(view: Mask, kind: str) -> Array:
    return np.array(_INPUTS[kind](view), np.float32)


class SteeringClassifier:
    """Sorts a mask as left, right or straight, by an ONNX model."""

    def __init__(self, model: Model) -> None:
        """Raises `LobulaError` unless the model takes a mask and gives three scores."""
        self._model = model
        self.name, self.score = model.name, recorded_score(model)
        self._input = model.facts.get(INPUT_FACT, PLAIN)
        sizes = model.input_shape[1:]
        plain = (1, MASK_PX, MASK_PX), (MASK_PX, MASK_PX, 1)
        if self._input not in _INPUTS or (self._input == PLAIN and sizes not in plain):
            raise LobulaError(
                f"{model.name} takes {model.input_shape}, but a steering model takes one mask: "
                "(1, 1, 64, 64) or (1, 64, 64, 1)."
            )
        self.action(np.zeros((MASK_PX, MASK_PX), bool))

    def action(self, view: Mask) -> str:
        inputs = classifier_input(view, self._input)
        scores = self._model(inputs.reshape(1, *self._model.input_shape[1:]))
        if scores.size != len(ACTIONS):
            raise LobulaError(
                f"{self._model.name} gives {scores.shape}, but a steering model gives three "
                "scores: left, right, straight."
            )
        return ACTIONS[int(scores.argmax())]
