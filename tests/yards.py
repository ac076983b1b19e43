"""A fixed camera on a patterned yard, and things that can be drawn into its pictures."""

import cv2
import numpy as np

WIDTH, HEIGHT = 160, 120


def yard(scale=1, seed=0):
    """Blocks of colour. A large picture also shows a fine grain."""
    blocks = np.random.RandomState(seed).randint(90, 200, (12, 16, 3)).astype(np.uint8)
    picture = cv2.resize(blocks, None, None, 10 * scale, 10 * scale, cv2.INTER_NEAREST)
    if scale > 1:
        picture[:, ::8] -= 20
    return picture


def with_figure(picture, x, height=0.4, colour=(30, 30, 50)):
    """`x` and `height` are shares of the picture. The figure stands at half its height."""
    rows, columns = picture.shape[:2]
    middle, axes = np.array([x * columns, rows / 2]), np.array([height / 6, height / 2]) * rows
    places = ((16 * each).astype(int).tolist() for each in (middle, axes))
    return cv2.ellipse(picture.copy(), *places, 0, 0, 360, colour, -1, cv2.LINE_AA, 4)
