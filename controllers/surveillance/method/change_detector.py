"""The method as a whole: a picture and a command in, a detection out."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method import blobs as found
from lobula.controllers.surveillance.method.alignment import Edges
from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.blobs import Blob
from lobula.controllers.surveillance.method.detection import Detection, Sighting, Visibility
from lobula.controllers.surveillance.method.geometry import (
    Homography,
    Plane,
    Size,
    about,
    as_numbers,
    box_mask,
    from_numbers,
    rescaled,
    shrunk,
    size_of,
)
from lobula.controllers.surveillance.method.lighting import is_grey
from lobula.controllers.surveillance.method.pixels import KNOWN, SEASONED
from lobula.controllers.surveillance.method.shuffled import (
    COMMANDS,
    MOTIONS,
    ShuffledLinearModel,
    Situation,
    Vector,
    thumbnail,
)
from lobula.controllers.surveillance.method.view import Patch
from lobula.controllers.surveillance.method.visitors import Visitors
from lobula.controllers.surveillance.method.zones import Zone, Zones
from lobula.drivers.device import Image

NO_COMMAND = np.zeros(COMMANDS)
_UNMOVED = np.eye(3)

_LEAST_THRESHOLD, _HEADROOM, _MOST_DRIFT = 0.15, 2.0, 2.0
_QUIET_SCORES, _NOISE_SPREAD = 600, 8.0
_RATE = 0.01
_SLIP_PX, _MOVING_SLIP_PX, _SHADING = 0.15, 0.3, 0.04
_PARALLAX_PX = ((-3, 0), (-2, 0), (-1, 0), (1, 0), (2, 0), (3, 0), (0, -2), (0, -1), (0, 1), (0, 2))
_GUARD = np.ones((7, 7), np.uint8)
_STILL_LESSON_EVERY = 25
_SWITCHED, _SWITCH_FRAMES = 0.2, 25
_JOLT_WIDTHS, _SURPRISE = 0.15, 0.25
_MUCH, _BLANK, _NIGHT, _DIMMEST = 0.25, 0.3, 12, 0.15
_SEARCH_EVERY, _GIVE_UP_FRAMES = 5, 30
_SETTLING_FRAMES = 30


@dataclass(frozen=True)
class DetectorParts:
    """Stages that can be left out, to measure what it gives."""

    model: bool = True
    alignment: bool = True
    noise: bool = True
    lighting: bool = True


class ChangeDetector:
    """Learns a scene, and finds what departs from it. It takes and gives whole-picture boxes."""

    def __init__(self, size: Size, parts: DetectorParts | None = None) -> None:
        self.size, self._parts = size, parts or DetectorParts()
        self.atlas, self.model = Atlas(size), ShuffledLinearModel()
        self.armed = False
        self.sensitivity = 1.0
        """Divides the threshold."""
        self.calibrated = self._drifted = _LEAST_THRESHOLD
        self.situation: Situation | None = None
        self.picture: Image
        self._frame_size = size
        self._intruders: tuple[Blob, ...] = ()
        self._patch: Patch
        self._deviations: Plane
        self._quiet_scores: deque[float] = deque(maxlen=_QUIET_SCORES)
        self._brightening: deque[float] = deque(maxlen=_SWITCH_FRAMES)
        self._hidden = self._nothing = np.zeros(size[::-1], np.uint8)
        self._centred = about(size.centre, size.width)
        self._frames = self._lost_frames = self._settling_frames = 0
        self._is_grey: bool | None = None
        self._visibility, self._contrast = Visibility.CLEAR, 0.0
        self.zones, self._visitors = Zones(self.atlas), Visitors(self.atlas)

    @property
    def threshold(self) -> float:
        return max(self.calibrated, self._drifted) / self.sensitivity

    def arm(self) -> None:
        """Trust what has been seen, and set the threshold above the later quiet scores."""
        self.calibrated = self._drifted = self._above(len(self._quiet_scores) * 2 // 3)
        self._settle(KNOWN)
        self.armed = True

    def relearn(self) -> None:
        """The views stay, and so do their zones, but each pixel starts again."""
        for view in self.atlas.views.values():
            view.unsettle()
        self._quiet_scores.clear()
        self.armed, self._hidden = False, self._nothing

    def see(self, image: Image, command: Vector = NO_COMMAND) -> Detection:
        """`command` is what the motors did since the last picture."""
        self.picture, self._frame_size = shrunk(image, self.size), size_of(image)
        grey = np.asarray(cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY), np.uint8)
        edges, small = Edges(grey), thumbnail(grey)
        last, left = self.situation, self.atlas.view
        before = last and last._replace(command=np.append(command, last.command[:COMMANDS]))
        motion, fits, jumped = self._locate(edges, before)

        atlas, view = self.atlas, self.atlas.view
        light = view.light.copy()
        self._patch, brighter = view.lay(
            self.picture, atlas.pose, self._hidden, self._parts.lighting
        )
        self._deviations, evidence = self._compare()
        was_knocked = self._visibility is Visibility.KNOCKED
        self._check_sight(edges, grey, evidence, fits, lambda: self._surprises(before, small))
        blobs = [] if self._lost_frames else found.find_blobs(self.zones.applied_to(evidence))
        if recoloured := not self._lost_frames and self._has_recoloured(blobs):
            self._take_new_colours()
            blobs = []
        score = blobs[0].weight if blobs else 0.0
        intruders = tuple(blob for blob in blobs if self.armed and blob.weight > self.threshold)

        self._frames += 1
        progress, switched = None, False
        if self._lost_frames:
            view.light, view.unrest, self._hidden = light, 0.0, self._nothing
        else:
            self._remember(blobs)
            switched = self._note_light(brighter if view is left else 0.0) or recoloured
            if not intruders:
                self._calibrate(score)
            due = not (self.armed and self._frames % _STILL_LESSON_EVERY) or command.any()
            if (
                before
                and due
                and (self._is_a_lesson(fits) or not command.any())
                and not (intruders or jumped)
            ):
                progress = self.model.learn(before, small, motion)[1]
        gave_up = was_knocked and atlas.view is not view
        jolted = self.armed and (gave_up or (jumped and self._surprises(before, small)))
        self.situation = Situation(small, motion, np.append(command, NO_COMMAND))
        self._visitors.note(intruders)
        self._intruders = intruders
        return Detection(
            score=score,
            threshold=self.threshold,
            intruders=tuple(
                Sighting(rescaled(blob.box, self.size, self._frame_size), number)
                for blob, number in zip(intruders, self._visitors.numbers, strict=True)
            ),
            out_of_sight=self._visitors.out_of_sight,
            newcomer=self._visitors.newcomer,
            visibility=self._visibility,
            jolted=jolted,
            light_switched=switched,
            evidence=evidence,
            motion=motion,
            progress=progress,
            view=view.number,
            pose=atlas.pose,
            zoom=view.zoom(atlas.pose) if fits and not intruders else 0.0,
        )

    def expected(self) -> Image:
        """The last picture, as it was predicted."""
        return self.atlas.view.expected(self._patch)

    def mask(self) -> Image:
        """The last picture's intruders, as 255 on 0, at its size."""
        size = self._frame_size
        if not self._intruders:
            return np.zeros(size[::-1], np.uint8)
        deviations = self.atlas.view.in_picture(self._patch, self._deviations)
        return found.silhouettes(self._intruders, self.picture, self.expected(), deviations, size)

    def accept(self) -> None:
        """Take all that has been seen as normal from now on."""
        if self._lost_frames:
            self._start_anew()
        self.atlas.forget_changes(self._hidden)
        self._hidden, self._settling_frames = self._nothing, _SETTLING_FRAMES
        self._visitors.forget()

    def tolerate(self, box: Box, number: int, pose: Homography) -> None:
        """Expect more noise in a part of an earlier picture."""
        for view, part in self.atlas.showing(self._mask_of(box), number, pose):
            view.widen(part)

    def paint_zone(self, zone: Zone, box: Box, on: Detection) -> None:
        self.zones.paint(zone, self._mask_of(box), on.view, on.pose)

    def _mask_of(self, box: Box) -> Image:
        return box_mask(rescaled(box, self._frame_size, self.size), self.size)

    def _locate(self, edges: Edges, before: Situation | None) -> tuple[Vector, bool, bool]:
        """The picture's motion, whether landmarks bear it out, and whether it jumped."""
        atlas, still = self.atlas, np.zeros(MOTIONS)
        if not self._parts.alignment:
            return still, True, False
        if before is None:
            return still, self.armed and atlas.recognise(edges, self._nothing), False
        commanded = bool(before.command.any())
        guesses = [before.motion, still] if before.motion.any() else [still]
        if commanded and self._parts.model:
            guesses.insert(0, self.model.predict_motion(before))
        motions = [
            from_numbers(each, self._centred) if each.any() else _UNMOVED for each in guesses
        ]
        change, fits = atlas.follow(edges, self._hidden, motions, commanded)
        searches = not (fits or self._lost_frames % _SEARCH_EVERY) and atlas.is_lost(edges)
        if searches:
            was_at = atlas.place_of(np.divide(self.size, 2))
            if atlas.recognise(edges, self._nothing):
                self._hidden = self._nothing
                return still, True, bool(abs(atlas.whereabouts(was_at)).max() > 2 * _JOLT_WIDTHS)
        if not self._lost_frames:
            atlas.move_on(edges, self._hidden)
        if not commanded and np.array_equal(change, _UNMOVED):
            return still, fits, False
        motion = as_numbers(change, self.size).round(9)
        if jumped := bool(
            math.hypot(*(motion - guesses[0])[[2, 5]]) > _JOLT_WIDTHS and not commanded
        ):
            motion = still
        return motion, fits, jumped

    def _is_a_lesson(self, fits: bool) -> bool:
        """Where landmarks are few, the motion is partly the model's own guess."""
        return self.atlas.is_sure if self.armed else fits

    def _surprises(self, before: Situation | None, small: Plane) -> bool:
        """Whether the picture does not follow from the last one and the command."""
        if before is None:
            return True
        error = np.mean((self.model.predict_picture(before) - small) ** 2)
        return bool(error > _SURPRISE * max(small.var(), before.picture.var()))

    def _check_sight(
        self, edges: Edges, grey: Image, evidence: Plane, fits: bool, surprises: Callable[[], bool]
    ) -> None:
        contrast = (
            float(cv2.norm(edges[1], cv2.NORM_L1)) if not fits or not self._frames % 10 else None
        )
        lost = not fits and self.atlas.is_lost(edges)
        dark = cv2.mean(grey)[0] < _NIGHT and (lost or self._patch.gain[1].mean() < _DIMMEST)
        blank = dark or (lost and (contrast or 0) < _BLANK * self._contrast)
        if not (
            blank or (lost and (self._lost_frames or (evidence > found.OUTLINE).mean() > _MUCH))
        ):
            self._lost_frames, self._visibility = 0, Visibility.CLEAR
            self._contrast = contrast or self._contrast
            return
        self._lost_frames += 1
        if blank:
            self._visibility = Visibility.COVERED
        elif self._visibility is not Visibility.KNOCKED and surprises():
            self._visibility, self._lost_frames = Visibility.KNOCKED, 1
        elif self._lost_frames > _GIVE_UP_FRAMES:
            self._start_anew()
            self._lost_frames = 1

    def _start_anew(self) -> None:
        self.atlas.start_anew()
        self._lost_frames, self._visibility, self._settling_frames = (
            0,
            Visibility.CLEAR,
            _SETTLING_FRAMES,
        )

    def _has_recoloured(self, blobs: list[Blob]) -> bool:
        """Whether the camera has changed to or from infrared, so that the memory no longer fits."""
        was_grey = self._is_grey
        if was_grey is None:
            was_grey = is_grey(self.atlas.view.colours, False)
        self._is_grey = is_grey(self.picture, was_grey)
        return self._is_grey != was_grey and any(blob.weight > self.threshold for blob in blobs)

    def _take_new_colours(self) -> None:
        for view in self.atlas.views.values():
            view.wipe()
        self._patch, _ = self.atlas.view.lay(self.picture, self.atlas.pose, self._nothing, False)
        self._settling_frames = _SETTLING_FRAMES

    def _settle(self, least_count: int) -> None:
        for view in self.atlas.views.values():
            view.settle(least_count)

    def _compare(self) -> tuple[Plane, Plane]:
        """The deviations over the patch, and the evidence over the picture."""
        view, patch = self.atlas.view, self._patch
        at_rest = patch.to_picture is None
        slip_px, shading = _SLIP_PX if at_rest else _MOVING_SLIP_PX, _SHADING + view.unrest / 3
        compare = partial(view.deviations, patch, slip_px, shading, float(self._parts.noise))
        view.excuse_lamps(patch, deviations := compare((0, 0)))
        evidence = found.evidence(deviations)
        if not at_rest and evidence.max() > found.CORE:
            found.discount_shifts(
                evidence, (found.evidence(compare(each)) for each in _PARALLAX_PX)
            )
        return deviations, view.in_picture(patch, evidence)

    def _remember(self, blobs: list[Blob]) -> None:
        """What may be an intruder is never learned, however long it stands."""
        suspects = [blob for blob in blobs if self.armed and blob.weight > self.threshold / 2]
        self._hidden = self._nothing
        if suspects:
            self._hidden = np.asarray(cv2.dilate(found.filled(suspects, self.size), _GUARD))
        view = self.atlas.view
        view.learn(self._patch, self._hidden, self._deviations, _RATE + min(view.unrest / 2, _RATE))
        if self._settling_frames == 1:  # or it would give way to whoever comes and stands there
            self._settle(SEASONED)
        self._settling_frames = max(self._settling_frames - 1, 0)

    def _note_light(self, brighter: float) -> bool:
        self._brightening.append(brighter)
        if switched := abs(sum(self._brightening)) > _SWITCHED:
            self._brightening.clear()
        return switched

    def _above(self, first: int = 0) -> float:
        """Noise is there nearly always. Scores far above that are of somebody who passed."""
        scores = list(self._quiet_scores) or [0.0]
        steady, largest = np.percentile(scores, 25), np.percentile(scores[first:], 98)
        noise = min(largest, _LEAST_THRESHOLD + _NOISE_SPREAD * steady)
        return max(_LEAST_THRESHOLD, _HEADROOM * float(noise))

    def _calibrate(self, quiet_score: float) -> None:
        """When armed it may rise with the weather, but not so far as to go blind."""
        self._quiet_scores.append(quiet_score)
        if self.armed and not self._frames % _QUIET_SCORES:
            needed = self._above()
            # It falls where the scene was not quiet while it was learned.
            self.calibrated = min(self.calibrated, _MOST_DRIFT * needed)
            self._drifted = min(needed, _MOST_DRIFT * self.calibrated)


def warm_up() -> None:
    rng = np.random.default_rng(0)
    picture: Image = np.asarray(
        cv2.resize(rng.integers(255, size=(30, 40, 3), dtype=np.uint8), (160, 120))
    )
    detector = ChangeDetector(Size(160, 120))
    for image in (picture, picture, np.roll(picture, 2, axis=1), picture // 2):
        detector.see(image)
