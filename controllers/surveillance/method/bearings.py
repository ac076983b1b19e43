"""Where in its scene the camera is looking, and whether it can see."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from lobula.controllers.surveillance.method.alignment import Edges
from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.detection import Visibility
from lobula.controllers.surveillance.method.geometry import (
    Plane,
    about,
    as_numbers,
    from_numbers,
    median,
)
from lobula.controllers.surveillance.method.shuffled import (
    MOTIONS,
    ShuffledLinearModel,
    Situation,
    Vector,
)
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.drivers.device import Image

_UNMOVED = np.eye(3)
_SEARCH_EVERY = 5


def _mean(values: Plane) -> float:
    return float(values.mean())


class Fix(NamedTuple):
    """What came of looking for one picture in the atlas."""

    motion: Vector
    fits: bool
    """Landmarks bear the pose out."""
    jumped: bool = False
    """The view changed at a stroke, and unbidden."""


class Bearings:
    """Keeps the atlas's pose true, through turns, jumps, darkness and tampering."""

    def __init__(self, atlas: Atlas, model: ShuffledLinearModel, predicts: bool) -> None:
        self._atlas, self._model, self._predicts = atlas, model, predicts
        self.visibility = Visibility.CLEAR
        self.lost_frames = 0
        """For how long the picture has been of no known place."""
        self.tours = False
        """The camera jumped from view to view by itself while it was learned."""
        self._has_landmarks = True
        """They have fitted since the picture last looked right without them."""
        self._contrast, self._frames, self._surprised_at = 0.0, 0, -_SEARCH_EVERY

    def find(
        self, grey: Image, small: Plane, before: Situation | None, hidden: Image, armed: bool
    ) -> Fix:
        """`small` is the thumbnail, and `hidden` is where intruders were in the picture before."""
        atlas, edges, still = self._atlas, Edges(grey), np.zeros(MOTIONS)
        self._frames += 1
        if before is None:
            if armed:  # it may have been turned since its scene was saved
                self._surprised_at = self._frames
            return Fix(still, armed and atlas.recognise(edges, hidden))
        fix = self._follow(edges, before, hidden)
        if not fix.fits or fix.jumped:
            fix = self._search(edges, grey, small, before, fix, armed)
        else:
            self._regain()
        self._has_landmarks |= fix.fits
        if not self.lost_frames:
            atlas.move_on(edges, hidden)
            if fix.fits and (not self._contrast or not self._frames % TUNING.settled_frames):
                self._contrast = edges.contrast
        self.tours |= fix.jumped and not (armed or before.command.any())
        return fix

    def start_anew(self) -> None:
        self._atlas.start_anew()
        self._regain()

    def _regain(self) -> None:
        self.lost_frames, self.visibility = 0, Visibility.CLEAR

    def _follow(self, edges: Edges, before: Situation, hidden: Image) -> Fix:
        size, still = self._atlas.picture, np.zeros(MOTIONS)
        commanded = bool(before.command.any())
        guesses = [before.motion, still] if before.motion.any() else [still]
        if commanded and self._predicts:
            guesses.insert(0, self._model.predict_motion(before))
        motions = [
            from_numbers(each, about(size.centre, size.width)) if each.any() else _UNMOVED
            for each in guesses
        ]
        change, fits = self._atlas.follow(edges, hidden, motions, commanded)
        if not commanded and np.array_equal(change, _UNMOVED):
            return Fix(still, fits)
        motion = as_numbers(change, size).round(9)
        if not commanded and math.hypot(*(motion - guesses[0])[[2, 5]]) > TUNING.jolt_widths:
            return Fix(still, fits, jumped=True)
        return Fix(motion, fits)

    def _search(
        self, edges: Edges, grey: Image, small: Plane, before: Situation, fix: Fix, armed: bool
    ) -> Fix:
        """The picture is not where it was expected, or has no landmarks to say so."""
        atlas, is_driven = self._atlas, bool(before.command.any())
        errors = (self._model.predict_picture(before) - small) ** 2
        # Heavy traffic changes much of a resting camera's picture, but only a jump its median.
        usual = _mean if is_driven else median
        spread = max(usual((each - usual(each)) ** 2) for each in (small, before.picture))
        surprises = usual(errors) > TUNING.changed_share * spread
        if surprises:
            self._surprised_at = self._frames
        if fix.fits:
            self._regain()
            return fix._replace(jumped=surprises)
        calm_frames, is_lost = self._frames - self._surprised_at, atlas.is_lost(edges)
        unlikeness = atlas.view.landmarks.unlikeness(grey, atlas.pose)
        is_unlike = unlikeness > TUNING.changed_share
        is_blank = is_lost and edges.contrast < TUNING.blank_share * self._contrast
        is_due = calm_frames < _SEARCH_EVERY or not self._frames % _SEARCH_EVERY
        is_lost &= self._has_landmarks
        if (is_unlike or is_lost) and is_due and not is_blank:
            view, pose = atlas.view, atlas.pose
            if self._find_elsewhere(edges, grey, unlikeness, is_driven):
                is_far = atlas.widths_from(view, pose) > 2 * TUNING.jolt_widths
                self._regain()
                self._has_landmarks = False
                return Fix(np.zeros(MOTIONS), False, is_far and (surprises or not is_driven))

        level = cv2.mean(grey)[0]
        # Where noise is all that there is to see, one picture says nothing of the next.
        is_noise = errors.mean() >= small.var() and level < TUNING.dim_levels
        if is_noise or is_blank:
            is_dark = is_noise or level < TUNING.black_levels
            self.lost_frames, self.visibility = (
                1,
                Visibility.DARK if is_dark else Visibility.COVERED,
            )
            return fix
        # An intruder may fill a view that has no landmarks, so only a tour leaves one once armed.
        may_tour = not is_driven and (self.tours or not armed)
        has_left = may_tour and unlikeness > TUNING.changed_share * (2 if armed else 1)
        has_come_away = is_unlike if is_driven else calm_frames < _SEARCH_EVERY
        may_have_left = self.lost_frames > 0 or has_come_away
        if not (may_have_left and (is_lost or has_left)):
            self._has_landmarks &= is_unlike or is_driven
            self._regain()
            return fix
        self.lost_frames += 1
        if surprises and self.visibility is not Visibility.KNOCKED:
            self.visibility, self.lost_frames = Visibility.KNOCKED, 1
        has_landed = not (armed or is_driven) and calm_frames >= _SEARCH_EVERY
        if has_landed or self.lost_frames > TUNING.settled_frames:
            was_knocked = self.visibility is Visibility.KNOCKED
            self.start_anew()
            return Fix(np.zeros(MOTIONS), False, was_knocked)
        return fix

    def _find_elsewhere(
        self, edges: Edges, grey: Image, unlikeness: float, is_driven: bool
    ) -> bool:
        """A camera that tours is most likely at one of its views, so less proof will do."""
        atlas, nothing = self._atlas, np.zeros_like(grey)
        if is_driven:
            return atlas.recognise(edges, nothing)
        most_unlike = TUNING.changed_share * (2 if self.tours else 1)
        return (
            atlas.recognise(edges, nothing)
            or atlas.recall(edges, grey, min(most_unlike, unlikeness * TUNING.sure_likeness))
            or (self.tours and atlas.recognise(edges, nothing, likeness=TUNING.doubtful_likeness))
        )
