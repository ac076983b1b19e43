"""What each patch of a photo looks like, by colour and texture. It needs no download."""

from functools import cache

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.walkway.method.masks import in_colour, resized
from lobula.drivers.device import Image

ROWS, COLUMNS = 27, 36
PATCH_PX, CHANNELS = 14, 384
PHOTO_SIZE = (ROWS * PATCH_PX, COLUMNS * PATCH_PX)

Features = npt.NDArray[np.float32]
"""One row of unit length for each patch."""

_TEXTURE_SCALES_PX = (1.0, 2.5, 6.0)
_SMOOTHING_PASSES, _SMOOTHING_REACH, _LIKENESS_SCALE, _COLOUR_SCALE = 2, 1.5, 0.3, 25.0


def unit(vectors: npt.NDArray[np.floating]) -> Features:
    return np.asarray(
        vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32
    )


def patch_colours(photo: Image) -> npt.NDArray[np.float32]:
    """In Lab, with lightness counting less, since shadows change it most."""
    lab = cv2.cvtColor(in_colour(photo, ROWS, COLUMNS), cv2.COLOR_RGB2LAB)
    return np.asarray(lab * np.array([0.4, 1, 1]), np.float32)


@cache
def _waves(count: int) -> tuple[npt.NDArray[np.float64], npt.NDArray[np.float64]]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((count, CHANNELS)), rng.uniform(0, 2 * np.pi, CHANNELS)


def colour_and_texture(photo: Image) -> Features:
    """As random Fourier features, so that they can be compared and learned from as DINOv2's are."""
    grey = np.log(cv2.cvtColor(in_colour(photo, *PHOTO_SIZE), cv2.COLOR_RGB2GRAY) + np.float32(20))
    measures = [patch_colours(photo) / 18]
    for scale_px in _TEXTURE_SCALES_PX:
        smooth = np.asarray(cv2.GaussianBlur(grey, (0, 0), scale_px), np.float32)
        roughness = np.asarray(resized(abs(grey - smooth), ROWS, COLUMNS), np.float32)
        measures.append(np.log(roughness + 0.01)[..., None] / 1.6)
        grey = smooth
    measures.append(np.broadcast_to(np.linspace(0, 1, ROWS)[:, None, None], (ROWS, COLUMNS, 1)))
    joined = np.dstack(measures).reshape(ROWS * COLUMNS, -1)
    frequencies, phases = _waves(joined.shape[1])
    return unit(np.cos((joined @ frequencies + phases).astype(np.float32)))


def smoothed(features: Features, photo: Image) -> Features:
    """Each patch averaged with those nearby that look like it. Alone, one is a noisy sample."""
    places = np.indices((ROWS, COLUMNS), np.float32).reshape(2, -1).T / _SMOOTHING_REACH
    colours = patch_colours(photo).reshape(-1, 3) / _COLOUR_SCALE
    where = np.hstack([places, colours]).astype(np.float32)
    squares = (where**2).sum(axis=1) / 2
    nearness = where @ where.T - squares - squares[:, None]
    for _ in range(_SMOOTHING_PASSES):
        # The floor keeps the products off denormal numbers, which are very slow.
        weights = np.exp(np.maximum((features @ features.T - 1) / _LIKENESS_SCALE + nearness, -30))
        np.fill_diagonal(weights, 0)
        np.fill_diagonal(weights, weights.max(axis=1))
        features = unit(weights @ features)
    return features


def quick_features(photo: Image) -> Features:
    small = in_colour(photo, *PHOTO_SIZE)
    return smoothed(colour_and_texture(small), small)
