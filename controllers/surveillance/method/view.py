"""One remembered view: a canvas somewhat larger than the picture, with its light and zones.

Poses, links and zones are in the pixels of the small picture that alignment uses. The memory has
`detail` pixels each way for one of those.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.surveillance.method import pixels
from lobula.controllers.surveillance.method.alignment import Landmarks
from lobula.controllers.surveillance.method.blobs import smoothed
from lobula.controllers.surveillance.method.geometry import (
    CELL_PX,
    Homography,
    Plane,
    Size,
    finer,
    inverse,
    magnification,
    median,
    moved,
    shift,
    warped,
)
from lobula.controllers.surveillance.method.lighting import relight
from lobula.controllers.surveillance.method.pixels import COUNT, LAYERS, MEAN, TRUST, VARIANCE
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.drivers.device import Image

_MARGINS_PX = (56, 32)
_MOST_MAGNIFICATION = 0.2
_USUAL_DEVIATION = 1.54
"""The median length of three standard normal numbers."""


@dataclass(frozen=True)
class Patch:
    """A picture laid on the part of a view's memory that it covers."""

    left: int
    top: int
    to_picture: Homography | None
    """None where the two are pixel for pixel."""
    seen: Plane
    """Colours × rows × columns, as is `gain`."""
    inside: Image
    gain: Plane

    @property
    def area(self) -> tuple[slice, slice]:
        height, width = self.inside.shape
        return np.s_[self.top : self.top + height, self.left : self.left + width]

    def laid(self, mask: Image) -> Image:
        """A mask over the picture, as one over the patch."""
        if self.to_picture is None:
            return mask
        return warped(mask, self.to_picture, Size(*self.inside.shape[::-1]), cv2.INTER_NEAREST)


class Comparison(NamedTuple):
    """How a patch departs from the memory."""

    deviations: Plane
    evidence: Plane
    """The deviations, smoothed."""
    new: Image
    """1 where the evidence is strong, and neither sway nor light explains it."""


class View:
    """What is remembered of one direction."""

    def __init__(self, number: int, picture: Size, detail: int) -> None:
        self.number, self.picture, self.detail = number, picture, detail
        self.size = size = Size(*(np.array(picture) + 2 * np.array(_MARGINS_PX)).tolist())
        self.home = shift(-_MARGINS_PX[0], -_MARGINS_PX[1])
        """The pose of a picture in its middle."""
        self.rest = self.home
        """The pose in which the camera last stood still."""
        self.memory = np.zeros((size.height * detail, LAYERS, size.width * detail), np.float32)
        self.light = np.zeros((size.height // CELL_PX, size.width // CELL_PX, 3), np.float32)
        self.zones = np.zeros(size[::-1], np.uint8)
        self.taken = np.zeros_like(self.zones)
        """Where something unexpected stood when the place was last seen."""
        self.links: dict[int, Homography] = {}
        """From each neighbour's pixels to ours."""
        self._whole = np.ones(picture.times(detail)[::-1], np.uint8)
        self._landmarks: Landmarks | None = None
        self._landmark_age = self._lessons = 0

    @property
    def landmarks(self) -> Landmarks:
        if self._landmarks is None:
            grey, variance, counts = (
                cv2.resize(plane, self.size, interpolation=cv2.INTER_AREA)
                for plane in (
                    self.memory[:, MEAN : MEAN + 3].mean(axis=1),
                    self.memory[:, VARIANCE + 1],
                    self.memory[:, COUNT].clip(max=1),
                )
            )
            noise = np.sqrt(variance) / (grey + TUNING.black_levels)
            lit = cv2.convertScaleAbs(grey * np.exp(median(self.light[..., 1])))
            self._landmarks = Landmarks(lit, noise, (counts == 1).view(np.uint8))
            self._landmark_age = 0
        return self._landmarks

    @property
    def is_known(self) -> bool:
        return bool(self.memory[:, COUNT].max() >= pixels.KNOWN)

    @property
    def colours(self) -> Plane:
        """Rows × columns × colours, in the light that they were learned in."""
        return self.memory[:, MEAN : MEAN + 3].transpose(0, 2, 1)

    def zoom(self, pose: Homography) -> float:
        """The picture's magnification, half-way between the centres, where a turn has none."""
        if pose is self.home:
            return 0.0
        centre = moved(inverse(pose), self.picture.centre)
        return magnification(pose, (centre + self.size.centre) / 2)

    def strain(self, pose: Homography) -> float:
        """Above 1, the picture hangs over the canvas or is of too different a scale."""
        if pose is self.home:
            return 0.0
        reach = abs(moved(inverse(pose), self.picture.corners) - self.size.centre).max(axis=0)
        overhang = (reach - self.picture.centre) / (np.array(_MARGINS_PX) - CELL_PX)
        return float(max(*overhang, abs(self.zoom(pose)) / _MOST_MAGNIFICATION))

    def lay(self, picture: Image, pose: Homography) -> Patch:
        """Its gain is 1 until `illuminate`."""
        inside, to_picture = self._whole, None
        left, top = (margin * self.detail for margin in _MARGINS_PX)
        if pose is not self.home:
            corners = moved(inverse(pose), self.picture.corners) / CELL_PX
            cells, cell_px = np.array(self.size) // CELL_PX, CELL_PX * self.detail
            first = np.floor(corners.min(axis=0)).clip(1, cells - 2).astype(int)
            last = np.ceil(corners.max(axis=0)).clip(first + 1, cells - 1).astype(int)
            left, top = (first * cell_px).tolist()
            size = Size(*((last - first) * cell_px).tolist())
            to_picture = finer(pose, self.detail) @ shift(left, top)
            picture = warped(picture, to_picture, size, border=cv2.BORDER_REPLICATE)
            inside = warped(inside, to_picture, size, cv2.INTER_NEAREST)
        seen = np.array(cv2.split(picture), np.float32)
        return Patch(left, top, to_picture, seen, inside, np.ones_like(seen))

    def illuminate(self, patch: Patch, hidden: Image, locally: bool) -> None:
        """Move the light and the patch's gain to the picture's."""
        cell_px = CELL_PX * self.detail
        column, row = patch.left // cell_px, patch.top // cell_px
        usable = patch.inside & (patch.laid(hidden) == 0)
        sums = pixels.cell_sums(self.memory, patch.seen, usable, patch.left, patch.top, cell_px)
        brighter = relight(self.light, sums, column, row, locally)
        light = self.light[row:, column:][: sums.shape[0], : sums.shape[1]]
        for colour, gains in enumerate(cv2.split(np.exp(light))):
            cv2.resize(gains, usable.shape[::-1], patch.gain[colour])
        if abs(brighter) > TUNING.light_step_contrast:
            self._landmarks = None

    def compare(self, patch: Patch, learned_noise: bool = True) -> Comparison:
        memory, seen, gain, left, top = self.memory, patch.seen, patch.gain, patch.left, patch.top
        slip_px = TUNING.slip_px * (1 if patch.to_picture is None else 2)
        # A codec spends no bits on what is faint against the picture as a whole.
        floor = TUNING.sensor_levels + TUNING.shading_share / 4 * float(seen[1, ::CELL_PX].mean())
        leeway = floor, TUNING.first_levels, TUNING.shading_share, slip_px
        noise = pixels.noise_factors(memory, gain, left, top, *leeway, float(learned_noise))
        lit = gain[1].copy()
        deviations = pixels.deviations(
            memory,
            noise,
            seen,
            gain,
            patch.inside,
            left,
            top,
            TUNING.core_deviations,
            TUNING.shading_share,
        )
        # Rain, or a camera that turns up its gain, makes the whole picture noisier at once.
        unrest = max(median(deviations[::CELL_PX, ::CELL_PX]) / _USUAL_DEVIATION, 1)
        evidence = smoothed(deviations / unrest)
        new = (evidence > TUNING.core_deviations).view(np.uint8)
        x, y, width, height = cv2.boundingRect(new)
        if width:
            margin = TUNING.soft_px
            rows = slice(max(y - margin, 0), min(y + height + margin, new.shape[0]))
            columns = slice(max(x - margin, 0), min(x + width + margin, new.shape[1]))
            limits = TUNING.explained_share * deviations[rows, columns]
            limits = limits.clip(TUNING.noise_deviations * unrest) * new[rows, columns]
            follows_light = (lit == gain[1])[rows, columns]
            new[rows, columns] = self._unexplained(
                patch, noise, limits, follows_light, (rows, columns)
            )
        return Comparison(deviations, evidence, new)

    def _unexplained(
        self,
        patch: Patch,
        noise: Plane,
        limits: Plane,
        follows_light: npt.NDArray[np.bool_],
        area: tuple[slice, slice],
    ) -> Image:
        rows, columns = area
        relit = patch.seen[:, rows, columns] / patch.gain[:, rows, columns]
        means = self.colours[patch.area][rows, columns].transpose(2, 0, 1)
        known = self.memory[:, COUNT][patch.area][rows, columns].clip(max=1)
        known *= patch.inside[rows, columns] & follows_light
        window, black = (TUNING.soft_px, TUNING.soft_px), TUNING.black_levels / 4
        shaded, share = np.empty_like(relit), cv2.blur(known, window) + 1e-6
        for colour, mean in enumerate(means):
            ratios = known * (relit[colour] + black) / (mean + black)
            shaded[colour] = (mean + black) * cv2.blur(ratios, window) / share - black
        return pixels.unexplained(
            *(self.memory, noise[rows, :, columns].copy(), relit, shaded, limits),
            *(patch.left + columns.start, patch.top + rows.start, TUNING.sway_px),
        )

    def learn(self, patch: Patch, covered: Image, deviations: Plane, rate: float) -> None:
        """`covered` is a mask over the patch."""
        coarse, (rows, columns) = np.s_[:: self.detail, :: self.detail], patch.area
        taken = self.taken[rows.start // self.detail :, columns.start // self.detail :]
        inside = patch.inside[coarse] > 0
        np.copyto(taken[: inside.shape[0], : inside.shape[1]], covered[coarse], where=inside)
        if patch.to_picture is not None:
            unknown = patch.inside & (self.memory[:, COUNT][patch.area] < 1)
            if np.count_nonzero(unknown) > 2 * len(unknown):  # new ground has new landmarks
                self._landmark_age += TUNING.settled_frames // 2
        pixels.learn(
            self.memory,
            *(patch.seen, patch.gain, patch.inside, covered, deviations, patch.left, patch.top),
            *(rate, float(TUNING.settled_frames), TUNING.core_deviations),
        )
        self._lessons += 1
        self._landmark_age += 1
        if self._landmark_age >= min(self._lessons / 2, 2 * TUNING.settled_frames):
            self._landmarks = None

    def adopt(self, other: "View", where: npt.NDArray[np.bool_]) -> None:
        """Take part of the memory of a view that lies exactly on this one."""
        np.copyto(self.memory, other.memory, where=where[:, None])
        self._landmarks = None

    def forget(self, where: Image) -> None:
        """What is seen there next is taken as normal."""
        np.copyto(self.memory[:, COUNT:], 0, where=self._in_detail(where)[:, None])
        self.taken[where > 0] = self._lessons = 0

    def wipe(self) -> None:
        """Only its links and zones stay."""
        self.forget(np.ones_like(self.zones))
        self.light[:] = 0

    def widen(self, where: Image) -> None:
        """Double the noise that is allowed there, with all its leeway."""
        inside = self._in_detail(where)
        for colour in range(3):
            variances, means = self.memory[:, VARIANCE + colour], self.memory[:, MEAN + colour]
            leeway = TUNING.shading_share * means[inside] + TUNING.sensor_levels
            variances[inside] = 4 * (variances[inside] + leeway**2)

    def unsettle(self) -> None:
        """The means are kept to find the way by, but the next picture outweighs them."""
        self.memory[:, COUNT:] = np.minimum(self.memory[:, COUNT:], 1)

    def settle(self) -> None:
        """Trust all that is known."""
        self.memory[:, TRUST][self.memory[:, COUNT] >= pixels.KNOWN] = TUNING.settled_frames

    def in_more_detail(self, detail: int) -> "View":
        """The detail that it lacks is allowed for as noise, which soon fades as it is learned."""
        view = View(self.number, self.picture, detail)
        view.light, view.zones, view.links = self.light, self.zones, self.links
        size, around = self.size.times(detail), np.ones((3, 3))
        for layer in range(LAYERS):
            plane, how = self.memory[:, layer], cv2.INTER_NEAREST
            if layer < VARIANCE:
                how = cv2.INTER_LINEAR
            elif layer < pixels.COVARIANCE:
                steps = cv2.morphologyEx(self.memory[:, layer - 3], cv2.MORPH_GRADIENT, around)
                plane = np.asarray(plane + (steps / 4) ** 2, np.float32)
            elif layer == COUNT:
                plane = cv2.erode(plane, around).clip(max=TUNING.settled_frames)
            view.memory[:, layer] = cv2.resize(plane, size, interpolation=how)
        return view

    def borrow(self, other: "View", link: Homography) -> None:
        """Fill in from a neighbour what it has seen far more often."""
        to_other, size = finer(link, self.detail), self.size.times(self.detail)
        counts, theirs = self.memory[:, COUNT], other.memory[:, COUNT]
        known = cv2.erode((theirs >= 1).view(np.uint8), np.ones((3, 3)))
        offered, ours = warped(known, to_other, size, cv2.INTER_NEAREST) > 0, counts >= 1
        is_better = warped(theirs, to_other, size, cv2.INTER_NEAREST) > 2 * counts
        wanted = offered & is_better & (counts < TUNING.settled_frames)
        if wanted.sum() < size.height:
            return
        lent = View(self.number, self.picture, self.detail)
        for layer in range(LAYERS):
            how = cv2.INTER_CUBIC if layer < VARIANCE else cv2.INTER_NEAREST
            lent.memory[:, layer] = warped(other.memory[:, layer], to_other, size, how)
        lent.colours.clip(0, out=lent.colours)
        if (shared := offered & ours).any():  # the two were learned in different lights
            mine, yours = (each.colours[shared].mean(axis=0) + 1 for each in (self, lent))
            np.multiply(lent.colours, mine / yours, out=lent.colours)
        else:
            cells, to_cells = Size(*self.light.shape[1::-1]), finer(link, 1 / CELL_PX)
            self.light[:] = warped(other.light, to_cells, cells, border=cv2.BORDER_REPLICATE)
            self._lessons = other._lessons
        fresh = (wanted & ~ours)[:: self.detail, :: self.detail]
        np.copyto(self.zones, warped(other.zones, link, self.size, cv2.INTER_NEAREST), where=fresh)
        self.adopt(lent, wanted)

    def expected(self, patch: Patch) -> Image:
        """The patch as the memory would have it, in the picture's pixels. Black is unknown."""
        rows, columns = patch.area
        means = self.memory[rows, MEAN : MEAN + 3, columns].transpose(1, 0, 2) * patch.gain
        return self.in_picture(patch, cv2.merge([cv2.convertScaleAbs(each) for each in means]))

    def in_picture(
        self, patch: Patch, plane: npt.NDArray[Any], how: int = cv2.INTER_LINEAR
    ) -> npt.NDArray[Any]:
        if patch.to_picture is None:
            return plane
        size = self.picture.times(self.detail)
        return cv2.warpPerspective(plane, patch.to_picture, size, flags=how)

    def _in_detail(self, where: Image) -> npt.NDArray[np.bool_]:
        size = self.size.times(self.detail)
        return np.asarray(cv2.resize(where, size, interpolation=cv2.INTER_NEAREST) > 0)
