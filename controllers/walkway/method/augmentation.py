"""Varied copies of a training photo, so that a model learns more than the few that it is shown."""

import cv2
import numpy as np

from lobula.controllers.walkway.method.class_table import ClassTable
from lobula.controllers.walkway.method.training_photos import TrainingPhoto

_MOST_ZOOM, _MOST_TILT_DEG = 1.4, 5.0
_OBSTRUCTED_SHARE = 0.5


def mirrored(photo: TrainingPhoto) -> TrainingPhoto:
    return TrainingPhoto(*(np.ascontiguousarray(each[:, ::-1]) for each in photo))


def varied(photo: TrainingPhoto, table: ClassTable, rng: np.random.Generator) -> TrainingPhoto:
    """Mirrored, cropped, tilted, repaved, obstructed, shadowed and relit, all at random."""
    picture, classes = _reframed(mirrored(photo) if rng.integers(2) else photo, rng)
    colours, walkway = picture / np.float32(255), table.is_walkable(classes)
    colours[walkway] *= rng.uniform(0.8, 1.2) * rng.uniform(0.93, 1.07, 3)
    if walkway.any() and rng.random() < _OBSTRUCTED_SHARE:
        covered = _obstacle(walkway, rng)
        colours[covered], classes[covered] = _paint(colours, walkway, rng)[covered], 0
    shadow = _blotches(classes.shape, 5, rng) > 0.7
    colours[shadow] *= 1 - rng.uniform(0, 0.4)
    colours = colours ** np.float32(rng.uniform(0.75, 1.3))
    lit = cv2.transform(colours, np.diag(255 * rng.uniform(0.9, 1.1, 3)))
    return TrainingPhoto(np.asarray(cv2.convertScaleAbs(lit), np.uint8), classes)


def _reframed(photo: TrainingPhoto, rng: np.random.Generator) -> TrainingPhoto:
    size, zoom = photo.classes.shape[::-1], rng.uniform(1, _MOST_ZOOM)
    centre = size * (0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - 1 / zoom))
    tilt_deg = rng.uniform(-_MOST_TILT_DEG, _MOST_TILT_DEG)
    warp = np.array(cv2.getRotationMatrix2D(centre.tolist(), tilt_deg, zoom), float)
    warp[:, 2] += np.divide(size, 2) - centre
    picture, classes = (
        np.asarray(cv2.warpAffine(each, warp, size, None, blending, cv2.BORDER_REFLECT), np.uint8)
        for each, blending in zip(photo, (cv2.INTER_LINEAR, cv2.INTER_NEAREST), strict=True)
    )
    return TrainingPhoto(picture, classes)


def _obstacle(walkway: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where a block, a lump or a pair of legs would stand on the walkway.

    Few labelled photos show anything in the way, and a model would learn to mark straight over it.
    """
    base, middle = np.unravel_index(rng.choice(np.flatnonzero(walkway)), walkway.shape)
    height, width = walkway.shape * rng.uniform((0.1, 0.06), (0.6, 0.35)) * base / len(walkway)
    rows, columns = np.ogrid[: len(walkway), : walkway.shape[1]]
    up, aside = (base - rows) / (height + 1), 2 * abs(columns - middle) / (width + 1)
    block, lump = (abs(up - 0.5) < 0.5) & (aside < 1), np.hypot(2 * up - 1, aside) < 1
    legs = (up > 0) & (aside < 1) & (aside > rng.uniform(0, 0.5) - up / 6)
    return np.asarray((block, lump, legs, legs)[rng.integers(4)])


def _paint(colours: np.ndarray, walkway: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the photo shows above the walkway, or a mottled colour that is often much like it."""
    top = int(walkway.any(axis=1).argmax())
    if top > len(walkway) / 5 and rng.random() < 1 / 3:
        return np.asarray(cv2.resize(colours[:top], walkway.shape[::-1]))
    spread = rng.uniform(0, 0.7) ** 2
    shades = 1 + spread * (_blotches(walkway.shape, rng.integers(6, 40), rng) - 0.5)
    usual = colours[walkway].mean(axis=0)
    colour = usual + (rng.uniform(0.05, 0.9, 3) - usual) * rng.uniform(0.1, 1.2)
    return np.asarray(shades[..., None] * colour.clip(0, 1))


def _blotches(
    shape: tuple[int, ...], count: int | np.integer, rng: np.random.Generator
) -> np.ndarray:
    coarse = rng.random((count, count), np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))
