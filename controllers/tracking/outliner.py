"""SAM 2.1's opinion of a small cut-out: whether the target is there, and where its edges are."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.pretrained.sam import Encoding, VideoSam, mask_from
from lobula.controllers.pretrained.sam.encoder import CELL_PX
from lobula.controllers.pretrained.sam.photos import coverage
from lobula.controllers.tracking.features import Planes, cut_out
from lobula.controllers.tracking.palette import palette_of
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image

Mask = npt.NDArray[np.bool_]

_REMEMBERED, _LEAST_CONTEXT = 8, 1.4
_STRAY_SHARE, _LEAST_PIECE = 0.003, 0.2


class _Looks(NamedTuple):
    """What lies inside an outline. Each has unit length."""

    palette: Planes
    features: Planes


class Outline(NamedTuple):
    """What SAM takes for the target."""

    box: Box
    evidence: float
    """That the thing is the target."""
    looks: _Looks
    mask: Image
    part: Box
    """Of the picture, which the mask is stretched over."""


def box_around(mask: Mask, part: Box) -> Box:
    """In the picture, for a mask that is stretched over that part of it."""
    edges = []
    for counts in (mask.sum(axis=0), mask.sum(axis=1)):
        shares = np.append(0, counts.cumsum()) / max(counts.sum(), 1)
        places = np.linspace(0, 1, len(shares))
        edges.append(np.interp((_STRAY_SHARE, 1 - _STRAY_SHARE), shares, places))
    first, last = np.transpose(edges) * part.size + part[:2]
    return Box(*first.tolist(), *np.maximum(last - first, 1).tolist())


def main_pieces(logits: Planes, side_px: int) -> Mask:
    """SAM's mask without its specks."""
    mask = mask_from(logits, side_px, side_px)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    return np.asarray((areas > _LEAST_PIECE * areas.max())[pieces])


class Outliner:
    """SAM's own memory holds the first picture alone: one poor outline in it misleads for long."""

    def __init__(self, sam: VideoSam, image: Image, box: Box) -> None:
        self._sam = sam
        part, patch, encoding = self._encoded(image, box)
        scale = sam.size_px / part.size
        answers = sam.decode(encoding, box=box.moved(scale, -scale * part[:2]))
        masks = [main_pieces(each, sam.size_px) for each in answers.logits]
        fits = [box_around(each, part).overlap(box) for each in masks]
        mask = masks[(answers.ious + fits).argmax()]
        self._margin = box_around(mask, part).change_to(box) * TUNING.margin_share
        self._first = sam.remember(encoding, mask, 0)
        self._first_looks = self._looks(patch, encoding, mask)
        self._recent: deque[_Looks] = deque(maxlen=_REMEMBERED)

    def look(self, image: Image, near: Box) -> Outline | None:
        part, patch, encoding = self._encoded(image, near)
        answers = self._sam.recall(encoding, 1, [self._first])
        mask = main_pieces(answers.logits[answers.best(multimask=True)], self._sam.size_px)
        if answers.presence <= 0 or not mask.any():
            return None
        looks = self._looks(patch, encoding, mask)
        known = [self._first_looks, *self._recent]
        signs = (
            answers.presence,
            max(float(looks.palette @ each.palette) for each in known),
            max(float(looks.features @ each.features) for each in known),
        )
        evidence = (np.subtract(signs, TUNING.even_odds) / TUNING.evidence_units).sum()
        box = box_around(mask, part).changed(self._margin)
        return Outline(box, float(evidence), looks, mask.view(np.uint8) * 255, part)

    def remember(self, outline: Outline) -> None:
        self._recent.append(outline.looks)

    def _encoded(self, image: Image, box: Box) -> tuple[Box, Image, Encoding]:
        shape = box.size / math.sqrt(box.size.prod())
        context = TUNING.context * shape ** (TUNING.squareness - 1)
        part = box.scaled(np.maximum(context, _LEAST_CONTEXT))
        patch = cut_out(image, part, self._sam.size_px, self._sam.size_px)
        return part, patch, self._sam.encode(patch)

    def _looks(self, patch: Image, encoding: Encoding, mask: Mask) -> _Looks:
        shares = coverage(mask, self._sam.size_px // CELL_PX).reshape(-1, 1)
        features = (shares * encoding.coarse[0]).sum(
            axis=0
        )  # a matrix product wakes BLAS's threads
        return _Looks(palette_of(patch, mask), features / (np.linalg.norm(features) + 1e-9))
