"""The working size of a picture, and the homographies that relate pictures."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from lobula.controllers.boxes import Box
from lobula.controllers.colour import as_rgb
from lobula.drivers.device import Image

CELL_PX = 8
"""Working pictures are whole numbers of these cells."""

Plane = npt.NDArray[np.float32]
Homography = npt.NDArray[np.float64]

_WORKING_PIXELS = 160 * 120
_WIDEST = 4.0
_ENOUGH_TURNING = 0.01
_USUAL_FOCAL_WIDTHS = 1.0


class Size(NamedTuple):
    """Of a picture, in pixels."""

    width: int
    height: int

    @property
    def centre(self) -> npt.NDArray[np.float64]:
        return np.array([(self.width - 1) / 2, (self.height - 1) / 2])

    @property
    def corners(self) -> npt.NDArray[np.float64]:
        right, bottom = self.width - 1.0, self.height - 1.0
        return np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)])

    def times(self, factor: int) -> "Size":
        return Size(self.width * factor, self.height * factor)


def working_size(image: Image) -> Size:
    """That of the small picture in which the camera's pose is found."""
    aspect = min(max(image.shape[1] / image.shape[0], 1 / _WIDEST), _WIDEST)
    width = math.sqrt(_WORKING_PIXELS * aspect)
    return Size(*(round(side / CELL_PX) * CELL_PX for side in (width, width / aspect)))


def detail_for(image: Image) -> int:
    """How many times finer than its `working_size` a picture is compared with the memory."""
    return 2 if image.shape[1] >= 3 * working_size(image).width else 1


def median(values: npt.NDArray[Any]) -> float:
    """The upper one, in a fifth of the time that numpy's takes on a small array."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def shrunk(image: Image, size: Size) -> Image:
    """In colour. Halving twice is as smooth as `INTER_AREA` needs to be, in a fifth of its time."""
    image = as_rgb(image)
    for factor in (2, 1):
        if factor == 1 or image.shape[1] > 1.5 * factor * size.width:
            image = np.asarray(cv2.resize(image, (factor * size.width, factor * size.height)))
    return image


def size_of(image: Image | Plane) -> Size:
    return Size(image.shape[1], len(image))


def rescaled(box: Box, old: Size, new: Size) -> Box:
    return Box(*(np.tile(np.divide(new, old), 2) * box).tolist())


def box_mask(box: Box, size: Size) -> Image:
    left, top, right, bottom = np.round([*box[:2], *(box[:2] + box.size)]).clip(0).astype(int)
    mask = np.zeros(size[::-1], np.uint8)
    mask[top : bottom + 1, left : right + 1] = 1
    return mask


def shift(x: float, y: float) -> Homography:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def inverse(homography: Homography) -> Homography:
    return np.asarray(cv2.invert(homography)[1], float)


def finer(homography: Homography, factor: float) -> Homography:
    """The same mapping, between two pictures that have that many times the pixels each way."""
    if factor == 1:
        return homography
    scaling = shift((factor - 1) / 2, (factor - 1) / 2) @ np.diag([factor, factor, 1])
    return np.asarray(scaling @ homography @ inverse(scaling))


def moved(homography: Homography, points: npt.ArrayLike) -> npt.NDArray[np.float64]:
    """A point that would fall behind the camera goes very far away."""
    lifted = np.asarray(points) @ homography[:, :2].T + homography[:, 2]
    return np.asarray(lifted[..., :2] / np.maximum(lifted[..., 2:], 1e-6))


def about(centre: npt.NDArray[np.float64], unit_px: float) -> Homography:
    """From pixels to coordinates in which a homography's eight numbers are of like size."""
    return np.asarray(np.diag([1 / unit_px, 1 / unit_px, 1]) @ shift(*-centre))


def as_numbers(motion: Homography, size: Size) -> npt.NDArray[np.float64]:
    """A picture's motion as eight numbers, all 0 for none. Numbers 2 and 5 are its shift."""
    centred = about(size.centre, size.width)
    normal = centred @ motion @ inverse(centred)
    return np.asarray((normal / normal[2, 2] - np.eye(3)).ravel()[:8])


def from_numbers(numbers: npt.NDArray[np.float64], centred: Homography) -> Homography:
    return np.asarray(
        inverse(centred) @ (np.eye(3) + np.append(numbers, 0).reshape(3, 3)) @ centred
    )


def turn(offset_px: npt.NDArray[np.float64], size: Size) -> Homography:
    """What turning a camera with a usual lens does, if it moves the picture's middle that far."""
    lens = about(size.centre, _USUAL_FOCAL_WIDTHS * size.width)
    right, down = np.arctan(offset_px * lens[0, 0])
    return np.asarray(inverse(lens) @ cv2.Rodrigues(np.array([-down, right, 0]))[0] @ lens)


class TurnModel:
    """What turning this camera does to its picture, beside shifting it."""

    def __init__(self, size: Size) -> None:
        self._size, self._centred = size, about(size.centre, size.width)
        self._squares, self._products = np.eye(2) * 1e-4, np.zeros((2, 9))

    def learn(self, motion: Homography) -> None:
        step = _logarithm(as_numbers(motion, self._size))
        self._squares += np.outer(step[:2, 2], step[:2, 2])
        self._products += np.outer(step[:2, 2], step.ravel())

    def tidied(self, pose: Homography, share: float) -> Homography:
        """The pose, with that share taken off each distortion that no turn would give."""
        if self._squares.trace() < _ENOUGH_TURNING:
            return pose
        ours = _logarithm(as_numbers(pose, self._size))
        excess = ours - (ours[:2, 2] @ inverse(self._squares) @ self._products).reshape(3, 3)
        excess[:2, 2] = 0
        return np.asarray(
            inverse(self._centred) @ (np.eye(3) - share * excess) @ self._centred @ pose
        )


def _logarithm(numbers: npt.NDArray[np.float64]) -> Homography:
    """Of a homography that is near the identity, so that it grows in step with a turn."""
    offset = np.append(numbers, 0).reshape(3, 3)
    squared = offset @ offset
    series = offset - squared / 2 + squared @ offset / 3 - squared @ squared / 4
    return np.asarray(series - np.eye(3) * series.trace() / 3)


def magnification(homography: Homography, start: npt.NDArray[np.float64]) -> float:
    """As a logarithm, at one point."""
    depth = homography[2] @ (*start, 1)
    return 0.5 * math.log(max(cv2.determinant(homography), 1e-12) / max(depth, 1e-6) ** 3)


def warped(
    source: npt.NDArray[Any],
    to_source: Homography,
    size: Size,
    how: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_CONSTANT,
) -> npt.NDArray[Any]:
    """0 where the source has nothing, unless another `border` is given."""
    flags = how | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(source, to_source, size, None, flags, border))
