"""The method as a whole: a picture and a command in, a detection out."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method import blobs as found
from lobula.controllers.surveillance.method.atlas import Atlas
from lobula.controllers.surveillance.method.bearings import Bearings, Fix
from lobula.controllers.surveillance.method.blobs import Blob
from lobula.controllers.surveillance.method.detection import Detection, Sighting
from lobula.controllers.surveillance.method.geometry import (
    Homography,
    Plane,
    Size,
    box_mask,
    detail_for,
    finer,
    inverse,
    rescaled,
    shrunk,
    size_of,
    warped,
)
from lobula.controllers.surveillance.method.lighting import LightWatch, is_grey
from lobula.controllers.surveillance.method.looks import Look, Objects, look_at_visitor
from lobula.controllers.surveillance.method.passers import Passers
from lobula.controllers.surveillance.method.shuffled import (
    COMMANDS,
    MOTIONS,
    ShuffledLinearModel,
    Situation,
    Vector,
    thumbnail,
)
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.surveillance.method.view import Comparison, Patch
from lobula.controllers.surveillance.method.visitors import Track, Visitors
from lobula.controllers.surveillance.method.zones import Zones
from lobula.drivers.device import Image

NO_COMMAND = np.zeros(COMMANDS)


@dataclass(frozen=True)
class DetectorParts:
    """Stages that can be left out, to measure what each gives."""

    model: bool = True
    alignment: bool = True
    noise: bool = True
    lighting: bool = True


class ChangeDetector:
    """Learns a scene, and finds what departs from it. It takes and gives whole-picture boxes."""

    def __init__(self, size: Size, parts: DetectorParts | None = None) -> None:
        """`size` is the `working_size` of its pictures."""
        self.size, self.parts = size, parts or DetectorParts()
        self.atlas, self.model = Atlas(size), ShuffledLinearModel()
        self.bearings = Bearings(self.atlas, self.model, self.parts.model)
        self.zones, self._visitors = Zones(self.atlas), Visitors(self.atlas)
        self.armed = False
        self.sensitivity = 1.0
        """Divides the threshold."""
        self.is_original = False
        """A change is then an error of the Shuffled Linear Model alone, as in the thesis."""
        self.situation: Situation | None = None
        self.picture: Image
        self._image: Image
        self._patch: Patch
        self._deviations: Plane
        self._evidence: Plane
        self._steady: npt.NDArray[np.bool_]
        self._hidden: Image
        self._passers = Passers()
        self._frames = 0
        self._light = LightWatch()
        self._is_grey: bool | None = None

    @property
    def threshold(self) -> float:
        """Like a score, it is a percentage of the picture."""
        return self._percentage(self._least_px)

    @property
    def _least_px(self) -> float:
        clutter_px = min(
            self._visitors.clutter_px, TUNING.most_clutter_ratio * TUNING.least_area_px
        )
        return max(TUNING.least_area_px, clutter_px) / self.sensitivity

    @property
    def _working_size(self) -> Size:
        return self.size.times(self.atlas.detail)

    def arm(self) -> None:
        """Trust what has been seen, but for whoever passed."""
        self._passers.remove()
        self._passers = Passers()
        for view in self.atlas.views.values():
            view.settle()
        self.armed = True

    def relearn(self) -> None:
        """The views stay, and so do their zones, but each pixel starts again."""
        for view in self.atlas.views.values():
            view.unsettle()
        self.armed = self.bearings.tours = False
        self._visitors.tracks.clear()
        self._passers = Passers()

    def see(self, image: Image, command: Vector = NO_COMMAND, gap_s: float = 0.1) -> Detection:
        """`command` is what the motors did in the `gap_s` since the last picture."""
        atlas, bearings, last = self.atlas, self.bearings, self.situation
        if last is None:
            self._begin(image)
        self._image, self.picture = image, shrunk(image, self._working_size)
        self._frames += 1
        grey = self._coarse(np.asarray(cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY)))
        small = thumbnail(grey)
        before = last and last._replace(command=np.append(command, last.command[:COMMANDS]))
        earlier = atlas.view, atlas.pose
        fix = Fix(np.zeros(MOTIONS), fits=True)
        if self.parts.alignment:
            fix = bearings.find(grey, small, before, self._coarse(self._hidden), self.armed)
        if atlas.pose is not earlier[1]:
            self._carry_masks(atlas.pose_in(earlier[0]), earlier[1])
        self._patch = atlas.view.lay(self.picture, atlas.pose)

        switched, progress, score = False, None, 0.0
        if bearings.lost_frames:
            self._visitors.lose_sight(gap_s)
            self._evidence, self._hidden = np.zeros_like(self._evidence), 0 * self._hidden
        else:
            is_driven = before is not None and bool(before.command.any())
            if atlas.view is not earlier[0] or fix.jumped:
                self._light.change_view(on_tour=bearings.tours)
            switched = self._follow_light(gap_s, is_driven)
            score = self._find_visitors(self._compare(before, small), gap_s)
            self._remember(gap_s, is_driven)
            if before and self._is_a_lesson(fix, command):
                progress = self.model.learn(before, small, fix.motion)[1]
        self.situation = Situation(small, fix.motion, np.append(command, NO_COMMAND))
        intruders = tuple(map(self._sighting, self._visitors.present))
        return Detection(
            score=score,
            threshold=self.threshold,
            intruders=intruders,
            out_of_sight=self._visitors.out_of_sight and not intruders,
            visibility=bearings.visibility,
            jolted=self.armed and fix.jumped and not (bearings.tours and atlas.view.is_known),
            light_switched=switched,
            evidence=self._coarse(self._evidence),
            motion=fix.motion,
            progress=progress,
            view=atlas.view.number,
            pose=atlas.pose,
            zoom=atlas.view.zoom(atlas.pose) if fix.fits and not intruders else 0.0,
        )

    def look_at_visitor(self) -> Look | None:
        """The part of the last picture that an object detector should see, if any."""
        return look_at_visitor(self._image, self._frames, self.atlas.view, self._visitors.tracks)

    def look_at_scene(self) -> Look:
        """The whole of the last picture, for an object detector to see during learning."""
        return Look(self._image, (0, 0), size_of(self._image), self._frames, self.atlas.view, {})

    def note_objects(self, look: Look, objects: Objects) -> None:
        """What the object detector found, however many pictures later."""
        look.name_tracks(objects)
        if not self.armed:
            boxes = [look.in_working_picture(box) for box, _ in objects]
            self._passers.note_objects(look.frame, look.view, boxes)

    def expected(self) -> Image:
        """The last picture, as it was predicted."""
        return self.atlas.view.expected(self._patch)

    def mask(self) -> Image:
        """The last picture's intruders, as 255 on 0, at its size."""
        size = size_of(self._image)
        blobs = [blob for track in self._visitors.present for blob in track.blobs]
        if not blobs:
            return np.zeros(size[::-1], np.uint8)
        rough = found.filled(blobs, self._working_size)
        deviations = self.atlas.view.in_picture(self._patch, self._deviations)
        return found.silhouettes(rough, self.picture, self.expected(), deviations, size)

    def accept(self) -> None:
        """Take all that has been seen as normal from now on."""
        if self.bearings.lost_frames:
            self.bearings.start_anew()
        self.atlas.forget_changes()
        self._visitors.tracks.clear()

    def tolerate(self, box: Box, number: int, pose: Homography) -> None:
        """Expect more noise in a part of an earlier picture."""
        mask = box_mask(rescaled(box, size_of(self._image), self.size), self.size)
        for view, part in self.atlas.showing(mask, number, pose):
            view.widen(part)

    def _percentage(self, area_px: float) -> float:
        return 100 * area_px / math.prod(self._working_size)

    def _coarse(self, plane: npt.NDArray[Any]) -> npt.NDArray[Any]:
        if self.atlas.detail == 1:
            return plane
        return cv2.resize(plane, self.size, interpolation=cv2.INTER_AREA)

    def _sighting(self, track: Track) -> Sighting:
        box = rescaled(track.box, self._working_size, size_of(self._image))
        return Sighting(box, track.number, track.label)

    def _begin(self, image: Image) -> None:
        self.atlas.refine(detail_for(image))
        self._evidence = np.zeros(self._working_size[::-1], np.float32)
        self._hidden = np.zeros(self._working_size[::-1], np.uint8)

    def _carry_masks(self, now: Homography | None, then: Homography) -> None:
        """Move the last picture's findings with the camera, by two poses in the same view."""
        if now is None:
            self._evidence, self._hidden = np.zeros_like(self._evidence), 0 * self._hidden
            return
        back, size = finer(then @ inverse(now), self.atlas.detail), self._working_size
        self._evidence = warped(self._evidence, back, size, cv2.INTER_NEAREST)
        self._hidden = warped(self._hidden, back, size, cv2.INTER_NEAREST)

    def _follow_light(self, gap_s: float, is_driven: bool) -> bool:
        """Whether it has been switched, or the camera has changed to or from infrared."""
        view, was_grey = self.atlas.view, self._is_grey
        if was_grey is None:
            was_grey = is_grey(view.colours, False)
        self._is_grey = is_grey(self.picture, was_grey)
        if self.parts.lighting:
            # Until it is armed, nobody is hidden, and a local light would follow passers-by.
            view.illuminate(self._patch, self._hidden, self.armed or is_driven)
        has_recoloured = self._is_grey != was_grey and bool(
            view.compare(self._patch).new.sum() > self._least_px
        )
        if has_recoloured:
            for each in self.atlas.views.values():
                each.wipe()
            self._patch.gain[:] = 1
        return self._light.note(view.light, gap_s, has_recoloured, is_driven)

    def _compare(self, before: Situation | None, small: Plane) -> Comparison:
        """In the pixels of the picture, but for the deviations, which are over the patch."""
        view, patch = self.atlas.view, self._patch
        deviations, evidence, new = view.compare(patch, self.parts.noise)
        if not self.is_original:
            new = view.in_picture(patch, new, cv2.INTER_NEAREST)
            return Comparison(deviations, view.in_picture(patch, evidence), new)
        error = abs((self.model.predict_picture(before) if before else small) - small)
        share = np.asarray(
            cv2.resize(error / TUNING.changed_contrast, self._working_size), np.float32
        )
        return Comparison(deviations, TUNING.core_deviations * share, (share > 1).view(np.uint8))

    def _find_visitors(self, comparison: Comparison, gap_s: float) -> float:
        """Returns the score."""
        self._deviations, evidence, new = comparison
        evidence = self.zones.applied_to(evidence)
        least_px = min(self._least_px, TUNING.least_area_px)
        blobs = found.find_blobs(evidence, new, self._evidence, least_px / 2)
        self._steady = np.minimum(self._evidence, comparison.evidence) > TUNING.outline_deviations
        self._evidence = comparison.evidence
        expected = functools.cache(self.expected)

        def is_illusion(blob: Blob) -> bool:
            return not self.is_original and found.is_illusion(blob, self.picture, expected())

        self._hidden = np.zeros_like(new)
        if self.armed:
            self._visitors.follow(
                blobs, self.picture, gap_s, self._least_px, self._light.is_changing, is_illusion
            )
            self._hide(new)
        return self._percentage(blobs[0].area_px) if blobs else 0.0

    def _hide(self, new: Image) -> None:
        """Keep suspects from the light and from alignment.

        Of one that may be a patch of light, only the new pixels are hidden, so that the light can
        follow the rest. Otherwise it would stay a suspect for ever.
        """
        size, tracks = self._working_size, self._visitors.tracks
        doubtful = [track for track in tracks if track.came_with_light or track.doubted_s]
        sure = (track for track in tracks if track.is_vouched_for or track not in doubtful)
        whole = found.filled((blob for track in sure for blob in track.blobs), size)
        suspects = found.filled((blob for track in tracks for blob in track.blobs), size)
        self._hidden = found.with_margin(whole | (suspects & new))

    def _remember(self, gap_s: float, is_driven: bool) -> None:
        """What may be an intruder is not learned. What comes and goes at once is, as noise."""
        atlas, patch, tracks = self.atlas, self._patch, self._visitors.tracks
        for track in [track for track in tracks if track.blobs and track.is_scenery]:
            where = self._coarse(found.guarded(track.blobs, self._working_size))
            atlas.forget(where, atlas.view.number, atlas.pose)
            tracks.remove(track)
        noise_px = TUNING.most_clutter_ratio * TUNING.least_area_px
        kept_out = (track for track in tracks if track.lasting_px or track.area_px > noise_px)
        lasting = [blob for track in kept_out for blob in track.blobs]
        covered = patch.laid(found.guarded(lasting, self._working_size))
        if self.armed and self._frames % TUNING.creep_ratio:
            spared = patch.laid(self._steady.view(np.uint8)) & (covered == 0)
            patch = replace(patch, inside=patch.inside & (spared == 0))
        deviations = self._deviations if self.armed else np.zeros_like(self._deviations)
        atlas.view.learn(
            patch, covered, deviations, min(gap_s / TUNING.memory_s, 1 / TUNING.settled_frames)
        )
        if not (self.armed or is_driven):
            self._passers.note(self._frames, self.picture, atlas.view, atlas.pose)

    def _is_a_lesson(self, fix: Fix, command: Vector) -> bool:
        """Where landmarks are few, the motion is partly the model's own guess."""
        if fix.jumped or (self._visitors.present and not self.is_original):
            return False
        if command.any():
            return self.atlas.is_sure if self.armed else fix.fits
        return not (self.armed and self._frames % TUNING.settled_frames)


def warm_up() -> None:
    rng = np.random.default_rng(0)
    picture: Image = np.asarray(
        cv2.resize(rng.integers(255, size=(30, 40, 3), dtype=np.uint8), (160, 120))
    )
    visited = picture.copy()
    visited[40:80, 40:80] = 255
    detector = ChangeDetector(Size(160, 120))
    for image in (*[picture] * 8, visited, np.roll(picture, 2, axis=1)):
        detector.see(image)
