"""A stand-in for DINOv2 that needs no download: a patch's features are its own pixels, mixed."""

import cv2
import numpy as np

_MIXING = np.random.default_rng(0).normal(size=(48, 384)).astype(np.float32)


def fake_patches(image, rows, columns):
    small = cv2.resize(image, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
    pixels = np.float32(small / (small.mean(axis=(0, 1)) + 1)).reshape(rows, 4, columns, 4, 3)
    return pixels.swapaxes(1, 2).reshape(1, rows, columns, 48) @ _MIXING
