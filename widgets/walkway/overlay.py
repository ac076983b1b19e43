"""A label's objects as colours to lay over its photo."""

import cv2
import numpy as np
from PySide6.QtGui import QColor

from lobula.controllers.walkway.method.objects import Objects
from lobula.controllers.walkway.store.classes import ClassList
from lobula.controllers.walkway.store.label import Label, is_suggestion
from lobula.drivers.device import Image
from lobula.widgets.views.theme import faded, rgba

_STRIPE_PX = 6
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FILL, _STRIPE, _EDGE = range(3)


def overlay(
    sampled: Objects, label: Label, classes: ClassList, opacity: float, in_hand: int = 0
) -> Image:
    """In RGBA, from the label's objects as they fall on the screen's pixels.

    Each object has a rim, which is white for the one in hand. A suggestion is striped.
    """
    colours = {each.id: QColor(each.colour) for each in classes}
    table = np.zeros((len(label.class_ids) + 1, 3, 4), np.uint8)
    for number, class_id in enumerate(label.class_ids, 1):
        if (colour := colours.get(class_id)) is not None:
            table[number, _FILL] = rgba(faded(colour, opacity))
            table[number, _STRIPE] = rgba(faded(colour, opacity / 3))
            table[number, _EDGE] = 255 if number == in_hand else rgba(colour)
    parts = np.full(sampled.shape, _FILL, np.uint8)
    if is_suggestion(label):
        height, width = sampled.shape
        diagonals = np.arange(height + width) // _STRIPE_PX % 2
        parts[:] = np.lib.stride_tricks.sliding_window_view(diagonals, width)[:height]
    parts[cv2.morphologyEx(sampled, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0] = _EDGE
    words = table.view(np.uint32).ravel().take(sampled.astype(np.int32) * 3 + parts)
    return words.view(np.uint8).reshape(*sampled.shape, 4)
