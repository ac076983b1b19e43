"""The renderer of the indoor simulators: flat, painted panels, seen by a pinhole camera.

In metres, x is ahead of a camera at heading 0, y is to its left, and z is up.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image

Vector = npt.NDArray[np.float64]

_NEAREST_M = 0.02
_NOISE_ROWS = 97


@dataclass(frozen=True, eq=False)
class Surface:
    """A rectangle. With a fourth channel, its texture is a cut-out."""

    top_left: Vector
    across: Vector
    down: Vector
    texture: Image

    @classmethod
    def upright(
        cls,
        left_end: npt.ArrayLike,
        right_end: npt.ArrayLike,
        z_m: tuple[float, float],
        texture: Image,
    ) -> "Surface":
        """Its ends are x and y, as seen from the front. `z_m` is its bottom and top."""
        across = np.append(np.subtract(right_end, left_end), 0.0)
        return cls(np.append(left_end, z_m[1]), across, np.array([0, 0, z_m[0] - z_m[1]]), texture)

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


class Camera:
    def __init__(
        self, width: int, height: int, view_rad: float, noise: float, rng: np.random.Generator
    ) -> None:
        """`noise` is the sensor's, in grey levels."""
        self.size, self._rng = (width, height), rng
        self.focal_px = focal_px = width / 2 / math.tan(view_rad / 2)
        self._lens = np.array(
            [[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]]
        )
        self._noise = (
            rng.normal(0, noise, (height + _NOISE_ROWS) * width * 3).round().astype(np.int8)
        )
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
        """The walls in their order, then the things from the farthest."""
        picture = np.zeros((*self.size[::-1], 3), np.uint8)
        # By distance over the floor, since turning the camera must not change what hides what.
        ordered = sorted(
            things, key=lambda thing: -math.dist(thing.corners.mean(axis=0)[:2], self._place_m[:2])
        )
        for panel in (*walls, *ordered):
            self._paint(picture, panel)
        return picture

    def expose(self, picture: Image, light: float = 1.0) -> Image:
        first = int(self._rng.integers(len(self._noise) - picture.size))
        noise = self._noise[first : first + picture.size].reshape(picture.shape)
        return np.asarray(cv2.addWeighted(picture, light, noise, 1, 0, dtype=cv2.CV_8U), np.uint8)

    def _paint(self, picture: Image, panel: Surface) -> None:
        corners = self.project(panel.corners)
        if (outline := self._outline(corners)) is None:
            return
        left, top, width, height = cv2.boundingRect(outline)
        left, top = max(left - 1, 0), max(top - 1, 0)
        area = picture[top : top + height + 2, left : left + width + 2]
        texels = panel.texture.shape
        across, down = (corners[1] - corners[0]) / texels[1], (corners[3] - corners[0]) / texels[0]
        to_picture = np.column_stack([across, down, corners[0] + (across + down) / 2])
        to_area = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_picture
        colours = cv2.warpPerspective(
            panel.texture, to_area, area.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        inside = np.zeros(area.shape[:2], np.uint8)
        cv2.fillConvexPoly(
            inside, ((outline - (left, top)) * 16).round().astype(np.int32), 1, shift=4
        )
        if texels[2] == 3:
            cv2.copyTo(colours, inside, area)
        else:
            share = (colours[..., 3] * inside) * np.float32(1 / 255)
            area[:] = cv2.blendLinear(
                cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB), area, share, 1 - share
            )

    def _outline(self, corners: Vector) -> npt.NDArray[np.float32] | None:
        """The part that is before the lens and within the picture, in pixels."""
        width, height = self.size
        polygon = corners.tolist()
        bounds = ((1, 0, 1), (-1, 0, width), (0, 1, 1), (0, -1, height))
        for (a, b, c), least in (((0, 0, 1), _NEAREST_M), *((bound, 0) for bound in bounds)):
            margins = [a * x + b * y + c * depth - least for x, y, depth in polygon]
            kept = []
            for place, (point, margin) in enumerate(zip(polygon, margins, strict=True)):
                if (margin > 0) != (margins[place - 1] > 0):
                    share = margin / (margin - margins[place - 1])
                    kept.append(
                        [
                            p + share * (q - p)
                            for p, q in zip(point, polygon[place - 1], strict=True)
                        ]
                    )
                kept += [point] * (margin > 0)
            if not (polygon := kept):
                return None
        return np.array([(x / depth, y / depth) for x, y, depth in polygon], np.float32)
