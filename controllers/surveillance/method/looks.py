"""Where an object detector should look, and what its answers mean. It never silences a change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.detection import VisitorLabel
from lobula.controllers.surveillance.method.geometry import Size, rescaled, size_of
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.surveillance.method.view import View
from lobula.controllers.surveillance.method.visitors import Track, corners_of, overlap
from lobula.drivers.device import Image

Objects = Sequence[tuple[Box, VisitorLabel]]
"""What was found, in the pixels of a crop."""


@dataclass(frozen=True, eq=False)
class Look:
    """A part of one picture at its full resolution, and where the tracks were in it."""

    crop: Image
    corner: tuple[int, int]
    picture: Size
    frame: int
    view: View
    tracks: dict[Track, Box]

    def in_working_picture(self, box: Box) -> Box:
        whole = Box(box.left + self.corner[0], box.top + self.corner[1], box.width, box.height)
        return rescaled(whole, self.picture, self.view.picture.times(self.view.detail))

    def name_tracks(self, objects: Objects) -> None:
        """Each takes the name of the object that fits it best. A parked car names no passer-by."""
        found = [(corners_of(self.in_working_picture(box)), label) for box, label in objects]
        for track, box in self.tracks.items():
            fits = [(overlap(corners, corners_of(box)), label) for corners, label in found]
            fit, label = max(fits, default=(0.0, VisitorLabel.UNKNOWN))
            if fit > TUNING.apart_share:
                track.label, track.is_vouched_for = track.label or label, True


def look_at_visitor(image: Image, frame: int, view: View, tracks: list[Track]) -> Look | None:
    """At the largest that is due. The wait doubles after each look, so a few span a long visit."""
    seen = [track for track in tracks if track.blobs]
    due = [track for track in seen if _is_due(track)]
    if not due:
        return None
    track = max(due, key=lambda each: each.area_px)
    track.next_look_s = track.age_s + TUNING.flight_s * 2 ** (track.looks - 1)
    track.looks += 1
    size, working = size_of(image), view.picture.times(view.detail)
    box = rescaled(track.box, working, size)
    sides = np.minimum(max(TUNING.context_ratio * box.size.max(), min(view.picture)), size)
    left, top = np.clip(box.middle - sides / 2, 0, size - sides).astype(int).tolist()
    crop = image[top : top + int(sides[1]), left : left + int(sides[0])]
    return Look(crop, (left, top), size, frame, view, {each: each.box for each in seen})


def _is_due(track: Track) -> bool:
    if track.looks >= TUNING.looks or track.age_s < track.next_look_s:
        return False
    if track.number and not track.label:
        return True
    # Before something is learned as scenery, the detector may speak for it.
    is_at_stake = track.doubted_s > 0 or track.still_s > TUNING.parked_s / 2
    return is_at_stake and not track.is_vouched_for
