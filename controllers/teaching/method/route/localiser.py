"""Where the robot is along a route: a Bayes filter over the key frames and "off the route"."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.teaching.method.extractors import Array, PatchModel
from lobula.controllers.teaching.method.route import views
from lobula.controllers.teaching.method.route.key_frames import Codes, Route
from lobula.controllers.teaching.method.route.matching import RISES, SHIFTS, agreement, is_same_view
from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.drivers.device import Image

Keys = npt.NDArray[np.int64]
Chances = npt.NDArray[np.float64]

_SHIFT_COSTS = TUNING.far_shift_cost * np.add.outer(
    (RISES / TUNING.most_rise) ** 2, (SHIFTS / TUNING.most_shift) ** 2, dtype=np.float32
)


class _Cues(NamedTuple):
    patches: Array
    edges: Array
    aspect: float
    ground_offset: float


@dataclass(frozen=True, eq=False)
class Fix:
    """Where one picture was taken, as far as can be told."""

    key: int
    """The likeliest key frame."""
    is_sure: bool
    shift: float
    """How far right the scene lies against that key frame, as a share of the width."""
    aim: float
    """How far right of the picture's middle the robot should head, in the same unit."""
    evidence: float
    belief: Chances
    """For each key frame. What it lacks of 1 is the chance of being off the route."""


class Localiser:
    """Places each picture in turn. It may start anywhere, but expects to start at the start."""

    def __init__(self, route: Route, model: PatchModel) -> None:
        self.route, self._model = route, model
        count = len(route)
        self._references = np.linspace(0, count - 1, TUNING.references).round().astype(int)
        self._belief = np.full(count, 0.4 / count)
        self._belief[0] += 0.1
        self._is_sure, self._has_set_off, self._steps = False, False, 0
        self._last_known_key = 0
        self._described: _Cues | None = None
        self._zoom_merits = np.zeros(len(TUNING.zooms))
        self._zoom = TUNING.zooms.index(1)

    @property
    def zoom(self) -> float:
        """How much larger the camera shows things than the walker's did."""
        return TUNING.zooms[self._zoom]

    def locate(self, image: Image) -> Fix:
        before, cues, expected = self._described, self._cues(image), self._moved_on()
        likeliest = np.argsort(-expected, kind="stable")
        if not (self._is_sure and (self._steps + 1) % TUNING.zoom_every_steps):
            self._try_zooms(cues, likeliest)
        self._steps += 1
        keys = likeliest[: TUNING.compared[not self._is_sure]]
        evidence, shifts = np.zeros((2, len(expected)))
        scores = self._scores(cues, keys, self.zoom)
        evidence[keys], shifts[keys] = scores.max(axis=1), SHIFTS[scores.argmax(axis=1)]
        sees_the_start = evidence[0] > max(TUNING.finding_evidence, evidence.max() / 3)
        self._has_set_off |= self._is_sure and not sees_the_start
        if sees_the_start and not self._has_set_off:  # a round trip ends where it starts
            expected[len(expected) // 2 :] = evidence[len(expected) // 2 :] = 0
        surplus = evidence[keys] - self._least_evidence(keys, cues, before)
        self._belief = belief = _weighed(expected, keys, surplus)
        key = int(belief.argmax())
        near = belief[max(key - TUNING.place_within, 0) : key + TUNING.place_within + 1]
        self._is_sure = bool(near.sum() > 0.5)
        self._last_known_key = key if self._is_sure else self._last_known_key
        ahead = np.s_[key : key + TUNING.keys_ahead + 1]
        weights = (evidence[ahead] - TUNING.finding_evidence).clip(0)
        weights[0] += 0.1
        aside = cues.ground_offset - self.route.ground_offsets[key]
        aim = float(weights @ shifts[ahead] / weights.sum() + TUNING.ground_weight * aside)
        return Fix(key, self._is_sure, float(shifts[key]), aim, float(evidence[key]), belief)

    def _cues(self, image: Image) -> _Cues:
        """The costly model need not look at every picture, while the edges show little change."""
        aspect, image = views.aspect_of(image), views.levelled(views.reduced(image))
        edges, last = views.edges_of(image, aspect), self._described
        may_skip = last and last.aspect == aspect and self._steps % TUNING.model_every_steps
        if last and may_skip and is_same_view(edges, last.edges, aspect):
            return last._replace(edges=edges)
        features = views.features_of(image, aspect, self._model)
        patches = views.whitened(views.contrast(features), self.route.whitening)
        self._described = _Cues(patches, edges, aspect, views.ground_offset(features))
        return self._described

    def _least_evidence(self, keys: Keys, cues: _Cues, before: _Cues | None) -> Chances | float:
        """From which a picture speaks for each of those key frames."""
        if self._is_sure:
            return TUNING.keeping_evidence
        if before and before.aspect == cues.aspect:
            is_standing = is_same_view(cues.edges, before.edges, cues.aspect)
            is_far = abs(keys - self._last_known_key) > TUNING.place_within
            return np.where(is_far & is_standing, TUNING.standing_evidence, TUNING.finding_evidence)
        return TUNING.finding_evidence

    def _moved_on(self) -> Chances:
        """The belief one step later. What would pass an end stays there."""
        spread, count = np.convolve(self._belief, TUNING.pace), len(self._belief)
        keys = (np.arange(len(spread)) - 1).clip(0, count - 1)
        on_route = np.bincount(keys, spread) * (1 - TUNING.leaving)
        returning = TUNING.joining * (1 - on_route.sum())
        return np.asarray(on_route + returning / len(on_route))

    def _scores(self, cues: _Cues, keys: Keys, zoom: float) -> Array:
        """The evidence for each of those key frames at each shift."""
        route, compared = self.route, np.append(keys, self._references)

        def against_chance(sums: Array) -> Array:
            return np.asarray(sums / (np.median(sums[len(keys) :].std(axis=(1, 2))) + 1e-6))

        def cue(cells: Array, known: Codes) -> Array:
            codes = known[compared].astype(np.float32)
            return against_chance(agreement(cells, cues.aspect, codes, route.aspect, zoom))

        edges = TUNING.edge_weight * cue(cues.edges, route.edges)
        both = against_chance(cue(cues.patches, route.patches) + edges)
        return np.asarray((both[: len(keys)] - _SHIFT_COSTS).max(axis=1))

    def _try_zooms(self, cues: _Cues, likeliest: Keys) -> None:
        """Nobody knows a phone's field of view, so the zoom that agrees best over time is taken."""
        keys, zooms = likeliest[:6], np.arange(len(TUNING.zooms))
        if self._is_sure:
            zooms = zooms[abs(zooms - self._zoom) <= 1]
        else:
            keys = np.union1d(keys, range(4))  # by a wrong zoom, even the start is not likely
        best = np.array([self._scores(cues, keys, TUNING.zooms[each]).max() for each in zooms])
        merits = (best - TUNING.zoom_evidence).clip(0)
        self._zoom_merits *= TUNING.zoom_memory
        self._zoom_merits += merits.min()
        self._zoom_merits[zooms] += merits - merits.min()
        costs = TUNING.zoom_cost * abs(np.log2(TUNING.zooms))
        self._zoom = int((self._zoom_merits - costs).argmax())


def _weighed(expected: Chances, keys: Keys, surplus: Chances) -> Chances:
    """By Bayes's rule. A key frame that was not compared fares as "off the route" does."""
    nats = np.zeros(len(expected))
    nats[keys] = TUNING.nats_per_evidence * surplus
    nats[keys] -= max(nats.max() - TUNING.most_nats, 0)
    chances = expected * np.exp(nats)
    return np.asarray(chances / (chances.sum() + max(1 - expected.sum(), 0)))
