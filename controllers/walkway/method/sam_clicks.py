"""Answering a prompt with SAM, one part of the mask at a time.

SAM outlines one thing, but a mask may be several, such as the pavements on both sides of a road.
So SAM is shown only the part that a click is near, and the other parts stay as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.walkway.method.candidates import (
    SIDE,
    SURE,
    Candidates,
    Decode,
    click_at_peak,
    depths,
    enlarged,
    grown,
    numbered_parts,
)
from lobula.controllers.walkway.method.masks import Mask, Scores, coverage, overlap
from lobula.controllers.walkway.method.prompts import Click, Prompt


@dataclass(frozen=True)
class ClickSettings:
    """The tuned numbers of clicks. Lengths and areas are in cells of SAM's grid."""

    reach_cells: int = 24
    """A click that is farther from the mask begins a new part."""
    margin_cells: int = 7
    """Around a part, within which SAM may redraw its outline."""
    speck_cells: int = 16
    """Smaller islands and holes are SAM's noise."""
    scrap_cells: int = 300
    """A smaller part may be a stone of the path that was meant, so its clicks count again."""
    least_guess_overlap: float = 0.9
    """With the suggestion. A mask that has less is the user's own work, and keeps its outline."""
    trim_cells: float = 2.0
    """Added to the depth of a click that removes, which is the scale of the cut that it means."""
    deepest_trim: float = 2.0
    """In those scales. A deeper cut is taken for SAM's mistake."""
    widest_trim: float = 2.0
    """In those scales, around the click. This much of a mistaken cut is kept."""
    prior_logit: float = 2.0
    """What the prior's yes adds to SAM's logits, so that it decides where SAM is unsure."""


SETTINGS = ClickSettings()


class Sketch(NamedTuple):
    """A mask on the grid, with where prompts have been free to add to it and to remove."""

    logits: Scores
    may_add: Mask
    may_remove: Mask
    is_guess: bool


class SamClicker:
    """One class in one photo. A prompt costs one run of SAM's decoder."""

    def __init__(
        self,
        decode: Decode,
        size: tuple[int, int],
        prior: Scores | None = None,
        suggested: Mask | None = None,
    ) -> None:
        """The last two are on the grid. The prior runs from -1, for no, to 1."""
        self._decode, self._size, self._prior, self._suggested = decode, size, prior, suggested

    def begin(self, base: Mask) -> Sketch:
        shares, nowhere = coverage(base, SIDE, SIDE), np.zeros((SIDE, SIDE), bool)
        is_guess = not shares.any() or (
            self._suggested is not None
            and overlap(shares > 0.5, self._suggested) >= SETTINGS.least_guess_overlap
        )
        return Sketch((2 * shares - 1) * np.float32(SURE), nowhere, nowhere, is_guess)

    def after(self, sketch: Sketch, prompts: Sequence[Prompt]) -> Sketch:
        """Answer the last of the prompts."""
        *earlier, last = map(self._on_grid, prompts)
        if isinstance(last, Box):
            return self._after_box(sketch, last)
        return self._after_click(sketch, last, earlier)

    def finish(self, sketch: Sketch, base: Mask) -> Mask:
        """At the photo's size. Where no prompt has reached, it is `base` to the pixel."""
        mask, logits, no = base, sketch.logits, np.float32(-SURE)
        if sketch.may_remove.any() and base.any():
            mask = mask > enlarged(np.where(sketch.may_remove, -logits, no), *self._size)
        if sketch.may_add.any():
            mask = mask | enlarged(np.where(sketch.may_add, logits, no), *self._size)
        return mask

    def _on_grid(self, prompt: Prompt) -> Prompt:
        across, down = SIDE / self._size[1], SIDE / self._size[0]
        if isinstance(prompt, Box):
            return Box(*np.multiply(prompt, (across, down, across, down)).tolist())
        return Click(int((prompt.x_px + 0.5) * across), int((prompt.y_px + 0.5) * down), prompt.on)

    def _after_box(self, sketch: Sketch, box: Box) -> Sketch:
        candidates, inside = self._decode([], box, None), grown(_cells_of(box), 1)
        logits = _without_specks(candidates.logits[candidates.favourite], [])
        return _changed(sketch, logits, inside & grown(logits > 0, 1), adds=True)

    def _after_click(self, sketch: Sketch, click: Click, earlier: Sequence[Prompt]) -> Sketch:
        mask = sketch.logits > 0
        part = _part_near(mask, click)
        if not (click.on or part.any()):
            return _with_dot(sketch, click)
        around = grown(part, SETTINGS.margin_cells)
        # A click that has yielded next to nothing was likely meant for the same thing as this one.
        counting = around | _scraps(mask)
        clicks = [
            each
            for each in earlier
            if isinstance(each, Click) and (counting[each.y_px, each.x_px] or not each.on)
        ]
        clicks.append(click)
        candidates = self._ask(sketch, part, around, clicks, _box_of(part, click, earlier))
        logits = _without_specks(self._chosen(candidates, clicks), clicks)
        if sketch.is_guess and not mask.any():
            return _with_dot(_redrawn(sketch, logits, np.ones_like(mask)), click)
        if not click.on:
            logits = _in_proportion(logits, sketch.logits, part, click)
        # Of all that SAM would change, the click asks for the region that it is in.
        asked = _region_at((logits > 0) > mask if click.on else (logits > 0) < mask, click)
        changed = _changed(sketch, logits, grown(asked, 1), adds=click.on)
        if sketch.is_guess:
            changed = _redrawn(changed, logits, around > grown(mask > part, 1))
        return _with_dot(changed, click)

    def _ask(
        self, sketch: Sketch, part: Mask, around: Mask, clicks: list[Click], box: Box | None
    ) -> Candidates:
        if not part.any():
            return self._decode(clicks, None, None)
        if box is None and not any(each.on and part[each.y_px, each.x_px] for each in clicks):
            # A mask alone does not hold SAM to its object, so it gets a click deep inside.
            clicks = [click_at_peak(depths(part) * _distances(clicks[-1])), *clicks]
        elsewhere = np.minimum(sketch.logits, -SURE)
        return self._decode(clicks, box, np.where(around, sketch.logits, elsewhere))

    def _chosen(self, candidates: Candidates, clicks: list[Click]) -> Scores:
        """With the prior added, the one that obeys most clicks. SAM's favourite wins a tie."""
        readings = candidates.logits
        if self._prior is not None:
            readings = readings + np.float32(SETTINGS.prior_logit) * self._prior

        def rank(index: int) -> tuple[int, bool]:
            obeyed = sum((readings[index, y, x] > 0) == on for x, y, on in clicks)
            return obeyed, index == candidates.favourite

        return np.asarray(readings[max(range(len(readings)), key=rank)])


def _distances(click: Click) -> Scores:
    places = np.arange(SIDE, dtype=np.float32)
    squares = (places - click.x_px) ** 2 + (places[:, None] - click.y_px) ** 2
    return np.asarray(np.sqrt(squares), np.float32)


def _cells_of(box: Box) -> Mask:
    cells = np.zeros((SIDE, SIDE), bool)
    (left, top), (right, bottom) = np.floor(box[:2]), np.ceil(box[:2] + box.size)
    cells[int(top) : int(bottom), int(left) : int(right)] = True
    return cells


def _box_of(part: Mask, click: Click, earlier: Sequence[Prompt]) -> Box | None:
    """The newest box that still holds: the part is within it, and so is a click that adds."""
    for box in reversed([each for each in earlier if isinstance(each, Box)]):
        inside = grown(_cells_of(box), SETTINGS.margin_cells)
        if not (part > inside).any() and (inside[click.y_px, click.x_px] or not click.on):
            return box
    return None


def _scraps(mask: Mask) -> Mask:
    numbers, sizes = numbered_parts(mask)
    return np.asarray(mask & (sizes < SETTINGS.scrap_cells).take(numbers))


def _part_near(mask: Mask, click: Click) -> Mask:
    numbers, sizes = numbered_parts(mask)
    is_near = np.zeros(len(sizes), bool)
    is_near[numbers[mask & (_distances(click) < SETTINGS.reach_cells)]] = True
    return np.asarray(is_near.take(numbers))


def _in_proportion(logits: Scores, before: Scores, part: Mask, click: Click) -> Scores:
    """A click near the edge asks for a trim. If SAM cuts far deeper, it is followed only nearby."""
    depth = depths(part)
    scale = depth[click.y_px, click.x_px] + SETTINGS.trim_cells
    if depth[logits <= 0].max(initial=0) <= SETTINGS.deepest_trim * scale:
        return logits
    return np.where(_distances(click) < SETTINGS.widest_trim * scale, logits, before)


def _region_at(cells: Mask, click: Click) -> Mask:
    drawn, point = cells.astype(np.uint8), (click.x_px, click.y_px)
    cv2.circle(drawn, point, 1, 1, cv2.FILLED)
    cv2.floodFill(drawn, None, point, 2)
    return np.asarray(drawn == 2)


def _without_specks(logits: Scores, clicks: Sequence[Click]) -> Scores:
    """The largest island stays however small it is, and so does whatever was clicked."""
    for cells in (logits > 0, logits <= 0):
        numbers, sizes = numbered_parts(cells)
        is_speck = sizes < min(SETTINGS.speck_cells, sizes[1:].max(initial=0))
        is_speck[[0, *(numbers[each.y_px, each.x_px] for each in clicks)]] = False
        logits = np.where(is_speck.take(numbers), -logits, logits)
    return logits


def _changed(sketch: Sketch, logits: Scores, where: Mask, adds: bool) -> Sketch:
    """It only gains there, or only loses."""
    if adds:
        gained = np.where(where, np.maximum(sketch.logits, logits), sketch.logits)
        return sketch._replace(logits=gained, may_add=sketch.may_add | where)
    lost = np.where(where, np.minimum(sketch.logits, logits), sketch.logits)
    return sketch._replace(logits=lost, may_remove=sketch.may_remove | where)


def _redrawn(sketch: Sketch, logits: Scores, where: Mask) -> Sketch:
    return sketch._replace(
        logits=np.where(where, logits, sketch.logits),
        may_add=sketch.may_add | where,
        may_remove=sketch.may_remove | where,
    )


def _with_dot(sketch: Sketch, click: Click) -> Sketch:
    """The user has the last word on the place that was clicked."""
    dot = grown(_distances(click) == 0, 1)
    if ((sketch.logits[dot] > 0) == click.on).all():
        return _changed(sketch, sketch.logits, dot, adds=click.on)
    sure = np.full_like(sketch.logits, SURE if click.on else -SURE)
    return _changed(sketch, sure, dot, adds=click.on)
