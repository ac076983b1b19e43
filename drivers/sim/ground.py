"""A colour camera that looks along flat ground, and the tiles that the ground is covered with."""

import math

import cv2
import numpy as np
import numpy.typing as npt

WIDTH, HEIGHT, HORIZON = 320, 240, 70
VIEW_RAD = math.radians(70)

Surface = npt.NDArray[np.float32]

_CAMERA_HEIGHT_M = 0.6
_FINEST_SEEN_M = 0.04


def cloudy(rng: np.random.Generator, size_px: int, grain_px: int) -> Surface:
    """Smooth noise of unit spread that tiles without a seam."""
    cells = size_px // grain_px
    places = np.indices((size_px, size_px), np.float32) * (cells / size_px)
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(
        cv2.remap(coarse, places[0], places[1], cv2.INTER_CUBIC, None, cv2.BORDER_WRAP), np.float32
    )


def sample(tile: Surface, x_m: Surface, y_m: Surface, tile_m: float) -> Surface:
    scale = np.float32(len(tile) / tile_m)
    return np.asarray(
        cv2.remap(tile, x_m * scale, y_m * scale, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP),
        np.float32,
    )


class GroundCamera:
    """Its arrays cover the rows below the horizon."""

    def __init__(self) -> None:
        focal_px = WIDTH / 2 / math.tan(VIEW_RAD / 2)
        below_px = np.arange(HEIGHT - HORIZON, dtype=np.float32)[:, None] + 1.5
        self.pixel_m = _CAMERA_HEIGHT_M / below_px
        """How wide a pixel is on the ground."""
        self._ahead_m = self.pixel_m * focal_px
        self._left_m = self.pixel_m * (WIDTH / 2 - 0.5 - np.arange(WIDTH, dtype=np.float32))
        self._far_rows = int((self.pixel_m > _FINEST_SEEN_M / 2).sum())

    def ground_points(self, x_m: float, y_m: float, heading_rad: float) -> tuple[Surface, Surface]:
        cos, sin = math.cos(heading_rad), math.sin(heading_rad)
        return (
            float(x_m) + self._ahead_m * cos - self._left_m * sin,
            float(y_m) + self._ahead_m * sin + self._left_m * cos,
        )

    def seen(self, tile: Surface, x_m: Surface, y_m: Surface, tile_m: float) -> Surface:
        """Far rows are blurred, as a lens would, and do not sparkle."""
        colours = sample(tile, x_m, y_m, tile_m)
        colours[: self._far_rows] = cv2.blur(colours[: self._far_rows], (3, 3))
        return colours
