"""The robots that pilots are bred for, and their standard rooms, as numbers."""

import math
from typing import NamedTuple

PERIOD_S = 0.1
"""One cycle of sensing and acting."""
EYE_HEIGHT_M = 0.2
"""Of the rover's camera."""


class Body(NamedTuple):
    """A robot, its camera and its room. Kernels take it as it is, so it holds no text."""

    flies: bool
    length_m: float
    width_m: float
    motor_spacing_m: float
    top_speed_m_s: float
    view_rad: float
    pixels: int
    room_length_m: float
    room_width_m: float
    narrowest_stripe_m: float
    widest_stripe_m: float
    has_steppers: bool = False
    """Stepper motors count their steps, and so cannot tell that a wall holds them."""
    sees_pictures: bool = False
    """It has an ordinary camera and a furnished room, whose stripes are stretches of wall."""


BODIES = {
    "khepera": Body(
        flies=False,
        length_m=0.057,
        width_m=0.057,
        motor_spacing_m=0.052,
        top_speed_m_s=0.08,
        view_rad=math.radians(36),
        pixels=64,
        room_length_m=0.6,
        room_width_m=0.4,
        narrowest_stripe_m=0.005,
        widest_stripe_m=0.05,
    ),
    "epuck": Body(
        flies=False,
        length_m=0.074,
        width_m=0.074,
        motor_spacing_m=0.053,
        top_speed_m_s=0.077,  # the real driver's first speed limit
        view_rad=0.84,
        pixels=160,
        room_length_m=0.8,
        room_width_m=0.6,
        narrowest_stripe_m=0.007,
        widest_stripe_m=0.07,
        has_steppers=True,
    ),
    "blimp": Body(
        flies=True,
        length_m=1.0,
        width_m=0.6,
        motor_spacing_m=0.4,
        top_speed_m_s=0.756,  # where drag equals full thrust
        view_rad=math.radians(150),
        pixels=48,
        room_length_m=5.0,
        room_width_m=5.0,
        narrowest_stripe_m=0.05,
        widest_stripe_m=0.5,
    ),
    "rover": Body(
        flies=False,
        length_m=0.28,
        width_m=0.28,
        motor_spacing_m=0.2,
        top_speed_m_s=0.4,
        view_rad=math.radians(70),
        pixels=160,
        room_length_m=4.4,
        room_width_m=3.5,
        narrowest_stripe_m=0.6,
        widest_stripe_m=2.5,
        sees_pictures=True,
    ),
}


TITLES = {"khepera": "Khepera", "epuck": "e-puck", "blimp": "blimp", "rover": "rover"}
