"""The colour simulators' renderer: a noisy pinhole camera that sees flat, painted surfaces.

In metres, x is ahead of a camera at heading 0, y is to its left, and z is up.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image

Vector = npt.NDArray[np.float64]
Floats = npt.NDArray[np.float32]
Level = TypeVar("Level", np.uint8, np.float32)

_NEAREST_M = 0.02
_FINEST_SEEN_M = 0.04


def look_up(
    texture: npt.NDArray[Level], columns: Floats, rows: Floats, blending: int = cv2.INTER_LINEAR
) -> npt.NDArray[Level]:
    """The texture at those places, repeated without end."""
    found = cv2.remap(texture, columns, rows, blending, None, cv2.BORDER_WRAP)
    return np.asarray(found, texture.dtype)


@dataclass(frozen=True, eq=False)
class Surface:
    """A rectangle. With a fourth channel, its texture is a cut-out."""

    top_left: Vector
    across: Vector
    down: Vector
    texture: Image

    @classmethod
    def upright(
        cls, left: npt.ArrayLike, right: npt.ArrayLike, z_m: tuple[float, float], texture: Image
    ) -> "Surface":
        """Its ends are x and y, as seen from the front. `z_m` is its bottom and top."""
        across = np.append(np.subtract(right, left), 0.0)
        return cls(np.append(left, z_m[1]), across, np.array([0, 0, z_m[0] - z_m[1]]), texture)

    @cached_property
    def corners(self) -> Vector:
        steps = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        return np.asarray(self.top_left + steps @ (self.across, self.down))

    def points(self) -> Vector:
        """Where each texel is."""
        height, width = self.texture.shape[:2]
        rows, columns = np.indices((height, width))[..., None] + 0.5
        return np.asarray(self.top_left + columns / width * self.across + rows / height * self.down)

    def painted(self, texture: Image) -> "Surface":
        return Surface(self.top_left, self.across, self.down, texture)


def _clipped(polygon: list[list[float]], margins: list[float]) -> list[list[float]]:
    """The part on the positive side of a plane, given each corner's margin to that plane."""
    kept = []
    for place, (point, margin) in enumerate(zip(polygon, margins, strict=True)):
        if (margin > 0) != (margins[place - 1] > 0):
            share = margin / (margin - margins[place - 1])
            ends = zip(point, polygon[place - 1], strict=True)
            kept.append([p + share * (q - p) for p, q in ends])
        if margin > 0:
            kept.append(point)
    return kept


class Camera:
    """A pinhole camera, whose sensor adds `noise` grey levels from a store that is drawn once."""

    spare_rows, noise_stride = 97, 1
    """A picture's noise starts at a random multiple of the stride, within the spare rows."""

    def __init__(
        self,
        width: int,
        height: int,
        view_rad: float,
        noise: float,
        rng: np.random.Generator,
        axis_row: float | None = None,
    ) -> None:
        """`axis_row` is where a level camera sees the horizon. By default it is the middle."""
        self.size, self._rng = (width, height), rng
        self.focal_px = focal_px = width / 2 / math.tan(view_rad / 2)
        axis_row = (height - 1) / 2 if axis_row is None else axis_row
        self._lens = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, axis_row], [0, 0, 1]])
        levels = rng.normal(0, noise, (height + self.spare_rows) * width * 3)
        self._noise = levels.round().astype(np.int8)
        self.aim(np.zeros(3), 0.0)

    def aim(
        self, place_m: npt.ArrayLike, heading_rad: float, up_rad: float = 0.0, roll_rad: float = 0.0
    ) -> None:
        level = np.array([math.cos(heading_rad), math.sin(heading_rad), 0])
        right, above = np.array([level[1], -level[0], 0]), np.array([0, 0, 1])
        ahead = math.cos(up_rad) * level + math.sin(up_rad) * above
        down = math.sin(up_rad) * level - math.cos(up_rad) * above
        cos, sin = math.cos(roll_rad), math.sin(roll_rad)
        axes = (cos * right + sin * down, cos * down - sin * right, ahead)
        self._place_m, self._projection = np.asarray(place_m, float), self._lens @ axes

    def project(self, points_m: Vector) -> Vector:
        """The pixel times the depth, and the depth."""
        return np.asarray((points_m - self._place_m) @ self._projection.T)

    def draw(self, walls: Iterable[Surface], things: Iterable[Surface] = ()) -> Image:
        """The walls in their order, then the things."""
        picture = np.zeros((*self.size[::-1], 3), np.uint8)
        for wall in walls:
            self._paint(picture, wall)
        self.draw_over(picture, things)
        return picture

    def draw_over(self, picture: Image | Floats, things: Iterable[Surface]) -> None:
        """From the farthest."""
        # By distance over the floor, since turning the camera must not change what hides what.
        ordered = sorted(
            things, key=lambda thing: -math.dist(thing.corners.mean(axis=0)[:2], self._place_m[:2])
        )
        for thing in ordered:
            self._paint(picture, thing)

    def expose(self, picture: Image | Floats, light: Vector | None = None) -> Image:
        """What the sensor makes of it. `light` has a factor for each colour."""
        lit = picture if light is None else cv2.transform(picture, np.diag(light))
        starts = (len(self._noise) - picture.size) // self.noise_stride
        first = int(self._rng.integers(starts)) * self.noise_stride
        noise = self._noise[first : first + picture.size].reshape(picture.shape)
        return np.asarray(cv2.addWeighted(lit, 1, noise, 1, 0, dtype=cv2.CV_8U), np.uint8)

    def _paint(self, picture: Image | Floats, surface: Surface) -> None:
        corners = self.project(surface.corners)
        if (outline := self._outline(corners)) is None:
            return
        left, top, width, height = cv2.boundingRect(outline)
        left, top = max(left - 1, 0), max(top - 1, 0)
        area = picture[top : top + height + 2, left : left + width + 2]
        texels = surface.texture.shape
        across, down = (corners[1] - corners[0]) / texels[1], (corners[3] - corners[0]) / texels[0]
        to_picture = np.column_stack([across, down, corners[0] + (across + down) / 2])
        to_area = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_picture
        colours = cv2.warpPerspective(
            surface.texture, to_area, area.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        colours = np.asarray(colours, np.float32) if picture.dtype == np.float32 else colours
        inside = np.zeros(area.shape[:2], np.uint8)
        sixteenths = ((outline - (left, top)) * 16).round().astype(np.int32)
        cv2.fillConvexPoly(inside, sixteenths, 1, shift=4)
        if texels[2] == 3:
            cv2.copyTo(colours, inside, area)
        else:
            share = (colours[..., 3] * inside) * np.float32(1 / 255)
            opaque = cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB)
            area[:] = cv2.blendLinear(opaque, area, share, 1 - share)

    def _outline(self, corners: Vector) -> npt.NDArray[np.float32] | None:
        """The part that is before the lens and within the picture, in pixels."""
        width, height = self.size
        polygon = corners.tolist()
        polygon = _clipped(polygon, [depth - _NEAREST_M for _, _, depth in polygon])
        for a, b, c in ((1, 0, 1), (-1, 0, width), (0, 1, 1), (0, -1, height)):
            polygon = _clipped(polygon, [a * x + b * y + c * depth for x, y, depth in polygon])
        if not polygon:
            return None
        return np.array([(x / depth, y / depth) for x, y, depth in polygon], np.float32)


class GroundView:
    """Where a level camera's pixels meet flat ground, for the rows from `first_row` down."""

    def __init__(self, camera: Camera, height_m: float, first_row: int) -> None:
        width, height = camera.size
        below_horizon_px = np.arange(height - first_row, dtype=np.float32)[:, None] + 1.5
        self.pixel_m = height_m / below_horizon_px
        """How wide a pixel is on the ground."""
        self._ahead_m = self.pixel_m * camera.focal_px
        self._left_m = self.pixel_m * ((width - 1) / 2 - np.arange(width, dtype=np.float32))
        self._far_rows = int((self.pixel_m > _FINEST_SEEN_M / 2).sum())

    def aim(self, x_m: float, y_m: float, heading_rad: float) -> None:
        cos, sin = math.cos(heading_rad), math.sin(heading_rad)
        self.x_m: Floats = float(x_m) + self._ahead_m * cos - self._left_m * sin
        self.y_m: Floats = float(y_m) + self._ahead_m * sin + self._left_m * cos

    def tiled(self, tile: Floats, tile_m: float, blurred: bool = True) -> Floats:
        """Ground that is covered with that tile. Far rows that are blurred do not sparkle."""
        scale = np.float32(len(tile) / tile_m)
        colours = look_up(tile, self.x_m * scale, self.y_m * scale)
        if blurred:
            colours[: self._far_rows] = cv2.blur(colours[: self._far_rows], (3, 3))
        return colours
