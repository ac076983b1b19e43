"""The segmenters on pretrained features: DINOv2 as it is, under a small head that is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lobula.controllers.networks.export import Graph, Symbol, indices, to_onnx
from lobula.controllers.networks.model import Array, Model
from lobula.controllers.networks.ops import Network, Ops, Tensor, Weights, layer, new_weights
from lobula.controllers.pretrained.dino import CHANNELS, PATCH_PX, feature_maps
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.method.augmentation import mirrored, varied
from lobula.controllers.walkway.method.class_table import WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.method.row_spacing import RowSpacing
from lobula.controllers.walkway.method.segmenter import as_input
from lobula.controllers.walkway.method.segmenter_training import Batch
from lobula.controllers.walkway.method.training_photos import TrainingPhoto

_SPLIT = 2
"""The head answers for this many parts of a patch's width and height."""


@dataclass(frozen=True)
class HeadSettings:
    """Chosen on halves of one street drive and of some trails, and on eight photos of paths."""

    rows: int
    columns: int
    """Of patches. A decision takes about 0.35 ms for each, on one core."""
    views: int
    """About how many pictures go through DINOv2, which is most of the training's time."""
    views_a_photo: tuple[int, int] = (2, 8)
    """The least and the most: the photo, its mirror image, and varied copies."""
    looks_twice: bool = False
    """Whether it averages its answers for the picture and for its mirror image."""
    layers: tuple[int, ...] = (10, 12)
    """Earlier ones tell more of texture, and carry over worse to other places."""
    components: int = 256
    """The principal components of the features that the head gets."""
    channels: int = 48
    noise: float = 1.2
    """Added in training, against a feature's spread of 1, so that no photo is learned by heart."""
    steps_a_photo: int = 40
    steps: tuple[int, int] = (200, 1800)
    batch: int = 8
    rate: float = 6e-3

    @property
    def picture_size(self) -> tuple[int, int]:
        """With rows to spare, for the part that is stretched."""
        return self.rows * PATCH_PX * 3 // 2, self.columns * PATCH_PX


LIGHT = HeadSettings(rows=14, columns=16, views=360)
LARGE = HeadSettings(rows=24, columns=30, views=150, views_a_photo=(2, 4), looks_twice=True)


def _head(ops: Ops, weights: Weights, features: Tensor) -> Tensor:
    patches = ops.relu(layer(ops, weights, "patch", features))
    patches += ops.relu(layer(ops, weights, "neighbours", patches))
    return layer(ops, weights, "out", patches)


def _detail(photo: TrainingPhoto, table: ClassTable) -> Mask:
    """What needs a close look: the walkway, or else the small parts of any class."""
    if table == WALKWAY_ONLY:
        return np.asarray(photo.classes == 1)
    return np.asarray(photo.classes != cv2.medianBlur(photo.classes, 3 * PATCH_PX + 1))


def _mirror(maps: Symbol) -> Symbol:
    return maps.graph.node("Slice", maps, *map(indices, (-1, -(2**31), 3, -1)))


class HeadLearner:
    """A `Learner` that works out the features of a few views of each photo once."""

    def __init__(
        self,
        photos: list[TrainingPhoto],
        table: ClassTable,
        steps: int | None,
        rng: np.random.Generator,
        settings: HeadSettings,
        dino: Weights,
        report: Report,
    ) -> None:
        self._settings, self._dino, self._rng, self._table = settings, dino, rng, table
        self.picture_size = settings.picture_size
        self.map_size = settings.rows * _SPLIT * 3, settings.columns * _SPLIT
        self.steps = steps or int(np.clip(settings.steps_a_photo * len(photos), *settings.steps))
        self._spacing = RowSpacing(_detail(each, table) for each in photos)
        features, self._shares = self._describe(photos, report)
        self._projection, self._shift = _principal_components(features, settings)
        self._features = np.array([self._projected(views) for views in features])
        width = settings.channels
        shapes = {
            "patch": (width, settings.components, 1, 1),
            "neighbours": (width, width, 3, 3),
            "out": (len(table.names) * _SPLIT**2, width, 1, 1),
        }
        self.weights: Weights = {
            name: value / 4 for name, value in new_weights(shapes, rng).items()
        }
        self.network: Network = _head
        self.rate = settings.rate

    def batches(self, photos: Sequence[int]) -> Iterator[Batch]:
        rng, count = self._rng, self._settings.batch
        size = count * self._features[0, 0].size
        noise = rng.standard_normal(2 * size, np.float32) * self._settings.noise  # slow to draw
        while True:
            chosen = rng.choice(photos, count), rng.integers(self._features.shape[1], size=count)
            features = self._features[chosen]
            features += noise[rng.integers(size) :][:size].reshape(features.shape)
            yield features, self._shares[chosen]

    def plain(self, photo: int) -> Batch:
        return self._features[photo, :1], self._shares[photo, :1]

    def define(self, graph: Graph, weights: Weights, picture: Symbol) -> Symbol:
        def maps_of(view: Symbol) -> Symbol:
            kernel = self._projection[..., None, None]
            features = graph.conv(self._backbone(graph, view), kernel, self._shift)
            parts = _head(graph, weights, features)
            return graph.node("DepthToSpace", parts, blocksize=_SPLIT, mode="CRD")

        maps = maps_of(picture)
        if self._settings.looks_twice:
            maps = (maps + _mirror(maps_of(_mirror(picture)))) / 2
        restoring = self._spacing.restoring(self._settings.rows * _SPLIT, self.map_size[0])
        return graph.constant(restoring) @ maps

    def _backbone(self, graph: Graph, picture: Symbol) -> Symbol:
        stretching = self._spacing.stretching(self.picture_size[0], self._settings.rows * PATCH_PX)
        stretched = graph.constant(stretching) @ picture
        layers = self._settings.layers
        return graph.concat(feature_maps(graph, self._dino, stretched, layers, quantised=True))

    def _describe(self, photos: list[TrainingPhoto], report: Report) -> tuple[np.ndarray, Array]:
        """The features and the true shares, by photo and view."""
        settings, rng = self._settings, self._rng
        shape = len(settings.layers) * CHANNELS, settings.rows, settings.columns
        backbone = Model(to_onnx(self._backbone, (1, 3, *self.picture_size), (1, *shape), {}))
        count = int(np.clip(settings.views // len(photos), *settings.views_a_photo))
        features, shares = np.zeros((len(photos), count, *shape), np.float16), []
        for place, photo in enumerate(photos):
            report(Progress(place, len(photos), f"Looking at photo {place + 1} of {len(photos)}"))
            views = [photo, mirrored(photo)]
            views += [varied(photo, self._table, rng) for _ in range(count - 2)]
            features[place] = [backbone(as_input(v.picture, *self.picture_size))[0] for v in views]
            shares.append([self._target(view) for view in views])
        return features, np.array(shares)

    def _target(self, view: TrainingPhoto) -> Array:
        """In the order of the head's answers: class, part of a patch, patch."""
        rows, columns, classes = self._settings.rows, self._settings.columns, len(self._table.names)
        stretching = self._spacing.stretching(self.map_size[0], rows * _SPLIT)
        shares = stretching @ view.shares(classes, *self.map_size)
        parts = shares.reshape(classes, rows, _SPLIT, columns, _SPLIT).transpose(0, 2, 4, 1, 3)
        return np.asarray(parts.reshape(classes, -1))

    def _projected(self, views: np.ndarray) -> Array:
        flat = views.reshape(*views.shape[:2], -1).astype(np.float32)
        components = self._projection @ flat + self._shift[:, None]
        return np.asarray(components.reshape(len(views), -1, *views.shape[2:]))


def _principal_components(features: np.ndarray, settings: HeadSettings) -> tuple[Array, Array]:
    """The matrix and the shift that give them, with each layer counting alike."""
    layers = len(settings.layers)
    some = np.moveaxis(features[:, :, :, ::2, ::3], 2, -1).reshape(-1, layers, CHANNELS)
    mean = some.mean(axis=0, dtype=np.float32)
    centred = some - mean
    gains = np.repeat(1 / centred.std(axis=(0, 2)) / np.sqrt(layers), CHANNELS).astype(np.float32)
    scaled = centred.reshape(len(some), -1) * gains
    projection = np.linalg.eigh(scaled.T @ scaled)[1][:, -settings.components :].T * gains
    return projection, -projection @ mean.ravel()
