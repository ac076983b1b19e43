"""Driving by hand, whatever the hand holds."""

from lobula.controllers.pacing import now
from lobula.controllers.safety import Arbiter
from lobula.drivers.device import Actuator, Command


def mix(actuator: Actuator, right: float, forward: float) -> Command:
    """A stick's position as a command. Motors are scaled together, so that the curve is kept."""
    if actuator is Actuator.PAN_TILT:
        return Command(pan=right, tilt=forward)
    if actuator is Actuator.ZOOM:
        return Command(zoom=forward)
    scale = max(abs(forward) + abs(right), 1.0)
    return Command(left=(forward + right) / scale, right=(forward - right) / scale)


class Grip:
    """One hold on a stick or a key, from pressing to letting go."""

    def __init__(self, arbiter: Arbiter, actuator: Actuator) -> None:
        self.arbiter, self._actuator, self._pressed_at = arbiter, actuator, now()

    def push(self, right: float, forward: float) -> bool:
        """Repeat it while held. False after a stop or a lost link: it must be pressed anew."""
        if holds := not self.arbiter.revoked_since(self._pressed_at):
            self.arbiter.manual(
                self._actuator, mix(self._actuator, right, forward), self._pressed_at
            )
        return holds

    def let_go(self) -> None:
        self.arbiter.manual(self._actuator, None)
