import math

import numpy as np
import pytest

from lobula.drivers.registry import open_device
from lobula.drivers.sim.catalogue import GIMBAL, SIMULATORS
from lobula.drivers.sim.renderer import Camera, GroundView


def small_camera(noise=0.0):
    return Camera(64, 48, math.radians(70), noise, np.random.default_rng(0))


def test_the_ground_that_a_pixel_sees_projects_back_to_its_column_and_below_the_horizon():
    camera = small_camera()
    camera.aim((1, 2, 0.6), 0.7)
    (view := GroundView(camera, 0.6, first_row=25)).aim(1, 2, 0.7)
    seen = camera.project(np.dstack([view.x_m, view.y_m, np.zeros_like(view.x_m)]))
    rows, columns = np.mgrid[25:48, :64]
    assert seen[..., :2] / seen[..., 2:] == pytest.approx(np.dstack([columns, rows]), abs=1e-3)


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_exposing_tints_saturates_and_adds_new_noise_each_time(kind):
    camera, grey = small_camera(noise=3.0), np.full((48, 64, 3), 100, kind)
    first, second = (camera.expose(grey, np.array([0.5, 1, 4])) for _ in range(2))
    assert first.mean(axis=(0, 1)) == pytest.approx([50, 100, 255], abs=1.5)
    assert first[..., 1].std() == pytest.approx(3, rel=0.1)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("address", [each for each in SIMULATORS if each != GIMBAL.address])
def test_a_simulator_states_the_field_of_view_that_the_arena_shows(address):
    device = open_device(address)
    view_deg = math.degrees(device.scene().view_rad)
    assert device.description.field_of_view_deg == pytest.approx(view_deg)
