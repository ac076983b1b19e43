"""A round robot on two wheels, driven by speed."""

from lobula.drivers.bodies import PERIOD_S, Body
from lobula.drivers.kernels.basics import clip, cos, load, sin, store
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import Lanes, Record, where
from lobula.drivers.sim.line_camera.walls import Rooms, distance_to_walls

_TOUCH_M = 1e-4


@kernel
def roll(robots: Record, body: Body, rooms: Rooms, left: Lanes, right: Lanes) -> None:
    """Move on by one period. Both wheels stall from the moment that a wall is in the way."""
    left_m_s, right_m_s = left * body.top_speed_m_s, right * body.top_speed_m_s
    x_m, y_m, heading_rad = load(robots.x_m), load(robots.y_m), load(robots.heading_rad)
    turn_rad = (right_m_s - left_m_s) * (PERIOD_S / body.motor_spacing_m)
    travel_m = (left_m_s + right_m_s) * (PERIOD_S / 2)
    course_rad = heading_rad + turn_rad / 2
    step_x, step_y = travel_m * cos(course_rad), travel_m * sin(course_rad)

    gap_m = distance_to_walls(rooms, x_m, y_m) - body.width_m / 2
    next_gap_m = distance_to_walls(rooms, x_m + step_x, y_m + step_y) - body.width_m / 2
    blocked = (next_gap_m < 0) & (next_gap_m < gap_m)
    free_share = where(blocked, clip(gap_m / (gap_m - next_gap_m), 0.0, 1.0), 1.0)

    store(robots.x_m, x_m + step_x * free_share)
    store(robots.y_m, y_m + step_y * free_share)
    store(robots.heading_rad, heading_rad + turn_rad * free_share)
    store(robots.left_speed, left_m_s if body.has_steppers else left_m_s * free_share)
    store(robots.right_speed, right_m_s if body.has_steppers else right_m_s * free_share)
    store(robots.contact, where(next_gap_m < _TOUCH_M, 1.0, 0.0))
