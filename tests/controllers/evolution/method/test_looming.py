"""The rover's eye, before a flat wall that is drawn here by plain geometry."""

import math

import cv2
import numpy as np
import pytest

from lobula.controllers.evolution.method.looming import NEAREST_PER_M, LoomingEye

pytestmark = pytest.mark.slow

VIEW_RAD = math.radians(70)
TRAVEL_M = 0.035
SECTOR_SLANTS = np.hypot(1, (np.arange(8) - 3.5) / 4 * math.tan(VIEW_RAD / 2))


def wallpaper(kind):
    rng = np.random.default_rng(0)
    shape = {"clouds": (60, 60), "upright stripes": (1, 80), "level stripes": (80, 1)}[kind]
    coarse = rng.uniform(60, 200, shape).astype(np.float32)
    return cv2.resize(coarse, (1000, 1000), interpolation=cv2.INTER_CUBIC)


def picture(paper, distance_m, turn_rad=0.0, view_rad=VIEW_RAD, size=(160, 120), light=0.0):
    """The paper is 4 m wide, and the camera is before its middle."""
    focal_px = size[0] / 2 / math.tan(view_rad / 2)
    down, right = ((np.arange(n) - (n - 1) / 2) / focal_px for n in size[::-1])
    ahead = math.cos(turn_rad) + right * math.sin(turn_rad)
    across = (right * math.cos(turn_rad) - math.sin(turn_rad)) / ahead
    places = np.broadcast_arrays(across, down[:, None] / ahead)
    columns, rows = (np.float32(500 + 250 * distance_m * each) for each in places)
    seen = cv2.remap(paper, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    noise = np.random.default_rng(round(distance_m * 1000)).normal(light, 2, seen.shape)
    return (seen + noise).clip(0, 255).astype(np.uint8)


def approached(paper, distance_m, turn_rad=0.0, believed_rad=0.0, light=0.0, **camera):
    eye = LoomingEye(VIEW_RAD, camera.get("view_rad", VIEW_RAD))
    eye.see(picture(paper, distance_m + TRAVEL_M, -turn_rad, **camera), 0, 0)
    eye.see(picture(paper, distance_m, light=light, **camera), TRAVEL_M, believed_rad)
    return eye


@pytest.mark.parametrize("kind", ["clouds", "upright stripes", "level stripes"])
@pytest.mark.parametrize("distance_m", [0.4, 0.7, 1.5])
def test_nearness_does_not_depend_on_the_pattern(kind, distance_m):
    eye = approached(wallpaper(kind), distance_m)
    assert eye.sees_enough
    assert np.median(eye.nearness_per_m - 1 / (distance_m * SECTOR_SLANTS)) == pytest.approx(
        0.1, abs=0.25
    )


@pytest.mark.parametrize("turn_rad", [-0.12, 0.03, 0.12])
def test_a_turn_is_taken_out_though_the_wheels_misjudge_it(turn_rad):
    eye = approached(wallpaper("clouds"), 0.7, turn_rad, believed_rad=turn_rad * 0.75)
    assert eye.turn_rad == pytest.approx(turn_rad, abs=0.005)
    assert eye.nearness_per_m == pytest.approx(1 / (0.7 * SECTOR_SLANTS) + 0.1, abs=0.4)


def test_another_lens_size_and_exposure_give_the_same():
    usual = approached(wallpaper("clouds"), 0.7)
    wide = approached(wallpaper("clouds"), 0.7, view_rad=1.8, size=(640, 360), light=15)
    assert wide.nearness_per_m == pytest.approx(usual.nearness_per_m, abs=0.3)


def test_a_plain_wall_counts_as_near_and_as_too_little_to_judge_by():
    eye = approached(np.full((9, 9), 120, np.float32), 2.0)
    assert not eye.sees_enough
    assert np.median(eye.nearness_per_m) > 0.6 * NEAREST_PER_M


def test_the_noise_of_a_dark_camera_is_no_pattern():
    eye, rng = LoomingEye(VIEW_RAD, VIEW_RAD), np.random.default_rng(0)
    for _ in range(20):
        eye.see(rng.normal(30, 12, (120, 160)).clip(0, 255).astype(np.uint8), TRAVEL_M, 0)
        assert not eye.sees_enough
