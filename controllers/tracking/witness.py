"""Telling the target from things that look like it, by where they were when it was last seen."""

import itertools

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.filters import PlaceFilter
from lobula.controllers.tracking.palette import palette_in, places_like
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image

SAME_THING = 0.3
"""The overlap from which two boxes are taken to hold one thing."""

_PLACES_TRIED = 3


class Witness:
    """A picture in which the target was beyond doubt. Whatever else it shows is not the target."""

    def __init__(self, image: Image, target: Box) -> None:
        self.palette = palette_in(image, target)
        self._image, self._target = image, target
        self._target_now = target
        """That same place in the scene, as the camera now shows it."""

    def move(self, scale: Pair, shift_px: Pair) -> None:
        self._target_now = self._target_now.moved(scale, shift_px)

    def saw_elsewhere(self, image: Image, thing: Box) -> bool:
        """Whether the thing, if it is tracked back to then, turns out to be another."""
        backwards, palette = PlaceFilter(image, thing), palette_in(image, thing)

        def match(near: Box) -> tuple[Box, float]:
            box, strength, *_ = backwards.find(self._image, near)
            return box, strength * float(palette @ palette_in(self._image, box))

        def is_other(near: Box, *to_beat: float) -> bool:
            box, likeness = match(near)
            return likeness > max(to_beat) and box.overlap(self._target) < SAME_THING

        _, own = match(self._target)
        same_place = self._target.changed(self._target_now.change_to(thing))
        places = itertools.islice(places_like(palette, self._image, same_place.size), _PLACES_TRIED)
        # Of two twins, the one that was already here is the likelier. Past 1, all matches are good.
        return is_other(same_place, min(own, 1) / TUNING.preference, TUNING.near_likeness) or any(
            is_other(each, own * TUNING.preference, TUNING.far_likeness) for each in places
        )
