"""Where the target will be, from late pictures whose delay is not quite known.

The target's bearing from the gimbal's base is a smooth course plus two tones of sway. Each axis has
a bank of extended Kalman filters, one for each guess at the two frequencies, weighted by how well
each has foreseen the pictures (Magill's multiple-model estimator). The delay is part of the state.

Arrays run over guesses, then parts of the state, then channels: each trial's right and down.
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.gimbal.method.rig_model import Sight, behind_backlash, smearing
from lobula.controllers.gimbal.method.steering import Floats, Pairs

_Array = npt.NDArray[np.float32]

_BEARING, _SPEED, _ACCELERATION, _TONES, _TONE_SPEEDS, _LATENESS = 0, 1, 2, [3, 4], [5, 6], 7
_SIZE, _LIVELY = 8, [_SPEED, *_TONE_SPEEDS]
_TAYLOR_TERMS = 4


class _Settings(NamedTuple):
    """What is the same for every rig. All else is fitted, and is in a `Sight`."""

    lowest_sway_share: float = 0.25
    """Of the highest frequency. A slower sway passes for the target's own course."""
    push_memory_s: float = 1.0
    """For how long a target keeps its acceleration."""
    wander_memory_s: float = 3.0
    """For how long the delay stays much as it is."""
    evidence_s: float = 5.0
    """For how long a guess is judged by its misses, since a sway may change."""
    doubted_deg: float = 3.0
    """The error of a picture that was taken before the first known angles."""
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


def _exponential(matrices: Floats) -> Floats:
    halvings = 16
    small = matrices / 2**halvings
    return np.linalg.matrix_power(np.eye(_SIZE) + small + small @ small / 2, 2**halvings)


def _dynamics(sight: Sight, guesses: int) -> Floats:
    """For each guess, the matrix from the state to its rate of change."""
    # A golden-ratio lattice covers the pairs of frequencies evenly, and repeats no frequency.
    higher = np.sqrt((np.arange(guesses) + 0.5) / guesses)
    lower = higher * ((np.arange(guesses) + 0.5) * (math.sqrt(5) - 1) / 2 % 1)
    lowest = _SETTINGS.lowest_sway_share
    shares = lowest + (1 - lowest) * np.column_stack([higher, lower])
    rad_s = math.tau * sight.highest_sway_hz * shares
    matrices = np.zeros((guesses, _SIZE, _SIZE))
    matrices[:, _BEARING, _SPEED] = matrices[:, _SPEED, _ACCELERATION] = 1
    matrices[:, _ACCELERATION, _SPEED] = -((sight.target_deg_s2 / sight.target_deg_s) ** 2)
    matrices[:, _ACCELERATION, _ACCELERATION] = -1 / _SETTINGS.push_memory_s
    matrices[:, _TONES, _TONE_SPEEDS], matrices[:, _TONE_SPEEDS, _TONES] = rad_s, -rad_s
    matrices[:, _LATENESS, _LATENESS] = -1 / _SETTINGS.wander_memory_s
    return matrices


class Forecaster:
    """Its state is of the moment that a picture of the usual delay shows."""

    def __init__(
        self, sight: Sight, step_s: float, first_deg: Pairs, steps_ahead: int = 0, guesses: int = 64
    ) -> None:
        """`first_deg` is where the motors are."""
        self._sight, self._steps, self._kept = sight, 0, 1 - step_s / _SETTINGS.evidence_s
        self._to_picture, self._geometry = np.array(sight.to_picture), sight.geometry
        dynamics = _dynamics(sight, guesses) * step_s
        self._transition = _exponential(dynamics).astype(np.float32)
        reading = np.isin(np.arange(_SIZE), [_BEARING, *_TONES]).astype(float)
        slopes = [reading @ np.linalg.matrix_power(dynamics, n) for n in range(_TAYLOR_TERMS)]
        self._slopes = np.stack(slopes, axis=2).astype(np.float32)
        ahead = sight.delay_steps + np.arange(-1, steps_ahead + 1)
        self._readings_ahead = reading @ _exponential(ahead[:, None, None, None] * dynamics)

        spreads, drifts = np.zeros((2, _SIZE))
        spreads[:3] = 3 * _SETTINGS.doubted_deg, sight.target_deg_s, sight.target_deg_s2
        spreads[_TONES + _TONE_SPEEDS], spreads[_LATENESS] = sight.sway_deg, sight.wander_steps
        drifts[_ACCELERATION] = 2 * sight.target_deg_s2**2 / _SETTINGS.push_memory_s
        drifts[_TONE_SPEEDS] = sight.sway_drift_deg**2
        drifts[_LATENESS] = 2 * sight.wander_steps**2 / _SETTINGS.wander_memory_s
        self._drift = np.diag(drifts * step_s).astype(np.float32)[..., None]
        kicks = [sight.target_deg_s2**2 * step_s, *drifts[_TONE_SPEEDS] / 3]
        self._kicks = np.array(kicks)[:, None] * step_s
        channels = first_deg.size
        self._means = np.zeros((guesses, _SIZE, channels), np.float32)
        first = np.diag(spreads**2).astype(np.float32)[..., None]
        self._covariances = np.tile(first, (guesses, 1, 1, channels))
        self._weights = np.full((guesses, channels), 1 / guesses)
        self._last_sigmas = np.zeros(channels)
        self._unrest, self._noisiness = np.zeros((2, channels), np.float32)
        """Logarithms of how much livelier the target is, and noisier the tracker, than learned."""

        self._camera_deg = first_deg
        remembered = (
            math.ceil(sight.delay_steps + 4 * sight.wander_steps + 2 * sight.smear_steps) + 2
        )
        self._smearing = smearing(remembered, sight.smear_steps).astype(np.float32)
        self._views_deg = np.tile(self._view_deg(), (remembered, 1))
        """Where the camera pointed, the newest first."""
        self._means[:, _BEARING] = self._views_deg[0]

    def bearings_deg(self) -> Floats:
        """Trials × motors × steps, from the last one through the present to `steps_ahead`."""
        weighted = self._means * self._weights[:, None]
        pictured = np.tensordot(self._readings_ahead, weighted, 2).T
        return np.asarray(self._geometry.to_motors @ pictured.reshape(-1, 2, pictured.shape[1]))

    def update(self, offsets: Pairs, angles_deg: Pairs) -> Floats:
        """Take in a step. Gives each trial's surprise at it: the negative log-likelihood."""
        self._advance(angles_deg)
        seen_deg = self._geometry.picture_deg(offsets).ravel().astype(np.float32)
        is_seen = np.isfinite(seen_deg)
        expected_deg, slopes, doubt = self._expected()
        misses = np.where(is_seen, seen_deg - expected_deg, 0)
        if self._steps <= self._sight.delay_steps + 1:
            doubt += _SETTINGS.doubted_deg**2
        before = self._lateness()
        links = np.einsum("gijc,gjc->gic", self._covariances, slopes)
        variances = np.einsum("gic,gic->gc", links, slopes).clip(0) + doubt
        sigmas = (self._weights * misses / np.sqrt(variances)).sum(axis=0)
        jumped = abs(sigmas) > _SETTINGS.jump_sigmas
        surprises = self._correct(links, misses, variances, is_seen & ~jumped)
        if jumped.any():
            self._jump(jumped, misses)
            surprises += jumped * sigmas**2 / 2
        self._adapt(sigmas.clip(-_SETTINGS.most_sigmas, _SETTINGS.most_sigmas))
        self._share_lateness(before)
        return np.asarray(surprises.reshape(-1, 2).sum(axis=1))

    def _view_deg(self) -> _Array:
        return np.asarray((self._camera_deg @ self._to_picture.T).ravel(), np.float32)

    def _advance(self, angles_deg: Pairs) -> None:
        self._steps += 1
        self._camera_deg = behind_backlash(self._camera_deg, angles_deg, self._sight.backlash_deg)
        self._views_deg = np.vstack([self._view_deg(), self._views_deg[:-1]])
        self._weights **= self._kept
        self._weights /= self._weights.sum(axis=0)
        self._means = self._transition @ self._means
        half = self._transition[:, None] @ self._covariances
        whole = (self._transition @ half.reshape(len(half), _SIZE, -1)).reshape(half.shape)
        whole += whole.swapaxes(1, 2).copy()  # rounding must not build up between its halves
        whole /= 2
        self._covariances = np.add(whole, self._drift, out=whole)
        newer_deg, older_deg = self._views_deg[round(self._sight.delay_steps) :][:2]
        doubt_deg = _SETTINGS.turn_doubt * (newer_deg - older_deg)
        self._covariances[:, _BEARING, _BEARING] += doubt_deg**2

    def _expected(self) -> tuple[_Array, _Array, _Array]:
        """The offset in the picture, its slope by the state, and the variance that this misses."""
        most = 2 * self._sight.wander_steps
        lateness = self._means[:, _LATENESS] = self._means[:, _LATENESS].clip(-most, most)
        powers = np.ones((len(lateness), _TAYLOR_TERMS, lateness.shape[1]), np.float32)
        for n in range(1, _TAYLOR_TERMS):
            powers[:, n] = powers[:, n - 1] * lateness / -n
        slopes, speeds = self._slopes @ powers, self._slopes[..., 1:] @ powers[:, :-1]
        bearing_deg, speed = (np.einsum("gic,gic->gc", by, self._means) for by in (slopes, speeds))
        # The camera's path has corners, so it is sampled as an unscented filter would.
        reach = np.sqrt(3 * self._covariances[:, _LATENESS, _LATENESS].clip(1e-4))
        age = self._sight.delay_steps + lateness
        newer, middle, older = self._views_at(np.stack([age - reach, age, age + reach]))
        bend_deg = (newer + older - 2 * middle) / 6
        slopes[:, _LATENESS] = (newer - older) / (2 * reach) - speed
        doubt = self._sight.noise_deg**2 * np.exp(self._noisiness) + 4 * bend_deg**2
        return bearing_deg - middle - bend_deg, slopes, doubt

    def _views_at(self, ages: _Array) -> _Array:
        views_deg, channels = self._smearing @ self._views_deg, self._views_deg.shape[1]
        shares, whole = np.modf(ages.clip(0, len(views_deg) - 2))
        places = whole.astype(int) * channels + np.arange(channels)
        newer, older = views_deg.take(places), views_deg.take(places + channels)
        return np.asarray(newer + shares * (older - newer))

    def _jump(self, jumped: npt.NDArray[np.bool_], misses: _Array) -> None:
        """A target that bolts, or a tracker that hops, must not pass for a violent sway."""
        self._means[:, _BEARING] += jumped * misses
        self._covariances[:, _BEARING, _BEARING] += jumped * (misses / 10) ** 2
        self._covariances[:, _SPEED, _SPEED] += jumped * self._sight.target_deg_s**2

    def _adapt(self, sigmas: Floats) -> None:
        """Misses that run one way tell of a livelier target, and other large ones of more noise."""
        running, self._last_sigmas = sigmas * self._last_sigmas, sigmas
        self._unrest += _SETTINGS.adapting * (running - _SETTINGS.chance)
        self._noisiness += _SETTINGS.adapting * (sigmas**2 - running - 1 - _SETTINGS.chance) / 2
        for level in (self._unrest, self._noisiness):
            level.clip(0, _SETTINGS.most_adapted, out=level)
        self._covariances[:, _LIVELY, _LIVELY] += np.expm1(self._unrest) * self._kicks

    def _correct(
        self, links: _Array, misses: _Array, variances: _Array, counts: npt.NDArray[np.bool_]
    ) -> Floats:
        """Kalman's update and Bayes's, in the channels that count. Gives their surprises."""
        gains = links * (counts / variances)[:, None]
        self._means += gains * misses[:, None]
        self._covariances -= gains[:, :, None] * links[:, None]
        surprises = counts * (misses**2 / variances + np.log(variances)) / 2
        least = surprises.min(axis=0)
        weights = self._weights * np.exp(least - surprises) + 1e-30
        self._weights = weights / weights.sum(axis=0)
        return np.asarray(least - np.log(weights.sum(axis=0)))

    def _lateness(self) -> tuple[Floats, Floats]:
        """Each channel's mean and variance, over all its guesses."""
        means, variances = self._means[:, _LATENESS], self._covariances[:, _LATENESS, _LATENESS]
        mean = (self._weights * means).sum(axis=0)
        return mean, (self._weights * (variances + (means - mean) ** 2)).sum(axis=0)

    def _share_lateness(self, before: tuple[Floats, Floats]) -> None:
        """Both axes are in one picture, so each takes as a measurement what the other learned."""
        (earlier, earlier_variance), (mean, variance) = before, self._lateness()
        precision = (1 / variance - 1 / earlier_variance).clip(1e-2)
        measured = mean + (mean - earlier) / (earlier_variance * precision)
        other = np.arange(len(mean)) ^ 1
        links = self._covariances[:, _LATENESS].copy()
        misses = (measured[other] - self._means[:, _LATENESS]).astype(np.float32)
        variances = (links[:, _LATENESS] + 1 / (_SETTINGS.shared * precision[other])).astype(
            np.float32
        )
        self._correct(links, misses, variances, np.ones(len(mean), bool))
