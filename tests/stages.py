"""Made-up films for the tracker, in which the target's true box is known."""

import cv2
import numpy as np

from lobula.controllers.boxes import Box
from lobula.drivers.sim import scenery

WIDTH, HEIGHT = 400, 240
RED = (190, 40, 40), (40, 40, 90), (226, 182, 150)
BLUE = (40, 90, 200), (200, 200, 190), (150, 105, 80)


def standing(x, y=120, height=80):
    return Box.around(np.array([x, y], float), np.array([0.36, 1]) * height)


class Stage:
    """Figures before a painted wall, seen through a noisy camera."""

    def __init__(self, seed=0):
        self._rng = rng = np.random.default_rng(seed)
        self.red, self.blue = scenery.figure(rng, *RED), scenery.figure(rng, *BLUE)
        self.post = cv2.cvtColor(scenery.shelves(rng, 44, 150), cv2.COLOR_RGB2RGBA)
        self._wall = scenery.mottled(rng, WIDTH, HEIGHT, (140, 150, 130), 24, 0.12)
        for x, y in rng.integers(0, (WIDTH - 40, HEIGHT - 30), (10, 2)):
            self._wall[y : y + 30, x : x + 40] = scenery.blotches(rng, 40, 30)
        self._noise = rng.integers(0, 6, (HEIGHT + 16, WIDTH, 3), np.uint8)

    def picture(self, *things):
        """Each is a texture and its box. Later ones are in front."""
        image = self._wall.copy()
        for texture, box in things:
            across, down = box.size / texture.shape[1::-1]
            matrix = np.array([[across, 0, box.left], [0, down, box.top]])
            laid = cv2.warpAffine(texture, matrix, (WIDTH, HEIGHT))
            cv2.copyTo(laid[..., :3], (laid[..., 3] > 127).view(np.uint8), image)
        return cv2.add(image, self._noise[self._rng.integers(16) :][:HEIGHT])

    def with_target(self, box):
        return self.picture((self.red, box))


def through_lens(image, box, zoom=1.0, right_px=0.0):
    """The picture and the box, magnified about the middle and shifted."""
    shift_px = np.array([WIDTH, HEIGHT]) / 2 * (1 - zoom) + (right_px, 0)
    matrix = np.column_stack([np.eye(2) * zoom, shift_px])
    moved = cv2.warpAffine(image, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_WRAP)
    return moved, box.moved(zoom, shift_px)
