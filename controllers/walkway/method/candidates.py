"""SAM's answers, and the square grid on which it takes prompts and gives masks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.method.masks import Mask, Scores, above
from lobula.controllers.walkway.method.prompts import Click

SIDE = 256
"""In cells. The grid is stretched over the photo."""
SURE = 6.0
"""The logit of a cell that is taken to be inside a mask."""


class Candidates(NamedTuple):
    """Several readings of one prompt."""

    logits: Scores
    """Candidate × `SIDE` × `SIDE`, and above 0 inside."""
    favourite: int
    """The one that SAM would choose."""


Decode = Callable[[Sequence[Click], Box | None, Scores | None], Candidates]
"""SAM on one photo. It takes clicks, a box and the logits of a mask to refine, all on the grid."""


def grown(mask: Mask, cells: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)) > 0


def depths(mask: Mask) -> Scores:
    """How far each cell is from the mask's edge, or from the photo's."""
    padded = np.pad(mask, 1).view(np.uint8)
    return np.asarray(cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1], np.float32)


def click_at_peak(heights: npt.NDArray[np.floating]) -> Click:
    y, x = divmod(int(heights.argmax()), SIDE)
    return Click(x, y, True)


def numbered_parts(mask: Mask) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.int32]]:
    """Each cell's connected part, from 1, and the number of cells in each."""
    _, numbers, facts, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(numbers, np.int32), np.asarray(facts[:, cv2.CC_STAT_AREA], np.int32)


def enlarged(logits: Scores, height: int, width: int) -> Mask:
    """The mask at the photo's size."""
    return above(logits / np.float32(4 * SURE), 0, height, width)
