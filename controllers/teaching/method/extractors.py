"""Feature extractors: a filter or a pretrained model, then a coarse grid.

The filters' code runs in numpy and in JAX.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
import numpy.typing as npt
from pydantic import Field, model_validator

from lobula.controllers.colour import as_rgb
from lobula.drivers.device import Image
from lobula.drivers.documents import ANY_CASE, Document

WIDTH, HEIGHT = 64, 54
COLUMNS, ROWS = 8, 6
CELLS, MEMORY = COLUMNS * ROWS, 5
PRETRAINED_CHANNELS = 32

_FILTER_MS, _LAYER_MS = 0.2, 1.5  # on one core. Only their ratio matters.

Array = npt.NDArray[np.float32]
PatchModel = Callable[[Image, int, int], Array]
"""As `Dino`: layer × row × column × channel, of a picture at so many rows and columns."""


class FilterKind(StrEnum):
    """What a filter weighs: neighbours, colours or earlier pictures."""

    SPATIAL = "spatial"
    COLOUR = "colour"
    TEMPORAL = "temporal"


TAPS = {FilterKind.SPATIAL: 9, FilterKind.COLOUR: 3, FilterKind.TEMPORAL: MEMORY}


def thumbnail(image: Image) -> Image:
    if image.shape[1] > 4 * WIDTH:
        image = np.asarray(cv2.resize(image, (4 * WIDTH, 4 * HEIGHT)))
    small = cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return as_rgb(np.asarray(small, np.uint8))


def _balanced(thumbnails: Image) -> Array:
    """Each colour about its own mean, which takes out the level and the tint of the light."""
    planes = np.moveaxis(thumbnails, -1, -3).astype(np.float32, order="C")
    return np.asarray(planes / (planes.mean(axis=(-2, -1), keepdims=True) + 4))


def taps(kind: FilterKind, clips: Image) -> Array:
    """What a filter weighs at each pixel: steps × taps × y × x, from `MEMORY` thumbnails a step."""
    if kind is FilterKind.COLOUR:
        return _balanced(clips[:, -1])
    if kind is FilterKind.TEMPORAL:
        return np.asarray(_balanced(clips[:, ::-1]).mean(axis=2))
    grey = np.pad(_balanced(clips[:, -1]).mean(axis=1), ((0, 0), (1, 1), (1, 1)), "edge")
    return np.stack([grey[:, y : y + HEIGHT, x : x + WIDTH] for y in range(3) for x in range(3)], 1)


def filtered(kind: FilterKind, weights: Any, inputs: Any) -> Any:
    """Rectified, or an edge's two sides would cancel in the grid. A colour keeps its one sign."""
    sums = (weights @ inputs.reshape(len(inputs), len(weights), -1)).reshape(-1, HEIGHT, WIDTH)
    return (sums + abs(sums)) / 2 if kind is FilterKind.COLOUR else abs(sums)


def reduced(pictures: Any) -> Any:
    """By the root, so that one bright lamp does not outweigh the rest."""
    cells = pictures.reshape(-1, ROWS, HEIGHT // ROWS, COLUMNS, WIDTH // COLUMNS)
    return (cells.mean(axis=2).mean(axis=3).reshape(-1, CELLS) + 1e-4) ** 0.5


class Extractor(Document):
    """A named filter, which any task may use."""

    version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    kind: Annotated[FilterKind, ANY_CASE]
    weights: tuple[float, ...]
    """Row by row; or red, green and blue; or from the newest picture back."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if len(self.weights) != TAPS[self.kind]:
            raise ValueError(f"a {self.kind} extractor has {TAPS[self.kind]} weights")
        return self

    @property
    def cost_ms(self) -> float:
        return _FILTER_MS

    def pictures(self, clips: Image) -> Array:
        return np.asarray(
            filtered(self.kind, np.array(self.weights, np.float32), taps(self.kind, clips))
        )


class PretrainedExtractor(Document):
    """The first so many layers of DINOv2, which cost far more than a filter, and tell more."""

    version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    kind: Literal["pretrained"]
    layers: int = Field(ge=1, le=12)

    @property
    def cost_ms(self) -> float:
        return _LAYER_MS * self.layers

    def grid(self, small: Image, model: PatchModel) -> Array:
        """Row × column × channel, of a thumbnail. Sums of channels keep distances much the same."""
        features = model(small, ROWS, COLUMNS)[0]
        return np.asarray(features.reshape(ROWS, COLUMNS, PRETRAINED_CHANNELS, -1).sum(axis=3))


AnyExtractor = Extractor | PretrainedExtractor
