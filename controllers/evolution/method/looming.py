"""The rover's eye: motion detectors over a whole picture, which tell how near things are.

As a robot drives on, a thing spreads out in its picture, and the faster the nearer it is. The eye
is a grid of cells, each with a bank of detectors that are tuned to one nearness apiece. A detector
moves the last picture as a thing at its nearness would have moved, given the robot's own travel
and turn, and measures how badly that matches the new one. None of this depends on the pattern.

Each sector, a column of cells, reports the nearest that its detectors cannot rule out. So a plain
wall counts as near, unless the floor shows free up to it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import LOOMING_SECTORS
from lobula.drivers.bodies import EYE_HEIGHT_M
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import apart, kernel

Floats = npt.NDArray[np.float32]

SECTORS, BANDS, CELL_PX = LOOMING_SECTORS, 6, 10
COLUMNS, ROWS = SECTORS * CELL_PX, BANDS * CELL_PX
DETECTORS, NEAREST_PER_M = 12, 11 / 3
"""Nearness is 1 over the distance. The detectors' lie evenly from 0 to this."""


class EyeTuning(NamedTuple):
    """Chosen on pairs of pictures from `sim://rover`. A mismatch is a logarithm, with no unit."""

    blur_px: float = 0.7
    """Enough that a pattern which moves by part of a pixel keeps its look."""
    least_mismatch_grey2: float = 0.1
    """So that no match counts as perfect."""
    seen_over: float = 1.0
    """The mismatch that it costs to take a cell above the horizon for something farther off."""
    evidence: float = 3.0
    """How much log-likelihood a mismatch of 1 is worth."""
    certainty: float = 0.9
    """The chance that a thing is no nearer than its sector reports."""
    turn_doubt_rad: float = 0.02
    turn_doubt_share: float = 0.3
    """With the above, how far the wheels may be wrong about a turn, as a standard deviation."""
    nod_px: float = 0.25
    """The same for how far the camera nods between two pictures."""
    least_pattern_grey2: float = 3.0
    """A cell's variance must exceed twice its best mismatch by this, to be recognised."""
    least_cells: int = 2
    """With fewer cells recognised, the eye sees too little."""


TUNING = EyeTuning()

NEARNESS_STEP = NEAREST_PER_M / (DETECTORS - 1)
FIRST_TURNS, FIRST_STRIDE = 3, 3
"""The search for the turn tries this many to each side, with one detector in this many."""
REFINEMENTS_PX = ((0.8, 0.0), (0.0, 0.3), (0.3, 0.0))
"""It then fits a parabola through these steps of turn and nod."""


class Glimpse(NamedTuple):
    """Two pictures, each by column and then row, and how the robot believes it moved between."""

    now: Floats
    before: Floats
    focal_px: float
    travel_m: float
    turn_rad: float
    recognised: npt.NDArray[np.bool_]
    """Room for whether each sector and band has a pattern that is in both pictures."""
    mismatches: Floats
    """Room for each sector, band and detector's mean squared difference."""
    doubts: Floats
    """Room for each sector and detector's mismatch over all the bands."""


@apart
def _compare(
    glimpse: Glimpse, sector: int, detector: int, turn_rad: float, nod_px: float, line: Floats
) -> None:
    now, before, focal_px = glimpse.now, glimpse.before, glimpse.focal_px
    middle_x, middle_y, last_row = (COLUMNS - 1) / 2, (ROWS - 1) / 2, np.float32(ROWS - 1.001)
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    sums, squares, shifted = line[:ROWS], line[ROWS : 2 * ROWS], line[2 * ROWS :]
    sums[:] = squares[:] = 0
    for column in range(sector * CELL_PX, (sector + 1) * CELL_PX):
        right = (column - middle_x) / focal_px
        advance = detector * NEARNESS_STEP * glimpse.travel_m * math.sqrt(1 + right * right)
        shrink = 1 / (cos + right * sin + advance)
        was_x = middle_x + focal_px * (right * cos - sin - advance * sin / 2) * shrink
        was_x = min(max(was_x, 0.0), COLUMNS - 1.001)
        left, share = int(was_x), np.float32(was_x % 1)
        for row in range(ROWS):
            shifted[row] = before[left, row] + share * (before[left + 1, row] - before[left, row])
        top, scale = np.float32(middle_y * (1 - shrink) + nod_px), np.float32(shrink)
        for row in range(ROWS):
            was_y = min(max(top + np.float32(row) * scale, np.float32(0)), last_row)
            above = np.uint32(was_y)
            upper, lower = shifted[above], shifted[above + np.uint32(1)]
            difference = now[column, row] - upper - (was_y - np.float32(above)) * (lower - upper)
            sums[row] += difference
            squares[row] += difference * difference
    for band in range(BANDS):
        mean = square = 0.0
        for row in range(band * CELL_PX, (band + 1) * CELL_PX):
            mean += sums[row] / CELL_PX**2
            square += squares[row] / CELL_PX**2
        # Less the mean difference, so that a change of exposure is no mismatch.
        glimpse.mismatches[sector, band, detector] = max(square - mean * mean, 0.0)


@kernel
def _weigh(glimpse: Glimpse, sector: int, stride: int) -> float:
    """Fills the sector's doubts, and gives the least.

    A cell below the horizon may show the floor, which is nearer than what stands on it. One above
    may show something farther, over the top of it.
    """
    doubts = glimpse.doubts[sector]
    doubts[:] = np.inf
    doubts[::stride] = 0
    last = (DETECTORS - 1) // stride * stride
    for band in range(BANDS):
        is_above, best = 2 * band < BANDS, np.inf
        for place in range(0, DETECTORS, stride):
            detector = place if is_above else last - place
            square = glimpse.mismatches[sector, band, detector]
            mismatch = math.log(square + TUNING.least_mismatch_grey2)
            best = min(best, mismatch)
            doubts[detector] += min(mismatch, best + (TUNING.seen_over if is_above else 0.0))
    return float(doubts.min())


@kernel
def _sectors_in_both(glimpse: Glimpse, turn_rad: float) -> tuple[int, int]:
    """The first, and the one after the last. A turn brings new ones into view."""
    new = min(int(abs(turn_rad) * glimpse.focal_px * 1.5 / CELL_PX + 0.7), SECTORS // 2)
    return (new, SECTORS) if turn_rad > 0 else (0, SECTORS - new)


@kernel
def _turn_doubt_rad(glimpse: Glimpse) -> float:
    return TUNING.turn_doubt_rad + TUNING.turn_doubt_share * abs(glimpse.turn_rad)


@apart
def _surprise(
    glimpse: Glimpse, sectors: tuple[int, int], turn_rad: float, nod_px: float, stride: int
) -> float:
    """How unlikely that turn and nod are, by the pictures and the wheels."""
    line, total = np.empty(3 * ROWS, np.float32), 0.0
    for sector in range(*sectors):
        for detector in range(0, DETECTORS, stride):
            _compare(glimpse, sector, detector, turn_rad, nod_px, line)
        total += _weigh(glimpse, sector, stride) * TUNING.evidence
    slip = (turn_rad - glimpse.turn_rad) / _turn_doubt_rad(glimpse)
    return total + (slip**2 + (nod_px / TUNING.nod_px) ** 2) / 2


@kernel
def _align(glimpse: Glimpse) -> tuple[float, tuple[int, int]]:
    """The robot's true turn, and the sectors for which it leaves the detectors' answers."""
    turn_rad, nod_px, least = glimpse.turn_rad, 0.0, np.inf
    sectors = _sectors_in_both(glimpse, turn_rad)
    spacing_rad = max(_turn_doubt_rad(glimpse) * 0.6, 1 / glimpse.focal_px)
    for place in range(-FIRST_TURNS, FIRST_TURNS + 1):
        tried_rad = glimpse.turn_rad + place * spacing_rad
        surprise = _surprise(glimpse, sectors, tried_rad, 0.0, FIRST_STRIDE)
        if surprise < least:
            least, turn_rad = surprise, tried_rad
    sectors = _sectors_in_both(glimpse, turn_rad)
    here = _surprise(glimpse, sectors, turn_rad, nod_px, 1)
    for across_px, down_px in REFINEMENTS_PX:
        across_rad = across_px / glimpse.focal_px
        less = _surprise(glimpse, sectors, turn_rad - across_rad, nod_px - down_px, 1)
        more = _surprise(glimpse, sectors, turn_rad + across_rad, nod_px + down_px, 1)
        steps = min(max((less - more) / 2 / max(less + more - 2 * here, 1e-6), -1.5), 1.5)
        turn_rad, nod_px = turn_rad + steps * across_rad, nod_px + steps * down_px
        here = _surprise(glimpse, sectors, turn_rad, nod_px, 1)
    return turn_rad, sectors


@kernel
def _nearest_possible(doubts: Floats) -> float:
    chances = np.exp((doubts.min() - doubts) * TUNING.evidence)
    left, bound = chances.sum() * TUNING.certainty, -0.5
    for chance in chances:
        bound += min(max(left / max(chance, 1e-9), 0.0), 1.0)
        left -= chance
    return float(bound * NEARNESS_STEP)


@kernel
def look(glimpse: Glimpse, nearness_per_m: Floats) -> float:
    """Fills in each sector's nearness, leftmost first. Gives the turn that the pictures show."""
    turn_rad, (first, end) = _align(glimpse)
    glimpse.recognised[:] = False
    for sector in range(SECTORS):
        # One that has just come into view is like its neighbour.
        nearness_per_m[sector] = _nearest_possible(glimpse.doubts[min(max(sector, first), end - 1)])
    for sector in range(first, end):
        strip = glimpse.now[sector * CELL_PX : (sector + 1) * CELL_PX]
        for band in range(BANDS):
            pattern = strip[:, band * CELL_PX : (band + 1) * CELL_PX].var()
            unexplained = glimpse.mismatches[sector, band].min()
            glimpse.recognised[sector, band] = (
                pattern - 2 * unexplained > TUNING.least_pattern_grey2
            )
    return turn_rad


class LoomingEye:
    """Looks through any ordinary camera. Of a wider view than its own, it takes the middle."""

    def __init__(self, own_view_rad: float, camera_view_rad: float) -> None:
        spread = math.tan(min(own_view_rad, camera_view_rad) / 2)
        self.share = spread / math.tan(min(camera_view_rad, 3.0) / 2)
        """Of the picture's width, which it looks at."""
        self._focal_px = COLUMNS / 2 / spread
        self.retina = np.zeros((COLUMNS, ROWS), np.float32)
        """By column, then row."""
        self.nearness_per_m = np.zeros(SECTORS, np.float32)
        self.turn_rad = 0.0
        self.recognised = np.zeros((SECTORS, BANDS), bool)
        self._mismatches = np.zeros((SECTORS, BANDS, DETECTORS), np.float32)
        self._doubts = np.zeros((SECTORS, DETECTORS), np.float32)

    def see(self, image: Image, travel_m: float, turn_rad: float) -> None:
        """The robot has gone that far, and turned that much to the left, since the last."""
        now = self._on_the_retina(image)
        motion = self._focal_px, float(travel_m), float(turn_rad)
        room = self.recognised, self._mismatches, self._doubts
        self.turn_rad = look(Glimpse(now, self.retina, *motion, *room), self.nearness_per_m)
        self.retina = now

    @property
    def sees_enough(self) -> bool:
        return bool(self.recognised.sum() >= TUNING.least_cells)

    def floor_ratio(self) -> float:
        """How many times farther the robot went than it was said to, if the lowest cells show the
        floor from the height that it was bred for. It is 1 where they show too little."""
        rights = (np.arange(SECTORS) + 0.5 - SECTORS / 2) * CELL_PX / self._focal_px
        ahead_m = EYE_HEIGHT_M * self._focal_px / ((ROWS - CELL_PX) / 2)
        seen_per_m = self._mismatches[:, -1].argmin(axis=1) * NEARNESS_STEP
        ratios = (seen_per_m * ahead_m * np.hypot(1, rights))[self.recognised[:, -1]]
        return float(np.median(ratios)) if len(ratios) >= TUNING.least_cells else 1.0

    def _on_the_retina(self, image: Image) -> Floats:
        width = max(round(image.shape[1] * self.share), 1)
        height = min(math.ceil(width * ROWS / COLUMNS), len(image))
        left, top = (image.shape[1] - width) // 2, (len(image) - height) // 2
        part = image[top : top + height, left : left + width]
        grey = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY) if part.ndim == 3 else part
        small = cv2.resize(grey.astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        blurred = cv2.GaussianBlur(small, (3, 3), TUNING.blur_px, borderType=cv2.BORDER_REPLICATE)
        return np.ascontiguousarray(blurred.T, np.float32)
