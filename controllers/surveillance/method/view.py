"""One remembered view: a canvas somewhat larger than the picture, with its light and zones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.surveillance.method import pixels
from lobula.controllers.surveillance.method.alignment import BLACK, Landmarks
from lobula.controllers.surveillance.method.geometry import (
    CELL_PX,
    Homography,
    Plane,
    Size,
    box_mask,
    inverse,
    magnification,
    moved,
    shift,
    warped,
)
from lobula.controllers.surveillance.method.lighting import find_lamps, relight
from lobula.controllers.surveillance.method.pixels import (
    COUNT,
    LAYERS,
    MEAN,
    SEASONED,
    SETTLED,
    TRUST,
    VARIANCE,
)
from lobula.drivers.device import Image

_MARGINS_PX = (56, 32)
_MOST_MAGNIFICATION = 0.2
_LANDMARK_LIFE = 60
_CALMING, _MOST_UNREST = 0.95, 0.2
_LAMP_UNREST, _AFTERMATH = 0.02, 20
_OTHER_LIGHT = 0.25
_TOLERATED_VARIANCE = 8.0**2
_DARKEST, _BRIGHTEST = -3.5, 3.5


@dataclass(frozen=True)
class Patch:
    """A picture laid on the part of a view that it covers."""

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


def _laid(source: Image, to_picture: Homography | None, size: Size) -> Image:
    if to_picture is None:
        return source
    return np.asarray(warped(source, to_picture, size, cv2.INTER_NEAREST), np.uint8)


class ScenePoint(NamedTuple):
    """A point of the scene, in the pixels of one view."""

    view: "View"
    point: npt.NDArray[np.float64]


class View:
    """What is remembered of one direction."""

    def __init__(self, number: int, picture: Size) -> None:
        self.number, self.picture = number, picture
        self.size = size = Size(*(np.array(picture) + 2 * np.array(_MARGINS_PX)).tolist())
        self.home = shift(-_MARGINS_PX[0], -_MARGINS_PX[1])
        """The pose of a picture in its middle."""
        self.memory = np.zeros((size.height, LAYERS, size.width), np.float32)
        self.light = np.zeros((size.height // CELL_PX, size.width // CELL_PX, 3), np.float32)
        self.zones = np.zeros(size[::-1], np.uint8)
        self.links: dict[int, Homography] = {}
        """From each neighbour's pixels to ours."""
        self.unrest = 0.0
        """The size of the latest change of light, fading."""
        self._whole = np.ones(picture[::-1], np.uint8)
        self._occupied = np.zeros_like(self.zones)
        """For how many frames somebody had stood on each pixel when it was last seen."""
        self._landmarks: Landmarks | None = None
        self._landmark_age = self._lessons = self._calm_frames = 0
        self._last_patch: Patch | None = None

    @property
    def landmarks(self) -> Landmarks:
        if self._landmarks is None:
            grey = self.memory[:, MEAN : MEAN + 3].mean(axis=1)
            grey *= np.exp(np.median(self.light[..., 1]))
            noise = np.sqrt(self.memory[:, VARIANCE + 1]) / (self.memory[:, MEAN + 1] + BLACK)
            known = (self.memory[:, COUNT] >= 1).view(np.uint8)
            self._landmarks = Landmarks(cv2.convertScaleAbs(grey), noise, known)
            self._landmark_age = 0
        return self._landmarks

    @property
    def taken(self) -> Image:
        """Where something unexpected stood when the place was last seen."""
        return (self._occupied > 0).view(np.uint8)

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

    def lay(
        self, picture: Image, pose: Homography, hidden: Image, follows_light: bool = True
    ) -> tuple[Patch, float]:
        """Also moves the light to the picture's, and returns how much brighter that is."""
        if pose is self.home:
            (left, top), size, to_picture = _MARGINS_PX, self.picture, None
        else:
            corners = moved(inverse(pose), self.picture.corners) / CELL_PX
            cells = np.array(self.size) // CELL_PX
            first = np.floor(corners.min(axis=0)).clip(1, cells - 2).astype(int)
            last = np.ceil(corners.max(axis=0)).clip(first + 1, cells - 1).astype(int)
            left, top = (first * CELL_PX).tolist()
            size, to_picture = Size(*((last - first) * CELL_PX).tolist()), pose @ shift(left, top)
            picture = np.asarray(
                cv2.warpPerspective(
                    picture, to_picture, size, None, cv2.WARP_INVERSE_MAP | 1, cv2.BORDER_REPLICATE
                )
            )
        seen = np.array(cv2.split(picture), np.float32)
        inside = _laid(self._whole, to_picture, size)
        brighter, column, row = 0.0, left // CELL_PX, top // CELL_PX
        if follows_light:
            usable = inside & (_laid(hidden, to_picture, size) == 0)
            sums = pixels.cell_sums(self.memory, seen, usable, left, top)
            brighter, change = relight(self.light, sums, column, row, self.unrest)
            self.unrest = max(self.unrest * _CALMING, min(change, _MOST_UNREST))
            self._calm_frames = 0 if change > _LAMP_UNREST / 2 else self._calm_frames + 1
            self.light.clip(_DARKEST, _BRIGHTEST, out=self.light)
        light = self.light[row:, column:][: size.height // CELL_PX, : size.width // CELL_PX]
        gain = np.empty_like(seen)
        for colour, cells_gain in enumerate(cv2.split(np.exp(light))):
            cv2.resize(cells_gain, size, gain[colour])
        if abs(light[..., 1].mean()) > _OTHER_LIGHT:
            pixels.spare_glow(self.memory, seen, gain, left, top)
        return Patch(left, top, to_picture, seen, inside, gain), brighter

    def deviations(
        self, patch: Patch, slip_px: float, shading: float, noise: float, offset_px: tuple[int, int]
    ) -> Plane:
        left, top = patch.left + offset_px[0], patch.top + offset_px[1]
        return pixels.deviations(
            self.memory, patch.seen, patch.gain, patch.inside, left, top, slip_px, shading, noise
        )

    def learn(self, patch: Patch, covered: Image, deviation: Plane, rate: float) -> None:
        covered = _laid(covered, patch.to_picture, Size(*patch.inside.shape[::-1]))
        occupied = self._occupied[patch.area]
        if self.unrest < _LAMP_UNREST:  # or else a lamp could pass for somebody
            cv2.copyTo(cv2.add(occupied, covered) * covered, patch.inside, occupied)
        is_new = patch.to_picture is not None and bool(
            (patch.inside & (self.memory[:, COUNT][patch.area] < 1)).sum() > 2 * len(covered)
        )
        pixels.learn(
            self.memory,
            *(patch.seen, patch.gain, patch.inside, covered),
            *(deviation, patch.left, patch.top, rate),
        )
        self._lessons += 1
        self._landmark_age += 1 + 20 * is_new + int(100 * self.unrest > 5) * 10
        if self._landmark_age >= min(self._lessons / 2, _LANDMARK_LIFE):
            self._landmarks = None

    def excuse_lamps(self, patch: Patch, deviations: Plane) -> None:
        """While the light changes, so do lamps and screens, each in a way of its own."""
        last, self._last_patch = self._last_patch, patch
        if self.unrest < _LAMP_UNREST:
            return
        at_rest = last is not None and np.array_equal(last.to_picture, patch.to_picture)  # type: ignore[arg-type]
        last_green = last.seen[1] if last and at_rest and self._calm_frames < _AFTERMATH else None
        memory = self.memory[patch.area[0], :, patch.area[1]]
        if (
            lamps := find_lamps(
                memory,
                patch.seen[1],
                patch.gain[1],
                deviations,
                self._occupied[patch.area],
                last_green,
            )
        ).any():
            deviations[lamps] = 0
            steady = memory[:, VARIANCE + 1] < pixels.RESTLESS_VARIANCE
            np.minimum(memory[:, COUNT:], 1, out=memory[:, COUNT:], where=(lamps & steady)[:, None])

    def frames_occupied(self, box: Box, pose: Homography) -> int:
        """The longest that anybody has stood within a box of the picture."""
        inside = warped(box_mask(box, self.picture), pose, self.size, cv2.INTER_NEAREST)
        return int(cv2.minMaxLoc(self._occupied, inside)[1])

    def forget(self, where: Image) -> None:
        """What is seen there next is taken as normal."""
        np.copyto(self.memory[:, COUNT:], 0, where=where[:, None] > 0)
        self._occupied[where > 0] = 0
        self._landmark_age = _LANDMARK_LIFE

    def wipe(self) -> None:
        """Only its links and zones stay."""
        self.forget(np.ones_like(self.zones))
        self.light[:] = 0

    def leave(self) -> None:
        self._last_patch = None

    def widen(self, where: Image) -> None:
        for colour in range(3):
            variances = self.memory[:, VARIANCE + colour]
            variances[where > 0] = 2 * variances[where > 0] + _TOLERATED_VARIANCE

    def unsettle(self) -> None:
        """The means are kept to find the way by, but the next picture outweighs them."""
        self.memory[:, COUNT:] = np.minimum(self.memory[:, COUNT:], 1)

    def settle(self, least_count: int) -> None:
        """Trust all that has been seen so often."""
        self.memory[:, TRUST][self.memory[:, COUNT] >= least_count] = SETTLED

    def borrow(self, other: "View", to_other: Homography) -> None:
        """Fill in from a neighbour what it has seen far more often."""
        cv2.warpPerspective(
            other._occupied,
            to_other,
            self.size,
            self._occupied,
            cv2.WARP_INVERSE_MAP,
            cv2.BORDER_TRANSPARENT,
        )
        ours, theirs = self.memory[:, COUNT] >= 1, (other.memory[:, COUNT] >= 1).view(np.uint8)
        offered = warped(cv2.erode(theirs, np.ones((3, 3))), to_other, self.size, cv2.INTER_NEAREST)
        counts = self.memory[:, COUNT]
        their_counts = np.asarray(
            warped(other.memory[:, COUNT], to_other, self.size, 0), np.float32
        )
        wanted = (offered > 0) & (counts < SEASONED) & (their_counts > 2 * counts)
        if wanted.sum() < self.size.height:
            return
        lent = np.empty_like(self.memory)
        for layer in range(LAYERS):
            how = cv2.INTER_CUBIC if layer < VARIANCE else cv2.INTER_NEAREST
            lent[:, layer] = warped(other.memory[:, layer], to_other, self.size, how)
        lent[:, :VARIANCE] = lent[:, :VARIANCE].clip(0)
        if (shared := (offered > 0) & ours).any():
            for colour in range(3):  # the two were learned in different lights
                mine, yours = self.memory[:, colour][shared], lent[:, colour][shared]
                lent[:, colour] *= (mine.mean() + 1) / (yours.mean() + 1)
        else:
            cells = np.diag([CELL_PX, CELL_PX, 1.0])
            self.light = np.asarray(
                cv2.warpPerspective(
                    other.light,
                    inverse(cells) @ to_other @ cells,
                    self.light.shape[1::-1],
                    flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
                    borderMode=cv2.BORDER_REPLICATE,
                ),
                np.float32,
            )
            self.unrest, self._lessons = other.unrest, other._lessons
        np.copyto(self.memory, lent, where=wanted[:, None])
        np.copyto(self.zones, warped(other.zones, to_other, self.size, 0), where=wanted & ~ours)
        self._landmarks = None

    def expected(self, patch: Patch) -> Image:
        """The patch as the memory would have it, in the picture's pixels. Black is unknown."""
        rows, columns = patch.area
        means = self.memory[rows, MEAN : MEAN + 3, columns].transpose(1, 0, 2) * patch.gain
        return self.in_picture(patch, cv2.merge([cv2.convertScaleAbs(each) for each in means]))

    def in_picture(self, patch: Patch, plane: npt.NDArray[Any], how: int = 1) -> npt.NDArray[Any]:
        if patch.to_picture is None:
            return plane
        return cv2.warpPerspective(plane, patch.to_picture, self.picture, flags=how)
