"""Fitting the large segmenter on DINOv2, and the light one that drives."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import new_weights
from lobula.controllers.networks.training import Trainer, adam
from lobula.controllers.progress import Report
from lobula.controllers.walkway.method import segmenter_networks as networks
from lobula.controllers.walkway.method.head import SegmenterHead
from lobula.controllers.walkway.method.masks import resized
from lobula.controllers.walkway.method.segmenter import as_input
from lobula.controllers.walkway.method.segmenter_networks import LIGHT_MAP, LIGHT_SIZE
from lobula.controllers.walkway.method.training_photos import KEPT_SIZE, TrainingPhoto, split
from lobula.controllers.walkway.method.training_result import TrainingResult
from lobula.controllers.walkway.method.validation import FACTS, STEPS_A_POINT, TrainingMonitor, loss

_LIGHT_BATCH = 16
_VALIDATED_SHARE = 0.7


def fit_large(
    samples: list[TrainingPhoto],
    backbone: Callable[[Graph, Symbol], Symbol],
    rng: np.random.Generator,
    report: Report,
) -> TrainingResult:
    training, held = split(samples)
    trial, final = SegmenterHead(training, rng), SegmenterHead(samples, rng)
    steps = trial.steps + final.steps if held else final.steps
    monitor = TrainingMonitor(held, steps, "Training the large model", report)
    if held:
        monitor.fit(trial.trainer, trial.batches(), trial.steps, trial.logits)
    monitor.fit(final.trainer, final.batches(), final.steps)
    return monitor.result(final.onnx(backbone), f"A large model from {len(samples)} photos.")


def _varied(
    samples: list[TrainingPhoto], rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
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


def fit_light(
    samples: list[TrainingPhoto],
    taught: list[TrainingPhoto],
    steps: int,
    rng: np.random.Generator,
    report: Report,
) -> TrainingResult:
    """`taught` are photos that a large model labelled. None of those is held out."""
    training, held = split(samples)
    weights = new_weights(networks.LIGHT_SHAPES, rng)
    trainer = Trainer(networks.light, weights, loss, adam(5e-3, steps, 0.05))
    monitor = TrainingMonitor(held, steps, "Training the light model", report)
    first_steps = max(round(steps * _VALIDATED_SHARE), STEPS_A_POINT)

    def logits(sample: TrainingPhoto) -> Array:
        return np.asarray(trainer.predict(as_input(sample.small, *LIGHT_SIZE))[0, 0])

    monitor.fit(trainer, _varied(training + taught, rng), first_steps, logits)
    monitor.fit(trainer, _varied(samples + taught, rng), steps - first_steps)
    shapes = (1, 3, *LIGHT_SIZE), (1, 1, *LIGHT_MAP)
    onnx = to_onnx(lambda graph, x: networks.light(graph, trainer.weights, x), *shapes, FACTS)
    more = f", and {len(taught)} more that a large model labelled" if taught else ""
    return monitor.result(onnx, f"A light model from {len(samples)} photos{more}.")
