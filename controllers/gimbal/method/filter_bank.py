"""One step of the forecast's extended Kalman filters, as kernels. Each lane is one guess.

A channel is one axis of one trial. Its bank has a record of `FILTERS` for each 32 guesses.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.gimbal.method.steering import Floats
from lobula.drivers.kernels.basics import clip, load, store
from lobula.drivers.kernels.jit import apart, kernel
from lobula.drivers.kernels.lanes import (
    LANES,
    Lanes,
    Record,
    exp,
    fma,
    full,
    least,
    load_row,
    log,
    maximum,
    sqrt,
    store_row,
    total,
)

SIZE, TAYLOR_TERMS = 8, 4
BEARING, SPEED, ACCELERATION, TONES, TONE_SPEEDS, LATENESS = 0, 1, 2, (3, 5), (4, 6), 7
_GROUPS = np.array([(0, 3)] * 3 + [(3, 5)] * 2 + [(5, 7)] * 2 + [(7, 8)])
"""The range of the parts that move each part of the state: the course, a tone, or the delay."""

_F = np.float32
_Records = npt.NDArray[Any]
_Rows = npt.NDArray[np.float32]

GUESSES = np.dtype(
    [("transition", _F, (SIZE, SIZE, LANES)), ("readings", _F, (SIZE, TAYLOR_TERMS, LANES))]
)
"""The readings give the pictured bearing from the state, and its derivatives by time."""
FILTERS = np.dtype(
    [
        ("covariance", _F, (SIZE, SIZE, LANES)),
        ("mean", _F, (SIZE, LANES)),
        ("link", _F, (SIZE, LANES)),  # the state's covariance with the latest measurement
        *((name, _F, LANES) for name in ("weight", "miss", "variance", "surprise")),
    ]
)
CHANNEL = np.dtype(
    [
        ("seen_deg", _F),  # NaN while the target is not seen
        ("turn_deg", _F),  # of the camera, in the step that the picture shows
        ("last_sigmas", _F),
        ("unrest", _F),  # the logarithm of how much livelier the target is than was learned
        ("noisiness", _F),  # the same for the tracker's noise
        ("measured_lateness", _F),
        ("lateness_precision", _F),
    ]
)


class RigFacts(NamedTuple):
    """What the filters need of a `Sight`."""

    step_s: float
    delay_steps: float
    wander_steps: float
    noise_deg: float
    target_deg_s: float


class _Settings(NamedTuple):
    """What is the same for every rig."""

    evidence_s: float = 5.0
    """For how long a guess is judged by its misses, since a sway may change."""
    turn_doubt: float = 0.04
    """The share of each turn that is in doubt, since no lens or mount is known exactly."""
    jump_sigmas: float = 5.0
    """A larger miss is no noise, but a jump."""
    adapting: float = 0.2
    """How fast the levels of liveliness and noise follow the misses, in each step."""
    chance: float = 0.3
    """How much larger than expected the misses may be before those levels rise."""
    most_sigmas: float = 3.0
    """So that no single miss raises them much."""
    most_adapted: float = 5.0
    """Their highest, as the logarithm of a factor on a variance."""
    shared: float = 0.5
    """How much one axis's evidence of the delay counts for the other, which has some of it."""


_SETTINGS = _Settings()


@kernel
def _add(rows: _Rows, row: int, amount: Lanes) -> None:
    store_row(rows, row, load_row(rows, row) + amount)


@kernel
def _widen(filters: Record, part: int, variance: Lanes) -> None:
    _add(filters.covariance[part], part, variance)


@kernel
def _dot(left: _Rows, right: _Rows, first: int, end: int) -> Lanes:
    result = full(0, _F)
    for part in range(first, end):
        result = fma(load_row(left, part), load_row(right, part), result)
    return result


@kernel
def _moved(guesses: Record, state: _Rows, part: int) -> Lanes:
    return _dot(guesses.transition[part], state, _GROUPS[part, 0], _GROUPS[part, 1])


@apart
def _advance(filters: Record, guesses: Record, scratch: _Rows) -> None:
    for part in range(SIZE):
        store_row(scratch, part, _moved(guesses, filters.mean, part))
    for part in range(SIZE):
        store_row(filters.mean, part, load_row(scratch, part))
    for part in range(SIZE):
        for other in range(SIZE):
            store_row(scratch[part], other, _moved(guesses, filters.covariance[other], part))
    for part in range(SIZE):
        for other in range(part + 1):  # mirrored, so that no rounding builds up between its halves
            covariance = _moved(guesses, scratch[part], other)
            store_row(filters.covariance[part], other, covariance)
            store_row(filters.covariance[other], part, covariance)


@kernel
def _view_at(views_deg: Floats, age_steps: Lanes) -> Lanes:
    """Interpolated as a sum of ramps, since each lane has an age of its own."""
    view_deg = full(views_deg[0], _F)
    for step in range(len(views_deg) - 2):
        change_deg = views_deg[step + 1] - views_deg[step]
        view_deg = fma(clip(age_steps - step, 0.0, 1.0), change_deg, view_deg)
    return view_deg


@apart
def _expect(
    filters: Record, guesses: Record, rig: RigFacts, views_deg: Floats, slopes: _Rows
) -> tuple[Lanes, Lanes]:
    """The offset in the picture, and its variance but for noise. It sets the `link`."""
    lateness = clip(load_row(filters.mean, LATENESS), -2 * rig.wander_steps, 2 * rig.wander_steps)
    store_row(filters.mean, LATENESS, lateness)
    bearing_deg = speed = full(0, _F)
    for part in range(SIZE):
        readings, mean = guesses.readings[part], load_row(filters.mean, part)
        power, slope = full(1, _F), load_row(readings, 0)
        for term in range(1, TAYLOR_TERMS):
            speed += load_row(readings, term) * power * mean
            power *= lateness * (-1 / term)
            slope += load_row(readings, term) * power
        bearing_deg += slope * mean
        store_row(slopes, part, slope)
    # The camera's path has corners, so it is sampled as an unscented filter would.
    reach = sqrt(maximum(load_row(filters.covariance[LATENESS], LATENESS), 1e-4) * 3.0)
    age = lateness + rig.delay_steps
    newer, older = _view_at(views_deg, age - reach), _view_at(views_deg, age + reach)
    middle = _view_at(views_deg, age)
    bend_deg = (newer + older - middle * 2.0) * (1 / 6)
    store_row(slopes, LATENESS, (newer - older) / (reach * 2.0) - speed)
    for part in range(SIZE):
        store_row(filters.link, part, _dot(filters.covariance[part], slopes, 0, SIZE))
    variance = maximum(_dot(filters.link, slopes, 0, SIZE), 0.0) + bend_deg * bend_deg * 4.0
    return bearing_deg - middle - bend_deg, variance


@kernel
def _normalise(bank: _Records) -> float:
    """Gives the sum that the weights had."""
    whole = 0.0
    for filters in bank:
        whole += total(load(filters.weight))
    for filters in bank:
        store(filters.weight, load(filters.weight) * (1 / whole))
    return whole


@apart
def _correct(bank: _Records) -> float:
    """Kalman's update and Bayes's. Gives the surprise at the measurement."""
    lowest = math.inf
    for filters in bank:
        miss, variance = load(filters.miss), load(filters.variance)
        for part in range(SIZE):
            gain = load_row(filters.link, part) / variance
            _add(filters.mean, part, gain * miss)
            for other in range(SIZE):
                _add(filters.covariance[part], other, -gain * load_row(filters.link, other))
        surprise = (miss * miss / variance + log(variance)) * 0.5
        store(filters.surprise, surprise)
        lowest = min(lowest, least(surprise))
    for filters in bank:
        likelihood = exp(-load(filters.surprise) + lowest)
        store(filters.weight, load(filters.weight) * likelihood + 1e-30)
    return lowest - math.log(_normalise(bank))


@apart
def _lateness(bank: _Records) -> tuple[float, float]:
    """Its mean and variance, over all the guesses."""
    mean = variance = 0.0
    for filters in bank:
        mean += total(load(filters.weight) * load_row(filters.mean, LATENESS))
    for filters in bank:
        gap = load_row(filters.mean, LATENESS) - mean
        own = load_row(filters.covariance[LATENESS], LATENESS)
        variance += total(load(filters.weight) * (own + gap * gap))
    return mean, variance


@kernel
def _jump(bank: _Records, rig: RigFacts) -> None:
    """A target that bolts, or a tracker that hops, must not pass for a violent sway."""
    for filters in bank:
        miss = load(filters.miss)
        _add(filters.mean, BEARING, miss)
        _widen(filters, BEARING, miss * miss * 0.01)
        _widen(filters, SPEED, rig.target_deg_s**2)


@kernel
def _adapt(channel: Record, sigmas: float) -> None:
    """Misses that run one way tell of a livelier target, and other large ones of more noise."""
    sigmas = min(max(sigmas, -_SETTINGS.most_sigmas), _SETTINGS.most_sigmas)
    running, channel.last_sigmas = sigmas * channel.last_sigmas, sigmas
    unrest = channel.unrest + _SETTINGS.adapting * (running - _SETTINGS.chance)
    excess = sigmas**2 - running - 1 - _SETTINGS.chance
    noisiness = channel.noisiness + _SETTINGS.adapting * excess / 2
    channel.unrest = min(max(unrest, 0), _SETTINGS.most_adapted)
    channel.noisiness = min(max(noisiness, 0), _SETTINGS.most_adapted)


@kernel
def _measure(bank: _Records, channel: Record, rig: RigFacts) -> float:
    """Take in the misses, and note what they tell of the delay. Gives the surprise at them."""
    (earlier, earlier_variance), sigmas, surprise = _lateness(bank), 0.0, 0.0
    if math.isfinite(channel.seen_deg):
        for filters in bank:
            scaled = load(filters.miss) / sqrt(load(filters.variance))
            sigmas += total(load(filters.weight) * scaled)
        if abs(sigmas) > _SETTINGS.jump_sigmas:
            _jump(bank, rig)
            surprise = sigmas**2 / 2
        else:
            surprise = _correct(bank)
    _adapt(channel, sigmas)
    mean, variance = _lateness(bank)
    channel.lateness_precision = precision = max(1 / variance - 1 / earlier_variance, 1e-2)
    channel.measured_lateness = mean + (mean - earlier) / (earlier_variance * precision)
    return surprise


@kernel
def _share_lateness(bank: _Records, other: Record) -> None:
    """Both axes are in one picture, so each takes as a measurement what the other learned."""
    noise = 1 / (_SETTINGS.shared * other.lateness_precision)
    for filters in bank:
        for part in range(SIZE):
            store_row(filters.link, part, load_row(filters.covariance[LATENESS], part))
        store(filters.miss, -load_row(filters.mean, LATENESS) + other.measured_lateness)
        store(filters.variance, load_row(filters.link, LATENESS) + noise)
    _correct(bank)


@kernel
def take_step(
    banks: _Records,
    channels: _Records,
    guesses: _Records,
    rig: RigFacts,
    drifts: Floats,
    kicks: Floats,
    views_deg: Floats,
    doubt: float,
) -> Floats:
    """Gives each trial's surprise. `views_deg` is where each channel's camera pointed, by age.

    Each part of the state gains the variance of its drift, and of its kick if the target is lively.
    `doubt` adds to the variance of the pictures.
    """
    surprises, scratch = np.zeros(len(banks) // 2), np.empty((SIZE, SIZE, LANES), _F)
    kept = 1 - rig.step_s / _SETTINGS.evidence_s
    for place, bank in enumerate(banks):
        channel = channels[place]
        noise = rig.noise_deg**2 * math.exp(channel.noisiness) + doubt
        for block, filters in enumerate(bank):
            store(filters.weight, exp(log(load(filters.weight)) * kept))
            _advance(filters, guesses[block], scratch)
            for part in range(SIZE):
                _widen(filters, part, drifts[part])
            _widen(filters, BEARING, (_SETTINGS.turn_doubt * channel.turn_deg) ** 2)
            offset, variance = _expect(filters, guesses[block], rig, views_deg[place], scratch[0])
            store(filters.miss, -offset + channel.seen_deg)
            store(filters.variance, variance + noise)
        _normalise(bank)
        surprises[place // 2] += _measure(bank, channel, rig)
        liveliness = math.expm1(channel.unrest)
        for filters in bank:
            for part in range(SIZE):
                _widen(filters, part, liveliness * kicks[part])
    for place, bank in enumerate(banks):
        _share_lateness(bank, channels[place ^ 1])
    return surprises
