"""Learning a scene that is never empty: whoever passed is found against the temporal median."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method.blobs import find_blobs, guarded
from lobula.controllers.surveillance.method.geometry import Homography, Plane, box_mask, size_of
from lobula.controllers.surveillance.method.pixels import COUNT, VARIANCE
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.surveillance.method.view import Patch, View
from lobula.drivers.device import Image

_DEVIATION_BY_THIRD = 2.32
"""A normal distribution's standard deviation, against the distance within which a third lies."""
_UNSEEN = np.iinfo(np.int16).max


class _Sample(NamedTuple):
    frame: int
    picture: Image
    view: View
    pose: Homography
    gain: Plane
    """One for each colour."""

    def laid(self) -> Patch:
        patch = self.view.lay(self.picture, self.pose)
        patch.gain[:] = self.gain[:, None, None]
        return patch


class Passers:
    """Keeps pictures spread evenly over the learning, and then takes people out of the memory."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._every = 1
        self._named: dict[View, dict[int, list[Box]]] = {}

    def note(self, frame: int, picture: Image, view: View, pose: Homography) -> None:
        if not frame % self._every:
            self._samples.append(
                _Sample(frame, picture, view, pose, np.exp(view.light.mean(axis=(0, 1))))
            )
        if len(self._samples) > TUNING.samples:
            self._every *= 2
            del self._samples[1::2]

    def note_objects(self, frame: int, view: View, boxes: list[Box]) -> None:
        """What an object detector found in that picture is no scenery, however long it stays."""
        self._named.setdefault(view, {})[frame] = boxes

    def remove(self) -> None:
        for view in dict.fromkeys(sample.view for sample in self._samples):
            samples = [sample for sample in self._samples if sample.view is view]
            if len(samples) >= TUNING.looks:
                self._relearn(view, samples)

    def _relearn(self, view: View, samples: list[_Sample]) -> None:
        """Only where somebody passed, since elsewhere the view has learned from more pictures."""
        usual, clean = self._median_of(view, samples), View(0, view.picture, view.detail)
        passed = np.zeros(view.memory[:, COUNT].shape, np.uint8)
        for sample in samples:
            patch = sample.laid()
            deviations, evidence, new = usual.compare(patch)
            blobs = find_blobs(evidence, new, evidence, TUNING.least_area_px / 2)
            covered = guarded(blobs, size_of(new))
            passed[patch.area] |= covered
            patch = replace(patch, inside=patch.inside & (covered == 0))
            clean.learn(patch, covered, np.zeros_like(deviations), 0.0)
        unclear = clean.memory[:, COUNT] < TUNING.looks
        clean.adopt(usual, unclear)
        view.adopt(clean, passed > 0)

    def _median_of(self, view: View, samples: list[_Sample]) -> View:
        """A view with each pixel's median, and the noise that the nearest third implies."""
        area = samples[len(samples) // 2].laid().area
        shape = view.colours[area].shape
        values = np.empty((*shape, len(samples)), np.int16)
        taken = np.empty((*shape[:2], 1, len(samples)), bool)
        for place, sample in enumerate(samples):
            patch = sample.laid()
            canvas, objects = np.full(view.colours.shape, _UNSEEN, np.int16), self._objects(sample)
            relit = np.where(patch.inside, np.rint(patch.seen / patch.gain), _UNSEEN)
            canvas[patch.area] = relit.transpose(1, 2, 0)
            marks = np.zeros(canvas.shape[:2], bool)
            marks[patch.area] = patch.laid(objects)
            values[..., place], taken[..., 0, place] = canvas[area], marks[area]
        # Where something stood throughout, there is nothing else to learn.
        taken &= (~taken).sum(axis=-1, keepdims=True) >= TUNING.looks
        np.copyto(values, _UNSEEN, where=taken)
        unseen = values == _UNSEEN
        counts = len(samples) - unseen.sum(axis=-1)
        middle = _ranked(values, counts // 2)
        distances = np.where(unseen, _UNSEEN, abs(values - middle[..., None]))
        spread = _ranked(distances, counts // 3)
        usual, (rows, columns) = View(0, view.picture, view.detail), area
        usual.colours[area] = np.where(counts, middle, 0)
        variances = np.where(counts, _DEVIATION_BY_THIRD * spread, 0) ** 2
        usual.memory[rows, VARIANCE : VARIANCE + 3, columns] = variances.transpose(0, 2, 1)
        usual.memory[rows, COUNT:, columns] = counts[:, None, :, 0]
        return usual

    def _objects(self, sample: _Sample) -> Image:
        """As of the look that was nearest in time."""
        mask = np.zeros(sample.picture.shape[:2], np.uint8)
        if looks := self._named.get(sample.view):
            for box in looks[min(looks, key=lambda frame: abs(frame - sample.frame))]:
                mask |= box_mask(box, size_of(mask))
        return mask


def _ranked(values: npt.NDArray[np.int16], ranks: npt.NDArray[np.int_]) -> npt.NDArray[np.int16]:
    """Along the last axis, from the smallest."""
    return np.take_along_axis(np.sort(values), ranks[..., None], axis=-1)[..., 0]
