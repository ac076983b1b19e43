"""A short video of two textured squares that pass over textured ground, with its true objects."""

import cv2
import numpy as np
import PIL.Image

SIZE, SIDE = (96, 160), 28
STEP_PX = 3


def texture(seed, height, width, tint):
    grain = np.random.default_rng(seed).uniform(-60, 60, (height // 4, width // 4))
    grain = cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)
    return (grain[..., None] + tint).clip(0, 255).astype(np.uint8)


def scene(frame):
    """The picture, and its objects: 1 moves right, and 2 moves left."""
    picture, objects = texture(0, *SIZE, (70, 110, 70)), np.zeros(SIZE, np.uint8)
    for number, top, left, tint in (
        (1, 10, 20 + STEP_PX * frame, (220, 150, 120)),
        (2, 56, 110 - STEP_PX * frame, (120, 160, 230)),
    ):
        place = np.s_[top : top + SIDE, left : left + SIDE]
        picture[place], objects[place] = texture(number, SIDE, SIDE, tint), number
    return picture, objects


def scene_folder(folder, count):
    folder.mkdir()
    for frame in range(count):
        PIL.Image.fromarray(scene(frame)[0]).save(folder / f"{frame}.png")
    return folder
