"""Training the large segmenter on DINOv2, and the light one that the large one teaches."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import numpy.typing as npt
import optax

from controllers.networks.export import Graph, Symbol, to_onnx
from controllers.networks.model import Array
from controllers.networks.ops import Tensor, Weights, new_weights
from controllers.networks.training import Trainer, adam
from controllers.progress import Progress, Report, unwatched
from controllers.walkway import segmenter_networks as networks
from controllers.walkway.backbone import DEPTH, Backbone, backbone
from controllers.walkway.examples import Examples, evenly, held_out
from controllers.walkway.features import COLUMNS, PHOTO_SIZE, ROWS
from controllers.walkway.masks import above, coverage, in_colour, overlap, resized, tinted
from controllers.walkway.outcome import WORST_SHOWN, Case, Point, Trained
from controllers.walkway.segmenter import as_input
from controllers.walkway.segmenter_networks import HEAD_SPLIT, LIGHT_MAP, LIGHT_SIZE
from drivers.cameras.photos import read_photo
from drivers.device import Image
from drivers.errors import LobulaError

MOST_FOR_THE_LARGE, MOST_FOR_THE_LIGHT, MOST_TAUGHT = 120, 5000, 100
LIGHT_STEPS = 1500

_HEAD_MAP = (ROWS * HEAD_SPLIT, COLUMNS * HEAD_SPLIT)
_KEPT_SIZE = (108, 144)
_HEAD_BATCH, _LIGHT_BATCH, _STEPS_A_POINT = 256, 16, 50
_LAYER_GAINS = (0.7, 1.0, 1.5)
_FEATURE_NOISE, _WALKWAY_WEIGHT = 2.0, 1.5
_VALIDATED_SHARE = 0.7
_FACTS = {"lobula_output": "logits"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Sample:
    name: str
    small: Image
    shares: Array
    """Of walkway, at the size of `small`."""
    patches: npt.NDArray[np.float16] | None = None
    """Of the photo and its mirror image, in half precision."""


def _read(
    photos: list[tuple[str, Path, Callable[[], Array] | None]],
    dino: Backbone | None,
    report: Report,
) -> list[_Sample]:
    samples = []
    for place, (name, path, shares) in enumerate(photos):
        report(Progress(place, len(photos), f"Reading photo {place + 1} of {len(photos)}"))
        try:
            photo = read_photo(path, PHOTO_SIZE[1] * 2)
        except LobulaError as error:
            _log.warning("Skipped: %s", error)
            continue
        views = (photo, np.ascontiguousarray(photo[:, ::-1]))[: 2 if shares else 1]
        patches = np.array([dino(view) for view in views], np.float16) if dino else None
        known = shares() if shares else np.zeros(_KEPT_SIZE, np.float32)
        samples.append(_Sample(name, in_colour(photo, *_KEPT_SIZE), known, patches))
    return samples


def _labelled(
    examples: Examples, most: int, dino: Backbone | None, report: Report
) -> list[_Sample]:
    chosen = [each for each in evenly(examples.labelled, most) if each.photo]
    photos = [
        (each.name, each.photo, lambda each=each: coverage(each.mask(), *_KEPT_SIZE))
        for each in chosen
    ]
    samples = _read(photos, dino, report)  # type: ignore[arg-type]
    if not any(sample.shares.any() for sample in samples):
        raise LobulaError("There is nothing to learn from: no accepted mask shows a walkway.")
    return samples


def _split(samples: list[_Sample]) -> tuple[list[_Sample], list[_Sample]]:
    held = held_out([sample.name for sample in samples])
    training = [sample for sample, is_held in zip(samples, held, strict=True) if not is_held]
    if not any(sample.shares.any() for sample in training):
        return samples, []
    return training, [sample for sample, is_held in zip(samples, held, strict=True) if is_held]


def _loss(logits: Tensor, shares: Tensor) -> Tensor:
    return (
        optax.sigmoid_binary_cross_entropy(logits, shares) * (1 + (_WALKWAY_WEIGHT - 1) * shares)
    ).mean()


class _Watcher:
    """Fits in rounds, and keeps the curve and the verdict on the held-out samples."""

    def __init__(self, held: list[_Sample], total_steps: int, note: str, report: Report) -> None:
        self._held, self._total, self._note, self._report = held, total_steps, note, report
        self._curve: list[Point] = []
        self._found: list[Array] = []
        self._done = 0

    def fit(
        self,
        trainer: Trainer,
        batches: Iterator[tuple[Array, Array]],
        steps: int,
        logits_of: Callable[[_Sample], Array] | None = None,
    ) -> None:
        for _ in range(steps // _STEPS_A_POINT):
            self._report(Progress(self._done, self._total, self._note, tuple(self._curve)))
            loss, score = trainer.fit(batches, _STEPS_A_POINT), math.nan
            self._done += _STEPS_A_POINT
            if logits_of and self._held:
                self._found = [logits_of(sample) for sample in self._held]
                score = float(np.mean([overlap(*pair) for pair in self._pairs()]))
            self._curve.append(Point(self._done, loss, score))

    def _pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        found = (above(np.tanh(logits), 0, *_KEPT_SIZE) for logits in self._found)
        return [(sample.shares > 0.5, mask) for sample, mask in zip(self._held, found, strict=True)]

    def outcome(self, onnx: bytes, summary: str) -> Trained:
        confusion, cases = np.zeros(4, np.int64), []
        for sample, (true, found) in zip(self._held, self._pairs(), strict=True):
            confusion += np.bincount((2 * ~true + ~found).ravel(), minlength=4)
            picture = tinted(sample.small, found)
            picture[cv2.Canny(true.view(np.uint8), 1, 1) > 0] = 230, 159, 0
            cases.append(
                (iou := overlap(true, found), Case(sample.name, f"IoU {iou:.2f}", picture))
            )
        score = float(np.mean([iou for iou, _ in cases])) if cases else None
        verdict = "Too few photos to hold any out."
        if cases:
            verdict = f"IoU {score:.2f} on {len(cases)} held-out photo{'s' * (len(cases) > 1)}."
        worst = tuple(case for _, case in sorted(cases, key=lambda each: each[0])[:WORST_SHOWN])
        return Trained(
            onnx,
            f"{summary} {verdict}",
            score,
            tuple(self._curve),
            ("walkway", "other"),
            confusion.reshape(2, 2),
            worst,
        )


class _Head:
    def __init__(self, samples: list[_Sample], rng: np.random.Generator) -> None:
        self._samples, self._rng = samples, rng
        self.steps = min(300 + 20 * len(samples), 2000) // _STEPS_A_POINT * _STEPS_A_POINT
        some = np.concatenate(
            [each.patches[0, ::7] for each in samples if each.patches is not None]
        ).astype(np.float32)
        self.mean = some.mean(axis=0)
        self.gain = np.repeat(
            _LAYER_GAINS / some.std(axis=0).reshape(3, -1).mean(axis=1), DEPTH // 3
        ).astype(np.float32)
        weights = new_weights(networks.HEAD_SHAPES, rng)
        weights["hidden"] *= 0.2
        weights["out"] *= 0
        self.trainer = Trainer(networks.head, weights, _loss, adam(2e-3, self.steps, 0.1))

    def batches(self) -> Iterator[tuple[Array, Array]]:
        pairs = []
        for sample in self._samples:
            assert sample.patches is not None
            for patches, shares in zip(
                sample.patches, (sample.shares, sample.shares[:, ::-1]), strict=True
            ):
                parts = resized(np.ascontiguousarray(shares), *_HEAD_MAP).reshape(
                    ROWS, HEAD_SPLIT, COLUMNS, HEAD_SPLIT
                )
                pairs.append((patches, parts.swapaxes(1, 2).reshape(ROWS * COLUMNS, -1)))
        noise = self._rng.standard_normal((16 * _HEAD_BATCH, DEPTH), np.float32) * _FEATURE_NOISE
        while True:
            places = self._rng.integers(ROWS * COLUMNS, size=(16, _HEAD_BATCH // 16))
            chosen = [pairs[place] for place in self._rng.integers(len(pairs), size=16)]
            patches, targets = (
                np.concatenate(
                    [pair[part][rows] for pair, rows in zip(chosen, places, strict=True)]
                )
                for part in (0, 1)
            )
            start = self._rng.integers(len(noise) - _HEAD_BATCH)
            yield (patches - self.mean) * self.gain + noise[start : start + _HEAD_BATCH], targets

    def logits(self, sample: _Sample) -> Array:
        assert sample.patches is not None
        parts = self.trainer.predict((sample.patches[0] - self.mean) * self.gain)
        return np.asarray(
            parts.reshape(ROWS, COLUMNS, HEAD_SPLIT, HEAD_SPLIT).swapaxes(1, 2).reshape(_HEAD_MAP)
        )

    def onnx(self, dino_weights: Weights) -> bytes:
        def whole(graph: Graph, image: Symbol) -> Symbol:
            patches = graph.node(
                "Transpose", graph.reshape(backbone(graph, dino_weights, image), DEPTH, -1)
            )
            parts = networks.head(graph, self.trainer.weights, (patches - self.mean) * self.gain)
            tiles = graph.reshape(parts, ROWS, COLUMNS, HEAD_SPLIT, HEAD_SPLIT)
            return graph.reshape(
                graph.node("Transpose", tiles, perm=[0, 2, 1, 3]), 1, 1, *_HEAD_MAP
            )

        return to_onnx(whole, (1, 3, *PHOTO_SIZE), (1, 1, *_HEAD_MAP), _FACTS)


def _backbone(report: Report) -> tuple[Backbone | None, str]:
    try:
        return Backbone(report), ""
    except LobulaError as error:
        return None, f"{error} "


def train_large(
    examples: Examples, seed: int = 0, steps_offline: int = LIGHT_STEPS, report: Report = unwatched
) -> Trained:
    """Where DINOv2 cannot be had, it trains the light model, and says so."""
    dino, excuse = _backbone(report)
    if dino is None:
        trained = train_light(replace(examples, unlabelled=[]), seed, steps_offline, report)
        return replace(trained, summary=excuse + trained.summary)
    samples, rng = (
        _labelled(examples, MOST_FOR_THE_LARGE, dino, report),
        np.random.default_rng(seed),
    )
    training, held = _split(samples)
    trial, final = _Head(training, rng), _Head(samples, rng)
    watcher = _Watcher(
        held, trial.steps * bool(held) + final.steps, "Training the large model", report
    )
    if held:
        watcher.fit(trial.trainer, trial.batches(), trial.steps, trial.logits)
    watcher.fit(final.trainer, final.batches(), final.steps)
    return watcher.outcome(final.onnx(dino.weights), f"A large model from {len(samples)} photos.")


def _taught(
    examples: Examples, held: set[str], rng: np.random.Generator, report: Report
) -> tuple[list[_Sample], str]:
    """Unlabelled photos, with the masks of a large model that has not seen the held-out ones."""
    dino, excuse = _backbone(report) if examples.unlabelled else (None, "")
    if dino is None:
        return [], excuse
    lessons = Examples([each for each in examples.labelled if each.name not in held])
    teacher = _Head(_labelled(lessons, MOST_FOR_THE_LARGE // 3, dino, report), rng)
    _Watcher([], teacher.steps, "Training the teacher", report).fit(
        teacher.trainer, teacher.batches(), teacher.steps
    )
    pupils = _read(
        [(path.name, path, None) for path in evenly(examples.unlabelled, MOST_TAUGHT)], dino, report
    )
    chances = (resized(0.5 + np.tanh(teacher.logits(each)) / 2, *_KEPT_SIZE) for each in pupils)
    return [
        _Sample(each.name, each.small, np.asarray(shares, np.float32))
        for each, shares in zip(pupils, chances, strict=True)
    ], ""


def _varied(samples: list[_Sample], rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Batches that are mirrored, cropped, tilted, relit and shadowed at random."""
    (height, width), (kept_height, kept_width) = LIGHT_SIZE, _KEPT_SIZE
    while True:
        pictures, targets = [], []
        for place in rng.integers(len(samples), size=_LIGHT_BATCH):
            zoom = width / kept_width * rng.uniform(1, 1.3)
            centre = np.array([kept_width, kept_height]) * (0.5 + rng.uniform(-0.08, 0.08, 2))
            warp = np.array(
                cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(-6, 6), zoom), float
            )
            warp[:, 2] += np.array([width, height]) / 2 - centre
            if rng.integers(2):
                warp[0] = [0, 0, width - 1] - warp[0]
            picture, shares = (
                cv2.warpAffine(each, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
                for each in (samples[place].small, samples[place].shares)
            )
            shadow = cv2.resize(
                rng.random((5, 6), np.float32), (width, height), interpolation=cv2.INTER_CUBIC
            )
            light = 1 - rng.uniform(0, 0.4) * (shadow > 0.7)[..., None]
            tones = np.linspace(0, 1, 256, dtype=np.float32) ** rng.uniform(0.75, 1.3)
            pictures.append(
                cv2.LUT(picture, tones) * (light * rng.uniform(0.9, 1.1, 3)).astype(np.float32)
            )
            targets.append(resized(np.ascontiguousarray(shares), *LIGHT_MAP))
        yield (
            np.array(pictures, np.float32).transpose(0, 3, 1, 2),
            np.array(targets, np.float32)[:, None],
        )


def train_light(
    examples: Examples, seed: int = 0, steps: int = LIGHT_STEPS, report: Report = unwatched
) -> Trained:
    """It needs no download. With DINOv2 at hand, a large model labels more photos for it."""
    samples, rng = (
        _labelled(examples, MOST_FOR_THE_LIGHT, None, report),
        np.random.default_rng(seed),
    )
    training, held = _split(samples)
    taught, excuse = _taught(examples, {sample.name for sample in held}, rng, report)
    trainer = Trainer(
        networks.light, new_weights(networks.LIGHT_SHAPES, rng), _loss, adam(5e-3, steps, 0.05)
    )
    watcher, first_steps = (
        _Watcher(held, steps, "Training the light model", report),
        round(steps * _VALIDATED_SHARE),
    )
    first_steps = max(first_steps, _STEPS_A_POINT)

    def logits(sample: _Sample) -> Array:
        return np.asarray(trainer.predict(as_input(sample.small, *LIGHT_SIZE))[0, 0])

    watcher.fit(trainer, _varied(training + taught, rng), first_steps, logits)
    watcher.fit(trainer, _varied(samples + taught, rng), steps - first_steps)
    shapes = (1, 3, *LIGHT_SIZE), (1, 1, *LIGHT_MAP)
    onnx = to_onnx(
        lambda graph, image: networks.light(graph, trainer.weights, image), *shapes, _FACTS
    )
    more = f", and {len(taught)} more that a large model labelled" * bool(taught)
    return watcher.outcome(onnx, f"{excuse}A light model from {len(samples)} photos{more}.")
