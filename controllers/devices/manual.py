"""Driving by hand, whatever the hand holds."""

from lobula.controllers.pacing import now
from lobula.controllers.safety import Arbiter
from lobula.drivers.cars import car_command
from lobula.drivers.device import Actuator, Command

_FULL_LOCK = 0.5
"""How far sideways a stick turns a car's wheels all the way. A key reaches about as far."""


def mix(
    actuator: Actuator, right: float, forward: float, turns_on_the_spot: bool = True
) -> Command:
    """A stick's position as a command. Motors are scaled together, so that the curve is kept."""
    if actuator is Actuator.PAN_TILT:
        return Command(pan=right, tilt=forward)
    if actuator is Actuator.ZOOM:
        return Command(zoom=forward)
    if not turns_on_the_spot:
        return car_command(min(max(right / _FULL_LOCK, -1.0), 1.0), forward)
    scale = max(abs(forward) + abs(right), 1.0)
    return Command(left=(forward + right) / scale, right=(forward - right) / scale)


class Grip:
    """One hold on a stick or a key, from pressing to letting go."""

    def __init__(
        self, arbiter: Arbiter, actuator: Actuator, turns_on_the_spot: bool = True
    ) -> None:
        self._turns_on_the_spot = turns_on_the_spot
        self.arbiter, self._actuator, self._pressed_at = arbiter, actuator, now()

    def push(self, right: float, forward: float) -> bool:
        """Repeat it while held. False after a stop or a lost link: it must be pressed anew."""
        if holds := not self.arbiter.revoked_since(self._pressed_at):
            command = mix(self._actuator, right, forward, self._turns_on_the_spot)
            self.arbiter.manual(self._actuator, command, self._pressed_at)
        return holds

    def let_go(self) -> None:
        self.arbiter.manual(self._actuator, None)
