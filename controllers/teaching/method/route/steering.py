"""From where the robot should head to the speeds of its wheels."""

import numpy as np

from lobula.controllers.teaching.method.route.tuning import TUNING
from lobula.drivers.cars import car_command
from lobula.drivers.device import Command, Description


def towards(aim: float, robot: Description) -> Command:
    """It slows down as it turns, but for a car, which turns only while it drives."""
    cruise = min(TUNING.speed, TUNING.walking_m_s / (robot.top_speed_m_s or TUNING.walking_m_s))
    steering = float(np.clip(aim / TUNING.halting_shift, -1, 1))
    if not robot.turns_on_the_spot:
        return car_command(steering, cruise)
    speed, turn = cruise * (1 - steering**2), cruise * TUNING.sharpest_turn * steering
    return Command(speed + turn, speed - turn)
