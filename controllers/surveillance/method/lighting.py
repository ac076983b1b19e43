"""How the light on a view has changed, as a smooth field of gains."""

import math
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.surveillance.method.geometry import CELL_PX, Plane, median
from lobula.controllers.surveillance.method.tuning import TUNING

_MOST_LOGARITHM = 4.0
_INERTIA = 0.1
"""The weight of the field as it was, against 1 for a cell that agrees with it."""


def is_grey(colours: npt.NDArray[Any], was_grey: bool) -> bool:
    """Whether most of a picture has no colour, as under infrared. In doubt, it is as it was."""
    red, green, blue = colours[::CELL_PX, ::CELL_PX].reshape(-1, 3).T.astype(np.float32)
    tints = (abs(red - green) + abs(blue - green))[green > TUNING.black_levels]
    if not len(tints):
        return was_grey
    return median(tints) < TUNING.grey_levels * (4 if was_grey else 1)


class LightWatch:
    """Tells when the light changes faster than the weather does, in all the scene or in part."""

    def __init__(self) -> None:
        self._recent: Plane | None = None
        self._since_change_s = self._since_switch_s = self._since_jump_s = math.inf

    @property
    def is_changing(self) -> bool:
        return self._since_change_s < TUNING.patience_s

    def change_view(self, on_tour: bool) -> None:
        """On a tour the field catches up with the time away, which is no change of light."""
        self._recent = None
        if on_tour:
            self._since_jump_s = 0.0

    def note(self, light: Plane, gap_s: float, has_recoloured: bool, is_driven: bool) -> bool:
        """Whether a switch begins."""
        now = light[..., 1]
        self._since_jump_s += gap_s
        if self._recent is None or self._since_jump_s < TUNING.patience_s:
            self._recent = now.copy()
        change = now - self._recent
        self._recent += change * min(gap_s / TUNING.patience_s, 1)
        size = np.sort(abs(change), axis=None)[-round(change.size * TUNING.changed_share)]
        if is_driven:  # the field then also changes by coming into the picture
            size = abs(median(change))
        is_switched = has_recoloured or bool(size > TUNING.switch_contrast)
        is_news = is_switched and self._since_switch_s > TUNING.patience_s
        self._since_switch_s = 0.0 if is_switched else self._since_switch_s + gap_s
        self._since_change_s += gap_s
        if has_recoloured or size > TUNING.switch_contrast / 2:
            self._since_change_s = 0.0
        return is_news


def relight(light: Plane, sums: Plane, left: int, top: int, locally: bool) -> float:
    """Move the logarithmic field `light` towards what `cell_sums` measured, from that cell on.

    It is one step of a robust smoothing: a cell counts for less the further it is from the rest,
    and one that is hidden takes the light of its neighbours. Returns the change in brightness.
    """
    field = light[top:, left:][: sums.shape[0], : sums.shape[1]]
    areas = sums[..., 6:]
    measured = areas[..., 0] > areas.max() / 2
    if not measured.any():
        return 0.0
    expected = np.minimum(sums[..., 3:6] * np.exp(field), 255 * areas)
    change = np.log((sums[..., :3] + areas + 1) / (expected + areas + 1))
    listed = np.sort(change[measured], axis=0)
    usual = listed[len(listed) // 2]
    light += usual
    if locally:
        change -= usual
        step = TUNING.light_step_contrast + median(abs(listed[:, 1] - usual[1]))
        misses = cv2.transform(change * change, np.full((1, 3), 1 / (3 * step**2)))
        weights = cv2.merge([measured / (1 + misses.reshape(measured.shape))] * 3)
        total = cv2.GaussianBlur(weights * (field + change) + _INERTIA * field, (3, 3), 0)
        field[:] = total / cv2.GaussianBlur(weights + _INERTIA, (3, 3), 0)
        # What is out of view follows the nearest cell in view, or it would come in with a seam.
        below, beside = np.subtract(light.shape[:2], field.shape[:2]) - (top, left)
        light[:] = cv2.copyMakeBorder(field, top, below, left, beside, cv2.BORDER_REPLICATE)
    light.clip(-_MOST_LOGARITHM, _MOST_LOGARITHM, out=light)
    return float(usual[1])
