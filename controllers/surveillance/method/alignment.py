"""Finding a picture's place in a remembered view, by robust Gauss-Newton on its edges."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.surveillance.method.geometry import (
    Homography,
    Plane,
    Size,
    about,
    finer,
    from_numbers,
    inverse,
    median,
    moved,
    shift,
    turn,
    warped,
)
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel

LEVELS = 3

_BAND_PX = 5
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + TUNING.black_levels)
_LEAST_SLOPE = 0.006
_NOISE = 0.012
_MOST_STEPS, _SETTLED_PX = 6, 0.06
# What it costs to leave the expected pose, where the picture says little: shifts are cheapest.
_STIFFNESS = np.diag([2e5, 2e5, 5e3, 2e5, 2e5, 1e4, 2e5, 2e5])


_NO_STEP = np.zeros((3, 3))


class Edges:
    """A picture's local contrast, which a change of light leaves alone, at three sizes."""

    def __init__(self, grey: Image) -> None:
        self._logarithm = cv2.LUT(grey, _LOGARITHMS)
        self.size = Size(grey.shape[1], grey.shape[0])
        self.fine = self._band(self._logarithm)

    def __getitem__(self, level: int) -> Plane:
        return self._coarser[level - 1] if level else self.fine

    @property
    def contrast(self) -> float:
        return float(cv2.norm(self[1], cv2.NORM_L1))

    @cached_property
    def _coarser(self) -> tuple[Plane, Plane]:
        half = cv2.pyrDown(self._logarithm)
        return self._band(half), self._band(cv2.pyrDown(half))

    @staticmethod
    def _band(logarithm: cv2.typing.MatLike) -> Plane:
        smooth = cv2.GaussianBlur(logarithm, (3, 3), 0)
        return np.asarray(smooth - cv2.blur(smooth, (_BAND_PX, _BAND_PX)), np.float32)


class Fit(NamedTuple):
    """Where a picture lies in a view, and how well it matches."""

    pose: Homography
    """From the view's pixels to the picture's."""
    cost: float
    """From 0 where all landmarks agree to 1 where none does."""
    likeness: float
    """The correlation of the landmarks with the picture."""
    landmarks: int


@kernel
def _strongest(band: Plane, noise: Plane, block_px: int) -> Plane:
    """The steepest steady pixel of each block: x, y, value, both slopes, and its noise."""
    height, width = band.shape
    found = np.empty((band.size // block_px**2 + width + height, 6), np.float32)
    count = 0
    for top in range(1, height - block_px, block_px):
        for left in range(1, width - block_px, block_px):
            best = 0.0
            for y in range(top, top + block_px):
                for x in range(left, left + block_px):
                    across = (band[y, x + 1] - band[y, x - 1]) / 2
                    down = (band[y + 1, x] - band[y - 1, x]) / 2
                    slope = np.sqrt(across**2 + down**2)
                    if slope > max(_LEAST_SLOPE, noise[y, x] / 6, best * noise[y, x]):
                        best = slope / noise[y, x]
                        row = found[count]
                        row[0], row[1], row[2] = x, y, band[y, x]
                        row[3], row[4], row[5] = across, down, noise[y, x]
            count += best > 0
    return found[:count]


@kernel
def _normal_equations(
    landmarks: Plane,
    band: Plane,
    hidden: Image,
    pose: Homography,
    centred: Homography,
    spacing: int,
) -> tuple[npt.NDArray[np.float64], float, float, int]:
    """Eight columns for the pose and one for the residual; the cost, likeness and count.

    With `_NO_STEP` for `centred`, only those three are worked out.
    """
    sums, row = np.zeros((9, 12)), np.zeros(12)
    cost = product = ours = theirs = 0.0
    count = 0
    height, width = band.shape
    for place in range(len(landmarks)):
        x, y, value = (
            landmarks[place, 0] * spacing,
            landmarks[place, 1] * spacing,
            landmarks[place, 2],
        )
        depth = (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]) * spacing
        u = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) / depth
        v = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) / depth
        if not (depth > 0 and 2 <= u < width - 3 and 2 <= v < height - 3):
            continue
        left, top = int(u), int(v)
        if hidden[top * spacing, left * spacing]:
            continue
        upper = band[top, left] + (u - left) * (band[top, left + 1] - band[top, left])
        lower = band[top + 1, left] + (u - left) * (band[top + 1, left + 1] - band[top + 1, left])
        seen = upper + (v - top) * (lower - upper)
        across, down = landmarks[place, 3], landmarks[place, 4]
        # A landmark that is within a pixel counts, however sharp it is.
        reach = 4 * landmarks[place, 5] ** 2 + across**2 + down**2
        miss = (seen - value) ** 2 / (reach + (seen - value) ** 2)
        cost, count = cost + miss, count + 1
        product += seen * value / reach
        ours, theirs = ours + value**2 / reach, theirs + min(seen**2, 4 * reach) / reach
        if not centred[0, 0]:
            continue
        x, y = centred[0, 0] * x + centred[0, 2], centred[1, 1] * y + centred[1, 2]
        across, down = across / (centred[0, 0] * spacing), down / (centred[0, 0] * spacing)
        outward = -(across * x + down * y)
        row[0], row[1], row[2] = across * x, across * y, across
        row[3], row[4], row[5] = down * x, down * y, down
        row[6], row[7], row[8] = outward * x, outward * y, seen - value
        weight = 4 * (1 - miss) ** 2 / reach
        for first in range(8):
            for second in range(12):
                sums[first, second] += weight * row[first] * row[second]
    return sums, (cost + 1) / (count + 1), product / np.sqrt(ours * theirs + 1e-9), count


def _thumbnail(grey: Image) -> Plane:
    share = 1 / 2 ** (LEVELS - 1)
    small = cv2.resize(grey, None, None, share, share, cv2.INTER_AREA)
    return np.asarray(cv2.blur(cv2.LUT(small, _LOGARITHMS), (3, 3)), np.float32)


class Landmarks:
    """The edges of a view that hold still."""

    def __init__(self, grey: Image, unsteadiness: Plane, known: Image) -> None:
        """`unsteadiness` is each pixel's learned noise, as a share of its brightness."""
        edges, self._levels = Edges(grey), []
        for level, block_px in enumerate((5, 3, 2)):
            band = edges[level]
            size = band.shape[::-1]
            noise = _NOISE + 0.4 / 2**level * cv2.resize(unsteadiness, size)
            inside = cv2.erode(known[:: 2**level, :: 2**level], np.ones((_BAND_PX + 2,) * 2))
            noise[inside == 0] = np.inf
            self._levels.append(_strongest(band, np.asarray(noise, np.float32), block_px))
        self._outline = np.where(inside, band, np.float32(0))
        self._thumbnail = np.where(inside, _thumbnail(grey), np.float32(np.nan))

    def unlikeness(self, grey: Image, pose: Homography) -> float:
        """From 0 to 1, how much of the picture differs from the view. It needs no landmarks."""
        seen = _thumbnail(grey)
        to_view = finer(inverse(pose), 1 / 2 ** (LEVELS - 1))
        size = Size(*seen.shape[::-1])
        misses = seen - warped(self._thumbnail, to_view, size, border=cv2.BORDER_REPLICATE)
        misses = misses[np.isfinite(misses)]
        if not len(misses):
            return 0.0
        squares = (misses - median(misses)) ** 2
        return float(np.mean(squares / (squares + TUNING.changed_contrast**2)))

    def refine(
        self,
        edges: Edges,
        hidden: Image,
        start: Homography,
        levels: tuple[int, ...] = (2, 1, 0),
        loosely: bool = False,
    ) -> Fit:
        centred = about(moved(inverse(start), edges.size.centre), edges.size.width)
        pose, strayed = start, np.zeros(8)
        for level in levels:
            stiffness = _STIFFNESS / (4**level if loosely else 1)
            for _ in range(_MOST_STEPS):
                sums, *figures = _normal_equations(
                    self._levels[level], edges[level], hidden, pose, centred, 2**level
                )
                pull = sums[:8, 8] + stiffness @ strayed
                step = -cv2.solve(sums[:8, :8] + stiffness, pull[:, None])[1][:, 0]
                if abs(step).max() * edges.size.width < _SETTLED_PX * (1 if loosely else 3**level):
                    break
                pose, strayed = pose @ from_numbers(step, centred), strayed + step
        return Fit(pose, *figures)  # type: ignore[arg-type]

    def find(self, edges: Edges, hidden: Image, rough: Homography) -> Fit:
        """From a pose that has the right shift, but perhaps not the perspective."""
        for levels in ((2, 2), (2, 1), (1, 0)):
            rough = self.refine(edges, hidden, rough, levels, loosely=True).pose
        return self.refine(edges, hidden, rough, (0,))

    def judge(self, edges: Edges, hidden: Image, pose: Homography) -> Fit:
        _, *figures = _normal_equations(self._levels[0], edges.fine, hidden, pose, _NO_STEP, 1)
        return Fit(pose, *figures)  # type: ignore[arg-type]

    def search(self, edges: Edges) -> tuple[float, Homography]:
        """How alike the best place for the picture's middle is, and that place."""
        coarse = edges[LEVELS - 1]
        top, left = (side // 6 for side in coarse.shape)
        middle = coarse[top:-top, left:-left]
        products = cv2.matchTemplate(self._outline, middle, cv2.TM_CCORR)
        energy = cv2.boxFilter(self._outline**2, -1, middle.shape[::-1], None, (0, 0), False)
        energy = energy[: len(products), : products.shape[1]].clip(0) * (middle**2).sum()
        _, likeness, _, (x, y) = cv2.minMaxLoc(products / np.sqrt(energy + 1e-3))
        spacing = 2 ** (LEVELS - 1)
        margins = (np.array(self._outline.shape) - coarse.shape)[::-1] * spacing / 2
        offset = np.array([left - x, top - y]) * spacing + margins
        return likeness, turn(offset, edges.size) @ shift(*-margins)
