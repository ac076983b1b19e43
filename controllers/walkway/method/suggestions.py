"""From a coarse prior to a suggestion whose outlines follow the photo."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.walkway.method.candidates import (
    SIDE,
    SURE,
    Decode,
    click_at_peak,
    depths,
    enlarged,
    grown,
    numbered_parts,
)
from lobula.controllers.walkway.method.masks import Mask, Scores, in_colour, overlap
from lobula.controllers.walkway.method.objects import ClassImage, resampled
from lobula.controllers.walkway.method.prior import Prior
from lobula.drivers.device import Image


@dataclass(frozen=True)
class SuggestionSettings:
    """The tuned numbers of suggestions. Scores are the prior's, and cells are SAM's."""

    edge_smoothing: float = 100.0
    """How far the fast global smoother spreads the prior between the photo's edges."""
    edge_contrast: float = 8.0
    """The step in colour, of 255, that it takes for an edge."""
    least_score: float = -0.3
    """Of the parts that SAM is asked about. It is generous, since SAM can say no."""
    least_part_cells: int = 60
    """A smaller part is about one patch, and more often noise than not."""
    most_parts: int = 12
    """Each costs a run of SAM's decoder, so only the largest get one."""
    margin_cells: int = 7
    """Of the prior around a part, which SAM is shown with it."""
    fussiness: float = 10.0
    """A candidate's vote falls by a factor of e with each 1 / this of overlap that it lacks."""
    sam_weight: float = 0.8
    """SAM's vote as a score. Under 1, it cannot overrule a prior that is sure."""


SETTINGS = SuggestionSettings()


class Suggestion(NamedTuple):
    """The label that a photo most likely has."""

    classes: ClassImage
    priors: dict[int, Scores]
    """For each class, on SAM's grid and without SAM's vote."""


def suggest(prior: Prior, photo: Image, decode: Decode | None) -> Suggestion:
    coarse = {
        class_id: np.asarray(
            cv2.resize(each, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC), np.float32
        )
        for class_id, each in zip(prior.class_ids, prior.scores, strict=True)
    }
    edges = cv2.ximgproc.createFastGlobalSmootherFilter(
        in_colour(photo, SIDE, SIDE), SETTINGS.edge_smoothing, SETTINGS.edge_contrast
    )
    priors = {
        key: np.asarray(edges.filter(each.clip(-1, 1)), np.float32) for key, each in coarse.items()
    }
    scores = np.array(list(priors.values()))
    if decode:
        votes = _votes(coarse, decode)
        scores += SETTINGS.sam_weight * np.array([votes[each] for each in prior.class_ids])
    return Suggestion(_winners(prior.class_ids, scores, *photo.shape[:2]), priors)


def _votes(coarse: dict[int, Scores], decode: Decode) -> dict[int, Scores]:
    """SAM's opinion of each class, from -1 to 1."""
    votes = {class_id: np.full((SIDE, SIDE), -1, np.float32) for class_id in coarse if class_id}
    parts = [(class_id, part) for class_id in votes for part in _parts(coarse[class_id])]
    parts.sort(key=lambda pair: np.count_nonzero(pair[1]), reverse=True)
    for rank, (class_id, part) in enumerate(parts):
        if rank < SETTINGS.most_parts:
            vote = _vote(coarse[class_id], part, decode)
        else:
            vote = np.where(part, np.float32(0), np.float32(-1))
        votes[class_id] = np.maximum(votes[class_id], vote)
    return {0: -np.max(list(votes.values()), axis=0), **votes}


def _parts(scores: Scores) -> Iterator[Mask]:
    numbers, sizes = numbered_parts(scores > SETTINGS.least_score)
    for number in np.flatnonzero(sizes[1:] >= SETTINGS.least_part_cells):
        yield numbers == number + 1


def _vote(scores: Scores, part: Mask, decode: Decode) -> Scores:
    """SAM's candidates for a part, each weighted by how well it matches."""
    shown = np.where(grown(part, SETTINGS.margin_cells), scores - SETTINGS.least_score, -1)
    logits = decode([click_at_peak(depths(part))], None, SURE * shown.clip(-1, 1)).logits
    weights = np.exp([SETTINGS.fussiness * overlap(each > 0, part) for each in logits])
    return np.asarray(np.average(np.tanh(logits / 2), axis=0, weights=weights), np.float32)


def _winners(class_ids: tuple[int, ...], scores: Scores, height: int, width: int) -> ClassImage:
    """At the photo's size, with smooth outlines."""
    winners = scores.argmax(axis=0)
    classes = resampled(np.array(class_ids, np.uint8)[winners], height, width)
    for index in np.unique(winners):
        rivals = np.delete(scores, index, axis=0).max(axis=0, initial=-SURE)
        np.copyto(classes, class_ids[index], where=enlarged(scores[index] - rivals, height, width))
    return classes
