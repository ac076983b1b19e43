"""Training the large segmenter on DINOv2, and the light one that the large one teaches."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from lobula.controllers.networks.export import to_onnx
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import new_weights
from lobula.controllers.networks.training import Trainer, adam
from lobula.controllers.progress import Report, unwatched
from lobula.controllers.walkway import segmenter_networks as networks
from lobula.controllers.walkway.backbone import Backbone
from lobula.controllers.walkway.examples import Examples, evenly
from lobula.controllers.walkway.fitting import FACTS, STEPS_A_POINT, Watcher, loss
from lobula.controllers.walkway.head import Head
from lobula.controllers.walkway.masks import resized
from lobula.controllers.walkway.outcome import Trained
from lobula.controllers.walkway.samples import (
    KEPT_SIZE,
    Sample,
    labelled_samples,
    read_samples,
    split,
)
from lobula.controllers.walkway.segmenter import as_input
from lobula.controllers.walkway.segmenter_networks import LIGHT_MAP, LIGHT_SIZE
from lobula.drivers.errors import LobulaError

MOST_FOR_THE_LARGE, MOST_FOR_THE_LIGHT, MOST_TAUGHT = 120, 5000, 100
LIGHT_STEPS = 1500

_LIGHT_BATCH = 16
_VALIDATED_SHARE = 0.7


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
        labelled_samples(examples, MOST_FOR_THE_LARGE, dino, report),
        np.random.default_rng(seed),
    )
    training, held = split(samples)
    trial, final = Head(training, rng), Head(samples, rng)
    watcher = Watcher(
        held, trial.steps * bool(held) + final.steps, "Training the large model", report
    )
    if held:
        watcher.fit(trial.trainer, trial.batches(), trial.steps, trial.logits)
    watcher.fit(final.trainer, final.batches(), final.steps)
    return watcher.outcome(final.onnx(dino.weights), f"A large model from {len(samples)} photos.")


def _taught(
    examples: Examples, held: set[str], rng: np.random.Generator, report: Report
) -> tuple[list[Sample], str]:
    """Unlabelled photos, with the masks of a large model that has not seen the held-out ones."""
    dino, excuse = _backbone(report) if examples.unlabelled else (None, "")
    if dino is None:
        return [], excuse
    lessons = Examples([each for each in examples.labelled if each.name not in held])
    teacher = Head(labelled_samples(lessons, MOST_FOR_THE_LARGE // 3, dino, report), rng)
    Watcher([], teacher.steps, "Training the teacher", report).fit(
        teacher.trainer, teacher.batches(), teacher.steps
    )
    pupils = read_samples(
        [(path.name, path, None) for path in evenly(examples.unlabelled, MOST_TAUGHT)], dino, report
    )
    chances = (resized(0.5 + np.tanh(teacher.logits(each)) / 2, *KEPT_SIZE) for each in pupils)
    return [
        Sample(each.name, each.small, np.asarray(shares, np.float32))
        for each, shares in zip(pupils, chances, strict=True)
    ], ""


def _varied(samples: list[Sample], rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Batches that are mirrored, cropped, tilted, relit, shadowed and repaved at random."""
    (height, width), (kept_height, kept_width) = LIGHT_SIZE, KEPT_SIZE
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
            # A walkway of another shade than the few that were labelled must still be found.
            shade = rng.uniform(0.8, 1.2) * rng.uniform(0.93, 1.07, 3)
            light = light * (1 + shares[..., None] * (shade - 1).astype(np.float32))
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
        labelled_samples(examples, MOST_FOR_THE_LIGHT, None, report),
        np.random.default_rng(seed),
    )
    training, held = split(samples)
    taught, excuse = _taught(examples, {sample.name for sample in held}, rng, report)
    trainer = Trainer(
        networks.light, new_weights(networks.LIGHT_SHAPES, rng), loss, adam(5e-3, steps, 0.05)
    )
    watcher, first_steps = (
        Watcher(held, steps, "Training the light model", report),
        round(steps * _VALIDATED_SHARE),
    )
    first_steps = max(first_steps, STEPS_A_POINT)

    def logits(sample: Sample) -> Array:
        return np.asarray(trainer.predict(as_input(sample.small, *LIGHT_SIZE))[0, 0])

    watcher.fit(trainer, _varied(training + taught, rng), first_steps, logits)
    watcher.fit(trainer, _varied(samples + taught, rng), steps - first_steps)
    shapes = (1, 3, *LIGHT_SIZE), (1, 1, *LIGHT_MAP)
    onnx = to_onnx(
        lambda graph, image: networks.light(graph, trainer.weights, image), *shapes, FACTS
    )
    more = f", and {len(taught)} more that a large model labelled" * bool(taught)
    return watcher.outcome(onnx, f"{excuse}A light model from {len(samples)} photos{more}.")
