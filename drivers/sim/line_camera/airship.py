"""A blimp, driven by thrust: it has inertia, slips sideways, and is unstable in yaw."""

import math

from lobula.drivers.bodies import PERIOD_S, Body
from lobula.drivers.kernels.basics import clip, cos, load, sin, store, uniform
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import (
    Lanes,
    Record,
    load_row,
    maximum,
    minimum,
    sqrt,
    store_row,
    where,
)
from lobula.drivers.sim.line_camera.walls import Rooms, offset_from_wall

BUMPERS = ("front", "front_left", "rear_left", "rear", "rear_right", "front_right")
_BUMPER_COUNT = len(BUMPERS)
_BUMPER_SPACING_RAD = math.tau / _BUMPER_COUNT

# Masses include the air that the envelope drags along, hence one for each direction.
_FORWARD_MASS_KG, _SIDEWAYS_MASS_KG, _YAW_INERTIA_KG_M2 = 0.217, 0.313, 0.0193
_FORWARD_DRAG_KG_M, _SIDEWAYS_DRAG_KG_M, _YAW_DRAG_N_M_S = 0.07, 0.28, 0.0079
_THRUST_N = 0.02  # of each of the three propellers
_HEAVINESS_N = 0.003  # weight less buoyancy: with the motors cut, it settles on the floor
_HEADROOM_M = 3.0 - 0.45  # the room's height less the envelope's
_REBOUND = 0.2
_SLIDE = 0.8  # the share of speed along a wall that outlasts one period of rubbing on it
_ANEMOMETER_FLOOR_M_S = 0.05
_ANEMOMETER_NOISE = 0.05
_RANGE_NOISE_M = 0.01
_SUBSTEPS = 10
_STEP_S = PERIOD_S / _SUBSTEPS


@kernel
def _glide(robots: Record, thrust_n: Lanes, torque_n_m: Lanes) -> None:
    u, v, r = load(robots.forward_m_s), load(robots.sideways_m_s), load(robots.yaw_rad_s)
    ahead_m, aside_m, turn_rad = u * 0, v * 0, r * 0
    for _ in range(_SUBSTEPS):
        forward_n = thrust_n - _FORWARD_DRAG_KG_M * abs(u) * u + _SIDEWAYS_MASS_KG * v * r
        sideways_n = -_SIDEWAYS_DRAG_KG_M * abs(v) * v - _FORWARD_MASS_KG * u * r
        munk_n_m = (_SIDEWAYS_MASS_KG - _FORWARD_MASS_KG) * u * v
        yaw_n_m = torque_n_m - _YAW_DRAG_N_M_S * r - munk_n_m
        u += forward_n * (_STEP_S / _FORWARD_MASS_KG)
        v += sideways_n * (_STEP_S / _SIDEWAYS_MASS_KG)
        r += yaw_n_m * (_STEP_S / _YAW_INERTIA_KG_M2)
        ahead_m += u * _STEP_S
        aside_m += v * _STEP_S
        turn_rad += r * _STEP_S
    course_rad = load(robots.heading_rad) + turn_rad / 2
    nose_x, nose_y = cos(course_rad), sin(course_rad)
    store(robots.x_m, load(robots.x_m) + ahead_m * nose_x - aside_m * nose_y)
    store(robots.y_m, load(robots.y_m) + ahead_m * nose_y + aside_m * nose_x)
    store(robots.heading_rad, course_rad + turn_rad / 2)
    store(robots.forward_m_s, u)
    store(robots.sideways_m_s, v)
    store(robots.yaw_rad_s, r)


@kernel
def _climb(robots: Record, lift_n: Lanes) -> None:
    w = load(robots.climb_m_s)
    w += (lift_n - _HEAVINESS_N - _SIDEWAYS_DRAG_KG_M * abs(w) * w) * (PERIOD_S / _SIDEWAYS_MASS_KG)
    height_m = load(robots.height_m) + w * PERIOD_S
    store(robots.height_m, clip(height_m, 0.0, _HEADROOM_M))
    store(robots.climb_m_s, where((height_m < 0) | (height_m > _HEADROOM_M), 0.0, w))


@kernel
def _bump(robots: Record, body: Body, rooms: Rooms) -> None:
    """Push the elliptical envelope out of every wall, and press the bumper that faces it."""
    nose_x, nose_y = cos(load(robots.heading_rad)), sin(load(robots.heading_rad))
    store(robots.contact, 0)
    robots.bumpers[:] = 0
    for wall in range(len(rooms.walls)):
        x_m, y_m = load(robots.x_m), load(robots.y_m)
        away_x, away_y = offset_from_wall(rooms, wall, x_m, y_m)
        distance_m = sqrt(away_x * away_x + away_y * away_y)
        away_x, away_y = away_x / distance_m, away_y / distance_m
        ahead, aside = away_x * nose_x + away_y * nose_y, away_y * nose_x - away_x * nose_y
        along_m, across_m = ahead * (body.length_m / 2), aside * (body.width_m / 2)
        depth_m = maximum(sqrt(along_m * along_m + across_m * across_m) - distance_m, 0.0)
        touching = depth_m > 0
        store(robots.x_m, x_m + away_x * depth_m)
        store(robots.y_m, y_m + away_y * depth_m)

        u, v = load(robots.forward_m_s), load(robots.sideways_m_s)
        leaving, sliding = u * ahead + v * aside, (v * ahead - u * aside) * _SLIDE
        leaving -= minimum(leaving, 0.0) * (1 + _REBOUND)
        store(robots.forward_m_s, where(touching, leaving * ahead - sliding * aside, u))
        store(robots.sideways_m_s, where(touching, leaving * aside + sliding * ahead, v))

        store(robots.contact, where(touching, 1.0, load(robots.contact)))
        for bumper in range(_BUMPER_COUNT):
            bearing_rad = bumper * _BUMPER_SPACING_RAD
            facing = -(ahead * math.cos(bearing_rad) + aside * math.sin(bearing_rad))
            pressed = touching & (facing > math.cos(_BUMPER_SPACING_RAD / 2) - 1e-3)
            store_row(robots.bumpers, bumper, where(pressed, 1.0, load_row(robots.bumpers, bumper)))


@kernel
def fly(robots: Record, body: Body, rooms: Rooms, left: Lanes, right: Lanes, lift: Lanes) -> None:
    """Move on by one period, then read the anemometer and the range sensor."""
    torque_n_m = (right - left) * (_THRUST_N * body.motor_spacing_m / 2)
    _glide(robots, (left + right) * _THRUST_N, torque_n_m)
    _climb(robots, lift * _THRUST_N)
    _bump(robots, body, rooms)
    gain = uniform(robots.random, 1 - _ANEMOMETER_NOISE, 1 + _ANEMOMETER_NOISE)
    airspeed_m_s = load(robots.forward_m_s) * gain
    store(robots.airspeed, where(airspeed_m_s < _ANEMOMETER_FLOOR_M_S, 0.0, airspeed_m_s))
    error_m = uniform(robots.random, -_RANGE_NOISE_M, _RANGE_NOISE_M)
    store(robots.altitude, maximum(load(robots.height_m) + error_m, 0.0))
