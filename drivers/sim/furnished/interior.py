"""A floor plan with its walls, furniture and floor finished, and a rover's view of it."""

import math

import cv2
import numpy as np

from lobula.drivers.bodies import EYE_HEIGHT_M
from lobula.drivers.device import Image
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.sim.furnished.finishes import floor_finish, wall_finish
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan
from lobula.drivers.sim.renderer import Camera, Floats, look_up

WIDTH_PX, HEIGHT_PX = 160, 120

_WALL_HEIGHT_M, _FURNITURE_HEIGHTS_M = 2.4, (0.35, 1.2)
_TEXELS_M, _WALL_ROWS, _FLOOR_TEXELS, _MOST_WALL_TEXELS = 100, 240, 600, 20_000
_OVERSAMPLING = 2  # so that far, fine patterns do not sparkle
_SENSOR_NOISE, _LIGHT = 2.5, (0.5, 1.1)
_MOST_TILT_RAD, _SHAKE_RAD = 0.03, 0.002


@kernel
def _floor_texel(place_m: float) -> float:
    tiles = place_m * (_TEXELS_M / (_FLOOR_TEXELS - 1))
    return float((tiles - np.floor(tiles)) * (_FLOOR_TEXELS - 1))


@kernel
def _trace(
    faces: Floats,
    pose: tuple[float, float, float],
    focal_px: float,
    horizon_px: float,
    maps: Floats,
) -> None:
    """For each column and row of a picture, which column and row of the atlas it shows.

    A face is its start, its side, its height, and its first texel and their number.
    """
    (x_m, y_m, heading_rad), (_, width, height) = pose, maps.shape
    depths_m = np.empty(height)
    for column in range(width):
        right = (column - (width - 1) / 2) / focal_px
        ray_x = math.cos(heading_rad) + right * math.sin(heading_rad)
        ray_y = math.sin(heading_rad) - right * math.cos(heading_rad)
        depths_m[:], maps[:, column] = np.inf, 0  # the ceiling is like the first texel
        for row in range(int(horizon_px) + 1, height):
            depths_m[row] = depth_m = EYE_HEIGHT_M * focal_px / (row - horizon_px)
            maps[0, column, row] = _floor_texel(x_m + depth_m * ray_x)
            maps[1, column, row] = _floor_texel(y_m + depth_m * ray_y) + _WALL_ROWS
        for face in range(len(faces)):
            start_x, start_y, side_x, side_y, top_m, first_texel, texels = faces[face]
            to_x, to_y, slant = start_x - x_m, start_y - y_m, ray_x * side_y - ray_y * side_x
            depth_m = (to_x * side_y - to_y * side_x) / slant
            along = (to_x * ray_y - to_y * ray_x) / slant
            if not (depth_m > 0 and 0 <= along <= 1):
                continue
            pixel_m, texel = depth_m / focal_px, first_texel + along * (texels - 1)
            top = max(math.ceil(horizon_px - (top_m - EYE_HEIGHT_M) / pixel_m), 0)
            for row in range(top, min(math.ceil(horizon_px + EYE_HEIGHT_M / pixel_m), height)):
                if depth_m < depths_m[row]:
                    down_m = _WALL_HEIGHT_M - EYE_HEIGHT_M + (row - horizon_px) * pixel_m
                    depths_m[row], maps[0, column, row] = depth_m, texel
                    maps[1, column, row] = down_m * ((_WALL_ROWS - 1) / _WALL_HEIGHT_M)


class Interior:
    """Each one has finishes and a light of its own, and a camera that is not quite level."""

    def __init__(
        self, plan: FloorPlan, wallpaper: Image | None, view_rad: float, rng: np.random.Generator
    ) -> None:
        """`wallpaper` has the grey levels along all the walls, in place of generated finishes."""
        polygons = plan.polygons
        heights_m = [_WALL_HEIGHT_M, *rng.uniform(*_FURNITURE_HEIGHTS_M, len(plan.obstacles))]
        starts = np.concatenate(polygons)
        sides = np.concatenate([np.roll(each, -1, axis=0) for each in polygons]) - starts
        lengths_m = np.hypot(*sides.T)
        texels_m = min(_TEXELS_M, _MOST_WALL_TEXELS / lengths_m.sum())
        texels = np.ceil(lengths_m * texels_m).astype(int)
        tops_m = np.repeat(heights_m, [len(each) for each in polygons])
        columns = (starts, sides, tops_m, texels.cumsum() - texels, texels)
        self._faces = np.column_stack(columns).astype(np.float32)

        if wallpaper is None:
            walls = np.hstack([wall_finish(rng, each, _WALL_ROWS) for each in texels.tolist()])
        else:
            row = cv2.resize(wallpaper[None], (texels.sum(), 1), interpolation=cv2.INTER_AREA)
            walls = np.asarray(row, np.uint8)[..., None]
        atlas_size = _WALL_ROWS + _FLOOR_TEXELS, max(walls.shape[1], _FLOOR_TEXELS)
        self._atlas = np.zeros((*atlas_size, 3), np.uint8)
        self._atlas[:_WALL_ROWS, : walls.shape[1]] = walls
        self._atlas[_WALL_ROWS:, :_FLOOR_TEXELS] = floor_finish(rng, _FLOOR_TEXELS)

        self._rng, self._camera = rng, Camera(WIDTH_PX, HEIGHT_PX, view_rad, _SENSOR_NOISE, rng)
        self._light = np.full(3, rng.uniform(*_LIGHT))
        self._tilt_rad = rng.uniform(-_MOST_TILT_RAD, _MOST_TILT_RAD)
        self._maps = np.empty((2, WIDTH_PX * _OVERSAMPLING, HEIGHT_PX * _OVERSAMPLING), np.float32)

    def picture(self, x_m: float, y_m: float, heading_rad: float) -> Image:
        focal_px = self._camera.focal_px * _OVERSAMPLING
        up_rad = self._rng.normal(self._tilt_rad, _SHAKE_RAD)
        horizon_px = (self._maps.shape[2] - 1) / 2 + up_rad * focal_px
        _trace(self._faces, (x_m, y_m, heading_rad), focal_px, horizon_px, self._maps)
        by_columns = look_up(self._atlas, self._maps[0], self._maps[1])
        small = cv2.resize(by_columns, (HEIGHT_PX, WIDTH_PX), interpolation=cv2.INTER_AREA)
        return self._camera.expose(np.asarray(cv2.transpose(small), np.uint8), self._light)
