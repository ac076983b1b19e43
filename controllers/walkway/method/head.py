"""Training the small head that makes DINOv2 a segmenter."""

from collections.abc import Callable, Iterator

import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, to_onnx
from lobula.controllers.networks.model import Array
from lobula.controllers.networks.ops import new_weights
from lobula.controllers.networks.training import Trainer, adam
from lobula.controllers.walkway.method import segmenter_networks as networks
from lobula.controllers.walkway.method.features import COLUMNS, DEPTH, PHOTO_SIZE, ROWS
from lobula.controllers.walkway.method.masks import resized
from lobula.controllers.walkway.method.segmenter_networks import HEAD_SPLIT
from lobula.controllers.walkway.method.training_photos import KEPT_SIZE, TrainingPhoto
from lobula.controllers.walkway.method.validation import FACTS, STEPS_A_POINT, loss

_HEAD_MAP = (ROWS * HEAD_SPLIT, COLUMNS * HEAD_SPLIT)
_HEAD_BATCH = 256
_LAYER_GAINS = (0.7, 1.0, 1.5)
_FEATURE_NOISE = 3.0  # with a handful of photos, it would otherwise learn them by heart


class SegmenterHead:
    """A small network over DINOv2's patches, with its trainer."""

    def __init__(self, samples: list[TrainingPhoto], rng: np.random.Generator) -> None:
        self._samples, self._rng = samples, rng
        self.steps = min(150 + 25 * len(samples), 2000) // STEPS_A_POINT * STEPS_A_POINT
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
        self.trainer = Trainer(networks.head, weights, loss, adam(2e-3, self.steps, 0.1))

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
            picks = list(zip(chosen, places, strict=True))
            patches = np.concatenate([pair[0][rows] for pair, rows in picks])
            targets = np.concatenate([pair[1][rows] for pair, rows in picks])
            start = self._rng.integers(len(noise) - _HEAD_BATCH)
            yield (patches - self.mean) * self.gain + noise[start : start + _HEAD_BATCH], targets

    def logits(self, sample: TrainingPhoto) -> Array:
        assert sample.patches is not None
        parts = self.trainer.predict((sample.patches[0] - self.mean) * self.gain)
        return np.asarray(
            parts.reshape(ROWS, COLUMNS, HEAD_SPLIT, HEAD_SPLIT).swapaxes(1, 2).reshape(_HEAD_MAP)
        )

    def shares(self, sample: TrainingPhoto) -> Array:
        """Its chance of walkway, at the size of a kept photo."""
        return np.asarray(resized(0.5 + np.tanh(self.logits(sample)) / 2, *KEPT_SIZE), np.float32)

    def onnx(self, backbone: Callable[[Graph, Symbol], Symbol]) -> bytes:
        def whole(graph: Graph, image: Symbol) -> Symbol:
            patches = graph.node("Transpose", graph.reshape(backbone(graph, image), DEPTH, -1))
            parts = networks.head(graph, self.trainer.weights, (patches - self.mean) * self.gain)
            tiles = graph.reshape(parts, ROWS, COLUMNS, HEAD_SPLIT, HEAD_SPLIT)
            return graph.reshape(
                graph.node("Transpose", tiles, perm=[0, 2, 1, 3]), 1, 1, *_HEAD_MAP
            )

        return to_onnx(whole, (1, 3, *PHOTO_SIZE), (1, 1, *_HEAD_MAP), FACTS)
