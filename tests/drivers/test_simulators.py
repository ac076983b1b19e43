import math

import numpy as np
import pytest

from lobula.drivers.altitude import CRUISE_HEIGHT_M, hold_altitude
from lobula.drivers.bodies import BODIES
from lobula.drivers.device import Command
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.registry import open_device
from lobula.drivers.sim.line_camera.fleet import (
    PIXEL_NOISE,
    advance,
    new_fleet,
    photograph,
    pixel_rays,
)
from lobula.drivers.sim.line_camera.walls import stripe_outline
from tests.support import STRIPED_ROBOTS


def fleet_of(robot, **state):
    fleet = new_fleet(BODIES[robot], np.random.default_rng(0))
    for field, value in state.items():
        fleet.robots[field] = value
    return fleet


def after(fleet, seconds):
    for _ in range(round(seconds * 10)):
        advance(fleet)
    return fleet.robots


@pytest.mark.parametrize("robot", STRIPED_ROBOTS)
def test_trials_start_in_the_middle_half_between_stripes_of_the_right_widths(robot):
    body, rooms, robots, _ = fleet_of(robot)
    assert abs(robots["x_m"] / body.room_length_m - 0.5).max() <= 0.25
    assert abs(robots["y_m"] / body.room_width_m - 0.5).max() <= 0.25
    widths_m = np.concatenate([np.diff(np.flatnonzero(np.diff(row))) for row in rooms.paint])
    widths_m = widths_m / rooms.texels_per_m
    assert widths_m.min() == pytest.approx(body.narrowest_stripe_m, rel=0.05)
    assert widths_m.max() == pytest.approx(body.widest_stripe_m, rel=0.05)
    assert len({row.tobytes() for row in rooms.paint}) == LANES


def shade_by_geometry(stripes, x_m, y_m, bearing_rad):
    """The stripe between whose ends the bearing lies."""
    first = np.arctan2(stripes[:, 1] - y_m, stripes[:, 0] - x_m)
    second = np.arctan2(stripes[:, 3] - y_m, stripes[:, 2] - x_m)
    return stripes[(bearing_rad - first) % math.tau <= (second - first) % math.tau][0, 4]


@pytest.mark.parametrize("robot", STRIPED_ROBOTS)
def test_the_camera_sees_the_stripes_that_the_arena_shows_leftmost_first(robot):
    body, rooms, robots, _ = fleet = fleet_of(robot)
    photograph(fleet, pixel_rays(body), False, pixels := np.empty((body.pixels, LANES), np.float32))
    edge_rad = body.view_rad / 2 * (1 - 1 / body.pixels)
    for lane in range(LANES):
        x_m, y_m, heading_rad = (robots[field][lane] for field in ("x_m", "y_m", "heading_rad"))
        stripes, bearings = (
            stripe_outline(rooms, lane),
            np.linspace(edge_rad, -edge_rad, body.pixels),
        )
        expected = [shade_by_geometry(stripes, x_m, y_m, heading_rad + rad) for rad in bearings]
        assert np.sum(abs(pixels[:, lane] - expected) > PIXEL_NOISE) <= 1


@pytest.mark.parametrize("scrambled", [False, True])
def test_scrambling_cuts_the_tie_between_pose_and_view(scrambled):
    fleet, views = fleet_of("khepera"), np.empty((2, 64, LANES), np.float32)
    for view in views:
        photograph(fleet, pixel_rays(fleet.body), scrambled, view)
    assert np.corrcoef(views.reshape(2, -1))[0, 1] == pytest.approx(float(not scrambled), abs=0.15)


def test_a_khepera_goes_at_80_mm_s_with_noise():
    robots = after(fleet_of("khepera", x_m=0.1, y_m=0.2, heading_rad=0, left=5, right=1), 2)
    assert robots["x_m"] == pytest.approx(0.26, abs=0.005)
    assert robots["left_speed"] == pytest.approx(0.08, rel=0.051)
    assert robots["left_speed"].std() > 0.001


def test_a_khepera_turns_left_about_its_wheel_base():
    robots = after(fleet_of("khepera", heading_rad=0, left=-0.25, right=0.25), 2)
    assert robots["heading_rad"] == pytest.approx(2 * 0.04 / 0.052, rel=0.03)


def test_wheels_stall_against_a_wall_and_can_back_off():
    fleet = fleet_of("khepera", x_m=0.5, y_m=0.2, heading_rad=0, left=1, right=1)
    robots = after(fleet, 2)
    assert robots["x_m"] == pytest.approx(0.6 - 0.057 / 2, abs=1e-5)
    assert robots["contact"].all()
    assert robots["left_speed"] == pytest.approx(0, abs=1e-5)
    robots["left"] = robots["right"] = -1
    assert not after(fleet, 0.1)["contact"].any()


def test_a_coasting_blimp_follows_the_published_equations():
    u, v, r, x, y, heading, step_s = 0.4, 0.05, 0.2, 1.0, 2.5, 0.0, 1e-4
    state = {"forward_m_s": u, "sideways_m_s": v, "yaw_rad_s": r, "x_m": x, "y_m": y}
    robots = after(fleet_of("blimp", heading_rad=heading, **state), 4)
    for _ in range(40_000):
        x += (u * math.cos(heading) - v * math.sin(heading)) * step_s
        y += (u * math.sin(heading) + v * math.cos(heading)) * step_s
        heading += r * step_s
        u, v, r = (
            u + (-0.07 * abs(u) * u + 0.313 * v * r) / 0.217 * step_s,
            v + (-0.28 * abs(v) * v - 0.217 * u * r) / 0.313 * step_s,
            r + (-0.0079 * r - 0.096 * u * v) / 0.0193 * step_s,
        )
    assert v < -0.01, "the turn should have reversed its slip"
    assert [robots[field][0] for field in state] == pytest.approx([u, v, r, x, y], abs=0.005)


def test_full_thrust_is_40_mN_and_the_anemometer_has_a_floor():
    fleet = fleet_of("blimp", left=1, right=1)
    robots = after(fleet, 0.2)
    assert robots["forward_m_s"] == pytest.approx(0.2 * 0.04 / 0.217, rel=0.06)
    assert not robots["airspeed"].any()
    assert after(fleet, 0.8)["airspeed"] == pytest.approx(robots["forward_m_s"], rel=0.051)


@pytest.mark.parametrize(
    ("heading_rad", "motion", "bumper", "reach_m"),
    [
        (0, {"forward_m_s": 0.4}, 0, 0.5),
        (math.pi, {"forward_m_s": -0.4}, 3, 0.5),
        (-math.pi / 2, {"sideways_m_s": 0.6}, 1, 0.3),
    ],
)
def test_the_bumper_that_faces_the_wall_is_pressed(heading_rad, motion, bumper, reach_m):
    fleet = fleet_of("blimp", x_m=4.99 - reach_m, y_m=2.5, heading_rad=heading_rad, **motion)
    robots = after(fleet, 0.1)
    assert robots["bumpers"][bumper].all()
    assert not robots["bumpers"][(bumper + 3) % 6].any()
    assert robots["x_m"] == pytest.approx(5 - reach_m, abs=1e-3)
    assert not after(fleet, 0.5)["contact"].any(), "it rebounds"


@pytest.mark.parametrize("robot", STRIPED_ROBOTS)
def test_no_commands_take_a_robot_out_of_its_room(robot):
    body, _, robots, _ = fleet = fleet_of(robot)
    rng, margin_m = np.random.default_rng(1), body.width_m / 2 - 1e-3
    for _ in range(300):
        robots["left"], robots["right"], robots["lift"] = rng.uniform(-0.5, 1.5, (3, LANES))
        after(fleet, 1)
        assert abs(robots["x_m"] - body.room_length_m / 2).max() < body.room_length_m / 2 - margin_m
        assert abs(robots["y_m"] - body.room_width_m / 2).max() < body.room_width_m / 2 - margin_m


def test_a_blimp_sinks_without_lift_and_the_hold_takes_it_up_again():
    blimp = open_device("sim://blimp?seed=1")
    smoothed_m, trim = [blimp.read().sensors["altitude"] for _ in range(400)][-1], 0.0
    assert smoothed_m < 0.02
    heights_m = []
    for _ in range(900):
        heights_m.append(blimp.read().sensors["altitude"])
        lift, smoothed_m, trim = hold_altitude(heights_m[-1], smoothed_m, trim, 0.1)
        blimp.write(Command(lift=lift))
    assert max(heights_m) < CRUISE_HEIGHT_M + 0.3
    assert heights_m[-300:] == pytest.approx([CRUISE_HEIGHT_M] * 300, abs=0.1)


def test_a_seed_repeats_a_world_and_a_new_trial_changes_it():
    first, second = open_device("sim://khepera?seed=5"), open_device("SIM://Khepera/?seed=5")
    assert np.array_equal(first.read().image, second.read().image)
    second.new_trial()
    assert not np.array_equal(first.scene().stripes, second.scene().stripes)
