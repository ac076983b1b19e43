"""Each remembered pixel is a Gaussian in colour: how far a picture departs from it, and learning.

A memory is rows × `LAYERS` × columns, so that one row's numbers lie together. A picture is
colours × rows × columns, and lies on the memory from `left` and `top`.
"""

import numpy as np

from lobula.controllers.surveillance.method.geometry import Plane
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel

MEAN, VARIANCE, COVARIANCE, COUNT, TRUST, LAYERS = 0, 3, 6, 9, 10, 11
"""Where each part starts. The covariances are red-green, red-blue and green-blue."""

KNOWN = 2
"""The count from which a pixel has a variance, and so can raise an alarm."""

_F = np.float32
_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_SIDES = ((0, -1), (0, 1), (-1, 0), (1, 0))
_WHITE, _CLIPPED = _F(255), _F(243)
_MOST_COUNT = _F(10_000)


@kernel
def _add_direction(spread: Plane, direction: Plane) -> None:
    for layer, (first, second) in enumerate(_PAIRS):
        total, a, b = spread[layer], direction[first], direction[second]
        for x in range(len(total)):
            total[x] += a[x] * b[x]


@kernel
def noise_factors(
    memory: Plane,
    gain: Plane,
    left: int,
    top: int,
    sensor_levels: float,
    first_levels: float,
    shading_share: float,
    slip_px: float,
    learned_share: float,
) -> Plane:
    """Each pixel's covariance as L D Lᵀ: rows × (three of 1 / D, three of L) × columns.

    Beside its learned noise, a pixel is allowed the colours that it would take if the picture
    slipped a little, or if its brightness changed.
    """
    _, height, width = gain.shape
    factors = np.empty((height, 6, width), np.float32)
    leeway, unsure = np.empty((3, width), np.float32), np.empty(width, np.float32)
    slip, shading, right = _F(slip_px / np.sqrt(2)), _F(shading_share), left + width
    for y in range(height):
        row, spread, counts = memory[top + y], factors[y], memory[top + y, COUNT, left:right]
        for layer in range(6):
            learned = row[VARIANCE + layer, left:right]
            for x in range(width):
                spread[layer, x] = learned[x] * _F(learned_share)
        for x in range(width):
            # A few samples cannot show every direction in which a restless pixel may go.
            total, count = spread[0, x] + spread[1, x] + spread[2, x], counts[x] + _F(1)
            unsure[x] = (_F(first_levels**2) + total * _F(24)) / (count * count)
        for colour in range(3):
            means, gains = row[MEAN + colour, left:right], gain[colour, y]
            for x in range(width):
                leeway[colour, x] = means[x] * shading
            for x in range(width):
                sensor, tint = _F(sensor_levels) / gains[x], leeway[colour, x] / _F(4)
                spread[colour, x] += unsure[x] + sensor * sensor + tint * tint
        _add_direction(spread, leeway)
        for down, across in _SIDES:
            for colour in range(3):
                means = row[MEAN + colour, left:right]
                beside = memory[top + y + down, MEAN + colour, left + across : right + across]
                for x in range(width):
                    leeway[colour, x] = (beside[x] - means[x]) * slip
            _add_direction(spread, leeway)
        for x in range(width):
            rr, gg, bb = spread[0, x], spread[1, x], spread[2, x]
            rg, rb, gb = spread[3, x], spread[4, x], spread[5, x]
            green_by_red, blue_by_red = rg / rr, rb / rr
            gg, gb, bb = gg - green_by_red * rg, gb - green_by_red * rb, bb - blue_by_red * rb
            spread[0, x], spread[1, x] = _F(1) / rr, _F(1) / gg
            spread[2, x] = _F(1) / (bb - gb * gb / gg)
            spread[3, x], spread[4, x], spread[5, x] = green_by_red, blue_by_red, gb / gg
    return factors


@kernel
def _distance(
    factors: Plane, x: int, red: np.float32, green: np.float32, blue: np.float32
) -> float:
    """Mahalanobis's, for a miss of that colour."""
    green -= factors[3, x] * red
    blue -= factors[4, x] * red + factors[5, x] * green
    squared = (
        red * red * factors[0, x] + green * green * factors[1, x] + blue * blue * factors[2, x]
    )
    return np.sqrt(abs(squared))  # type: ignore[no-any-return]


@kernel
def deviations(
    memory: Plane,
    factors: Plane,
    seen: Plane,
    gain: Plane,
    inside: Image,
    left: int,
    top: int,
    most_deviations: float,
    shading_share: float,
) -> Plane:
    """0 where the memory does not know.

    A screen or a window does not follow the light of the room, so `gain` is set to 1 at each pixel
    that fits far better without it.
    """
    height, width = inside.shape
    result, miss = np.zeros((height, width), np.float32), np.empty((6, width), np.float32)
    glows, right = np.empty(width, np.bool_), left + width
    for y in range(height):
        row, counts = memory[top + y], memory[top + y, COUNT, left:right]
        for colour in range(3):
            means, gains, values = row[MEAN + colour, left:right], gain[colour, y], seen[colour, y]
            for x in range(width):
                truth = min(means[x] * gains[x], _WHITE)
                # What was too bright to measure may be any brighter.
                clipped = (means[x] > _CLIPPED) & (values[x] > truth)
                miss[colour, x] = _F(0) if clipped else (values[x] - truth) / gains[x]
            for x in range(width):
                miss[3 + colour, x] = values[x] - means[x]
        noise, distances, in_view = factors[y], result[y], inside[y]
        greens, variances = row[MEAN + 1, left:right], row[VARIANCE + 1, left:right]
        for x in range(width):
            distances[x] = _distance(noise, x, miss[0, x], miss[1, x], miss[2, x])
        for x in range(width):
            unlit = _distance(noise, x, miss[3, x], miss[4, x], miss[5, x])
            # In dim light the noise allowed is wide, so the fit is also held to the pixel's own.
            is_near = miss[4, x] ** 2 < _F(most_deviations**2) * (
                variances[x] + (_F(shading_share) * greens[x]) ** 2
            )
            glows[x] = (unlit + _F(1) < distances[x]) & (unlit < _F(most_deviations)) & is_near
            distances[x] = unlit if glows[x] else distances[x]
        for x in range(width):
            distances[x] = distances[x] if (counts[x] >= KNOWN) & (in_view[x] > 0) else _F(0)
        for colour in range(3):
            gains = gain[colour, y]
            for x in range(width):
                gains[x] = _F(1) if glows[x] else gains[x]
    return result


@kernel
def unexplained(
    memory: Plane,
    factors: Plane,
    relit: Plane,
    shaded: Plane,
    limits: Plane,
    left: int,
    top: int,
    reach_px: int,
) -> Image:
    """1 where no harmless cause brings a pixel's deviation under its limit. A limit of 0 skips it.

    One cause is a neighbour that has swayed there (Elgammal et al., 2000). The other is a soft
    light or shadow, under which the memory would look like `shaded`. `relit` is the picture.
    """
    height, width = limits.shape
    result = np.zeros((height, width), np.uint8)
    for y in range(height):
        noise = factors[y]
        for x in range(width):
            if not limits[y, x]:
                continue
            red, green, blue = relit[0, y, x], relit[1, y, x], relit[2, y, x]
            r, g, b = shaded[0, y, x], shaded[1, y, x], shaded[2, y, x]
            least = _distance(noise, x, red - r, green - g, blue - b)
            for v in range(top + y - reach_px, top + y + reach_px + 1):
                if least <= limits[y, x]:
                    break
                for u in range(left + x - reach_px, left + x + reach_px + 1):
                    if memory[v, COUNT, u]:
                        r, g, b = memory[v, 0, u], memory[v, 1, u], memory[v, 2, u]
                        least = min(least, _distance(noise, x, red - r, green - g, blue - b))
            result[y, x] = least > limits[y, x]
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
    settled: float,
    most_deviations: float,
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
            doubt = _F(in_view & (trusts[x] < _F(settled)))
            trust = trusts[x] + (doubt if learns else -doubt)
            counts[x] = min(count + _F(learns), _MOST_COUNT) if trust > 0 else _F(0)
            trusts[x] = trust
            # The further out, the less it teaches, or a creeping intruder would pass for noise.
            damping[x] = min(_F(1), _F(most_deviations) / deviation[y, x]) ** 2
        for colour in range(3):
            means, gains, values = row[colour, left:right], gain[colour, y], seen[colour, y]
            for x in range(width):
                miss[colour, x] = (values[x] / gains[x] - means[x]) * damping[x]
            for x in range(width):
                means[x] += rates[x] * miss[colour, x]
        for layer, (first, second) in enumerate(_PAIRS):
            learned, a, b = row[VARIANCE + layer, left:right], miss[first], miss[second]
            for x in range(width):
                # The small number keeps a frozen picture's variance off the slow denormals.
                learned[x] = (_F(1) - rates[x]) * (learned[x] + rates[x] * (a[x] * b[x] + _F(1e-6)))


@kernel
def cell_sums(
    memory: Plane, seen: Plane, usable: Image, left: int, top: int, cell_px: int
) -> Plane:
    """For each cell, the three sums of the picture and of the memory, and the pixels summed."""
    height, width = usable.shape
    sums = np.zeros((height // cell_px, width // cell_px, 7), np.float32)
    columns, weights = np.zeros((7, width), np.float32), np.zeros(width, np.float32)
    for y in range(height):
        row, counts = memory[top + y], memory[top + y, COUNT, left : left + width]
        for x in range(width):
            weights[x] = _F((usable[y, x] > 0) & (counts[x] >= 1))
            columns[6, x] += weights[x]
        for colour in range(3):
            means, values = row[MEAN + colour, left : left + width], seen[colour, y]
            for x in range(width):
                columns[colour, x] += weights[x] * values[x]
                columns[3 + colour, x] += weights[x] * means[x]
        if y % cell_px == cell_px - 1:
            for part in range(7):
                for cell in range(width // cell_px):
                    for x in range(cell * cell_px, (cell + 1) * cell_px):
                        sums[y // cell_px, cell, part] += columns[part, x]
            columns[:] = 0
    return sums
