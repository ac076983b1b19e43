"""Following changes from picture to picture, to tell visitors from insects, lamps and ghosts."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.blobs import Blob, likeness, texture
from lobula.controllers.surveillance.method.detection import VisitorLabel
from lobula.controllers.surveillance.method.geometry import (
    Homography,
    Plane,
    finer,
    inverse,
    moved,
    size_of,
)
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.surveillance.method.view import View
from lobula.drivers.device import Image

Corners = npt.NDArray[np.float64]
"""A box as its top left and its bottom right."""


def corners_of(box: Box) -> Corners:
    return np.array([box[:2], (box.left + box.width, box.top + box.height)], float)


def gap_px(one: Corners, other: Corners) -> float:
    """Below 0 where they overlap."""
    (a, b, c, d), (e, f, g, h) = one.ravel().tolist(), other.ravel().tolist()
    return float(max(a - g, e - c, b - h, f - d))


def overlap(one: Corners, other: Corners) -> float:
    """Their intersection over their union."""
    shared = (np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])).clip(0).prod()
    return float(shared / (_area(one) + _area(other) - shared + 1e-9))


def _area(corners: Corners) -> float:
    return float((corners[1] - corners[0]).prod())


def _side(corners: Corners) -> float:
    return float((corners[1] - corners[0]).max())


@dataclass(eq=False)
class Track:
    """One thing that is being followed. Its boxes are in the working picture as last seen."""

    view: View
    pose: Homography
    corners: Corners
    rest: Corners
    """Where it was when it last moved."""
    appearance: Plane
    """What the picture showed at `rest` then."""
    number: int = 0
    """0 until it is taken for a visitor."""
    label: VisitorLabel = VisitorLabel.UNKNOWN
    blobs: list[Blob] = field(default_factory=list)
    """Those of the newest picture."""
    step_px: npt.NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    sightings: int = 0
    lasting_px: int = 0
    resting_px: int = 0
    """Its area once it had come to rest."""
    age_s: float = 0.0
    still_s: float = 0.0
    unseen_s: float = 0.0
    away_s: float = 0.0
    was_carried: bool = False
    """The camera has just moved, so more of it may have come into the picture."""
    came_with_light: bool = False
    has_stirred: bool = False
    has_moved: bool = False
    doubted_s: float = 0.0
    """For how long it has seemed to be a ghost, a lamp or a shadow."""
    is_vouched_for: bool = False
    """An object detector has seen it where it now rests."""
    looks: int = 0
    next_look_s: float = 0.0

    @property
    def area_px(self) -> int:
        return sum(blob.area_px for blob in self.blobs)

    @property
    def box(self) -> Box:
        return Box(*self.corners[0].tolist(), *(self.corners[1] - self.corners[0]).tolist())

    @property
    def may_be_lamp(self) -> bool:
        return self.came_with_light and not (self.has_moved or self.is_vouched_for)

    @property
    def is_scenery(self) -> bool:
        if self.doubted_s > TUNING.patience_s and not self.is_vouched_for:
            return True
        is_alive = self.is_vouched_for and self.label is not VisitorLabel.VEHICLE
        return self.still_s > TUNING.parked_s and not is_alive

    def take(self, blobs: list[Blob], picture: Image, gap_s: float) -> None:
        boxes = np.array([corners_of(blob.box) for blob in blobs])
        corners = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        self.step_px = _travel(self.corners, corners)
        self.blobs, self.corners, self.unseen_s = blobs, corners, 0.0
        self.sightings += 1
        self.lasting_px += sum(blob.lasting_px for blob in blobs)
        self.age_s += gap_s
        self.still_s += gap_s
        way_px = np.maximum(TUNING.apart_share * (corners[1] - corners[0]), TUNING.sway_px)
        has_travelled = (abs(_travel(self.rest, corners)) > way_px).any()
        if self.may_be_lamp:
            self._look_for_stirring(picture)
        elif has_travelled and self._looks_different(picture):
            self.rest_here(picture)
            self.has_moved = True
        elif self.still_s < TUNING.patience_s or self.was_carried:
            self.resting_px = max(self.resting_px, self.area_px)

    def rest_here(self, picture: Image) -> None:
        self.rest, self.appearance = self.corners, _glimpse(picture, self.corners)
        self.still_s, self.is_vouched_for, self.resting_px = 0.0, False, self.area_px

    def _looks_different(self, picture: Image) -> bool:
        """The box of a patch of light wavers too, but the edges under it stay as they were."""
        now = cv2.resize(_glimpse(picture, self.rest), size_of(self.appearance))
        return likeness(self.appearance, now) < TUNING.sure_likeness

    def _look_for_stirring(self, picture: Image) -> None:
        """A lamp changes the picture once, and somebody who walks does so twice running."""
        if self.still_s >= TUNING.flight_s / 2:
            stirs = self._looks_different(picture)
            self.has_moved, self.has_stirred = stirs and self.has_stirred, stirs
            self.rest_here(picture)


def _glimpse(picture: Image, corners: Corners) -> Plane:
    """The edges in a box."""
    width, height = np.clip(corners[1] - corners[0], 1, picture.shape[1::-1]).astype(int).tolist()
    part = cv2.getRectSubPix(picture, (width, height), corners.mean(axis=0).tolist())
    return texture(np.asarray(part))


def _travel(start: Corners, end: Corners) -> npt.NDArray[np.float64]:
    """The way that both sides have gone, so that swelling and shrinking are no travel."""
    return np.asarray(np.sort(np.vstack([end - start, np.zeros(2)]), axis=0)[1])


class Visitors:
    """The tracks of one scene. They stay on it while the camera looks elsewhere."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._fleeting_px: deque[int] = deque(
            [0] * TUNING.settled_frames, 2 * TUNING.settled_frames
        )
        """For each picture, the area of the largest thing that went before it was a visitor."""

    @property
    def clutter_px(self) -> float:
        """Twice what comes and goes by itself in one picture of five."""
        return 2 * sorted(self._fleeting_px)[len(self._fleeting_px) * 4 // 5]

    @property
    def present(self) -> list[Track]:
        """The visitors in the newest picture, the largest first."""
        seen = (
            track for track in self.tracks if track.number and track.blobs and not track.may_be_lamp
        )
        return sorted(seen, key=lambda track: -track.area_px)

    @property
    def out_of_sight(self) -> bool:
        return any(track.number and track.away_s for track in self.tracks)

    def follow(
        self,
        blobs: list[Blob],
        picture: Image,
        gap_s: float,
        least_px: float,
        light_is_changing: bool,
        is_illusion: Callable[[Blob], bool],
    ) -> None:
        earlier_px = {track: track.area_px for track in self.tracks}
        in_sight, left = list(self._carry(gap_s)), list(blobs)
        for are_visitors in (True, False):
            tracks = [track for track in in_sight if bool(track.number) is are_visitors]
            for track, blob in _claims(tracks, left).items():
                # A stray speck must not pass for a visitor who has gone.
                if not track.number or blob.lasting_px or blob.area_px > 2 * least_px:
                    track.take([blob, *_fragments(blob, left, is_illusion)], picture, gap_s)
        while left:
            blob = left.pop(0)
            corners, atlas = corners_of(blob.box), self._atlas
            track = Track(
                atlas.view,
                atlas.pose,
                corners,
                corners,
                _glimpse(picture, corners),
            )
            track.take([blob, *_fragments(blob, left, is_illusion)], picture, 0.0)
            self.tracks.append(track)
        for track in self.tracks:
            if track.blobs:
                if light_is_changing and _may_be_lit(track, earlier_px.get(track, 0)):
                    track.came_with_light, track.has_moved = True, False
                self._part_newcomer(track, picture)
                self._judge(track, gap_s, least_px, is_illusion)
        gone = (
            area_px for track, area_px in earlier_px.items() if not (track.number or track.blobs)
        )
        self._fleeting_px.append(max(gone, default=0))
        self.tracks = [track for track in self.tracks if not _has_gone(track)]

    def lose_sight(self, gap_s: float) -> None:
        for track in self.tracks:
            track.blobs, track.away_s = [], track.away_s + gap_s
        self.tracks = [track for track in self.tracks if not _has_gone(track)]

    def _carry(self, gap_s: float) -> Iterator[Track]:
        """Move each box with the camera, and give the tracks that should be in the picture."""
        atlas = self._atlas
        size = np.array(atlas.picture.times(atlas.detail))
        for track in self.tracks:
            track.blobs, track.was_carried = [], track.pose is not atlas.pose
            if track.was_carried:
                if (pose := atlas.pose_in(track.view)) is None:
                    track.away_s += gap_s
                    continue
                motion = finer(pose @ inverse(track.pose), atlas.detail)
                corners = moved(motion, track.corners)
                if gap_px(corners, np.array([(0, 0), size])) >= 0:
                    track.away_s += gap_s
                    continue
                track.corners, track.rest = corners, moved(motion, track.rest)
                track.view, track.pose = atlas.view, atlas.pose
            middle = track.corners.mean(axis=0)
            if ((middle > 0) & (middle < size)).all():
                track.away_s, track.unseen_s = 0.0, track.unseen_s + gap_s
            else:
                track.away_s += gap_s
            yield track

    def _judge(
        self, track: Track, gap_s: float, least_px: float, is_illusion: Callable[[Blob], bool]
    ) -> None:
        track.away_s = 0.0
        is_lasting = track.lasting_px > 2 * least_px or (
            track.age_s >= TUNING.flight_s and track.sightings > 2
        )
        is_due = not track.number and is_lasting and track.area_px >= least_px
        is_doubted = track.may_be_lamp
        if (is_due and not track.has_moved) or track.still_s > TUNING.flight_s:
            is_doubted = is_doubted or is_illusion(track.blobs[0])
        track.doubted_s = track.doubted_s + gap_s if is_doubted else 0.0
        if is_due and (track.is_vouched_for or not is_doubted):
            track.number = next(self._numbers)

    def _part_newcomer(self, track: Track, picture: Image) -> None:
        """Somebody who comes beside a thing that was left makes one blob with it."""
        if track.still_s > TUNING.patience_s and track.area_px > 2 * track.resting_px:
            track.rest_here(picture)
            if track.number and not track.label:
                track.number, track.looks = next(self._numbers), 0


def _may_be_lit(track: Track, earlier_px: int) -> bool:
    """Whether it has only just come or swollen. A lamp may go out before the room darkens."""
    is_young = track.age_s < TUNING.patience_s and not track.has_moved
    return is_young or (track.still_s < TUNING.patience_s and track.area_px > 2 * earlier_px)


def _has_gone(track: Track) -> bool:
    if not track.number:
        return not track.blobs
    return track.unseen_s > TUNING.patience_s or track.away_s > TUNING.parked_s


def _claims(tracks: list[Track], blobs: list[Blob]) -> dict[Track, Blob]:
    """Each track's best blob, which is taken out of `blobs`."""
    pairs = []
    for track in tracks:
        expected = track.corners + track.step_px
        # One sighting says nothing of its speed.
        reach_px = _side(expected) * (1 if track.sightings == 1 else TUNING.apart_share)
        for place, blob in enumerate(blobs):
            corners = corners_of(blob.box)
            if (gap := gap_px(expected, corners)) < reach_px:
                pairs.append((-overlap(expected, corners), gap, place, track))
    claims: dict[Track, int] = {}
    for *_, place, track in sorted(pairs, key=lambda pair: pair[:2]):
        if track not in claims and place not in claims.values():
            claims[track] = place
    claimed = {track: blobs[place] for track, place in claims.items()}
    blobs[:] = [blob for place, blob in enumerate(blobs) if place not in claims.values()]
    return claimed


def _fragments(main: Blob, blobs: list[Blob], is_illusion: Callable[[Blob], bool]) -> list[Blob]:
    """The blobs that are parts of the same thing, which are taken out of `blobs`."""
    corners = corners_of(main.box)
    around = corners + TUNING.apart_share * main.box.size * [[-1], [1]]
    joins = [gap_px(around, corners_of(each.box)) < 0 and not is_illusion(each) for each in blobs]
    parts = list(itertools.compress(blobs, joins))
    blobs[:] = [blob for blob, is_part in zip(blobs, joins, strict=True) if not is_part]
    return parts
