"""Each remembered pixel is a Gaussian in colour: how far a picture departs from it, and learning.

A memory is rows × `LAYERS` × columns, so that one row's numbers lie together.
"""

import numpy as np

from lobula.controllers.surveillance.method.geometry import CELL_PX, Plane
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel

MEAN, VARIANCE, COVARIANCE, COUNT, TRUST, LAYERS = 0, 3, 6, 9, 10, 11
"""Where each part starts. The covariances are red-green, red-blue and green-blue."""

KNOWN = 2
"""The count from which a pixel can raise an alarm."""
SETTLED = 200
"""The trust from which it never gives way to what stands before it."""
SEASONED = 20
"""The count from which its noise is fairly well known."""

_F = np.float32
RESTLESS_VARIANCE = _F(20.0**2)
_SENSOR_VARIANCE = _F(1.5**2)
_FIRST_VARIANCE = _F(40.0**2)
_WHITE, _CLIPPED = _F(255), _F(243)
_UNCHANGED = _F(0.08)
_MOST_LEARNED_DEVIATIONS = _F(4)


@kernel
def cell_sums(memory: Plane, seen: Plane, usable: Image, left: int, top: int) -> Plane:
    """For each cell, the three sums of the picture and of the memory, and the pixels summed."""
    height, width = usable.shape
    sums = np.zeros((height // CELL_PX, width // CELL_PX, 7), np.float32)
    columns, weights = np.zeros((7, width), np.float32), np.zeros(width, np.float32)
    for y in range(height):
        row, counts = memory[top + y], memory[top + y, COUNT, left : left + width]
        variances = row[VARIANCE + 1, left : left + width]
        for x in range(width):
            steady = variances[x] < RESTLESS_VARIANCE
            weights[x] = _F((usable[y, x] > 0) & (counts[x] >= 1) & steady)
            columns[6, x] += weights[x]
        for colour in range(3):
            means, values = row[MEAN + colour, left : left + width], seen[colour, y]
            for x in range(width):
                columns[colour, x] += weights[x] * values[x]
                columns[3 + colour, x] += weights[x] * means[x]
        if y % CELL_PX == CELL_PX - 1:
            for part in range(7):
                for x in range(width):
                    sums[y // CELL_PX, x // CELL_PX, part] += columns[part, x]
            columns[:] = 0
    return sums


@kernel
def spare_glow(memory: Plane, seen: Plane, gain: Plane, left: int, top: int) -> None:
    """Set the gain to 1 where the light has left a pixel alone, as it does a screen or a window."""
    for y in range(seen.shape[1]):
        row = memory[top + y]
        for x in range(seen.shape[2]):
            miss = noise = seen_level = learned_level = lit_level = _F(0)
            for colour in range(3):
                mean, value = row[MEAN + colour, left + x], seen[colour, y, x]
                miss += abs(value - mean) / (value + mean + _F(1))
                noise += row[VARIANCE + colour, left + x]
                seen_level, learned_level = seen_level + value, learned_level + mean
                lit_level += mean * gain[colour, y, x]
            is_nearer = (seen_level**2 > learned_level * lit_level) == (learned_level > lit_level)
            if is_nearer and (miss < _UNCHANGED or noise > RESTLESS_VARIANCE):
                gain[0, y, x] = gain[1, y, x] = gain[2, y, x] = 1


@kernel
def _add_direction(spread: Plane, direction: Plane) -> None:
    for layer, (first, second) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
        total, a, b = spread[layer], direction[first], direction[second]
        for x in range(len(total)):
            total[x] += a[x] * b[x]


@kernel
def deviations(
    memory: Plane,
    seen: Plane,
    gain: Plane,
    inside: Image,
    left: int,
    top: int,
    slip_px: float,
    shading: float,
    learned_noise: float,
) -> Plane:
    """Mahalanobis distances, and 0 where the memory does not know.

    Beside its learned noise, a pixel is allowed the colours that it would take if the picture
    slipped by `slip_px`, or if its brightness changed by the share `shading`.
    """
    height, width = inside.shape
    result = np.zeros((height, width), np.float32)
    spread, miss = np.empty((6, width), np.float32), np.empty((3, width), np.float32)
    unsure = np.empty(width, np.float32)
    leeway = np.empty((5, 3, width), np.float32)
    slip, right = _F(slip_px / np.sqrt(2)), left + width
    for y in range(height):
        row, counts = memory[top + y], memory[top + y, COUNT, left:right]
        for layer in range(6):
            learned = row[VARIANCE + layer, left:right]
            for x in range(width):
                spread[layer, x] = learned[x] * _F(learned_noise)
        for x in range(width):
            # A few samples cannot show every direction in which a restless pixel may go.
            total = spread[0, x] + spread[1, x] + spread[2, x]
            count = counts[x] + _F(1)
            unsure[x] = (_FIRST_VARIANCE + total * _F(24)) / (count * count)
        for colour in range(3):
            means, gains, values = row[colour, left:right], gain[colour, y], seen[colour, y]
            for x in range(width):
                truth = min(means[x] * gains[x], _WHITE)
                # What was too bright to measure may be any brighter.
                clipped = (means[x] > _CLIPPED) & (values[x] > truth)
                miss[colour, x] = _F(0) if clipped else (values[x] - truth) / gains[x]
            for x in range(width):
                spread[colour, x] += _SENSOR_VARIANCE / (gains[x] * min(gains[x], _F(1)))
                spread[colour, x] += unsure[x]
            for x in range(width):
                leeway[4, colour, x] = means[x] * _F(shading)
            for side, (down, across) in enumerate(((0, -1), (0, 1), (-1, 0), (1, 0))):
                beside = memory[top + y + down, colour, left + across : right + across]
                for x in range(width):
                    leeway[side, colour, x] = (beside[x] - means[x]) * slip
        for side in range(5):
            _add_direction(spread, leeway[side])
        for x in range(width):
            rr, gg, bb = spread[0, x], spread[1, x], spread[2, x]
            rg, rb, gb = spread[3, x], spread[4, x], spread[5, x]
            # By elimination, which keeps its precision where a determinant would not.
            green_by_red, blue_by_red = rg / rr, rb / rr
            gg, gb, bb = gg - green_by_red * rg, gb - green_by_red * rb, bb - blue_by_red * rb
            red = miss[0, x]
            green = miss[1, x] - green_by_red * red
            blue = miss[2, x] - blue_by_red * red - gb / gg * green
            squared = red * red / rr + green * green / gg + blue * blue / (bb - gb * gb / gg)
            known = (counts[x] >= KNOWN) & (inside[y, x] > 0)
            result[y, x] = np.sqrt(abs(squared)) if known else _F(0)
    return result


@kernel
def learn(
    memory: Plane,
    seen: Plane,
    gain: Plane,
    inside: Image,
    covered: Image,
    deviation: Plane,
    left: int,
    top: int,
    least_rate: float,
) -> None:
    """A covered pixel learns nothing, and if it is not yet settled, it is slowly forgotten."""
    height, width = inside.shape
    rates, miss = np.empty(width, np.float32), np.empty((3, width), np.float32)
    damping, right = np.empty(width, np.float32), left + width
    for y in range(height):
        row, counts = memory[top + y], memory[top + y, COUNT, left:right]
        trusts = row[TRUST, left:right]
        for x in range(width):
            count, in_view = counts[x], inside[y, x] > 0
            learns = in_view & ((covered[y, x] == 0) | (count < KNOWN))
            rates[x] = max(_F(1) / (count + _F(1)), _F(least_rate)) if learns else _F(0)
            doubt = _F(in_view & (trusts[x] < SETTLED))
            trust = trusts[x] + (doubt if learns else -doubt)
            counts[x] = min(count + _F(learns), _F(SETTLED)) if trust > 0 else _F(0)
            trusts[x] = trust
            most = _MOST_LEARNED_DEVIATIONS if count >= SEASONED else _F(1e3)
            damping[x] = min(_F(1), most / (deviation[y, x] + _F(1e-3)))
        for colour in range(3):
            means, gains, values = row[colour, left:right], gain[colour, y], seen[colour, y]
            for x in range(width):
                miss[colour, x] = (values[x] / gains[x] - means[x]) * damping[x]
            for x in range(width):
                means[x] += rates[x] * miss[colour, x]
        for layer, (first, second) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
            learned, a, b = row[VARIANCE + layer, left:right], miss[first], miss[second]
            for x in range(width):
                # The small number keeps a frozen picture's variance off the slow denormals.
                learned[x] = (_F(1) - rates[x]) * (learned[x] + rates[x] * (a[x] * b[x] + _F(1e-6)))
