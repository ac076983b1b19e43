import numpy as np
import pytest

from lobula.controllers.gimbal.method.forecast import Forecaster
from lobula.controllers.gimbal.method.rig_model import Sight

STEP_S, DELAY_STEPS, AHEAD = 0.05, 3, 4
SIGHT = Sight(to_picture=((1, 0), (0, 1)), delay_steps=DELAY_STEPS, noise_deg=0.05, sway_deg=2)
TIMES_S = np.arange(200) * STEP_S


def watch(pictured_deg):
    """By cameras that stand still. Steps × trials × axes go in, and forecasts come out."""
    still = np.zeros(pictured_deg.shape[1:])
    forecaster, forecasts, surprises = Forecaster(SIGHT, STEP_S, still, AHEAD), [], []
    for offsets in np.tan(np.radians(pictured_deg)) * SIGHT.geometry.focal_widths:
        surprises.append(forecaster.update(offsets, still))
        forecasts.append(forecaster.bearings_deg())
    return np.array(forecasts), np.array(surprises)


def sway_deg(times_s, hz=0.6):
    return np.stack([2 * np.sin(2 * np.pi * hz * times_s), 0.3 * times_s], axis=-1)[:, None]


def test_a_sway_is_foreseen_through_the_delay():
    forecasts, _ = watch(pictured_deg := sway_deg(TIMES_S))
    coming_deg = sway_deg(TIMES_S + (DELAY_STEPS + AHEAD) * STEP_S)
    assert abs(pictured_deg - coming_deg)[100:].max() > 2
    assert abs(forecasts[..., -1] - coming_deg)[100:].max() < 0.4


def test_trials_do_not_touch_each_other():
    paths_deg = [sway_deg(TIMES_S, hz) for hz in (0.3, 0.9)]
    together = watch(np.hstack(paths_deg))
    for trial, path_deg in enumerate(paths_deg):
        for alone, beside in zip(watch(path_deg), together, strict=True):
            np.testing.assert_allclose(alone[:, 0], beside[:, trial], atol=1e-4)


def test_a_jump_is_a_surprise_and_is_not_taken_for_a_speed():
    pictured_deg = np.zeros((len(TIMES_S), 1, 2))
    pictured_deg[100:, 0, 0] = 12
    forecasts, surprises = watch(pictured_deg)
    assert surprises.argmax() == 100
    assert forecasts[100:, 0, 0] == pytest.approx(12, abs=1)


def test_an_unseen_target_is_taken_to_go_on():
    pictured_deg = sway_deg(TIMES_S)
    pictured_deg[150:155] = np.nan
    forecasts, surprises = watch(pictured_deg)
    present_deg = sway_deg(TIMES_S + DELAY_STEPS * STEP_S)
    assert not surprises[150:155].any()
    assert forecasts[150:160, ..., 1] == pytest.approx(present_deg[150:160], abs=0.5)
