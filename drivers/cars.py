"""What a robot that cannot turn on the spot can do.

Its commands are wheel speeds too. The faster wheel stands for the throttle, and the steering is
at full lock when the other is at rest. So the two never run in opposite directions.
"""

from dataclasses import replace

from lobula.drivers.device import Command


def car_command(steering: float, throttle: float) -> Command:
    """Each from -1 to 1. Steering above 0 turns the front wheels to the right."""
    outer = 1 + abs(steering)
    return Command(throttle * (1 + steering) / outer, throttle * (1 - steering) / outer)


def within_steering_lock(command: Command) -> Command:
    """A tighter turn becomes the tightest, at the same mean speed. A spin becomes a stop."""
    if command.left * command.right >= 0:
        return command
    outer = command.left + command.right
    if abs(command.left) > abs(command.right):
        return replace(command, left=outer, right=0.0)
    return replace(command, left=0.0, right=outer)


def is_spin(left: float, right: float) -> bool:
    """Whether it is more a turn on the spot than a tight curve."""
    return abs(left - right) > 3 * abs(left + right)
