"""The job that holds one command."""

from lobula.controllers.loop import Job
from lobula.drivers.device import STOP, Actuator, Command, Description, Reading
from lobula.drivers.errors import LobulaError


class Steady(Job):
    """With no command it leaves the motors to others."""

    rate_hz, steers_by_camera = 100.0, False

    def __init__(self, title: str, command: Command | None = None) -> None:
        self.title, self._command = title, command

    def prepare(self, description: Description) -> frozenset[Actuator]:
        if self._command and Actuator.DRIVE not in description.actuators:
            raise LobulaError(f"{description.name} has no motors to drive.")
        opposed = self._command and self._command.left * self._command.right < 0
        if opposed and not description.turns_on_the_spot:
            raise LobulaError(
                f"{description.name} cannot turn on the spot. Give left and right the same sign."
            )
        return frozenset({Actuator.DRIVE} if self._command else ())

    def step(self, reading: Reading, description: Description) -> Command:
        return self._command or STOP
